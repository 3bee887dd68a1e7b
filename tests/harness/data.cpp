#include "harness/data.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace test {
namespace {

template <class Visit>
auto with_storage(Dtype dtype, Visit visit) {
  if (dtype == Dtype::f32) return visit(float{});
  if (dtype == Dtype::f64) return visit(double{});
  if (dtype == Dtype::i32) return visit(std::int32_t{});
  if (dtype == Dtype::i64) return visit(std::int64_t{});
  if (dtype == Dtype::qs16) return visit(std::int16_t{});
  if (dtype == Dtype::qasymm8 || dtype == Dtype::boolean) return visit(std::uint8_t{});
  return visit(std::int8_t{});
}

}  // namespace

int Desc::highest() const { return dtype == Dtype::qs16 ? 32767 : dtype == Dtype::qasymm8 ? 255 : 127; }
int Desc::lowest() const { return dtype == Dtype::qasymm8 ? 0 : -1 - highest(); }

std::size_t Desc::element_size() const {
  return with_storage(dtype, [](auto element) { return sizeof element; });
}

double Desc::store(double real) const {
  if (!quantised()) return dtype == Dtype::f32 ? static_cast<float>(real) : real;
  if (std::isnan(real)) return affine.zero_point;
  return std::clamp<double>(std::round(real / affine.scale) + affine.zero_point, lowest(), highest());
}

std::string Desc::describe() const {
  std::ostringstream text;
  text << std::array{"F32", "QS8", "QS16", "QASYMM8", "QASYMM8_SIGNED", "I32", "I64", "Bool", "F64"}
              [static_cast<std::size_t>(dtype)]
       << ' ' << std::array{"Plain", "NCHW", "NHWC"}[static_cast<std::size_t>(layout)] << " [ ";
  for (const std::size_t extent : shape) text << extent << ' ';
  text << "] scale " << affine.scale << " zero point " << affine.zero_point;
  return text.str();
}

lw::Affine fraction_bits(int bits) { return {std::ldexp(1.0F, -bits), 0}; }

lw::Index index_of(std::size_t i, const lw::Shape& shape) {
  lw::Index index = shape;
  for (std::size_t axis = shape.rank(); axis-- > 0; i /= shape[axis]) index[axis] = i % shape[axis];
  return index;
}

std::size_t offset_of(const lw::Index& index, const lw::Shape& shape) {
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) offset = offset * shape[axis] + index[axis];
  return offset;
}

Data::Data(const Desc& desc, std::vector<double> values) : Desc(desc), stored(std::move(values)) {
  if (stored.size() != shape.elements()) throw std::logic_error("the wrong number of values for " + describe());
  for (double& value : stored) value = dtype == Dtype::f32 ? static_cast<float>(value) : value;
}

Data Data::from_reals(const Desc& desc, std::vector<double> reals) {
  for (double& value : reals) value = desc.store(value);
  return {desc, std::move(reals)};
}

Data Data::decode(const Desc& desc, std::span<const std::byte> bytes) {
  std::vector<double> values(desc.shape.elements());
  with_storage(desc.dtype, [&](auto element) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&element, &bytes[i * sizeof element], sizeof element);
      values[i] = static_cast<double>(element);
    }
  });
  return {desc, std::move(values)};
}

std::vector<std::byte> Data::encode() const {
  std::vector<std::byte> result(bytes());
  with_storage(dtype, [&](auto element) {
    for (std::size_t i = 0; i < stored.size(); ++i) {
      element = static_cast<decltype(element)>(stored[i]);
      std::memcpy(&result[i * sizeof element], &element, sizeof element);
    }
  });
  return result;
}

Data Data::transposed(const lw::Index& order) const {
  Data result = *this;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) result.shape[axis] = shape[order[axis]];
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const lw::Index index = index_of(i, shape);
    std::size_t position = 0;
    for (const std::size_t axis : order) position = position * shape[axis] + index[axis];
    result.stored[position] = stored[i];
  }
  return result;
}

Data Data::in_layout(Layout wanted) const {
  if (layout == Layout::plain || layout == wanted) return *this;
  Data result = transposed(wanted == Layout::nhwc ? lw::Index{0, 2, 3, 1} : lw::Index{0, 3, 1, 2});
  result.layout = wanted;
  return result;
}

Expected::Expected(const Desc& desc, const std::vector<double>& reals) : Desc(desc) {
  for (const double value : reals) add(value);
}

void Expected::add(double value, double size) {
  values.push_back(value);
  sizes.push_back(std::abs(size));
}

Expected& Expected::clamp(double min, double max) {
  for (double& value : values) value = std::clamp(value, min, max);
  return *this;
}

Expected& Expected::exactly() {
  tolerance = 0;
  steps = 0;
  return *this;
}

int Random::between(int lowest, int highest) {
  return lowest + static_cast<int>(engine_() % static_cast<unsigned>(highest - lowest + 1));
}

float Random::uniform(double min, double max) {
  return static_cast<float>(min + (max - min) * std::ldexp(static_cast<double>(engine_()), -32));
}

