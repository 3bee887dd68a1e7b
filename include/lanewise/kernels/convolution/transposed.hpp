// Transposed convolution. A band of input rows is staged once, and each phase of the output is then computed from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/groups.hpp"
#include "lanewise/kernels/convolution/phases.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
class TransposedConvolution {
  using Matrix = PackedMatrix<Storage, Arch>;
  using Segmented = SegmentedMatrix<Storage, Arch>;
  using Input = typename Matrix::Input;
  using Depthwise = DepthwiseRows<Storage, Arch>;
  using Keep = Shift<Storage, Storage, Arch>;
  static constexpr std::size_t width = lane_count<Arch>;

 public:
  struct Method {
    LayerTypes types;
    Filter stored;          // The filter before the layer was simplified.
    TransposedLayer layer;  // The smallest layer that has the same phases.
    bool turned;            // Whether the layer's rows and columns were swapped.
    friend bool operator==(const Method&, const Method&) = default;
  };

  // The weights of each phase are in `depthwise` if the layer is depthwise, and otherwise in `matrices`.
  struct Packed {
    Buffer<Matrix> matrices;
    Buffer<typename Depthwise::Packed> depthwise;
    Matrix bias;  // A matrix with biases and no weights, for the pixels that no tap reaches.
    bool turned = false;
    std::size_t height = 0, width = 0;  // The size of an output that has all these phases.
  };

  static Method method(const TransposedLayer& given, bool planar, const LayerTypes& types) {
    TransposedLayer layer = simplified(given, planar, can_turn(given));
    layer.images = 1;
    for (TransposedAxis* const axis : {&layer.rows, &layer.columns}) {
      axis->input = 1;
      axis->output = std::min(axis->output, axis->stride);
    }
    return {types, given.filter, layer, can_turn(given)};
  }

  static Packed pack(const Method& method, const WeightsView& weights, const WeightsView& bias, PlanMemory memory) {
    const TransposedLayer& layer = method.layer;
    const Filter& filter = layer.filter;
    Packed packed{{}, {}, {}, method.turned, layer.rows.output, layer.columns.output};
    if (filter.outputs.extent == 0) return packed;
    const AxisPhases rows(layer.rows, packed.height, memory), columns(layer.columns, packed.width, memory);
    const bool depthwise = suits_depthwise(filter, layer.groups) && filter.outputs.extent == layer.inputs;
    if (depthwise) packed.depthwise = Buffer<typename Depthwise::Packed>(rows.size() * columns.size(), memory);
    else packed.matrices = Buffer<Matrix>(rows.size() * columns.size(), memory);
    FilterReader reader(method.types, method.stored, weights, bias, memory);
    pack_phases(reader, layer, rows, columns, Clipping::if_quicker, packed, memory);
    // The phases share their staged inputs, so either all have clipped weights or none.
    if (!std::ranges::all_of(packed.matrices, &Matrix::is_clipped) &&
        std::ranges::any_of(packed.matrices, &Matrix::is_clipped))
      pack_phases(reader, layer, rows, columns, Clipping::never, packed, memory);
    if (!rows.has_gaps() && !columns.has_gaps()) return packed;
    Filter part = filter;
    part.height.extent = 0;
    reader.select(part, 0, memory);
    packed.bias = {reader, 1, 0, memory, Clipping::never};
    return packed;
  }

  // `layer` must have been simplified, and turned if the weights were.
  TransposedConvolution(const TransposedLayer& layer, bool planar, int zero_point, const Packed& packed,
                        PlanMemory memory)
      : rows_(layer.rows, packed.height, memory),
        columns_(layer.columns, packed.width, memory),
        shape_{layer.images, layer.inputs, layer.filter.outputs.extent, layer.groups, {rows_.window, columns_.window}},
        zero_point_(zero_point),
        matrices_(std::min(packed.matrices.size(), rows_.size() * columns_.size()), memory),
        depthwise_(std::min(packed.depthwise.size(), rows_.size() * columns_.size()), memory),
        bias_(packed.bias, {}, memory) {
    const Filter& filter = layer.filter;
    const std::size_t outputs = shape_.outputs, phases = rows_.size() * columns_.size();
    if (outputs == 0) return;
    shape_.planar_input = planar && shape_.inputs > 1 && shape_.input_pixels() > 1;
    shape_.planar_output = planar && outputs > 1;
    const bool depthwise = packed.depthwise.size() > 0;
    shape_phases(packed, memory);
    slices_ = depthwise ? Chunks{outputs, outputs} : channel_slices(outputs, layer.groups, 64);

    // A band's inputs and outputs should stay in cache, but a band should have enough pixels to be worth the cost of
    // reading the weights.
    const std::size_t breadth = columns_.window.output, pitch = shape_.staged_width() * shape_.inputs;
    const std::size_t row_results =
        saturating_product(std::min(rows_.stride, rows_.output), columns_.output * slices_.chunk);
    budget_ = std::clamp<std::size_t>(filter.depth() * outputs, 8192, 65536);
    const std::size_t fitting = std::min(budget_ / std::max<std::size_t>(pitch, 1), most_results / row_results);
    const std::size_t height = std::max(
        {std::min(fitting, most_windows / breadth), divide_up(fewest_windows, breadth), rows_.window.taps / 2});
    bands_ = {rows_.window.output, divide_up(rows_.window.output, divide_up(rows_.window.output, height))};
    const std::size_t listed = by_rows() ? 1 : bands_.chunk;
    offsets_ = Buffer<std::size_t>::for_overwrite(listed * breadth, memory);
    for (std::size_t y = 0; y < listed; ++y) {
      for (std::size_t x = 0; x < breadth; ++x) offsets_[y * breadth + x] = y * pitch + x * shape_.inputs;
    }
    const std::size_t results = bands_.chunk * row_results;
    scratch_ = place(offsets_.size(), bands_.chunk * shape_.staged_width(), results);
    work_ = {shape_.images * bands_.count() * slices_.count(),
             saturating_product(results, 1 + filter.depth() / std::max<std::size_t>(phases, 1) / 8), scratch_.bytes};
  }

