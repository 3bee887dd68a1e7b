// From encodings and anchors to corners. Each group of four lanes holds one box.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/any_view.hpp"
#include "lanewise/core/boxes.hpp"
#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/simd/exponential.hpp"
#include "lanewise/simd/fold_each.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Boxes are widened to floats this many at a time.
inline constexpr std::size_t box_block = 128;

// `table` is a tensor with a row for each box. Reads the first four columns of its rows `rows` into `target`, as
// floats, dequantising them if they are quantised.
template <class Arch>
void read_boxes(const AnyView& table, Interval rows, float* target) {
  const Shape& shape = table.stored.shape;
  const std::size_t columns = shape[shape.rank() - 1];
  const Rectangle area = columns == 4 ? Rectangle{1, 4 * rows.size(), 0, 0} : Rectangle{rows.size(), 4, columns, 4};
  WeightsView(table.stored).with_elements([&]<class T>(const T* data) {
    data += rows.first * columns;
    if constexpr (std::integral<T>) copy_rows(to_reals(AffineLanes<T, Arch>(table.stored.affine)), data, target, area);
    else copy_rows(to_reals(FloatLanes<Arch>{}), data, target, area);
  });
}

// The lanes of each box that hold its height and width.
template <class Arch>
LANEWISE_INLINE auto size_lanes() {
  return to_floats(lane_numbers<std::int32_t, Arch>() & Ints<Arch>(2)) > Floats<Arch>(0.0F);
}

template <class Arch>
class BoxDecoder {
  using F = Floats<Arch>;

 public:
  explicit BoxDecoder(const BoxScales& scales) {
    const float four[] = {scales.y, scales.x, scales.height, scales.width};
    for (std::size_t lane = 0; lane < F::size; ++lane) scales_[lane] = four[lane % 4];
  }

  // Decodes `rows`, of which there are at most box_block, into four corner coordinates each.
  void operator()(const AnyView& encodings, const AnyView& anchors, Interval rows, float* corners) const {
    float offsets[4 * box_block], priors[4 * box_block];
    read_boxes<Arch>(encodings, rows, offsets);
    read_boxes<Arch>(anchors, rows, priors);
    const F scales = load<Arch>(scales_);
    const auto sizes = size_lanes<Arch>();
    for_each_vector<F::size>(4 * rows.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      const F t = divide(load<Arch>(offsets + i, count), scales), anchor = load<Arch>(priors + i, count);
      const F half_size = opaque(bounded_exp(t) * opaque(anchor * F(0.5F)));
      const F box = opaque(xsimd::select(sizes, half_size, multiply_add(t, swap_partners<2>(anchor), anchor)));
      const F other = swap_partners<2>(box);
      detail::store(corners + i, xsimd::select(sizes, other + box, box - other), count);
    });
  }

 private:
  float scales_[F::size];
};

template <class Arch>
bool has_negative_size(const AnyView& anchors) {
  using F = Floats<Arch>;
  const Chunks blocks{anchors.stored.size / 4, box_block};
  auto negative = F(0.0F) < F(0.0F);
  for (std::size_t block = 0; block < blocks.count(); ++block) {
    float values[4 * box_block];
    read_boxes<Arch>(anchors, blocks[block], values);
    for_each_vector<F::size>(4 * blocks[block].size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      negative = negative | (load<Arch>(values + i, count) < F(0.0F));
    });
  }
  return xsimd::any(negative & size_lanes<Arch>());
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