std::size_t Random::length() {
  if (one_in(40)) return 0;
  if (one_in(3)) return size(1, 5);
  const int multiple = pick({4, 8, 16, 32, 48, 64, 80});
  return size(multiple - 1, multiple + 1);
}

lw::Shape Random::shape(int rank) {
  lw::Shape result;
  for (int axis = 0; axis < rank; ++axis) result.push_back(size(1, rank > 4 ? 2 : 3));
  if (rank > 0) result[size(0, rank - 1)] = length();
  return result;
}

lw::Affine Random::params(Dtype dtype) {
  const Desc desc{.dtype = dtype};
  if (!desc.quantised()) return {};
  if (desc.fixed_point()) return fraction_bits(between(0, dtype == Dtype::qs8 ? 7 : 15));
  const float scale = std::exp2(uniform(-8, 0));
  return {scale, one_in(4) ? pick({desc.lowest(), desc.highest()}) : between(desc.lowest(), desc.highest())};
}

Data Random::data(const lw::Shape& shape, Layout layout, Dtype dtype) {
  Data result = data({shape, layout, dtype, params(dtype)});
  if (Random aside = *this; result.quantised() && aside.one_in(4)) {
    const int zero = result.affine.zero_point, spacing = aside.between(1, (result.highest() - result.lowest()) / 8);
    for (double& value : result.stored)
      value = std::clamp(zero + spacing * aside.between(-3, 3), result.lowest(), result.highest());
  }
  return result;
}

Data Random::weights(const lw::Shape& shape, Dtype dtype) {
  Data result = data(shape, Layout::plain, dtype);
  Random aside = *this;
  if (result.element_size() != 1 || aside.one_in(3)) return result;
  const int lowest = result.lowest(), highest = result.highest();
  if (!result.fixed_point() && aside.one_in(2)) result.affine.zero_point = lowest + 128;
  const int spread = aside.pick({20, 40, 64}), rarity = aside.pick({30, 300, 3000});
  for (double& value : result.stored) {
    const int usual = std::clamp(result.affine.zero_point + aside.between(-spread, spread), lowest, highest);
    value = aside.one_in(rarity) ? aside.pick({lowest, highest}) : usual;
  }
  return result;
}

Data Random::data(const Desc& desc) {
  const int zero = desc.quantised() ? desc.affine.zero_point : 0;
  int lowest = desc.quantised() ? desc.lowest() : -8, highest = desc.quantised() ? desc.highest() : 8;
  // Rounding errors that cancel in mixed data add up in data of one sign, and most of all in constant data.
  if (one_in(6)) (one_in(2) ? lowest : highest) = zero;
  Data result = data(desc, lowest, highest);
  for (double& value : result.stored) value = desc.quantised() && one_in(16) ? pick({lowest, highest}) : value;
  if (one_in(8) && !result.stored.empty()) result.stored.assign(result.stored.size(), double{result.stored[0]});
  return result;
}

Data Random::data(const Desc& desc, double min, double max) {
  std::vector<double> values(desc.shape.elements());
  for (double& value : values) {
    if (desc.quantised()) value = between(static_cast<int>(min), static_cast<int>(max));
    else value = uniform(min, max);
  }
  return {desc, std::move(values)};
}

Expected Random::fit(Expected expected) {
  if (!expected.quantised()) return expected;
  double min = -1e-6, max = 1e-6;
  for (const double value : expected.values) {
    if (!std::isfinite(value)) continue;
    min = std::min(min, value);
    max = std::max(max, value);
  }
  const double coverage = pick({1.0, 1.0, 1.3, 0.3});
  if (expected.fixed_point()) {
    const double bits = std::floor(std::log2(expected.highest() / (coverage * std::max(-min, max))));
    expected.affine = fraction_bits(static_cast<int>(std::clamp(bits, 0.0, expected.dtype == Dtype::qs8 ? 7.0 : 15.0)));
  } else {
    expected.affine = {static_cast<float>(std::min(coverage * (max - min) / 255, 1e30)),
                       expected.lowest() + static_cast<int>(-min / (max - min) * 255)};
  }
  return expected;
}

Expected Random::magnify(Expected expected) {
  if (expected.fixed_point()) {
    expected.affine = fraction_bits(expected.dtype == Dtype::qs8 ? 7 : 15);
    return expected;
  }
  double terms = 1e-6, least = 1e30;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const double magnitude = std::abs(expected.values[i]);
    if (!std::isfinite(magnitude) || !std::isfinite(expected.sizes[i])) continue;
    terms = std::max({terms, magnitude, expected.sizes[i]});
    if (magnitude > 0) least = std::min(least, magnitude);
  }
  // Beyond 2^-32 of the terms, the rounding of the reference itself would begin to show.
  const double scale = one_in(2) ? std::max(least / 100, std::ldexp(terms, -32)) : std::ldexp(terms, -between(12, 32));
  expected.affine = {static_cast<float>(std::min(scale, 1e30)), expected.lowest() + between(100, 156)};
  return expected;
}

}  // namespace test
