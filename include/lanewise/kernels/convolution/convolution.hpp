// Convolution as a matrix product. Each row of that product is a window that is read in place from a band, which is a
// strip of adjacent rows of the image. So no pixel is copied once for each tap, as it would be by im2col.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/core/executor.hpp"
#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/block_guard.hpp"
#include "lanewise/kernels/convolution/parts.hpp"
#include "lanewise/kernels/convolution/winograd_lines.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/kernels/matrix/finish.hpp"
#include "lanewise/kernels/matrix/matrix.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class Convolution {
  using Matrix = PackedMatrix<Storage, Arch>;

 public:
  static MatrixMethod method(const ConvShape& shape, const LayerTypes& types, const Filter& filter) {
    return Matrix::method(types, filter, shape.groups, ConvParts::segment_size(shape),
                          shape.images * shape.output_pixels() == 1);
  }

  Convolution() = default;

  // `lines` is for an F32 layer that may use Winograd's method along one axis.
  LANEWISE_COLD Convolution(const ConvShape& shape, const Matrix& packed, PlanMemory memory, Size2d block = {},
                            const LineWinograd<Arch>* lines = nullptr)
      : parts_(parts_of(shape, packed.form(), lines != nullptr)),
        offsets_(parts_.offsets(memory)),
        matrix_(packed, parts_.segments(), memory),
        guard_(shape.window, block, shape.inputs, shape.outputs),
        lines_(lines),
        layout_(lay_out(shape, packed, parts_.sizes(), lines,
                        !parts_.patches && lines == nullptr && shares_rows(shape, packed))) {}

  // The room for a layer of this shape or any smaller one.
  LANEWISE_COLD static Room room(const ConvShape& shape, const Matrix& packed, std::size_t threads,
                                 const LineWinograd<Arch>* lines = nullptr) {
    const MatrixForm form = packed.form();
    const bool stages = lines != nullptr || needs_staging(shape, form) || shape.may_read_padding();
    const PartSizes most = ConvParts::most_sizes(shape, stages, rule_of(shape, form));
    const std::size_t segments = parts_of(shape, form).segments().count(SegmentedMatrix<Storage, Arch>::longest);
    Work work = lay_out(shape, packed, most, lines, false).work;
    work.units = std::max(work.units, capped_product({shape.images, shape.window.rows.output}));
    return {table_bytes<std::size_t>(most.pixels) + table_bytes<Segment>(segments), work.workspace_size(threads)};
  }

  Room room(std::size_t threads) const { return room(parts_.shape, *matrix_.packed, threads, lines_); }

  // An upper bound on the bytes that packing and the constructor allocate.
  static std::size_t bytes(const Filter& filter, const ConvShape& shape) {
    constexpr MatrixForm form = Matrix::template form_of<typename Matrix::Products>;
    std::size_t pixels = parts_of(shape, form).pixels();
    if constexpr (Matrix::can_clip)
      pixels = std::max(pixels, parts_of(shape, Matrix::template form_of<ClippedProducts<Arch>>).pixels());
    return layer_bytes(filter, shape, form.weight_size) + pixels * sizeof(std::size_t);
  }

  // A unit is a row of an image, or else a block of one group's output channels over one part of an image.
  const Work& work() const { return layout_.work; }

  // Without `Planar`, the transposing kernels are not compiled.
  template <bool Planar>
  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch, Finish finish = nullptr) const {
    matrix_.packed->with_recoder([&](auto recoder) {
      if (layout_.by_rows) run_rows<Planar>(recoder, input, output, units, scratch, finish);
      else run_blocks<Planar>(recoder, input, output, units, scratch, finish);
    });
  }

 private:
  template <bool Planar, class Recoder>
  void run_rows(Recoder recoder, const Storage* input, Storage* output, Interval units, std::byte* scratch,
                Finish finish) const {
    const ConvShape& shape = parts_.shape;
    const std::size_t breadth = shape.window.columns.output, height = parts_.window.rows.output;
    const std::size_t image_rows = shape.window.rows.output, step = breadth == 1 ? matrix_.packed->form().tile_rows : 1;
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / image_rows, first = unit % image_rows;
      const Interval rows{first, std::min(image_rows, first + units.last - unit)};
      const std::size_t even = std::min(even_chunks(rows.size(), height, step).chunk, height);
      for (std::size_t top = rows.first; top < rows.last; top += even) {
        const Interval band{top, std::min(top + even, rows.last)};
        const auto* const inputs = prepare_band<Planar>(recoder, input + image * shape.input_pixels() * shape.inputs,
                                                        band, {0, shape.inputs}, scratch);
        for (std::size_t group = 0; group < shape.groups; ++group) {
          run_group<Planar>(inputs, output + image * shape.output_pixels() * shape.outputs,
                            {band.first * breadth, band.last * breadth}, group, {0, layout_.blocks.length}, scratch,
                            finish);
        }
      }
      unit += rows.size();
    }
  }

  template <bool Planar, class Recoder>
  void run_blocks(Recoder recoder, const Storage* input, Storage* output, Interval units, std::byte* scratch,
                  Finish finish) const {
    const ConvShape& shape = parts_.shape;
    // A small layer on one row takes little longer than the divisions below.
    if (work().units == 1 && units.size() == 1)
      return run_group<Planar>(prepare<Planar>(recoder, input, 0, {0, shape.inputs}, scratch), output,
                               {0, shape.output_pixels()}, 0, {0, layout_.blocks.length}, scratch, finish);
    const std::size_t group_blocks = layout_.blocks.count(), part_units = shape.groups * group_blocks,
                      parts = parts_.count(), group_inputs = shape.inputs / shape.groups;
    for (std::size_t unit = units.first; unit < units.last;) {
      const std::size_t image = unit / part_units / parts, part = unit / part_units % parts;
      const std::size_t end = std::min(unit % part_units + units.last - unit, part_units);
      const Interval wanted{unit % part_units / group_blocks * group_inputs,
                            divide_up(end, group_blocks) * group_inputs};
      const auto* const inputs =
          prepare<Planar>(recoder, input + image * shape.input_pixels() * shape.inputs, part, wanted, scratch);
      const Interval pixels = parts_.outputs(part);
      do {
        const std::size_t block = unit % group_blocks, count = std::min(group_blocks - block, units.last - unit);
        run_group<Planar>(inputs, output + image * shape.output_pixels() * shape.outputs, pixels,
                          unit % part_units / group_blocks, layout_.blocks.elements(block, block + count), scratch,
                          finish);
        unit += count;
      } while (unit < units.last && unit % part_units != 0);
    }
  }

  struct Layout {
    Chunks blocks;
    bool by_rows = false;  // Whether a unit is a row, rather than a block of channels.
    // Byte offsets in scratch memory. That holds the staged part, then the zero-point terms or the scratch of
    // Winograd's method, and then a block of outputs.
    std::size_t own_at = 0, block_at = 0;
    Work work;
  };

  // The matrix kernel reads whole words. If a segment ends inside a word, the last read would go past the end of the
  // caller's input, so such a layer is staged too.
  static bool needs_staging(const ConvShape& shape, const MatrixForm& form) {
    return form.recodes || shape.planar_input || shape.reads_padding() ||
           ConvParts::segment_size(shape) % form.step != 0;
  }

  static BandRule rule_of(const ConvShape& shape, const MatrixForm& form) {
    const std::size_t depth = shape.window.rows.taps * shape.window.columns.taps * shape.inputs;
    const std::size_t weights = saturating_product(round_up(shape.outputs / shape.groups, Matrix::width), depth);
    return {form.input_size, saturating_product(weights, form.weight_size), form.tile_rows};
  }

  static ConvParts parts_of(const ConvShape& shape, const MatrixForm& form, bool stages = false) {
    return {shape, stages || needs_staging(shape, form), rule_of(shape, form)};
  }

  // Whether threads take rows rather than channels. With rows, each reads all the weights, but finds most of its inputs
  // in its own cache, where the layer before left them. With channels, each reads all the inputs. Winograd's rounding
  // depends on the bands, so a layer that may use it must keep them fixed, and does not ask.
  static bool shares_rows(const ConvShape& shape, const Matrix& packed) {
    const std::size_t weights =
        saturating_product(packed.column_size * packed.form().weight_size, shape.groups * packed.group_columns);
    const std::size_t data = saturating_product(shape.output_pixels() * sizeof(Storage), shape.inputs + shape.outputs);
    return shape.outputs > 0 && shape.window.rows.output >= 8 && shape.output_pixels() >= 96 &&
           weights <= saturating_product(data, 2);
  }

  static Layout lay_out(const ConvShape& shape, const Matrix& packed, const PartSizes& parts,
                        const LineWinograd<Arch>* lines, bool by_rows) {
    const std::size_t pixels = parts.pixels;
    const MatrixForm form = packed.form();
    const Chunks blocks{packed.group_outputs,
                        std::max<std::size_t>(tile_columns<Storage, Arch>(pixels), 2) * Matrix::width};
    const std::size_t own_at = parts.staged ? round_up((parts.elements + form.step) * form.input_size, cache_line) : 0;
    std::size_t block_at = own_at + (packed.weight_zero != 0 ? round_up(pixels * sizeof(std::int32_t), cache_line) : 0);
    if (std::floating_point<Storage> && lines != nullptr) block_at += lines->scratch_bytes(parts.elements);
    const std::size_t bytes = block_at + (shape.planar_output ? pixels * blocks.chunk * sizeof(Storage) : 0);
    const std::size_t output_cost = 1 + packed.column_size / (Matrix::width * form.step) / 8;
    if (!by_rows) {
      const std::size_t units = capped_product({shape.images, parts.count, shape.groups, blocks.count()});
      return {blocks, false, own_at, block_at, {units, pixels * blocks.chunk * output_cost, bytes}};
    }
    const auto& [rows, columns] = shape.window;
    return {blocks,
            true,
            own_at,
            block_at,
            {shape.images * rows.output, capped_product({columns.output, shape.outputs, output_cost}), bytes}};
  }

  // Returns the inputs of a part. Of their channels, only those `wanted` are sure to be there.
  template <bool Planar, class Input>
  const Input* prepare(Shift<Storage, Input, Arch> recoder, const Storage* image, std::size_t part, Interval wanted,
                       std::byte* scratch) const {
    if (!parts_.patches) return prepare_band<Planar>(recoder, image, parts_.rows()[part], wanted, scratch);
    auto* const staged = reinterpret_cast<Input*>(scratch);
    stage_patch<Planar>(recoder, image, staged, static_cast<Input>(matrix_.packed->input_zero), *parts_.patches, part,
                        parts_.shape);
    return staged;
  }

  template <bool Planar, class Input>
  const Input* prepare_band(Shift<Storage, Input, Arch> recoder, const Storage* image, Interval band, Interval wanted,
                            std::byte* scratch) const {
    const ConvShape& shape = parts_.shape;
    if constexpr (std::same_as<Input, Storage>) {
      if (!parts_.staged)
        return image + band.first * shape.window.rows.stride * shape.window.columns.input * shape.inputs;
    }
    auto* const staged = reinterpret_cast<Input*>(scratch);
    stage_band<Planar>(recoder, image, staged, static_cast<Input>(matrix_.packed->input_zero), band, shape, wanted);
    return staged;
  }

  template <bool Planar, class Input>
  void run_group(const Input* inputs, Storage* image, Interval pixels, std::size_t group, Interval channels,
                 [[maybe_unused]] std::byte* scratch, Finish finish) const {
    const ConvShape& shape = parts_.shape;
    const std::size_t first_output = group * matrix_.packed->group_outputs;
    InputRows<Input> rows{inputs + group * (shape.inputs / shape.groups), offsets_.data(), pixels.size(), nullptr};
    if constexpr (Matrix::step >= 4) {
      if (matrix_.packed->weight_zero != 0) {
        auto* const terms = reinterpret_cast<std::int32_t*>(scratch + layout_.own_at);
        sum_zero_point_terms(matrix_, rows, terms);
        rows.zero_point_terms = terms;
      }
    }
    const auto compute = [&](Interval own, OutputRows<Storage> target) {
      if constexpr (std::floating_point<Storage>) {
        if (lines_ != nullptr && !parts_.patches &&
            lines_->run(*matrix_.packed, rows, line_geometry(rows.count), own, target, scratch + layout_.own_at))
          return;
      }
      multiply(matrix_, rows, group * matrix_.packed->group_columns + own.first / Matrix::width, own.size(), target);
      guard_.mend(matrix_, rows, own, target);
    };
    if constexpr (Planar) {
      if (shape.planar_output) {
        auto* const block = reinterpret_cast<Storage*>(scratch + layout_.block_at);
        for (std::size_t channel = channels.first; channel < channels.last; channel += layout_.blocks.chunk) {
          const std::size_t count = std::min(layout_.blocks.chunk, channels.last - channel);
          compute({channel, channel + count}, {block, layout_.blocks.chunk});
          Storage* const planes = image + (first_output + channel) * shape.output_pixels() + pixels.first;
          transpose_rows(Shift<Storage, Storage, Arch>{}, block, planes,
                         {rows.count, count, layout_.blocks.chunk, shape.output_pixels()});
          if (finish) (*finish)({planes, count, rows.count, shape.output_pixels()});
        }
        return;
      }
    }
    Storage* const target = image + pixels.first * shape.outputs + first_output + channels.first;
    compute(channels, {target, shape.outputs});
    if (finish) (*finish)({target, rows.count, channels.size(), shape.outputs});
  }

  // For a band of `pixels` outputs, whose window lies along a row or a column.
  LineGeometry line_geometry(std::size_t pixels) const {
    const auto& [rows, columns] = parts_.window;
    const std::size_t inputs = parts_.shape.inputs;
    if (rows.taps == 1) return {columns.output, columns.dilation, columns.dilation * inputs};
    return {pixels, rows.dilation * columns.output, rows.dilation * columns.input * inputs};
  }

  ConvParts parts_;
  Buffer<std::size_t> offsets_;  // Where each output pixel's window starts in a part's inputs.
  SegmentedMatrix<Storage, Arch> matrix_;
  BlockGuard<Arch> guard_;
  const LineWinograd<Arch>* lines_ = nullptr;
  Layout layout_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