  // A narrower image has taller bands. Each bound here has a term for each of those that decide a band's height.
  LANEWISE_COLD Room room(std::size_t threads) const {
    std::size_t tables = rows_.allocated() + columns_.allocated() + table_bytes(matrices_) + table_bytes(depthwise_);
    if (shape_.outputs == 0) return {tables, 0};
    for (const Segmented& phase : matrices_) tables += table_bytes(phase.segments);
    const std::size_t height = bands_.length, breadth = columns_.window.output, staged = shape_.staged_width();
    const std::size_t fitting = budget_ / std::max<std::size_t>(shape_.inputs, 1), lowest = rows_.window.taps / 2;
    // The most windows in a band that is at most `across` wide, and the most that it has whatever they cost.
    const auto needed = [&](std::size_t across) {
      return std::max(fewest_windows + across, capped_product({lowest, across}));
    };
    const auto windows = [&](std::size_t across) {
      return std::min(capped_product({height, across}), std::max(std::min(fitting, most_windows), needed(across)));
    };
    const std::size_t offsets = std::max(breadth, windows(std::min(breadth, shortest_row - 1)));
    // A staged row has this many pixels for each window at most, as it does if it has only one.
    const std::size_t each = staged - breadth + 1;
    const std::size_t pixels =
        std::min(capped_product({height, staged}),
                 std::max({std::min(fitting, capped_product({most_windows, each})),
                           capped_product({fewest_windows, each}) + staged, capped_product({lowest, staged})}));
    const std::size_t window_results = capped_product(
        {std::min(rows_.stride, rows_.output), std::min(columns_.stride, columns_.output), slices_.chunk});
    const std::size_t results = std::min(capped_product({windows(breadth), window_results}),
                                         std::max(most_results, capped_product({needed(breadth), window_results})));
    return {tables + table_bytes<std::size_t>(offsets),
            Work{work_.units, 1, place(offsets, pixels, results).bytes}.workspace_size(threads)};
  }

  static std::size_t bytes(const TransposedLayer& layer) {
    const TransposedAxis &rows = layer.rows, &columns = layer.columns;
    const std::size_t phases = std::min(rows.taps, rows.stride) * std::min(columns.taps, columns.stride);
    constexpr std::size_t phase_bytes =
        sizeof(Matrix) + sizeof(Segmented) + sizeof(typename Depthwise::Packed) + sizeof(Depthwise) + 2 * sizeof(Phase);
    const std::size_t windows =
        most_windows + columns.output + 16 * std::min(rows.output, rows.taps * rows.dilation + rows.input);
    return packed_bytes(layer.filter, layer.groups, phases + 2) +
           std::min(saturating_product(phases + 1, phase_bytes), max_elements) +
           std::min(saturating_product(windows, sizeof(std::size_t)), max_elements);
  }

  // A unit is a slice of the output channels, over one band.
  const Work& work() const { return work_; }

