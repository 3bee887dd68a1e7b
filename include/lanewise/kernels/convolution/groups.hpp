// Windows of staged pixels times the weights of a grouped layer, for any range of its output channels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Cuts a layer's output channels into slices of about `size` channels, so that each slice starts at the first lane of a
// packed column. `size` must be a multiple of the lanes. With several groups, a slice is a whole number of groups.
constexpr Chunks channel_slices(std::size_t outputs, std::size_t groups, std::size_t size) {
  const std::size_t group_outputs = std::max<std::size_t>(outputs / groups, 1);
  return {outputs, std::clamp<std::size_t>(groups == 1 ? size : round_up(size, group_outputs), 1,
                                           std::max<std::size_t>(outputs, 1))};
}

// Computes the output channels `slice` for every row. `rows` point at the first group's inputs, and `target` at the
// slice's first channel. `terms` is scratch memory for one int32 for each row, rounded up to whole vectors.
template <class Storage, class Arch, class Input>
void multiply_slice(const SegmentedMatrix<Storage, Arch>& matrix, InputRows<Input> rows, std::size_t group_inputs,
                    Interval slice, OutputRows<Storage> target, [[maybe_unused]] std::int32_t* terms) {
  const std::size_t size = matrix.packed->group_outputs;
  std::size_t group = slice.first < size ? 0 : slice.first / size;
  rows.input += group * group_inputs;
  for (std::size_t channel = slice.first; channel < slice.last; ++group, rows.input += group_inputs) {
    if constexpr (PackedMatrix<Storage, Arch>::step >= 4) {
      if (matrix.packed->weight_zero != 0) {
        sum_zero_point_terms(matrix, rows, terms);
        rows.zero_point_terms = terms;
      }
    }
    const std::size_t count = std::min(slice.last, (group + 1) * size) - channel;
    multiply(matrix, rows, group * matrix.packed->group_columns + (channel - group * size) / lane_count<Arch>, count,
             {target.output + (channel - slice.first), target.stride});
    channel += count;
  }
}

// The depthwise kernel's integer sums are exact up to 32767 taps.
constexpr bool suits_depthwise(const Filter& filter, std::size_t groups) {
  return groups > 1 && filter.inputs.extent == 1 && filter.outputs.extent > 0 && filter.depth() <= 32767;
}

// An upper bound on the bytes of a filter that is packed in `parts` separate pieces (1 if it is packed whole).
// Each group's outputs are padded to whole vectors of words.
constexpr std::size_t packed_bytes(const Filter& filter, std::size_t groups, std::size_t parts) {
  const std::size_t taps = filter.height.extent * filter.width.extent;
  const std::size_t columns =
      filter.outputs.extent +
      16 * (filter.inputs.extent == 1 && filter.outputs.extent == groups && taps <= 32767 ? 1 : groups);
  return std::min(saturating_product(columns + 32, 4 * (filter.depth() + taps + 8 * parts)), max_elements);
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
