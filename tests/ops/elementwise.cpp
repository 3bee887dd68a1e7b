#include "lanewise/spec/elementwise.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& elementwise = planner<lw::ElementwiseSpec>;

using Kind = lw::ElementwiseKind;

double apply(Kind kind, double a, double b) {
  switch (kind) {
    case Kind::add: return a + b;
    case Kind::subtract: return a - b;
    case Kind::multiply: return a * b;
    case Kind::divide: return a / b;
    case Kind::minimum: return std::isnan(b) ? b : std::min(a, b);
    case Kind::maximum: return std::isnan(b) ? b : std::max(a, b);
    case Kind::pow: return std::pow(a, b);
    case Kind::prelu: break;
  }
  return a < 0 ? a * b : a;
}

std::optional<Expected> reference(const Data& a, const Data& b, const lw::ElementwiseOptions& options) {
  if (options.kind > Kind::pow || options.clamp.min > options.clamp.max) return std::nullopt;
  const std::size_t rank = std::max(a.shape.rank(), b.shape.rank());
  const auto extend = [&](const lw::Shape& shape) {
    std::vector<std::size_t> extents(shape.begin(), shape.end());
    extents.insert(extents.begin(), rank - shape.rank(), 1);
    return lw::Shape(extents);
  };
  const lw::Shape left = extend(a.shape), right = extend(b.shape);
  lw::Shape shape;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (left[axis] != right[axis] && left[axis] != 1 && right[axis] != 1) return std::nullopt;
    shape.push_back(left[axis] == 1 ? right[axis] : left[axis]);
  }
  Expected y(a.with_shape(shape));
  for (std::size_t i = 0, count = shape.elements(); i < count; ++i) {
    lw::Index from_a = index_of(i, shape), from_b = from_a;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (left[axis] == 1) from_a[axis] = 0;
      if (right[axis] == 1) from_b[axis] = 0;
    }
    y.add(apply(options.kind, a.real(offset_of(from_a, left)), b.real(offset_of(from_b, right))));
  }
  return y.clamp(options.clamp.min, options.clamp.max);
}

TEST_CASE("elementwise: NaN and infinities behave alike in every lane", "[nonfinite]") {
  const std::vector<double> odd{not_a_number, infinity, -infinity, 0, -2, 3, not_a_number};
  std::vector<double> left, right;
  for (std::size_t i = 0; i < 49; ++i) {
    left.push_back(odd[i / 7]);
    right.push_back(odd[i % 7]);
  }
  const Data a(plain({49}), left), b(plain({49}), right);
  for (int kind = 0; kind <= 6; ++kind) {
    for (const lw::Clamp clamp : {lw::Clamp{}, lw::Clamp::relu6()}) {
      const lw::ElementwiseOptions options{static_cast<Kind>(kind), clamp};
      check({elementwise(options), {a, b}, true}, *reference(a, b, options));
    }
  }
}

TEST_CASE("elementwise: a quantised division by 0 saturates, and 0 / 0 is 0", "[nonfinite]") {
  const Desc x = plain({3}, Dtype::qasymm8, {0.5F, 100});
  check({elementwise({.kind = Kind::divide}), {Data(x, {99, 100, 101}), Data(x, {100, 100, 100})}},
        Expected(x, {-infinity, 0, infinity}).exactly());
}

TEST_CASE("elementwise: pow has the special cases of C", "[nonfinite]") {
  std::vector<double> odd;
  for (const double size : {0.0, 0.5, 1.0, 2.0, 3.0, 2.5, 16777215.0, 0x1p100, infinity, not_a_number})
    odd.insert(odd.end(), {size, -size});
  const Data a(plain({20, 1}), odd), b(plain({20}), odd);
  const Case powers{elementwise({Kind::pow}), {a, b}};
  const Expected y = *reference(a, b, {Kind::pow});
  check(powers, y);
  const Data got = run(powers, {y})[0];
  for (std::size_t i = 0; i < y.values.size(); ++i) {
    if (y.values[i] == 0) CHECK(std::signbit(got.stored[i]) == std::signbit(y.values[i]));
  }
  Random random(5);
  for (const Dtype dtype : all_dtypes) {
    const Desc quarters = plain({150}, dtype, dtype == Dtype::f32 ? lw::Affine{} : fraction_bits(2));
    const Data x = random.data(quarters, quarters.lowest() < 0 ? -12 : 0, 12), e = random.data(quarters, 0, 8);
    check_fitted({elementwise({Kind::pow}), {x, e}, true}, *reference(x, e, {Kind::pow}), random);
  }
}

TEST_CASE("elementwise: pow is within a float's step over its whole range") {
  Random random(4);
  Data a = random.data(plain({3000})), b = a;
  for (std::size_t i = 0; i < a.stored.size(); ++i) {
    const double logarithm = random.pick({-1.0F, 1.0F}) * std::exp2(random.uniform(-20, 6.9));
    a.stored[i] = static_cast<float>(std::exp2(logarithm));
    b.stored[i] = static_cast<float>(random.uniform(-110, 110) / logarithm);
  }
  Expected y = *reference(a, b, {Kind::pow});
  y.tolerance = 1.2e-7;
  check({elementwise({Kind::pow}), {a, b}, true}, y);
  const Data bases(plain({5}), {3, -3, 10, 2, 49}), exponents(plain({5}), {3, 5, 7, -3, 0.5});
  check({elementwise({Kind::pow}), {bases, exponents}}, Expected(bases, {27, -243, 1e7, 0.125, 7}).exactly());
}

