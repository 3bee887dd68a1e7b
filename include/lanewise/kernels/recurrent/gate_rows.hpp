// Converts recurrent weights, whether given gate by gate or stacked in one tensor, to the GateRows that cells take.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "lanewise/kernels/recurrent/gates.hpp"
#include "lanewise/spec/recurrent.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

inline GateRows gate_rows(const LstmArguments& arguments, const LstmSizes& sizes, float input_scale, std::size_t width,
                          PlanMemory memory) {
  const auto& [weights, options] = arguments;
  GateRows rows(options.cifg ? 3 : 4, sizes, width, memory);
  rows.peepholes = Buffer<float>(options.peephole ? rows.rows() : 0, memory);
  rows.gains = Buffer<float>(options.layer_norm ? rows.rows() : 0, memory);
  for (std::size_t k = 0; k < rows.gates; ++k) {
    const LstmGate& gate = *gates_of(weights)[k];
    const std::size_t first = k * rows.pitch;
    widen_matrix("lstm", gate.input, rows.input.data() + first * sizes.inputs, memory);
    widen_matrix("lstm", gate.recurrent, rows.recurrent.data() + first * sizes.outputs, memory);
    for (std::size_t i = 0; i < sizes.cells; ++i) {
      rows.bias[first + i] = static_cast<float>(real_bias(gate, i, input_scale));
      if (options.peephole) rows.peepholes[first + i] = static_cast<float>(value_or(gate.peephole, i, 0));
      if (options.layer_norm) rows.gains[first + i] = static_cast<float>(value_or(gate.norm, i, 1));
    }
  }
  return rows;
}

// places[k] is the position, in the stacked weights, of the gate that the cell numbers k.
using GatePlaces = std::array<std::size_t, 4>;

constexpr GatePlaces gate_places(const RnnOptions& /*options*/) { return {}; }

constexpr GatePlaces gate_places(const GruOptions& options) {
  return options.order == GruGateOrder::rzn ? GatePlaces{0, 1, 2} : GatePlaces{1, 0, 2};
}

// LstmCell orders its gates f, g, o, i: forget, candidate, output and input.
constexpr GatePlaces gate_places(const SequenceLstmOptions& options) {
  return options.order == GateOrder::ifgo ? GatePlaces{1, 2, 3, 0} : GatePlaces{2, 3, 1, 0};
}

constexpr LstmSizes cell_sizes(const RecurrentSizes& of) {
  return {of.batch, of.steps, of.inputs, of.hidden, of.hidden};
}

inline GateRows gate_rows(const RecurrentWeights& weights, const RecurrentSizes& sizes, std::size_t direction,
                          const GatePlaces& places, std::size_t width, PlanMemory memory) {
  const std::size_t cells = sizes.hidden, stacked = sizes.gates * cells;
  GateRows rows(sizes.gates, cell_sizes(sizes), width, memory);
  // Calls visit(row, place) for each cell of each gate. `row` is the cell's row in `rows`, and `place` is its row in
  // this direction's stacked weights.
  const auto for_each_row = [&](Callback<std::size_t, std::size_t> visit) {
    for (std::size_t i = 0; i < stacked; ++i)
      visit(i / cells * rows.pitch + i % cells, places[i / cells] * cells + i % cells);
  };
  const auto widen = [&](const WeightsView& matrix, std::size_t depth, float* target) {
    const bool io = matrix.order == WeightOrder::io;
    const Filter filter{.outputs = {sizes.directions * stacked, io ? 1 : depth},
                        .height = {},
                        .width = {},
                        .inputs = {depth, io ? stacked : 1},
                        .group = {stacked, stacked * depth}};
    FilterReader reader({}, filter, matrix, {}, memory);
    for_each_row([&](std::size_t row, std::size_t place) {
      std::copy_n(reader.read(direction * stacked + place).taps.data(), depth, target + row * depth);
    });
  };
  widen(weights.input, sizes.inputs, rows.input.data());
  widen(weights.recurrent, cells, rows.recurrent.data());

  const bool both = count_of(weights.bias) == 2 * sizes.directions * stacked;
  rows.recurrent_bias = Buffer<float>(rows.rows(), memory);
  for_each_row([&](std::size_t row, std::size_t place) {
    const std::size_t at = direction * stacked * (both ? 2 : 1) + place;
    rows.bias[row] = static_cast<float>(value_or(weights.bias, at, 0));
    rows.recurrent_bias[row] =
        static_cast<float>(both ? value_or(weights.bias, at + stacked, 0) : value_or(weights.recurrent_bias, at, 0));
  });

  if (!weights.peepholes.present()) return rows;
  rows.peepholes = Buffer<float>(rows.rows(), memory);
  constexpr std::size_t peeping[] = {input_gate, output_gate, forget_gate};
  for (std::size_t i = 0; i < 3 * cells; ++i) {
    rows.peepholes[peeping[i / cells] * rows.pitch + i % cells] =
        static_cast<float>(value_or(weights.peepholes, direction * 3 * cells + i, 0));
  }
  return rows;
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
