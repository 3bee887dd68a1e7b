#include "lanewise/spec/logic.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "discrete.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/compare.hpp"

namespace test {
namespace {

constexpr auto& cast = planner<lw::CastSpec>;
constexpr auto& where = planner<lw::WhereSpec>;

Desc truths(const lw::Shape& shape) { return plain(shape, Dtype::boolean); }

// Quantised values are compared as the floats that they convert to.
void check_comparisons(const std::vector<Data>& x) {
  for (std::size_t kind = 0; kind < 6; ++kind) {
    CAPTURE(kind);
    check({planner<lw::CompareSpec>({static_cast<lw::CompareKind>(kind)}), x},
          tabulate(truths(joint_shape(x)), [&](const lw::Index& i) {
            const auto value = [&](const Data& side) {
              return side.quantised() ? static_cast<float>(at(side, i)) : at(side, i);
            };
            const double a = value(x[0]), b = value(x[1]);
            return std::array{a == b, a != b, (a < b), a <= b, (a > b), a >= b}[kind];
          }));
  }
}

TEST_CASE("compare: sweep") {
  Random random(1);
  for (int trial = 0; trial < 120; ++trial) {
    const lw::Shape whole = any_shape(random);
    const Desc first = any_desc(random, part_of(random, whole), any_dtype(random));
    const Desc second = random.one_in(2) ? first : any_desc(random, {}, first.dtype);
    std::vector x{draw(random, first), draw(random, second.with_shape(part_of(random, whole)))};
    for (std::size_t i = 0; i < std::min(x[0].stored.size(), x[1].stored.size()); i += 3)
      x[1].stored[i] = x[0].stored[i];
    CAPTURE(trial);
    check_comparisons(x);
  }
}

// 64-bit integers that differ in one half, or in the top bit of the low one.
std::vector<double> around_32_bits() {
  std::vector<double> values;
  for (const double high : {0.0, -0x1p32, 0x1p32, -0x1p52}) {
    for (const double low : {0.0, 1.0, 0x1p31 - 1, 0x1p31, 0x1p32 - 1}) values.push_back(high + low);
  }
  return values;
}

TEST_CASE("compare: both halves of 64 bits count") {
  const std::vector<double> values = around_32_bits();
  check_comparisons(
      {Data(plain({values.size()}, Dtype::i64), values), Data(plain({values.size(), 1}, Dtype::i64), values)});
}

TEST_CASE("compare and classify: NaN, infinities and zeros", "[nonfinite]") {
  std::vector<double> values;
  while (values.size() < 70)
    values.insert(values.end(), {not_a_number, -not_a_number, infinity, -infinity, 0.0, -0.0, FLT_MAX, -FLT_MAX, 1});
  const Data x(plain({values.size()}), values);
  check_comparisons({x, Data(plain({values.size(), 1}), values)});
  values.insert(values.end(), {DBL_MAX, -DBL_MAX, DBL_TRUE_MIN, -DBL_TRUE_MIN, -1, -1 - DBL_EPSILON, -1 - 0x1p-20});
  check_comparisons(
      {Data(plain({values.size()}, Dtype::f64), values), Data(plain({values.size(), 1}, Dtype::f64), values)});
  for (std::size_t kind = 0; kind < 5; ++kind) {
    check({planner<lw::ClassifySpec>({static_cast<lw::ClassifyKind>(kind)}), {x}},
          tabulate(truths(x.shape), [&](const lw::Index& i) {
            const double v = at(x, i);
            return std::array{std::isnan(v), std::isinf(v), v == infinity, v == -infinity, std::isfinite(v)}[kind];
          }));
  }
}

TEST_CASE("logic: sweep") {
  Random random(2);
  for (std::size_t trial = 0; trial < 120; ++trial) {
    const lw::Shape whole = any_shape(random);
    std::vector x{draw(random, truths(part_of(random, whole))), draw(random, truths(part_of(random, whole)))};
    for (double& value : x[0].stored) value *= random.pick({1, 2, 255});
    const Expected y = tabulate(truths(joint_shape(x)), [&](const lw::Index& i) {
      const bool a = at(x[0], i) != 0, b = at(x[1], i) != 0;
      return std::array{a && b, a || b, a != b}[trial % 3];
    });
    CAPTURE(trial);
    check({planner<lw::LogicSpec>({static_cast<lw::LogicKind>(trial % 3)}), x, x[0].shape == y.shape}, y);
    check({planner<lw::LogicalNotSpec>({}), {x[0]}, true},
          tabulate(x[0], [&](const lw::Index& i) { return at(x[0], i) == 0; }));
  }
}

TEST_CASE("where: sweep") {
  Random random(3);
  for (int trial = 0; trial < 400; ++trial) {
    const Desc whole = any_desc(random, any_shape(random), any_dtype(random));
    const auto part = [&](const Desc& desc) { return draw(random, desc.with_shape(part_of(random, whole.shape))); };
    const std::vector x{part(truths({})), part(whole), part(whole)};
    CAPTURE(trial);
    check({where({}), x}, tabulate(whole.with_shape(joint_shape(x)),
                                   [&](const lw::Index& i) { return at(x[at(x[0], i) != 0 ? 1 : 2], i); }));
  }
}

double cast_of(double value, Dtype from, const Desc& to) {
  if (to.dtype == Dtype::f32 || to.dtype == Dtype::f64) return value;
  if (to.dtype == Dtype::boolean) return value != 0 ? 1 : 0;
  const double span = std::ldexp(1, 8 * static_cast<int>(to.element_size()));
  const double lowest = to.dtype == Dtype::qasymm8 ? 0 : -span / 2;
  if (from == Dtype::f32 || from == Dtype::f64)
    return std::isnan(value) ? 0 : std::clamp(std::trunc(value), lowest, lowest + span - 1);
  const double rest = std::fmod(value, span);
  return rest < lowest ? rest + span : rest >= lowest + span ? rest - span : rest;
}

void check_casts(const Data& x) {
  for (int dtype = 0; dtype < 9; ++dtype) {
    const Desc y = plain(x.shape, static_cast<Dtype>(dtype));
    check({cast({}), {x}, x.element_size() == y.element_size()},
          tabulate(y, [&](const lw::Index& i) { return cast_of(x.stored[offset_of(i, x.shape)], x.dtype, y); }));
  }
}

TEST_CASE("cast: every pair of dtypes") {
  Random random(4);
  for (int trial = 0; trial < 54; ++trial)
    check_casts(draw(random, any_desc(random, any_shape(random), static_cast<Dtype>(trial % 9))));
  check_casts(
      Data(plain({12}), {-0.0, 0.9, -0.9, 127.9, 255.5, -129, 40000, 0x1.fffffep30, 0x1p31, -0x1p31, 1e19, -1e30}));
}

// The value comes in the middle of a vector, after whole vectors of small ones.
void check_casts_among_small(double value, Dtype dtype) {
  Data x(plain({70}, dtype), std::vector(70, 0.0));
  std::iota(x.stored.begin(), x.stored.end(), -30);
  x.stored[37] = x.store(value);
  CAPTURE(value);
  check_casts(x);
}

TEST_CASE("cast: one value at or past the limits of 32 bits") {
  for (const double value : around_32_bits()) check_casts_among_small(value, Dtype::i64);
  for (const double value : {-2.5, 0x1.fffffep30, 0x1p31, -0x1p31, -0x1p40, 1e19})
    check_casts_among_small(value, Dtype::f32);
}

TEST_CASE("cast: doubles at the limits of the integers") {
  for (const double value : {127.9999999999, -0x1p31 - 0.5, 0x1p31 - 0.5, 0x1p31, 0x1p53 + 2, 0x1p63, -1e30, 1e-300})
    check_casts_among_small(value, Dtype::f64);
}

// The nearest number of `digits` significant bits whose step is at least 2^finest, or infinity beyond `largest`.
double rounded_to(double value, int digits, int finest, double largest) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int step = std::max(std::ilogb(value) + 1 - digits, finest);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -step)), step);
  return std::abs(rounded) > largest ? std::copysign(infinity, value) : rounded;
}

