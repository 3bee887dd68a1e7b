// Bilinear and nearest-neighbour resizing.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>

#include "lanewise/core/quantisation.hpp"
#include "lanewise/kernels/resize/resize.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/resize.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Where output pixel `o` of one axis comes from.
inline Sample sample_at(std::size_t o, std::size_t input, std::size_t output, const ResizeOptions& options) {
  const bool corners = options.align_corners && output > 1, centres = options.half_pixel_centers;
  const std::uint64_t from = corners ? input - 1 : input, to = corners ? output - 1 : output;
  if (options.kind == ResizeKind::nearest) {
    // In float32, as TFLite and PyTorch do it, since rounding decides which pixel an exact boundary belongs to.
    const float scale = exact_quotient(static_cast<float>(from), static_cast<float>(to));
    const volatile float position = (static_cast<float>(o) + (centres ? 0.5F : 0.0F)) * scale;
    const std::size_t pixel = std::min(static_cast<std::size_t>(position + (corners ? 0.5 : 0.0)), input - 1);
    return {{pixel, pixel}, {1, 0}};
  }
  // The position is an exact fraction.
  const std::uint64_t denominator = 2 * to;
  const std::uint64_t numerator = centres ? std::max((2 * o + 1) * from, to) - to : 2 * o * from;
  const auto pixel = static_cast<std::size_t>(numerator / denominator);
  const std::uint64_t rest = numerator % denominator;
  // Two halves of one pixel, since a weight of 0 would turn an infinity into NaN.
  if (rest == 0 || pixel + 1 == input) return {{pixel, pixel}, {0.5F, 0.5F}};
  const auto share = [&](std::uint64_t part) {
    return static_cast<float>(static_cast<double>(part) / static_cast<double>(denominator));
  };
  return {{pixel, pixel + 1}, {share(denominator - rest), share(rest)}};
}

inline Buffer<Sample> sample_axis(std::size_t input, int output, const ResizeOptions& options,
                                  std::pmr::memory_resource* memory) {
  Buffer<Sample> samples(to_size(output), memory);
  for (std::size_t o = 0; o < samples.size(); ++o) samples[o] = sample_at(o, input, samples.size(), options);
  return samples;
}

template <class Lanes>
class ResizePlan {
  using Arch = typename Lanes::Arch;
  using Storage = typename Lanes::Storage;

 public:
  ResizePlan(const Signature& tensors, const ResizeOptions& options)
      : ResizePlan(tensors, options, planes_of(tensors.inputs[0].shape, tensors.inputs[0].axes())) {}

  // A sample for each row and column, and for shallow pixels, two taps for each element of a row.
  static std::size_t bytes(const Signature& /*tensors*/, const ResizeOptions& options) {
    return saturating_product(to_size(options.size.height) + to_size(options.size.width) + 2,
                              sizeof(Sample) + 12 * Lanes::width);
  }

  std::size_t workspace_size(std::size_t threads) const { return work().workspace_size(threads); }

  void run(const Buffers& buffers, const Context& context) const {
    share_out(ResizeSpec::name, work(), context, [&](std::size_t first, std::size_t last, std::byte* scratch) {
      const Source<Lanes> source = lanes_.source(buffers);
      const Target<Lanes> target = lanes_.target(buffers);
      auto* const row = reinterpret_cast<float*>(scratch);
      if (copies_pixels()) copy_nearest(source, target, {first, last});
      else if (kind_ == ResizeKind::nearest) resample<1>(source, target, {first, last}, geometry_, row);
      else resample<2>(source, target, {first, last}, geometry_, row);
    });
  }

 private:
  ResizePlan(const Signature& tensors, const ResizeOptions& options, Planes planes)
      : lanes_(tensors),
        kind_(options.kind),
        same_params_(tensors.inputs[0].affine() == tensors.outputs[0].affine()),
        geometry_(planes, sample_axis(planes.height, options.size.height, options, tensors.memory),
                  sample_axis(planes.width, options.size.width, options, tensors.memory), Lanes::width,
                  tensors.memory) {}

  bool copies_pixels() const { return kind_ == ResizeKind::nearest && geometry_.deep; }
  Work work() const { return geometry_.work(!copies_pixels()); }

  void copy_nearest(Source<Lanes> source, Target<Lanes> target, Interval units) const {
    const auto copy = [&](auto recoder) { copy_pixels(recoder, source.data, target.data, units, geometry_); };
    if constexpr (std::same_as<Lanes, FloatLanes<Arch>>) {
      copy(Shift<float, float, Arch>{});
    } else {
      if constexpr (std::same_as<typename Lanes::Exact, Ints<Arch>>) {
        if (same_params_) return copy(Shift<Storage, Storage, Arch>{});
      }
      copy(Requantise<Lanes, Lanes>{source.lanes, target.lanes});
    }
  }

  PlanLanes<Lanes> lanes_;
  ResizeKind kind_;
  bool same_params_;
  ResizeGeometry geometry_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// Each channel at another height and width, with no antialiasing. It cannot run in place.
template <DataType D, ImageLayout L, Architecture Arch = DefaultArch>
class Resize : public Operator<ResizeSpec, detail::ResizePlan<detail::LanesFor<Arch, D>>, TensorInfo<D, L>> {
 public:
  using Resize::Operator::Operator;
};

template <DataType D, ImageLayout L>
Resize(TensorInfo<D, L>, TensorInfo<D, L>, ResizeOptions = {}, std::pmr::memory_resource* = nullptr) -> Resize<D, L>;

/// Unless `params` is given, the output keeps the input's.
template <ImageLike T>
TensorOf<T> resize(const T& input, const ResizeOptions& options,
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  return detail::call<Resize<typename T::Dtype, typename T::Layout>>(options, params, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
