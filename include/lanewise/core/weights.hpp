// The constants of a learned layer, as the caller hands them to a plan.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/shared_owner.hpp"
#include "lanewise/core/view.hpp"

namespace lanewise {

/// The axes of a weight tensor, outermost first: output channels, input channels, height and width.
enum class WeightOrder : std::uint8_t {
  oi,    ///< Fully connected in PyTorch and TFLite.
  io,    ///< Fully connected in Keras.
  oihw,  ///< Convolution and depthwise convolution in PyTorch and ONNX.
  ohwi,  ///< Convolution in TFLite.
  hwio,  ///< Convolution in Keras.
  ihwo,  ///< Depthwise convolution in TFLite.
  oiw,   ///< One-dimensional convolution in PyTorch and ONNX.
  owi,   ///< One-dimensional convolution with the input channels last.
  wio,   ///< One-dimensional convolution in Keras.
  iohw,  ///< Transposed convolution in PyTorch and ONNX.
  hwoi,  ///< Transposed convolution in Keras. TFLite's is ohwi.
};

namespace detail {

constexpr const char* name_of(WeightOrder order) {
  constexpr const char* names[] = {"oi", "io", "oihw", "ohwi", "hwio", "ihwo", "oiw", "owi", "wio", "iohw", "hwoi"};
  return names[static_cast<std::size_t>(order)];
}

// Whether the argument of a forwarding reference T&& is a temporary that may own its elements, such as a Tensor or a
// std::vector. Views and std::span do not count, since they own nothing.
template <class T>
concept TemporaryOwner = std::is_class_v<T> && std::move_constructible<T> &&
                         !(std::is_trivially_destructible_v<T> &&
                           (TensorLike<T> || std::ranges::enable_borrowed_range<std::remove_const_t<T>>));

template <class Range>
concept BiasRange = std::same_as<const ElementOf<const Range&>, const float> ||
                    std::same_as<const ElementOf<const Range&>, const std::int32_t> ||
                    std::same_as<const ElementOf<const Range&>, const std::int64_t>;

// Moves `temporary` to the heap, and returns a Weights or a Bias that views it and keeps it alive.
template <class Viewer, class T, class... Arguments>
Viewer keeping(T temporary, const Arguments&... arguments) {
  const auto owner = std::make_shared<T>(std::move(temporary));
  Viewer viewer(*owner, arguments...);
  viewer.owner = owner;
  return viewer;
}

}  // namespace detail

/// A description of weights, which is all that `validate` needs.
struct WeightsInfo {
  WeightsInfo() = default;

  /// `scales`, if given, has one scale for each output channel, and replaces the scale in `info`.
  template <BuiltInDataType D, Layout L>
  WeightsInfo(const TensorInfo<D, L>& info, WeightOrder axis_order,
              std::span<const float> scales LANEWISE_LIFETIME_BOUND = {})
      : shape(info.shape), order(axis_order), type(detail::element_type<typename D::Storage>), channel_scales(scales) {
    if constexpr (std::same_as<typename D::Params, FixedPoint>) {
      fraction_bits = info.params.fraction_bits;
      if (fraction_bits < 0 || fraction_bits > std::numeric_limits<typename D::Storage>::digits) return;
    }
    affine = detail::affine_of<D>(info.params);
  }

  Shape shape;
  WeightOrder order = WeightOrder::oi;
  ElementType type = ElementType::none;
  Affine affine{};
  /// The fixed-point parameter as given, kept so that validation can report it. `affine` holds the equivalent scale.
  int fraction_bits = 0;
  std::span<const float> channel_scales;
};

/// A view of weights of any dtype. A plan keeps a packed copy, so the memory need only stay valid until the plan's
/// constructor returns.
struct Weights : WeightsInfo {
  Weights() = default;

  template <TensorLike T>
  Weights(const T& tensor, WeightOrder axis_order, std::span<const float> scales LANEWISE_LIFETIME_BOUND = {})
      : WeightsInfo(tensor.info(), axis_order, scales), data(tensor.data()), size(tensor.values().size()) {}