void check_half_casts(const Data& x) {
  const auto gives = [&](lw::Precision precision, int digits, int finest, double largest) {
    check({cast({precision}), {x}, x.element_size() == 4}, tabulate(plain(x.shape), [&](const lw::Index& i) {
            return rounded_to(x.stored[offset_of(i, x.shape)], digits, finest, largest);
          }));
  };
  gives(lw::Precision::float16, 11, -24, 65504);
  gives(lw::Precision::bfloat16, 8, -133, 0x1.fep127);
}

// Halfway between two 16-bit numbers, and so near to that that rounding twice would go the wrong way.
std::vector<double> around_ties(int lowest_exponent, int highest_exponent) {
  std::vector<double> values;
  for (int exponent = lowest_exponent; exponent <= highest_exponent; ++exponent) {
    for (const double tie : {1.0, 1.5, 1 + 0x1p-11, 1 + 0x3p-11, 2 - 0x1p-11, 1 + 0x1p-8, 1 + 0x3p-8, 2 - 0x1p-8}) {
      for (const double off : {0.0, 0x1p-23, -0x1p-23, 0x1p-29, -0x1p-29, 0x1p-52})
        values.push_back(std::ldexp(values.size() % 5 == 0 ? -tie - off : tie + off, exponent));
    }
  }
  return values;
}

