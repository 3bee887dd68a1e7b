// An LSTM over many steps, in floats whatever the dtype.
//
// The input's product is taken for a block of steps at once, which reads its weights once for them all. The matrix
// kernel adds a row's terms in the same order in any tile, so no result depends on how steps or sequences are grouped.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <span>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"
#include "lanewise/kernels/recurrent/lstm_cell.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Dense rows of floats times a float matrix.
template <class Arch>
class RowProduct {
 public:
  RowProduct() = default;

  // `values` is [outputs, depth].
  RowProduct(const Buffer<float>& values, std::size_t outputs, std::size_t depth, const Bias& bias, Clamp clamp,
             std::size_t most_rows, std::pmr::memory_resource* memory)
      : matrix_(pack_floats<Arch>(values, 1, outputs, depth, bias, clamp, memory)), offsets_(most_rows, memory) {
    for (std::size_t row = 0; row < most_rows; ++row) offsets_[row] = row * depth;
  }

  // Going backwards every other time starts with the weights that are still in cache.
  void operator()(const float* input, std::size_t rows, float* output, bool backwards = false) const {
    const Chunks blocks{matrix_.group_outputs, 8 * lane_count<Arch>};
    for (std::size_t i = 0; i < blocks.count(); ++i) {
      const Interval block = blocks[backwards ? blocks.count() - 1 - i : i];
      multiply(matrix_, InputRows<float>{input, offsets_.data(), rows, nullptr}, block.first / lane_count<Arch>,
               block.size(), {output + block.first, blocks.length});
    }
  }

 private:
  PackedMatrix<float, Arch> matrix_;
  Buffer<std::size_t> offsets_;
};

template <class Arch>
class Recurrence {
 public:
  // Moves one step of some sequences between a tensor and dense rows of floats: (step, sequences, rows).
  using Transfer = Callback<std::size_t, Interval, float*>;

  Recurrence(const LstmSizes& sizes, const LstmWeights& weights, const LstmOptions& options, float input_scale,
             std::pmr::memory_resource* memory)
      : sizes_(sizes),
        projects_(options.projection),
        cell_(weights, options, sizes.cells, input_scale, memory),
        group_(std::min(sizes.batch, most_rows)),
        rows_(std::min(sizes.batch * sizes.steps, most_rows)) {
    const auto stack = [&](Weights LstmGate::* matrix, std::size_t depth, std::size_t rows) {
      Buffer<float> values(saturating_product(cell_.row_size(), depth), memory);
      for (std::size_t k = 0; k < cell_.gates(); ++k)
        widen_matrix("lstm", gates_of(weights)[k]->*matrix, values.data() + k * cell_.pitch() * depth, memory);
      return RowProduct<Arch>(values, cell_.row_size(), depth, {}, {}, rows, memory);
    };
    from_input_ = stack(&LstmGate::input, sizes.inputs, rows_);
    from_hidden_ = stack(&LstmGate::recurrent, sizes.outputs, group_);
    if (!projects_) return;
    Buffer<float> values(sizes.outputs * sizes.cells, memory), bias(sizes.outputs, memory);
    widen_matrix("lstm", weights.projection, values.data(), memory);
    for (std::size_t i = 0; i < sizes.outputs; ++i)
      bias[i] = static_cast<float>(value_or(weights.projection_bias, i, 0));
    const float clip = options.projection_clip > 0 ? options.projection_clip : unbounded;
    projection_ = {values,        sizes.outputs, sizes.cells, std::span(bias.data(), bias.size()),
                   {-clip, clip}, group_,        memory};
  }

  // A unit is one sequence. The scratch memory serves any number of steps.
  Work work(std::size_t steps) const {
    const std::size_t floats = saturating_product(rows_ + group_, cell_.row_size()) + rows_ * sizes_.inputs +
                               (projects_ ? group_ * sizes_.cells : 0);
    const std::size_t step_cost = saturating_product(cell_.row_size(), 2 + (sizes_.inputs + sizes_.outputs) / 8);
    return {rows_ == 0 ? 0 : sizes_.batch, saturating_product(steps, step_cost), floats * sizeof(float)};
  }

  LANEWISE_NOINLINE void run(Transfer read, Transfer write, const LstmState& state, Interval sequences,
                             std::size_t steps, float* scratch) const {
    const FlushSubnormals<Arch> flush;
    const Chunks groups{sequences.size(), divide_up(sequences.size(), divide_up(sequences.size(), group_))};
    for (std::size_t i = 0; i < groups.count(); ++i) {
      run_group(read, write, state, {sequences.first + groups[i].first, sequences.first + groups[i].last}, steps,
                scratch);
    }
  }

 private:
  static constexpr std::size_t most_rows = 64;

  LANEWISE_NOINLINE void run_group(Transfer read, Transfer write, const LstmState& state, Interval group,
                                   std::size_t steps, float* scratch) const {
    const std::size_t count = group.size(), row_size = cell_.row_size(), cells = sizes_.cells;
    float* const input_sums = scratch;
    float* const sums = input_sums + rows_ * row_size;
    float* const inputs = sums + group_ * row_size;
    float* const hidden = state.hidden.data() + group.first * sizes_.outputs;
    float* const results = projects_ ? inputs + rows_ * sizes_.inputs : hidden;
    const Chunks blocks{steps, rows_ / count};
    for (std::size_t b = 0; b < blocks.count(); ++b) {
      const Interval block = blocks[b];
      for (std::size_t t = 0; t < block.size(); ++t) read(block.first + t, group, inputs + t * count * sizes_.inputs);
      from_input_(inputs, block.size() * count, input_sums);
      for (std::size_t t = 0; t < block.size(); ++t) {
        from_hidden_(hidden, count, sums, t % 2 == 1);
        for (std::size_t i = 0; i < count; ++i) {
          cell_.step(input_sums + (t * count + i) * row_size, sums + i * row_size,
                     state.cell.data() + (group.first + i) * cells, results + i * cells);
        }
        if (projects_) projection_(results, count, hidden);
        write(block.first + t, group, hidden);
      }
    }
  }

  LstmSizes sizes_;
  bool projects_;
  LstmCell<Arch> cell_;
  std::size_t group_, rows_;  // The most sequences that advance together, and the most rows in a block of steps.
  RowProduct<Arch> from_input_, from_hidden_, projection_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
