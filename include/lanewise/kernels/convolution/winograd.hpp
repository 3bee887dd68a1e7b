// F32 3x3 convolution at stride 1 by Winograd's F(2x2, 3x3), which takes 16 products for 4 outputs rather than 36.
//
// Each 4x4 tile d of inputs becomes B'dB and each filter g becomes GgG'. For each of the 16 positions, one matrix
// product sums over the input channels, and A'mA turns those sums into 2x2 outputs:
//
//   B' = [1 0 -1 0; 0 1 1 0; 0 -1 1 0; 0 1 0 -1]   G = [2 0 0; 1 1 1; 1 -1 1; 0 0 2] / 2   A' = [1 1 1 0; 0 1 -1 -1]
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// With few channels or few tiles, the transforms and the larger weights cost more than they save. A band has at least
// four whole rows, so very wide layers do not suit it either.
inline bool suits_winograd(const ConvShape& shape) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4;
  };
  const std::size_t row_bytes = saturating_product(shape.staged_width(), shape.inputs * sizeof(float));
  return !needs_patches(shape, saturating_product(row_bytes, 4)) && fits(shape.window.rows) &&
         fits(shape.window.columns) && shape.groups == 1 && shape.inputs >= 16 && shape.outputs >= 16 &&
         shape.output_pixels() >= (shape.inputs * shape.outputs > 16384 ? 100 : 36);
}

// GgG' of each filter, as [position, output, input].
inline Buffer<float> winograd_filters(FilterReader& reader, const ConvShape& shape, Buffer<float>& biases,
                                      PlanMemory memory) {
  const auto spread = [](double a, double b, double c) { return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c}; };
  const std::size_t inputs = shape.inputs, matrix = shape.outputs * inputs;
  Buffer<float> values(saturating_product(16, matrix), memory);
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    const Channel channel = reader.read(output);
    biases[output] = static_cast<float>(channel.bias);
    for (std::size_t c = 0; c < inputs; ++c) {
      const auto row = [&](std::size_t y) {
        const float* const taps = &channel.taps[3 * y * inputs + c];
        return spread(taps[0], taps[inputs], taps[2 * inputs]);
      };
      const std::array<double, 4> top = row(0), middle = row(1), bottom = row(2);
      for (std::size_t x = 0; x < 4; ++x) {
        const std::array<double, 4> column = spread(top[x], middle[x], bottom[x]);
        for (std::size_t y = 0; y < 4; ++y)
          values[(4 * y + x) * matrix + output * inputs + c] = static_cast<float>(column[y]);
      }
    }
  }
  return values;
}

template <class Arch>
class Winograd {
  using F = Floats<Arch>;
  static constexpr std::size_t width = F::size, block = 2 * Native<Arch>::tile_vectors * width,
                               line = cache_line / sizeof(float);

 public:
  Winograd(const ConvShape& shape, FilterReader reader, PlanMemory memory)
      : shape_(shape), even_(shape), clamp_(reader.types().clamp), biases_(round_up(shape.outputs, width), memory) {
    const Buffer<float> values = winograd_filters(reader, shape, biases_, memory);
    matrix_ = pack_floats<Arch>(values, 16, 16 * shape.outputs, shape.inputs, {}, {}, memory);
    for (WindowAxis* axis : {&even_.window.rows, &even_.window.columns}) axis->output = round_up(axis->output, 2);

    // Transformed tiles should stay in cache, and be enough to repay a pass over the weights.
    const std::size_t across = even_.window.columns.output / 2, down = even_.window.rows.output / 2;
    const std::size_t wanted =
        std::max<std::size_t>(std::min<std::size_t>(shape.outputs / 2, 64), 4 * Native<Arch>::tile_rows);
    bands_ = {down, divide_up(down, divide_up(down, divide_up(wanted, across)))};
    const std::size_t tiles = bands_.chunk * across;
    offsets_ = Buffer<std::size_t>(divide_up(tiles, std::max<std::size_t>(tiles / wanted, 1)), memory);
    for (std::size_t tile = 0; tile < offsets_.size(); ++tile) offsets_[tile] = tile * round_up(shape.inputs, width);

    // An odd number of cache lines keeps the positions out of each other's cache sets.
    tiles_pitch_ = round_up(offsets_.size() * round_up(shape.inputs, width), line) | line;
    sums_pitch_ = round_up(offsets_.size() * block, line) | line;
    tiles_at_ = round_up((2 * bands_.chunk + 2) * even_.staged_width() * shape.inputs + width, line);
    results_at_ = tiles_at_ + 16 * (tiles_pitch_ + sums_pitch_);
    work_ = {shape.images * bands_.count() * blocks().count(), tiles * block * (4 + shape.inputs / 2),
             (results_at_ + (shape.planar_output ? 4 * tiles * shape.outputs : 0)) * sizeof(float)};
  }