TEST_CASE("elementwise: equal quantised values cancel exactly") {
  Random random(1);
  const Data x = random.data(plain({100}, Dtype::qasymm8, {0.3F, 7}));
  check({elementwise({.kind = Kind::subtract}), {x, x}},
        Expected(plain({100}, Dtype::qasymm8, {1e-9F, 128}), std::vector(100, 0.0)).exactly());
}

TEST_CASE("elementwise: every pair of bytes, for an output that is far finer") {
  std::vector<double> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0.0);
  const Data a(plain({256, 1}, Dtype::qasymm8, {0.3F, 7}), bytes), b(plain({256}, Dtype::qasymm8, {0.1F, 130}), bytes);
  for (const Kind kind : {Kind::add, Kind::subtract}) {
    Expected y = *reference(a, b, {kind});
    y.affine = {1e-8F, 128};
    check({elementwise({kind}), {a, b}}, y);
  }
}

TEST_CASE("elementwise: a large exponent magnifies no rounding of its base") {
  const Data base(plain({1}, Dtype::qasymm8, {0.1F, 0}), {10}),
      power(plain({3}, Dtype::qasymm8, {1e6F, 0}), {1, 50, 99});
  Expected y = *reference(base, power, {Kind::pow});
  y.affine = {0.02F, 0};
  check({elementwise({Kind::pow}), {base, power}}, y);
}

TEST_CASE("elementwise: broadcasts that span several blocks") {
  Random random(2);
  const std::vector<std::pair<lw::Shape, lw::Shape>> shapes{{{3100}, {3100}},        {{3100}, {}},
                                                            {{2, 700, 3}, {3}},      {{2, 700, 3}, {2, 1, 3}},
                                                            {{2, 700, 3}, {700, 1}}, {{3, 1100}, {3, 1}},
                                                            {{2, 2, 1100}, {1100}},  {{50, 1}, {1, 49}},
                                                            {{3, 600}, {600}},       {{2, 5, 300}, {2, 1, 300}}};
  for (const auto& [first, second] : shapes) {
    for (const Dtype dtype : {Dtype::f32, Dtype::qasymm8}) {
      const Data a = random.data(first, Layout::plain, dtype), b = random.data(second, Layout::plain, dtype);
      const lw::ElementwiseOptions options{.kind = Kind::subtract};
      const Expected y = random.fit(*reference(a, b, options));
      check({elementwise(options), {a, b}, a.shape == y.shape}, y);
      check_fitted({elementwise(options), {b, a}}, *reference(b, a, options), random);
    }
  }
}

TEST_CASE("elementwise: sweep") {
  Random random(3);
  int accepted = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const int rank = random.between(0, 6);
    const lw::Shape whole = random.shape(rank);
    const Dtype dtype = random.dtype();
    const auto operand = [&] {
      const bool repeats = random.one_in(2);
      lw::Shape shape;
      for (std::size_t axis = random.one_in(4) ? random.size(0, rank) : 0; axis < whole.rank(); ++axis)
        shape.push_back(repeats && random.one_in(2) ? 1 : whole[axis] + (random.one_in(50) ? 1 : 0));
      return random.data(shape, Layout::plain, dtype);
    };
    const Data a = operand();
    Data b = operand();
    lw::ElementwiseOptions options{.kind = static_cast<Kind>(random.one_in(50) ? 8 : random.between(0, 6))};
    if (random.one_in(3)) options.clamp = {random.uniform(-6, 1), random.uniform(-1, 6)};
    for (double& value : b.stored) {
      if (options.kind == Kind::divide && value == b.affine.zero_point) value += value > 0 ? -1 : 1;
    }
    const std::optional<Expected> y = reference(a, b, options);
    CAPTURE(trial);
    if (check_or_refused({elementwise(options), {a, b}, y && y->shape == a.shape}, y, random)) ++accepted;
  }
  CHECK(accepted > 500);
}

TEST_CASE("elementwise: which shapes broadcast") {
  const Planner add = elementwise({}), multiply = elementwise({.kind = Kind::multiply});
  const Desc one = plain({1, 1, 1, 1}), two = plain({1, 1, 2, 1}), six = plain({1, 1, 3, 2}), x = plain({2, 2, 4, 4});
  check({add, {Data(one, {2}), Data(one, {3})}}, Expected(one, {5}).exactly());
  check_refused(add, {two, six}, {two}, "elementwise: input shapes [1, 1, 2, 1] and [1, 1, 3, 2] do not broadcast");
  check_refused(add, {two, two}, {six}, "output shape is [1, 1, 3, 2]; expected [1, 1, 2, 1]");
  for (std::size_t axis = 0; axis < 4; ++axis) {
    Desc other = x;
    ++other.shape[axis];
    check_refused(multiply, {x, other}, {x}, "do not broadcast");
    check_refused(multiply, {x, x}, {other}, "expected [2, 2, 4, 4]");
  }
}

TEST_CASE("elementwise: a broadcast shape may not overflow") {
  check_refused(elementwise({}), {plain({1 << 22, 1, 1 << 4, 1}), plain({1 << 22, 1, 1 << 20})}, {plain({1})},
                "overflows");
}

}  // namespace
}  // namespace test