TEST_CASE("cast: to 16-bit precision") {
  const std::vector<double> values = around_ties(-28, 14);
  for (const Dtype dtype : {Dtype::f32, Dtype::f64}) check_half_casts(Data(plain({values.size()}, dtype), values));
  Random random(5);
  for (const Dtype dtype : {Dtype::qs8, Dtype::qs16, Dtype::qasymm8, Dtype::boolean})
    check_half_casts(draw(random, plain({99}, dtype)));
  check_refused(cast({lw::Precision::float16}), {plain({2})}, {plain({2}, Dtype::i32)}, "expected F32 with a 16-bit");
}

TEST_CASE("cast: to 16-bit precision, at the ends of the range", "[nonfinite]") {
  std::vector<double> values = around_ties(-152, 129);
  values.insert(values.end(), {not_a_number, infinity, -infinity, 1e300, -1e-300});
  for (const Dtype dtype : {Dtype::f32, Dtype::f64}) check_half_casts(Data(plain({values.size()}, dtype), values));
  for (const Dtype dtype : {Dtype::i32, Dtype::i64}) {
    values = around_ties(0, dtype == Dtype::i32 ? 30 : 62);
    for (double& value : values) value = std::trunc(value);
    check_half_casts(Data(plain({values.size()}, dtype), values));
  }
}

TEST_CASE("cast: NaN and infinities", "[nonfinite]") {
  check_casts(Data(plain({4}, Dtype::f64), {not_a_number, infinity, -infinity, 1e300}));
  check_casts(Data(plain({3}), {not_a_number, infinity, -infinity}));
  for (const double value : {not_a_number, infinity, -infinity}) check_casts_among_small(value, Dtype::f32);
}

TEST_CASE("logic: refusals") {
  const Desc x = plain({2}), mask = truths({2}), bytes = plain({2}, Dtype::qasymm8);
  check_refused(where({}), {x, x, x}, {x}, "where: condition is F32; expected Bool");
  check_refused(where({}), {truths({3}), x, x}, {x}, "do not broadcast");
  check_refused(where({}), {mask, bytes, plain({2}, Dtype::qasymm8, {2, 0})}, {bytes}, "parameters differ");
  check_refused(planner<lw::CompareSpec>({}), {x, bytes}, {mask}, "an input is QASYMM8; expected F32");
  check_refused(planner<lw::LogicSpec>({}), {x, x}, {x}, "logic: input is F32; expected Bool");
  check_refused(planner<lw::ClassifySpec>({}), {bytes}, {mask}, "expected F32");
}

}  // namespace
}  // namespace test