  // Without `Planar`, the transposing kernels are not compiled.
  template <bool Planar>
  void run(const Storage* input, Storage* output, Interval units, std::byte* scratch) const {
    const std::size_t slices = slices_.count(), bands = bands_.count(), plane = rows_.output * columns_.output;
    for (std::size_t unit = units.first; unit < units.last; ++unit) {
      const std::size_t image = unit / slices / bands;
      const Interval band = bands_[unit / slices % bands], slice = slices_[unit % slices];
      const auto stage = [&]<class To>(Shift<Storage, To, Arch> recoder) {
        stage_band<Planar>(recoder, input + image * shape_.input_pixels() * shape_.inputs,
                           reinterpret_cast<To*>(scratch + scratch_.staged_at),
                           static_cast<To>(zero_point_ + recoder.shift), band, shape_);
      };
      if (depthwise_.size() > 0) stage(Keep{});
      else if (matrices_.size() > 0 && (unit == units.first || slice.first == 0))
        matrices_[0].packed->with_recoder(stage);

      const std::size_t first = band.first * rows_.stride * columns_.output;
      const std::size_t pixels = std::min(band.last * rows_.stride, rows_.output) * columns_.output - first;
      Storage* const target = output + image * plane * shape_.outputs;
      if constexpr (Planar) {
        if (shape_.planar_output) {
          auto* const results = reinterpret_cast<Storage*>(scratch + scratch_.results_at);
          run_band(band, pixels, slice, {results, slice.size()}, scratch);
          transpose_rows(Keep{}, results, target + slice.first * plane + first,
                         {pixels, slice.size(), slice.size(), plane});
          continue;
        }
      }
      run_band(band, pixels, slice, {target + first * shape_.outputs + slice.first, shape_.outputs}, scratch);
    }
  }

 private:
  static constexpr std::size_t fewest_windows = 24, most_windows = 512, most_results = 65536, shortest_row = 14;

  // Byte offsets in scratch memory, which holds the kernel's own scratch, then the staged band, a block of one phase's
  // outputs, and the results that are to be transposed.
  struct Scratch {
    std::size_t staged_at = 0, block_at = 0, results_at = 0, bytes = 0;
  };

  // With Clipping::never, this packs again those phases whose weights are clipped.
  static void pack_phases(FilterReader& reader, const TransposedLayer& layer, const AxisPhases& rows,
                          const AxisPhases& columns, Clipping clipping, Packed& packed, PlanMemory memory) {
    const Filter& filter = layer.filter;
    Filter part = filter;
    std::size_t index = 0;
    for (const Phase& y : rows) {
      for (const Phase& x : columns) {
        part.height = rows.part(y, filter.height);
        part.width = columns.part(x, filter.width);
        reader.select(part, y.last_tap * filter.height.stride + x.last_tap * filter.width.stride, memory);
        if (packed.depthwise.size() > 0) {
          const auto sliding = Depthwise::sliding_kernel({.taps = x.taps, .dilation = columns.spacing});
          packed.depthwise[index++] = {reader, {0, filter.outputs.extent}, sliding, memory};
        } else {
          const std::size_t segment = segment_pixels(layer.groups, columns, x) * filter.inputs.extent;
          Matrix& matrix = packed.matrices[index++];
          if (clipping != Clipping::never || matrix.is_clipped())
            matrix = {reader, layer.groups, segment, memory, clipping};
        }
      }
    }
  }

  // For `windows` that are multiplied together, and a band with `results` outputs that stages `pixels` pixels, not
  // counting the further rows that its last windows reach.
  Scratch place(std::size_t windows, std::size_t pixels, std::size_t results) const {
    const auto bytes = [](std::size_t count, std::size_t size) {
      return round_up((count + Matrix::slack) * size, cache_line);
    };
    std::size_t staged_at = bytes(windows, sizeof(std::int32_t));
    for (const Depthwise& phase : depthwise_) staged_at = std::max(staged_at, phase.scratch_bytes());
    // The depthwise kernel may read on into one more row.
    const std::size_t further = (rows_.window.taps - (depthwise_.size() > 0 ? 0 : 1)) * shape_.staged_width();
    const std::size_t block_at = staged_at + bytes((pixels + further) * shape_.inputs, sizeof(Input));
    const std::size_t results_at = block_at + bytes(windows * slices_.chunk, sizeof(Storage));
    return {staged_at, block_at, results_at, results_at + (shape_.planar_output ? results * sizeof(Storage) : 0)};
  }

  // Whether a phase's rows are long enough to fill the matrix kernel's tiles. Such rows are multiplied one at a time,
  // straight into the output.
  bool by_rows() const { return columns_.window.output >= shortest_row; }

  // The pixels in one segment: a phase's whole row of taps if their inputs are adjacent, and otherwise one.
  static std::size_t segment_pixels(std::size_t groups, const AxisPhases& columns, const Phase& x) {
    return groups == 1 && columns.spacing == 1 ? x.taps : 1;
  }

