#include "lanewise/spec/activation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& activation = planner<lw::ActivationSpec>;

using Kind = lw::ActivationKind;

constexpr std::array all_kinds{Kind::relu,    Kind::relu6, Kind::clamp,     Kind::leaky_relu,
                               Kind::sigmoid, Kind::tanh,  Kind::hard_swish};

double evaluate(double x, const lw::ActivationOptions& options) {
  switch (options.kind) {
    case Kind::relu: return std::max(x, 0.0);
    case Kind::relu6: return std::clamp(x, 0.0, 6.0);
    case Kind::clamp: return std::clamp<double>(x, options.clamp.min, options.clamp.max);
    case Kind::leaky_relu: return x < 0 ? options.slope * x : x;
    case Kind::sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::tanh: return std::tanh(x);
    case Kind::hard_swish: break;
  }
  return x * std::clamp(x + 3, 0.0, 6.0) / 6;
}

Expected reference(const Data& x, const lw::ActivationOptions& options) {
  Expected y(x);
  for (std::size_t i = 0; i < x.stored.size(); ++i) y.add(evaluate(x.real(i), options));
  return y;
}

lw::ActivationOptions draw_options(Kind kind, Random& random) {
  return {kind, kind == Kind::clamp ? lw::Clamp{random.uniform(-3, 0), random.uniform(0, 3)} : lw::Clamp{},
          random.uniform(-2, 2)};
}

TEST_CASE("activation: gates saturate exactly") {
  const Data x(plain({4}), {1e30, -1e30, 100, -100});
  check({activation({Kind::sigmoid}), {x}, true}, Expected(x, {1, 0, 1, 0}).exactly());
  check({activation({Kind::tanh}), {x}, true}, Expected(x, {1, -1, 1, -1}).exactly());
}

TEST_CASE("activation: NaN survives in the body and the tail", "[nonfinite]") {
  const Data x(plain({19}), std::vector(19, not_a_number));
  for (const Kind kind : all_kinds) check({activation({kind}), {x}, true}, Expected(x, x.stored));
}

TEST_CASE("activation: floats of every magnitude") {
  Random random(1);
  Data x = random.data(plain({4000}), -60, 8);
  for (double& value : x.stored) value = static_cast<float>(std::exp2(value) * random.pick({-1, 1}));
  for (const Kind kind : all_kinds) {
    const lw::ActivationOptions options = draw_options(kind, random);
    check({activation(options), {x}, true}, reference(x, options));
  }
}

TEST_CASE("activation: every stored value") {
  Random random(2);
  for (const Dtype dtype : {Dtype::qs8, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed}) {
    Desc desc = plain({dtype == Dtype::qs16 ? 65536 : 256}, dtype,
                      dtype == Dtype::qs16 ? fraction_bits(12) : random.params(dtype));
    std::vector<double> values(desc.shape[0]);
    std::iota(values.begin(), values.end(), desc.lowest());
    const Data x(desc, values);
    for (const Kind kind : all_kinds) {
      const lw::ActivationOptions options = draw_options(kind, random);
      check({activation(options), {x}, true}, random.fit(reference(x, options)));
    }
  }
}

TEST_CASE("activation: every length") {
  Random random(3);
  for (std::size_t length = 0; length <= 65; ++length) {
    for (const Dtype dtype : all_dtypes) {
      const lw::ActivationOptions options = draw_options(all_kinds[random.size(0, 6)], random);
      const Data x = random.data({length}, Layout::plain, dtype);
      check({activation(options), {x}, true}, random.fit(reference(x, options)));
    }
  }
}

TEST_CASE("activation: bad arguments") {
  check_refused(activation({Kind::clamp, {2, 1}}), {plain({1})}, {plain({1})}, "activation: clamp is [2, 1]");
  check_refused(activation({Kind::relu, {0, 1}}), {plain({1})}, {plain({1})}, "unless kind is clamp");
  for (const double scale : {0.0, -1.0, infinity, not_a_number}) {
    check_refused(activation({}), {plain({1}, Dtype::qasymm8)},
                  {plain({1}, Dtype::qasymm8, {static_cast<float>(scale)})}, "output scale is");
  }
  check_refused(activation({}), {plain({1}, Dtype::qasymm8, {1, 256})}, {plain({1}, Dtype::qasymm8)},
                "input zero_point is 256");
  check_refused(activation({}), {plain({1}, Dtype::qs8, fraction_bits(8))}, {plain({1}, Dtype::qs8)},
                "input fraction_bits is 8");
  const Desc huge = plain({1 << 30, 1 << 30, 1 << 30});
  check_refused(activation({}), {huge}, {huge}, "overflows");
}

}  // namespace
}  // namespace test