  template <TensorLike T>
    requires detail::TemporaryOwner<T>
  Weights(T&& tensor, WeightOrder axis_order, std::span<const float> scales LANEWISE_LIFETIME_BOUND = {})
      : Weights(detail::keeping<Weights>(std::forward<T>(tensor), axis_order, scales)) {}

  const void* data = nullptr;
  std::size_t size = 0;       ///< In elements.
  detail::SharedOwner owner;  ///< Keeps alive a temporary that this was made from.
};

/// A description of a bias. The default is no bias.
struct BiasInfo {
  ElementType type = ElementType::none;
  Shape shape{};
};

/// A view of one value for each output channel. The values are floats, or integers whose scale is the product of the
/// input's scale and the weights' scale.
struct Bias : BiasInfo {
  /// No bias.
  Bias() = default;

  /// From a contiguous range of float, int32_t or int64_t.
  template <detail::BiasRange Range, class T = std::remove_const_t<detail::ElementOf<const Range&>>>
  Bias(const Range& values)
      : BiasInfo{detail::element_type<T>, {std::size(values)}}, data(std::data(values)), size(std::size(values)) {}

  template <TensorLike T>
    requires std::same_as<typename T::Dtype, F32>
  Bias(const T& tensor)
      : BiasInfo{ElementType::float32, tensor.shape()}, data(tensor.data()), size(tensor.values().size()) {}

  template <class T>
    requires(detail::BiasRange<T> || (TensorLike<T> && std::same_as<typename T::Dtype, F32>)) &&
            detail::TemporaryOwner<T>
  Bias(T&& values) : Bias(detail::keeping<Bias>(std::forward<T>(values))) {}

  const void* data = nullptr;
  std::size_t size = 0;       ///< In elements.
  detail::SharedOwner owner;  ///< Keeps alive a temporary that this was made from.
};

/// A view of one real number for each channel: a contiguous range of floats, or a tensor of any built-in dtype.
/// The default is absent.
struct ChannelValues {
  ChannelValues() = default;

  template <class Range>
    requires StorageFor<const Range&, F32>
  ChannelValues(const Range& values) : stored(view(TensorInfo<F32>({std::size(values)}), values), WeightOrder::oi) {}

  template <TensorLike T>
  ChannelValues(const T& tensor) : stored(tensor, WeightOrder::oi) {}

  template <class T>
    requires(StorageFor<const T&, F32> || TensorLike<T>) && detail::TemporaryOwner<T>
  ChannelValues(T&& values) {
    const auto owner = std::make_shared<T>(std::forward<T>(values));
    stored = ChannelValues(*owner).stored;
    stored.owner = owner;
  }

  bool present() const noexcept { return stored.type != ElementType::none; }