  // At most what the constructor and its reader allocate. Each filter has 16 floats, which are made and then packed.
  static std::size_t bytes(const ConvShape& shape) {
    const std::size_t filters = saturating_product(round_up(shape.outputs, width) + 1, shape.inputs + 1);
    return std::min(saturating_product(filters, sizeof(float) * 2 * 16), max_elements) + 2048;
  }

  // A unit is a block of output channels, over a band of rows of tiles.
  const Work& work() const { return work_; }

  template <bool Planar>
  void run(const float* input, float* output, Interval units, std::byte* memory, const Finish& finish = {}) const {
    auto* const scratch = reinterpret_cast<float*>(memory);
    const std::size_t count = blocks().count(), columns = shape_.window.columns.output, outputs = shape_.outputs;
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / count / bands_.count(), first = unit % count,
                        last = std::min(count, first + units.last - unit);
      const Interval band = bands_[unit / count % bands_.count()], channels = blocks().elements(first, last);
      const std::size_t height = std::min(2 * band.last, shape_.window.rows.output) - 2 * band.first,
                        pixel = 2 * band.first * columns;
      unit += last - first;
      stage_band<Planar>(Shift<float, float, Arch>{}, input + image * shape_.input_pixels() * shape_.inputs, scratch,
                         0.0F, {2 * band.first, 2 * band.last}, even_);
      float* const target = output + image * shape_.output_pixels() * outputs;
      run_band(scratch, shape_.planar_output ? scratch + results_at_ : target + pixel * outputs, height, channels);
      if constexpr (Planar) {
        if (shape_.planar_output) {
          transpose_rows(Shift<float, float, Arch>{}, scratch + results_at_ + channels.first,
                         target + channels.first * shape_.output_pixels() + pixel,
                         {height * columns, channels.size(), outputs, shape_.output_pixels()});
        }
      }
      if (finish) (*finish)(shape_.output_block(target, {pixel, pixel + height * columns}, channels));
    }
  }

 private:
  Chunks blocks() const { return {shape_.outputs, block}; }

  void run_band(float* scratch, float* target, std::size_t height, Interval channels) const {
    float* const tiles = scratch + tiles_at_;
    float* const sums = tiles + 16 * tiles_pitch_;
    const Chunks groups{divide_up(height, 2) * (even_.window.columns.output / 2), offsets_.size()};
    for (std::size_t g = 0; g < groups.count(); ++g) {
      transform_inputs(scratch, groups[g], tiles);
      for (std::size_t channel = channels.first; channel < channels.last; channel += block) {
        const std::size_t count = std::min(block, channels.last - channel);
        for (std::size_t position = 0; position < 16; ++position) {
          multiply(matrix_,
                   InputRows<float>{tiles + position * tiles_pitch_, offsets_.data(), groups[g].size(), nullptr},
                   position * matrix_.group_columns + channel / width, round_up(count, width),
                   {sums + position * sums_pitch_, block});
        }
        transform_sums(sums, groups[g], {channel, channel + count}, target, height);
      }
    }
  }

  LANEWISE_NOINLINE void transform_inputs(const float* staged, Interval group, float* tiles) const {
    const std::size_t depth = shape_.inputs, pitch = even_.staged_width() * depth, plane = tiles_pitch_,
                      across = even_.window.columns.output / 2;
    const auto mix = [](F a, F b, F c, F d) LANEWISE_INLINE_LAMBDA {
      return std::array{opaque(a - c), opaque(b + c), opaque(c - b), opaque(b - d)};
    };
    for (std::size_t tile = group.first; tile < group.last; ++tile) {
      const float* const corner = staged + 2 * (tile / across * pitch + tile % across * depth);
      for (std::size_t c = 0; c < depth; c += width, tiles += width) {
        std::array<F, 4> rows[4];
        LANEWISE_UNROLL
        for (std::size_t y = 0; y < 4; ++y) {
          const float* const d = corner + opaque(y * pitch + c);
          rows[y] = mix(load<Arch>(d), load<Arch>(d + depth), load<Arch>(d + 2 * depth), load<Arch>(d + 3 * depth));
        }
        LANEWISE_UNROLL
        for (std::size_t x = 0; x < 4; ++x) {
          const std::array<F, 4> column = mix(rows[0][x], rows[1][x], rows[2][x], rows[3][x]);
          LANEWISE_UNROLL
          for (std::size_t y = 0; y < 4; ++y) detail::store(tiles + (4 * y + x) * plane, column[y]);
        }
      }
    }
  }

  LANEWISE_NOINLINE void transform_sums(const float* sums, Interval group, Interval channels, float* target,
                                        std::size_t height) const {
    const std::size_t depth = shape_.outputs, columns = shape_.window.columns.output, across = divide_up(columns, 2),
                      plane = sums_pitch_;
    const F low(clamp_.min), high(clamp_.max);
    const float* const biases = biases_.data() + channels.first;
    const auto mix = [](F a, F b, F c, F d)
                         LANEWISE_INLINE_LAMBDA { return std::array{opaque(a + b) + c, opaque(b - c) - d}; };
    for (std::size_t tile = group.first; tile < group.last; ++tile, sums += block) {
      const std::size_t top = tile / across * 2, left = tile % across * 2;
      float* const corner = target + (top * columns + left) * depth + channels.first;
      for_each_vector<width>(channels.size(), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        std::array<F, 2> rows[4];
        LANEWISE_UNROLL
        for (std::size_t y = 0; y < 4; ++y) {
          const float* const m = sums + opaque(4 * y * plane + i);
          rows[y] = mix(load<Arch>(m), load<Arch>(m + plane), load<Arch>(m + 2 * plane), load<Arch>(m + 3 * plane));
        }
        const F bias = load<Arch>(biases + i);
        LANEWISE_UNROLL
        for (std::size_t x = 0; x < 2; ++x) {
          const std::array<F, 2> column = mix(rows[0][x], rows[1][x], rows[2][x], rows[3][x]);
          if (left + x == columns) break;
          detail::store(corner + x * depth + i, clamp(column[0] + bias, low, high), count);
          if (top + 1 < height)
            detail::store(corner + (columns + x) * depth + i, clamp(column[1] + bias, low, high), count);
        }
      });
    }
  }

  ConvShape shape_, even_;  // The second has its output rounded up to whole tiles.
  Clamp clamp_;
  Buffer<float> biases_;
  PackedMatrix<float, Arch> matrix_;  // A group for each position.
  Chunks bands_;
  Buffer<std::size_t> offsets_;  // Of each tile in a group.
  // Scratch holds the staged band, 16 positions of tiles and then of sums, and a band of results. All are in floats.
  std::size_t tiles_pitch_ = 0, sums_pitch_ = 0, tiles_at_ = 0, results_at_ = 0;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