  // Works out where the window of each phase lies in a staged band.
  void shape_phases(const Packed& packed, PlanMemory memory) {
    const std::size_t breadth = shape_.staged_width();
    for (std::size_t index = 0; index < rows_.size() * columns_.size(); ++index) {
      const Phase &y = rows_.begin()[index / columns_.size()], &x = columns_.begin()[index % columns_.size()];
      const std::size_t number = y.number * columns_.packed_count + x.number;
      if (depthwise_.size() > 0) {
        const WindowAxis down{.input = rows_.window.taps, .taps = y.taps, .dilation = rows_.spacing};
        const WindowAxis across{.input = breadth, .output = x.outputs, .taps = x.taps, .dilation = columns_.spacing};
        depthwise_[index] = {{down, across}, packed.depthwise[number]};
        continue;
      }
      const std::size_t pixels = segment_pixels(shape_.groups, columns_, x);
      const SegmentGrid segments{pixels * (shape_.inputs / shape_.groups), y.taps,
                                 rows_.spacing * breadth * shape_.inputs, x.taps / pixels,
                                 columns_.spacing * shape_.inputs};
      matrices_[index] = {packed.matrices[number], segments, memory};
    }
  }

  // Computes every phase of a band, which has `pixels` output pixels. `target` points at the first of them.
  void run_band(Interval band, std::size_t pixels, Interval slice, OutputRows<Storage> target,
                std::byte* scratch) const {
    if (rows_.has_gaps() || columns_.has_gaps()) fill_with_bias(pixels, slice, target, scratch);
    std::size_t index = 0;
    for (const Phase& y : rows_) {
      const std::size_t height = saturating_sub(std::min(band.last, y.outputs), band.first);
      for (const Phase& x : columns_) {
        if (height > 0) {
          run_phase(index, (y.origin * shape_.staged_width() + x.origin) * shape_.inputs, height, x.outputs, slice,
                    {target.output + (y.first * columns_.output + x.first) * target.stride, target.stride}, scratch);
        }
        ++index;
      }
    }
  }

  // Pixels that no tap reaches hold the bias alone.
  void fill_with_bias(std::size_t pixels, Interval slice, OutputRows<Storage> target, std::byte* scratch) const {
    auto* const bias = reinterpret_cast<Storage*>(scratch + scratch_.block_at);
    const InputRows<Input> none{reinterpret_cast<const Input*>(scratch), offsets_.data(), 1, nullptr};
    const std::size_t skipped = slice.first % width;
    multiply(bias_, none, slice.first / width, skipped + slice.size(), {bias, 0});
    copy_rows(Keep{}, bias + skipped, target.output, {pixels, slice.size(), 0, target.stride});
  }

  // Computes `height` rows of `count` outputs of phase `index`. The first window starts `origin` elements into the
  // staged band.
  void run_phase(std::size_t index, std::size_t origin, std::size_t height, std::size_t count, Interval slice,
                 OutputRows<Storage> target, std::byte* scratch) const {
    const std::size_t breadth = columns_.window.output, pitch = shape_.staged_width() * shape_.inputs;
    const std::size_t down = rows_.stride * columns_.output * target.stride, across = columns_.stride * target.stride;
    auto* const block = reinterpret_cast<Storage*>(scratch + scratch_.block_at);
    const auto scatter = [&](const Storage* row, std::size_t y) {
      copy_rows(Keep{}, row, target.output + y * down, {count, slice.size(), slice.size(), across});
    };
    const auto product = [&](std::size_t y, std::size_t windows, OutputRows<Storage> to) {
      matrices_[index].packed->with_recoder([&]<class To>(Shift<Storage, To, Arch>) {
        const auto* const staged = reinterpret_cast<const To*>(scratch + scratch_.staged_at) + origin + y * pitch;
        multiply_slice(matrices_[index], InputRows<To>{staged, offsets_.data(), windows, nullptr},
                       shape_.inputs / shape_.groups, slice, to, reinterpret_cast<std::int32_t*>(scratch));
      });
    };
    if (depthwise_.size() > 0) {
      const auto* const staged = reinterpret_cast<const Storage*>(scratch + scratch_.staged_at) + origin;
      for (std::size_t y = 0; y < height; ++y) {
        depthwise_[index].run(staged + y * pitch, rows_.window.taps, 0, block, scratch);
        scatter(block, y);
      }
    } else if (by_rows()) {
      for (std::size_t y = 0; y < height; ++y) product(y, count, {target.output + y * down, across});
    } else if (breadth == 1) {
      product(0, height, {target.output, down});
    } else {
      product(0, height * breadth, {block, slice.size()});
      for (std::size_t y = 0; y < height; ++y) scatter(block + y * breadth * slice.size(), y);
    }
  }

  AxisPhases rows_, columns_;
  ConvShape shape_;  // The shape of an ordinary convolution that reads the inputs of all the phases.
  int zero_point_;
  Buffer<Segmented> matrices_;
  Buffer<Depthwise> depthwise_;
  Segmented bias_;
  Chunks bands_, slices_;
  Buffer<std::size_t> offsets_;  // Where each window starts: for one row if by_rows(), and otherwise for a whole band.
  std::size_t budget_ = 0;       // The input elements that a band should keep within.
  Scratch scratch_;
  Work work_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
