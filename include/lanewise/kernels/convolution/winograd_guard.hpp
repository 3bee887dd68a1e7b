// Finds the tiles that Winograd's method would get wrong, so that the direct method can compute them again.
//
// The transforms add a tile's pixels together before they multiply. So every output of the tile gets rounding errors in
// proportion to the tile's largest pixel, even an output whose window does not contain that pixel or gives it a weight
// of 0, and an infinity becomes NaN. A tile is safe if its pixels are of similar size, or all 0, and too small to
// overflow.
//
// A pixel's size is the maximum over its channels c of |x[c]| * gain[c], where the gain is in proportion to the largest
// weight on channel c. The gains stop a channel of large values with small weights from hiding uneven sizes in the
// other channels. Padding is left out of the comparison.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory_resource>

#include "lanewise/core/executor.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/kernels/convolution/shape.hpp"
#include "lanewise/simd/fold_each.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// A size here is the absolute value of a weight or an input, kept as the bits of its float. Compared as integers, those
// bits keep their order, and NaN is above infinity.
template <class Arch>
class WinogradGuard {
  using Sizes = Ints<Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  // What the guard needs to know of a layer's weights.
  struct Weighting {
    // The weights are in the order [columns, 9 taps, input channels, lanes], where a column is one vector of output
    // channels, as in PackedMatrix.
    Weighting(const float* weights, std::size_t columns, std::size_t inputs, std::pmr::memory_resource* memory)
        : gains(inputs, memory) {
      std::int32_t largest = 0;
      for (std::size_t c = 0; c < inputs; ++c) {
        Sizes sizes(0);
        for (std::size_t tap = 0; tap < 9 * columns; ++tap)
          sizes = xsimd::max(sizes, bits_of_abs(load<Arch>(weights + (tap * inputs + c) * width)));
        const std::int32_t size = fold_all<Larger>(sizes).get(0);
        gains[c] = std::bit_cast<float>(size);
        largest = std::max(largest, size);
      }
      // The three transforms together magnify a sum by less than 4096. If a weight is not finite, or so large that the
      // transforms could overflow, limit stays at -1 and no tile is safe.
      if (largest > std::bit_cast<std::int32_t>(0x1p100F)) return;
      const double heaviest = std::max(std::bit_cast<float>(largest), std::numeric_limits<float>::min());
      for (float& each : gains) each = static_cast<float>(std::max(double{each} / heaviest * 0x1p64, 1.0));
      const double gain = 4096 * static_cast<double>(inputs) * std::max(heaviest, 1.0);
      limit = std::bit_cast<std::int32_t>(static_cast<float>(double{std::numeric_limits<float>::max()} / gain));
    }

    std::int32_t limit = -1;  // The largest size at which nothing can overflow.
    // Each channel's gain, from 1 to 2^64 in proportion to the channel's largest weight. No gain is below 1, so a value
    // that could overflow has a size above `limit` whichever channel it is in.
    Buffer<float> gains;
  };

  WinogradGuard() = default;

  // The shape's output is whole tiles of `side` by `side`.
  WinogradGuard(const ConvShape& shape, std::size_t side, const Weighting& weighting)
      : shape_(shape),
        side_(side),
        widest_ratio_(side == 2 ? 256 : 32),
        limit_(weighting.limit),
        gains_(weighting.gains.data()) {}

  // The words of scratch memory for a band of `pixels` staged pixels.
  std::size_t scratch_size(std::size_t pixels) const { return 2 * row_room() + pixels + width; }

  // Calls visit(rows, columns) with the outputs of each run of adjacent unsafe tiles. `staged` holds the inputs of the
  // output rows `band`, and `rows` count from band.first. This may read past the end of `staged`, by up to as many
  // pixels as a vector has lanes.
  LANEWISE_NOINLINE void for_each_unsafe(const float* staged, Interval band, std::int32_t* scratch,
                                         Callback<Interval, Interval> visit) const {
    std::int32_t *const largest = scratch, *const smallest = largest + row_room(), *const sizes = smallest + row_room();
    measure(staged, (band.size() + 2) * breadth(), sizes);
    const WindowAxis& columns = shape_.window.columns;
    for (std::size_t top = 0; top < band.size(); top += side_) {
      fold_rows(sizes + top * breadth(), shape_.window.rows.inside(band.first + top, 1, side_ + 2), largest, smallest);
      for (std::size_t left = 0; left < columns.output; left += side_) {
        const std::size_t first = left;
        while (left < columns.output && !is_safe(largest + left, smallest + left, columns.inside(left, 1, side_ + 2)))
          left += side_;
        if (left > first) visit({top, top + side_}, {first, left});
      }
    }
  }

 private:
  struct Larger {
    LANEWISE_INLINE static Sizes combine(Sizes a, Sizes b) { return xsimd::max(a, b); }
  };

  std::size_t breadth() const { return shape_.staged_width(); }
  std::size_t row_room() const { return round_up(breadth(), width); }

  // Writes the size of each pixel. The layer must have at least a vector of channels, because the last vector is moved
  // back to overlap the one before it.
  void measure(const float* staged, std::size_t pixels, std::int32_t* sizes) const {
    const std::size_t channels = shape_.inputs;
    const float* const gains = gains_;
    for (std::size_t first = 0; first < pixels; first += width, staged += width * channels) {
      Sizes each[width];
      const auto sizes_at = [&](std::size_t pixel, std::size_t channel) LANEWISE_INLINE_LAMBDA {
        return bits_of_abs(load<Arch>(staged + pixel * channels + channel) * load<Arch>(gains + channel));
      };
      LANEWISE_UNROLL
      for (std::size_t p = 0; p < width; ++p) each[p] = sizes_at(p, channels - width);
      for (std::size_t c = 0; c + width < channels; c += width) {
        LANEWISE_UNROLL
        for (std::size_t p = 0; p < width; ++p) each[p] = xsimd::max(each[p], sizes_at(p, c));
      }
      detail::store(sizes + first, fold_each<Larger>(each));
    }
  }

  // For each column of pixels, writes the largest and the smallest of its pixel sizes in `rows`.
  void fold_rows(const std::int32_t* sizes, Interval rows, std::int32_t* largest, std::int32_t* smallest) const {
    const std::size_t pitch = breadth();
    for (std::size_t x = 0; x < pitch; x += width) {
      Sizes high(0), low(std::bit_cast<std::int32_t>(std::numeric_limits<float>::max()));
      for (std::size_t y = rows.first; y < rows.last; ++y) {
        const Sizes row = load<Arch>(sizes + y * pitch + x);
        high = xsimd::max(high, row);
        low = xsimd::min(low, row);
      }
      detail::store(largest + x, high);
      detail::store(smallest + x, low);
    }
  }

  bool is_safe(const std::int32_t* largest, const std::int32_t* smallest, Interval columns) const {
    std::int32_t high = 0, low = limit_;
    for (std::size_t x = columns.first; x < columns.last; ++x) {
      high = std::max(high, largest[x]);
      low = std::min(low, smallest[x]);
    }
    return high <= limit_ && std::bit_cast<float>(high) <= widest_ratio_ * std::bit_cast<float>(low);
  }

  ConvShape shape_;
  std::size_t side_ = 0;
  // The greatest ratio of largest to smallest pixel size in a safe tile. It is lower for large tiles, whose rounding
  // errors are greater.
  float widest_ratio_ = 0;
  std::int32_t limit_ = -1;
  const float* gains_ = nullptr;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
