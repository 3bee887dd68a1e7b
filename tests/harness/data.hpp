// Tensors whose dtype and layout are run-time values, so that one test serves them all.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "lanewise/core/dtype.hpp"
#include "lanewise/core/shape.hpp"

namespace test {

namespace lw = lanewise;

// The integers, booleans and doubles are not among all_dtypes.
enum class Dtype : std::uint8_t { f32, qs8, qs16, qasymm8, qasymm8_signed, i32, i64, boolean, f64 };
enum class Layout : std::uint8_t { plain, nchw, nhwc };

inline constexpr std::array all_dtypes{Dtype::f32, Dtype::qs8, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed};
inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Desc {
  lw::Shape shape{};
  Layout layout = Layout::plain;
  Dtype dtype = Dtype::f32;
  lw::Affine affine{};  // A power of two in fixed point.

  bool quantised() const { return dtype != Dtype::f32 && dtype < Dtype::i32; }
  bool fixed_point() const { return dtype == Dtype::qs8 || dtype == Dtype::qs16; }
  int lowest() const;
  int highest() const;
  std::size_t element_size() const;
  std::size_t bytes() const { return shape.elements() * element_size(); }

  // The nearest stored value: rounded, saturated, and 0 for NaN.
  double store(double real) const;
  Desc with_shape(const lw::Shape& other) const { return {other, layout, dtype, affine}; }
  std::string describe() const;
};

using Descs = std::vector<Desc>;

lw::Affine fraction_bits(int bits);

// Tests write images in NCHW, and the harness runs them in NHWC too.
inline Desc image(const lw::Shape& shape, Dtype dtype = Dtype::f32, lw::Affine affine = {}) {
  return {shape, Layout::nchw, dtype, affine};
}

inline Desc plain(const lw::Shape& shape, Dtype dtype = Dtype::f32, lw::Affine affine = {}) {
  return {shape, Layout::plain, dtype, affine};
}

struct Data : Desc {
  Data() = default;
  Data(const Desc& desc, std::vector<double> values);

  static Data from_reals(const Desc& desc, std::vector<double> reals);
  static Data decode(const Desc& desc, std::span<const std::byte> bytes);
  std::vector<std::byte> encode() const;

  double real(std::size_t i) const { return (stored[i] - affine.zero_point) * affine.scale; }
  double real(std::size_t n, std::size_t c, std::size_t y, std::size_t x) const {
    return real(((n * shape[1] + c) * shape[2] + y) * shape[3] + x);
  }

  // Axis i of the result is axis order[i] of this.
  Data transposed(const lw::Index& order) const;
  Data in_layout(Layout wanted) const;

  std::vector<double> stored;
};

// The position of element `i` of a dense tensor.
lw::Index index_of(std::size_t i, const lw::Shape& shape);

// The inverse.
std::size_t offset_of(const lw::Index& index, const lw::Shape& shape);

// An exact result. An F32 output must be within `tolerance` times the size of its terms, and others within `steps`.
struct Expected : Desc {
  explicit Expected(const Desc& desc) : Desc(desc) {}
  // Each value is its own size.
  Expected(const Desc& desc, const std::vector<double>& reals);

  void add(double value, double size);
  void add(double value) { add(value, value); }
  Expected& clamp(double min, double max);
  Expected& exactly();

  std::vector<double> values, sizes;
  double tolerance = 1e-5;
  int steps = 1;
};

// Seeded draws that are the same with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  int between(int lowest, int highest);
  std::size_t size(int lowest, int highest) { return static_cast<std::size_t>(between(lowest, highest)); }
  float uniform(double min, double max);
  bool one_in(int n) { return between(1, n) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  // Small, or close to a multiple of a vector's width, and now and then 0.
  std::size_t length();
  // Extents of 1 to 3, but for one that is a length().
  lw::Shape shape(int rank);
  Dtype dtype() { return all_dtypes[size(0, 4)]; }
  // Any parameters that the dtype allows.
  lw::Affine params(Dtype dtype);
  // Random parameters, and values from the whole stored range, with extra weight on its ends. Floats are within ±8.
  // Now and then all the values have one sign, or are equal. The first form may instead give a few evenly spaced
  // quantised values, whose sums often cancel exactly.
  Data data(const lw::Shape& shape, Layout layout, Dtype dtype);
  Data data(const Desc& desc);
  // As the first form. But most 8-bit weights are as trained ones are: near their zero point, with a few at the ends of
  // the range. How near and how few decides which kernel they get.
  Data weights(const lw::Shape& shape, Dtype dtype);
  // Stored values in [min, max].
  Data data(const Desc& desc, double min, double max);
  // Gives a result parameters that cover most or all of it.
  Expected fit(Expected expected);
  // Gives a quantised result parameters that are far finer than its terms. Most of it then saturates, and what is left
  // shows any rounding of the terms that cancelled.
  Expected magnify(Expected expected);

 private:
  std::mt19937 engine_;
};

}  // namespace test
