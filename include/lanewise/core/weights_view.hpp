// The one view through which the library reads weights, biases and values for each channel, and its checks. The public
// types of weights.hpp convert to it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/weights.hpp"

namespace lanewise::detail {

struct IntegerRange {
  int lowest, highest;

  // The largest magnitude of stored - zero_point.
  constexpr int farthest_from(int zero_point) const { return std::max(zero_point - lowest, highest - zero_point); }
};

constexpr IntegerRange range_of(ElementType type) {
  if (type == ElementType::int16) return {-32768, 32767};
  return type == ElementType::uint8 ? IntegerRange{0, 255} : IntegerRange{-128, 127};
}

// What stored numbers mean. Code asks for this, and never infers it from the size of an element.
enum class WeightFormat : std::uint8_t {
  absent,
  real,       // Floats, which are the values themselves.
  quantised,  // real = (stored - zero point) * scale, with one scale or with one for each output channel.
  sums,       // A bias in the units of a quantised layer's sums: the input's scale times the weights' scale.
  unusable,   // Elements that no operator takes as weights.
};

constexpr WeightFormat format_of(ElementType element) {
  switch (element) {
    case ElementType::none: return WeightFormat::absent;
    case ElementType::float32: return WeightFormat::real;
    case ElementType::int8:
    case ElementType::uint8:
    case ElementType::int16: return WeightFormat::quantised;
    case ElementType::int32:
    case ElementType::int64: return WeightFormat::sums;
    case ElementType::float64: break;
  }
  return WeightFormat::unusable;
}

// It owns nothing. One that is made from a WeightsInfo or a BiasInfo has no data.
struct WeightsView : WeightsInfo {
  WeightsView() = default;
  WeightsView(const WeightsInfo& info, const void* elements = nullptr, std::size_t count = 0)
      : WeightsInfo(info), format(format_of(info.type)), data(elements), size(count) {}
  WeightsView(const BiasInfo& info, const void* elements = nullptr, std::size_t count = 0)
      : format(format_of(info.type)), data(elements), size(count) {
    shape = info.shape;
    type = info.type;
  }
  WeightsView(const Weights& weights) : WeightsView(weights, weights.data, weights.size) {}
  WeightsView(const Bias& bias) : WeightsView(bias, bias.data, bias.size) {}
  WeightsView(const ChannelValues& values) : WeightsView(values.stored) {}

  bool present() const { return format != WeightFormat::absent; }
  bool is_real() const { return format == WeightFormat::real; }
  bool is_quantised() const { return format == WeightFormat::quantised; }

  float scale(std::size_t channel) const { return channel_scales.empty() ? affine.scale : channel_scales[channel]; }

  // Calls visit(p) with a pointer of the elements' own type. The format must be real or quantised.
  template <class Visit>
  auto with_elements(Visit visit) const {
    if (type == ElementType::int8) return visit(static_cast<const std::int8_t*>(data));
    if (type == ElementType::uint8) return visit(static_cast<const std::uint8_t*>(data));
    if (type == ElementType::int16) return visit(static_cast<const std::int16_t*>(data));
    return visit(static_cast<const float*>(data));
  }

  double stored(std::size_t i) const {
    if (type == ElementType::int32) return static_cast<const std::int32_t*>(data)[i];
    if (type == ElementType::int64) return static_cast<double>(static_cast<const std::int64_t*>(data)[i]);
    return with_elements([i](const auto* elements) { return static_cast<double>(elements[i]); });
  }

  // The real value of element i, which belongs to output channel `channel`.
  double real(std::size_t i, std::size_t channel) const {
    return (stored(i) - affine.zero_point) * static_cast<double>(scale(channel));
  }

  // Points `weights` at the same elements as this view. An operator's arguments need the public types.
  void assign_to(Weights& weights) const {
    static_cast<WeightsInfo&>(weights) = *this;
    weights.data = data;
    weights.size = size;
  }

  void assign_to(Bias& bias) const {
    static_cast<BiasInfo&>(bias) = {type, shape};
    bias.data = data;
    bias.size = size;
  }

  void assign_to(ChannelValues& values) const { assign_to(values.stored); }

  template <class Public>
  Public as() const {
    Public viewer;
    assign_to(viewer);
    return viewer;
  }

  WeightFormat format = WeightFormat::absent;
  const void* data = nullptr;
  std::size_t size = 0;  // In elements.
};

inline double value_or(const WeightsView& values, std::size_t channel, double otherwise) {
  return values.present() ? values.real(channel, channel) : otherwise;
}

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

// Converts a Description to a WeightsInfo. Bool, and floating-point dtypes other than F32, get ElementType::none.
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

// The checks on weights that apply to every operator: format, size and quantisation parameters. `outputs` is the number
// of output channels.
LANEWISE_COLD inline bool check_weights(Checker& check, const char* name, const WeightsView& weights,
                                        std::size_t outputs) {
  check.that(weights.is_real() || weights.is_quantised(),
             {name, " are missing; expected float32, int8, uint8 or int16 elements"});
  check.addressable(name, weights.shape);
  const std::size_t scales = weights.channel_scales.size();
  if (weights.is_real())
    return check.that(scales == 0, {name, " are float32 with ", scales, " channel scales; expected none"});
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

// Checks that the buffer has as many elements as the shape needs.
inline bool check_data(Checker& check, const char* name, const WeightsView& weights) {
  if (!check || !weights.present()) return static_cast<bool>(check);
  return check.that(weights.size == weights.shape.elements(), {name, " buffer has ", weights.size, " elements; shape ",
                                                               weights.shape, " needs ", weights.shape.elements()});
}

inline bool check_channel_values(Checker& check, const char* name, const WeightsView& values, std::size_t channels) {
  check.that(values.present(), {name, " is missing; expected ", channels, " values"});
  check.shape(name, values.shape, {channels});
  check_weights(check, name, values, channels);
  return check_data(check, name, values);
}

}  // namespace lanewise::detail
