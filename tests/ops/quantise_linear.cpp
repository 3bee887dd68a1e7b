#include "lanewise/spec/quantise_linear.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& quantise = planner<lw::QuantiseLinearSpec>;
constexpr auto& dequantise = planner<lw::DequantiseLinearSpec>;
constexpr auto& dynamic_quantise = planner<lw::DynamicQuantiseSpec>;

using Values = std::vector<double>;

// The division is in float32.
double quantised(double x, double scale, double zero_point, const Desc& to) {
  const double steps = std::nearbyint(static_cast<float>(x / scale));
  return std::clamp<double>((std::isnan(steps) ? 0 : steps) + zero_point, to.lowest(), to.highest());
}

Data floats(const Values& values) { return {plain({values.size()}), values}; }

TEST_CASE("quantise_linear: sweep, both ways") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const lw::Shape shape = trial < 12 ? lw::Shape{3, 70, 11} : random.shape(random.between(1, 4));
    const int rank = static_cast<int>(shape.rank()), axis = random.between(-rank, rank - 1);
    const auto [outer, extent, inner] = lw::detail::split_at(shape, axis);
    const lw::Shape along = random.one_in(3) ? random.pick<lw::Shape>({{}, {1}}) : lw::Shape{extent};
    const Desc bytes = plain(shape, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
    const Data scales = random.data(plain(along), 0.01, 2), zeros = random.data(bytes.with_shape(along));
    Data x = random.data(plain(shape), -200, 200);
    Values stored, reals;
    for (std::size_t i = 0; i < x.stored.size(); ++i) {
      const std::size_t k = i / inner % along.elements();
      if (random.one_in(8)) x.stored[i] = static_cast<float>((random.between(-99, 99) + 0.5) * scales.stored[k]);
      stored.push_back(quantised(x.stored[i], scales.stored[k], zeros.stored[k], bytes));
      reals.push_back((stored[i] - zeros.stored[k]) * scales.stored[k]);
    }
    CAPTURE(trial, axis);
    check({quantise({axis}), {x, scales, zeros}}, Expected(bytes, stored).exactly());
    check({dequantise({axis}), {Data(bytes, stored), scales, zeros}}, Expected(x, reals).exactly());
  }
}

TEST_CASE("quantise_linear: ties go to even before the zero point is added") {
  const Desc bytes = plain({4}, Dtype::qasymm8);
  check({quantise({}), {floats({1, 3, 5, -1}), floats({2}), Data(bytes.with_shape({}), {7})}},
        Expected(bytes, {7, 9, 9, 7}).exactly());
}

TEST_CASE("quantise_linear: any number may be a value or a scale", "[nonfinite]") {
  const Values odd{not_a_number, infinity, -infinity, 0, -2, 3, 0x1p127};
  Values values;
  for (std::size_t i = 0; i < 70; ++i) values.push_back(odd[i % 7]);
  const Desc bytes = plain({70}, Dtype::qasymm8_signed);
  for (const double scale : odd) {
    Values stored;
    for (const double x : values) stored.push_back(quantised(x, scale, 5, bytes));
    for (const std::size_t count : {1, 70}) {
      CAPTURE(scale, count);
      check({quantise({0}),
             {floats(values), floats(Values(count, scale)), Data(bytes.with_shape({count}), Values(count, 5))}},
            Expected(bytes, stored).exactly());
    }
  }
}

TEST_CASE("dequantise_linear: 32-bit sums") {
  const Desc sums = plain({2}, Dtype::i32);
  check({dequantise({0}), {Data(sums, {-2147483648.0, 100000}), floats({0.5, 3}), Data(sums, {256, 0})}},
        Expected(plain({2}), {-1073741952, 300000}).exactly());
}

TEST_CASE("dynamic_quantise: the parameters cover the data and 0") {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Desc bytes =
        plain({trial < 2 ? 70000 : random.length()}, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
    const double centre = random.pick({-5, 0, 1, 5}), reach = trial % 10 == 9 ? 0 : 3;
    const Data x = random.data(plain(bytes.shape), centre - reach, centre + reach);
    float min = 0, max = 0;
    for (const double value : x.stored)
      min = std::min(min, static_cast<float>(value)), max = std::max(max, static_cast<float>(value));
    const float scale = min == max ? 1 : (max - min) / 255;
    const double zero = quantised(-min, scale, bytes.lowest(), bytes);
    Values stored;
    for (const double value : x.stored) stored.push_back(quantised(value, scale, zero, bytes));
    check({dynamic_quantise({}), {x}}, {Expected(bytes, stored).exactly(), Expected(plain({}), {scale}).exactly(),
                                        Expected(bytes.with_shape({}), {zero}).exactly()});
  }
}

TEST_CASE("dynamic_quantise: NaN counts as 0", "[nonfinite]") {
  const Descs outputs{plain({3}, Dtype::qasymm8), plain({}), plain({}, Dtype::qasymm8)};
  const std::vector<Data> results = run({dynamic_quantise({}), {floats({-10, not_a_number, 500})}}, outputs);
  CHECK(results[0].stored == Values{0, 5, 255});
  CHECK(results[1].stored == Values{2});
}

TEST_CASE("quantise_linear: bad arguments") {
  const Desc x = plain({2, 3}), bytes = plain({2, 3}, Dtype::qasymm8), zeros = bytes.with_shape({3});
  check_refused(quantise({2}), {x, plain({3}), zeros}, {bytes}, "quantise_linear: axis is 2");
  check_refused(quantise({0}), {x, plain({3}), zeros}, {bytes}, "scale shape is [3]; expected [2]");
  check_refused(quantise({}), {x, plain({}), zeros}, {bytes}, "scale shape is []");
  check_refused(quantise({}), {x, plain({3}), plain({3})}, {bytes}, "zero_point is F32");
  check_refused(dequantise({}), {bytes, zeros, zeros}, {x}, "scale is QASYMM8");
  check_refused(dequantise({}), {bytes, plain({}), plain({}, Dtype::qasymm8_signed)}, {x}, "expected QASYMM8");
  check_refused(dynamic_quantise({}), {bytes}, {bytes}, "input is QASYMM8; expected F32");
}

}  // namespace
}  // namespace test
