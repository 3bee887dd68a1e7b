#include "lanewise/spec/activation.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "functions.hpp"

namespace test {
namespace {

constexpr auto& activation = planner<lw::ActivationSpec>;

using Kind = lw::ActivationKind;

constexpr std::array all_kinds{Kind::relu,     Kind::relu6,       Kind::clamp, Kind::leaky_relu, Kind::sigmoid,
                               Kind::tanh,     Kind::hard_swish,  Kind::gelu,  Kind::gelu_tanh,  Kind::silu,
                               Kind::mish,     Kind::elu,         Kind::selu,  Kind::celu,       Kind::softplus,
                               Kind::softsign, Kind::hard_sigmoid};

Expected reference(const Data& x, const lw::ActivationOptions& options) {
  Expected y(x);
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    const double value = evaluate(x.real(i), options);
    y.add(value, options.kind == Kind::hard_sigmoid ? 1 : value);  // Its two terms may cancel.
  }
  return y;
}

lw::ActivationOptions draw_options(Kind kind, Random& random) {
  lw::ActivationOptions options{
      kind, kind == Kind::clamp ? lw::Clamp{random.uniform(-3, 0), random.uniform(0, 3)} : lw::Clamp{},
      random.uniform(-2, 2)};
  if (random.one_in(2)) return options;
  if (kind == Kind::selu || kind == Kind::hard_sigmoid) options.beta = random.uniform(-1, 1);
  if (options.beta || kind == Kind::silu || kind == Kind::elu) options.alpha = random.uniform(-2, 2);
  if (kind == Kind::celu) options.alpha = random.uniform(0.1, 2);
  return options;
}

RealFunction exact(const lw::ActivationOptions& options) {
  return [options](double x) { return evaluate(x, options); };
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

TEST_CASE("activation: relative errors are as the manual states, even in the tails") {
  const std::pair<Kind, double> bounds[] = {{Kind::sigmoid, 5e-7},   {Kind::tanh, 8e-7},    {Kind::gelu, 5e-6},
                                            {Kind::gelu_tanh, 2e-5}, {Kind::silu, 5e-7},    {Kind::mish, 6e-7},
                                            {Kind::elu, 7e-7},       {Kind::selu, 8e-7},    {Kind::celu, 7e-7},
                                            {Kind::softplus, 7e-7},  {Kind::softsign, 2e-7}};
  for (const auto& [kind, bound] : bounds) {
    CAPTURE(kind);
    check_finite_results(activation({kind}), exact({kind}), floats_of_every_magnitude(), bound);
  }
}

TEST_CASE("activation: infinities and signed zeros", "[nonfinite]") {
  for (const Kind kind : all_kinds) {
    CAPTURE(kind);
    if (kind > Kind::hard_swish) check_special_values(activation({kind}), exact({kind}));
  }
  for (const Kind kind : {Kind::silu, Kind::celu}) {
    const lw::ActivationOptions mirrored{.kind = kind, .alpha = -2.0F};
    check_special_values(activation(mirrored), exact(mirrored));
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
      if (dtype == Dtype::qs16 && kind > Kind::gelu) break;  // All kinds take the same way through floats.
      const lw::ActivationOptions options = draw_options(kind, random);
      check_fitted({activation(options), {x}, true}, reference(x, options), random);
    }
  }
}

TEST_CASE("activation: a clamp of bytes that keeps their parameters") {
  for (const Dtype dtype : {Dtype::qasymm8, Dtype::qasymm8_signed}) {
    const Desc desc = plain({256}, dtype, {0.125F, 100});
    std::vector<double> values(256);
    std::iota(values.begin(), values.end(), desc.lowest());
    const Data x(desc, values);
    for (const Kind kind : {Kind::relu, Kind::relu6})
      check({activation({kind}), {x}, true}, reference(x, {kind}).exactly());
  }
}

TEST_CASE("activation: every length") {
  Random random(3);
  for (std::size_t length = 0; length <= 65; ++length) {
    for (const Dtype dtype : all_dtypes) {
      const lw::ActivationOptions options = draw_options(all_kinds[random.size(0, all_kinds.size() - 1)], random);
      const Data x = random.data({length}, Layout::plain, dtype);
      check_fitted({activation(options), {x}, true}, reference(x, options), random);
    }
  }
}

TEST_CASE("activation: the terms of a QS16 hard sigmoid may cancel") {
  const Data x(plain({3}, Dtype::qs16), {30001, 30003, 30007});
  const lw::ActivationOptions options{.kind = Kind::hard_sigmoid, .alpha = 0.1F, .beta = -3000};
  Expected y = reference(x, options);
  y.affine = fraction_bits(15);
  check({activation(options), {x}, true}, y);
}

TEST_CASE("activation: bad arguments") {
  check_refused(activation({Kind::clamp, {2, 1}}), {plain({1})}, {plain({1})}, "activation: clamp is [2, 1]");
  check_refused(activation({Kind::relu, {0, 1}}), {plain({1})}, {plain({1})}, "unless kind is clamp");
  check_refused(activation({.kind = Kind::gelu, .alpha = 2.0F}), {plain({1})}, {plain({1})}, "alpha is 2");
  check_refused(activation({.kind = Kind::elu, .beta = 2.0F}), {plain({1})}, {plain({1})}, "beta is 2");
  check_refused(activation({.kind = Kind::celu, .alpha = 0.0F}), {plain({1})}, {plain({1})}, "celu can divide by");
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