  Weights stored;
};

namespace detail {

// Converts a WeightsInfo to a Description. Elements of no known type are described as F32.
inline Description describe(const WeightsInfo& weights) {
  const bool fixed = weights.fraction_bits != 0;
  Description info = TensorInfo<F32>(weights.shape);
  if (weights.type == ElementType::int8) info = fixed ? info.as<QS8>() : info.as<QASYMM8_SIGNED>();
  else if (weights.type == ElementType::uint8) info = info.as<QASYMM8>();
  else if (weights.type == ElementType::int16) info = info.as<QS16>();
  else if (weights.type == ElementType::int32) info = info.as<I32>();
  else if (weights.type == ElementType::int64) info = info.as<I64>();
  if (info.kind() != DtypeKind::affine) return info;
  return info.with_params(fixed ? AnyParams(FixedPoint{weights.fraction_bits}) : weights.affine);
}

// Converts a Description to a WeightsInfo. Bool, and real dtypes other than F32, get ElementType::none.
inline WeightsInfo weights_info(const Description& info, WeightOrder order) {
  WeightsInfo weights;
  weights.shape = info.shape;
  weights.order = order;
  if (info.is<F32>() || info.kind() == DtypeKind::affine || info.kind() == DtypeKind::integer)
    weights.type = info.element;
  if (const auto* fixed = std::get_if<FixedPoint>(&info.params)) weights.fraction_bits = fixed->fraction_bits;
  if (weights.fraction_bits >= 0 && weights.fraction_bits <= info.type->digits()) weights.affine = info.affine();
  return weights;
}

// Makes a Weights from a WeightsInfo, or a Bias from a BiasInfo, by adding the data.
template <class Info, class Viewed = std::conditional_t<std::same_as<Info, BiasInfo>, Bias, Weights>>
Viewed with_data(const Info& info, const void* data, std::size_t size) {
  Viewed viewed;
  static_cast<Info&>(viewed) = info;
  viewed.data = data;
  viewed.size = size;
  return viewed;
}

// Calls visit(p) with a pointer of the weights' own element type.
template <class Visit>
auto with_elements(const Weights& weights, Visit visit) {
  if (weights.type == ElementType::int8) return visit(static_cast<const std::int8_t*>(weights.data));
  if (weights.type == ElementType::uint8) return visit(static_cast<const std::uint8_t*>(weights.data));
  if (weights.type == ElementType::int16) return visit(static_cast<const std::int16_t*>(weights.data));
  return visit(static_cast<const float*>(weights.data));
}

inline double value_or(const ChannelValues& values, std::size_t channel, double otherwise) {
  if (!values.present()) return otherwise;
  const double stored =
      with_elements(values.stored, [&](const auto* data) { return static_cast<double>(data[channel]); });
  return (stored - values.stored.affine.zero_point) * static_cast<double>(values.stored.affine.scale);
}

struct IntegerRange {
  int lowest, highest;
  // The largest magnitude of stored - zero_point.
  constexpr int farthest_from(int zero_point) const { return std::max(zero_point - lowest, highest - zero_point); }
};

constexpr IntegerRange range_of(ElementType type) {
  if (type == ElementType::int16) return {-32768, 32767};
  return type == ElementType::uint8 ? IntegerRange{0, 255} : IntegerRange{-128, 127};
}

// The checks on weights that apply to every operator: element type, size and quantisation parameters.
LANEWISE_COLD inline bool check_weights(Checker& check, const char* name, const WeightsInfo& weights,
                                        std::size_t outputs) {
  check.that(weights.type >= ElementType::float32 && weights.type <= ElementType::int16,
             {name, " are missing; expected float32, int8, uint8 or int16 elements"});
  check.addressable(name, weights.shape);
  const std::size_t scales = weights.channel_scales.size();
  if (weights.type == ElementType::float32) {
    return check.that(scales == 0, {name, " are float32 with ", scales, " channel scales; expected none"});
  }
  const IntegerRange range = range_of(weights.type);
  const bool wide = weights.type == ElementType::int16;
  check.fraction_bits(name, weights.fraction_bits, wide ? 15 : 7);
  check.affine(name, weights.affine, wide ? 0 : range.lowest, wide ? 0 : range.highest);
  check.that(scales == 0 || scales == outputs, {name, " have ", scales, " channel scales; expected ", outputs});
  for (const float& scale : weights.channel_scales) {
    if (!is_finite(scale) || scale <= 0) check.positive("a channel scale", scale);
  }
  return static_cast<bool>(check);
}

// Checks that the buffer of a Weights or a Bias has as many elements as its shape needs.
template <class Constant>
bool check_data(Checker& check, const char* name, const Constant& constant) {
  if (!check || constant.type == ElementType::none) return static_cast<bool>(check);
  return check.that(
      constant.size == constant.shape.elements(),
      {name, " buffer has ", constant.size, " elements; shape ", constant.shape, " needs ", constant.shape.elements()});
}

inline bool check_channel_values(Checker& check, const char* name, const ChannelValues& values, std::size_t channels) {
  check.that(values.present(), {name, " is missing; expected ", channels, " values"});
  check.shape(name, values.stored.shape, {channels});
  check_weights(check, name, values.stored, channels);
  return check_data(check, name, values.stored);
}

}  // namespace detail
}  // namespace lanewise
