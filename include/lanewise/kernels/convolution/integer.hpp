// Convolution of bytes to int32 sums, with zero points that are known only at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/parts.hpp"
#include "lanewise/kernels/matrix/byte_sums.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class IntegerConvolution {
  using Sums = ByteSums<Arch>;
  using Staged = typename Sums::Staged;

 public:
  static MatrixMethod method(const Filter& filter, const ConvShape& shape) {
    return ByteWeights<Arch>::method(filter, shape.groups, ConvParts::segment_size(shape), false);
  }

  IntegerConvolution(const ConvShape& shape, ElementType input, const Filter& filter, const WeightsInfo& weights,
                     const ByteWeights<Arch>& packed, PlanMemory memory)
      : parts_(parts_of(filter, shape)),
        offsets_(parts_.offsets(memory)),
        weights_(&packed),
        matrix_(packed.matrix, parts_.segments(), memory),
        blocks_{shape.outputs / shape.groups, ProductGrid::most_columns},
        sums_(scratch_, input, weights.type, std::min(offsets_.size(), ProductGrid::most_rows), filter.depth()),
        staged_(scratch_.add<Staged>(std::min(parts_.elements(), max_elements * 8) + Sums::Matrix::widest_step)),
        work_{shape.images * parts_.count() * shape.groups * blocks_.count(),
              offsets_.size() * std::min(blocks_.length, blocks_.chunk) * (1 + filter.depth() / 32), scratch_.bytes()} {
  }

  static std::size_t bytes(const Filter& filter, const ConvShape& shape) {
    return ByteWeights<Arch>::bytes(filter, shape) + parts_of(filter, shape).pixels() * sizeof(std::size_t);
  }

  Room room(std::size_t threads) const {
    const ConvShape& shape = parts_.shape;
    const std::size_t depth = weights_->matrix.all_terms.size();
    const PartSizes most = ConvParts::most_sizes(shape, true, rule_of(depth, shape));
    ScratchLayout scratch;
    Sums::reserve(scratch, std::min(most.pixels, ProductGrid::most_rows));
    scratch.add<Staged>(most.elements + Sums::Matrix::widest_step);
    const Work work{capped_product({shape.images, most.count, shape.groups, blocks_.count()}), 1, scratch.bytes()};
    return {table_bytes<std::size_t>(most.pixels) + table_bytes(matrix_.segments), work.workspace_size(threads)};
  }

  // A unit is a block of one group's output channels, over one part of an image.
  const Work& work() const { return work_; }

  void run(const std::uint8_t* input, ZeroPoints input_zero, ZeroPoints weight_zeros, std::int32_t* output,
           Interval units, std::byte* scratch) const {
    weights_->matrix.with_products(
        [&]<class P>(P) { run_with<P>(input, input_zero, weight_zeros, output, units, scratch); });
  }

 private:
  template <class P>
  void run_with(const std::uint8_t* input, ZeroPoints input_zero, ZeroPoints weight_zeros, std::int32_t* output,
                Interval units, std::byte* scratch) const {
    const ConvShape& shape = parts_.shape;
    const std::size_t blocks = blocks_.count(), part_units = shape.groups * blocks;
    auto* const staged = reinterpret_cast<StagedFor<P>*>(staged_.in(scratch));
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t image = unit / part_units / parts_.count(), part = unit / part_units % parts_.count();
      if (unit == units.first || unit % part_units == 0)
        stage(sums_.template recoder<P>(), input + image * shape.input_pixels() * shape.inputs, part, input_zero[0],
              staged);
      const std::size_t group = unit % part_units / blocks;
      const Interval channels = blocks_[unit % blocks], pixels = parts_.outputs(part);
      const std::size_t channel = group * blocks_.length + channels.first;
      for (std::size_t done = 0; done < pixels.size(); done += ProductGrid::most_rows) {
        sums_.multiply(staged + group * (shape.inputs / shape.groups),
                       {offsets_.data() + done, std::min(pixels.size() - done, ProductGrid::most_rows)}, input_zero,
                       weights_->template columns<P>(channels, group, matrix_.segments),
                       weight_zeros.from(channel * weight_zeros.stride), scratch, [&](const SumBlock& block) {
                         write(block, output + image * shape.output_pixels() * shape.outputs, pixels.first + done,
                               channel + block.columns.first);
                       });
      }
    }
  }

  // A recoder that keeps sums as they are.
  struct Keep : Shift<std::int32_t, std::int32_t, Arch> {
    template <class Count>
    LANEWISE_INLINE Ints<Arch> load(const std::int32_t* source, Count count) const {
      return detail::load<Arch>(source, count);
    }
    template <class Count>
    LANEWISE_INLINE void store(std::int32_t* target, const Ints<Arch> (&values)[1], Count count) const {
      detail::store(target, values[0], count);
    }
  };

  static BandRule rule_of(std::size_t depth, const ConvShape& shape) {
    return {sizeof(Staged), saturating_product(depth * shape.outputs, sizeof(typename Sums::Weight)),
            Native<Arch>::tile_rows};
  }

  static ConvParts parts_of(const Filter& filter, const ConvShape& shape) {
    return {shape, true, rule_of(filter.depth(), shape)};
  }

  // Padding holds the zero point.
  template <class To>
  void stage(Flip<To, Arch> recoder, const std::uint8_t* image, std::size_t part, std::uint8_t zero_point,
             To* staged) const {
    const auto zero = static_cast<To>(zero_point ^ recoder.bits);
    if (parts_.patches) stage_patch<true>(recoder, image, staged, zero, *parts_.patches, part, parts_.shape);
    else stage_band<true>(recoder, image, staged, zero, parts_.rows()[part], parts_.shape);
  }

  void write(const SumBlock& block, std::int32_t* image, std::size_t pixel, std::size_t channel) const {
    const ConvShape& shape = parts_.shape;
    if (!shape.planar_output) return store_sums<Arch>(block, image + pixel * shape.outputs + channel, shape.outputs);
    transpose_rows(Keep{}, block.sums, image + channel * shape.output_pixels() + pixel,
                   {block.rows, block.columns.size(), ProductGrid::strip, shape.output_pixels()});
  }

  ConvParts parts_;
  Buffer<std::size_t> offsets_;  // Where each output pixel's window starts in a part's inputs.
  const ByteWeights<Arch>* weights_;
  SegmentedMatrix<std::int8_t, Arch> matrix_;
  Chunks blocks_;
  ScratchLayout scratch_;
  Sums sums_;
  ScratchLayout::Array<Staged> staged_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
