// The one-call forms and typed plans of the functions, the norms and quantising.
#include <cstddef>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/ops/convert.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/group_norm.hpp"
#include "lanewise/ops/layer_norm.hpp"
#include "lanewise/ops/lp_norm.hpp"
#include "lanewise/ops/quantise_linear.hpp"
#include "lanewise/ops/unary.hpp"

namespace test {
namespace {

using Floats = lw::Tensor<lw::F32>;
using Bytes = lw::Tensor<lw::QASYMM8>;
using Values = std::vector<double>;

template <class T>
Values stored(const T& tensor) {
  return {tensor.values().begin(), tensor.values().end()};
}

TEST_CASE("one call: functions") {
  const auto x = Floats::of({2}, {4, 9});
  CHECK(stored(lw::unary(x, {lw::UnaryKind::sqrt})) == Values{2, 3});
  CHECK(stored(lw::pow(x, Floats::of({}, {1.5F}))) == Values{8, 27});
  const auto bytes = Bytes::of({2}, {0, 9});
  CHECK(lw::unary(bytes, {lw::UnaryKind::erf}).params() == lw::Affine{1.0F / 128, 128});
  check_throws([&] { lw::unary(bytes, {lw::UnaryKind::exp}); }, "needs its parameters");
}

TEST_CASE("one call: norms") {
  const std::vector<float> scale{2, 3}, bias{10, 20};
  const auto x = Floats::of({2}, {1, 5});
  CHECK(stored(lw::layer_norm(x, {scale, bias, {.epsilon = 0}})) == Values{8, 23});
  CHECK(stored(lw::rms_norm(x, {.scale = scale, .options = {.epsilon = 3}})) == Values{0.5, 3.75});
  CHECK(stored(lw::lp_norm(Bytes::of({2}, {1, 3}), {.p = 1})) == Values{160, 224});
  const auto image = lw::Tensor<lw::F32, lw::NHWC>::of({1, 1, 2, 2}, {1, 5, 5, 1});
  CHECK(stored(lw::group_norm(image, {.bias = bias, .options = {1, 0}})) == Values{9, 21, 11, 19});
  CHECK(stored(lw::instance_norm(image, {.scale = scale, .options = {0}})) == Values{-2, 3, 2, -3});
}

TEST_CASE("one call: quantising") {
  const auto x = Floats::of({1, 2}, {-5, 505}), scales = Floats::of({2}, {2, 10});
  const auto zeros = Bytes::of({2}, {3, 1});
  const Bytes bytes = lw::quantise_linear(x, scales, zeros);
  CHECK(stored(bytes) == Values{1, 51});
  CHECK(stored(lw::dequantise_linear(bytes, scales, zeros)) == Values{-4, 500});
  CHECK(stored(lw::convert<lw::QASYMM8>(x, {2, 3}, {lw::Ties::even})) == Values{1, 255});
  const Bytes chosen = lw::dynamic_quantise(x);
  CHECK(chosen.params() == lw::Affine{2, 2});
  CHECK(stored(chosen) == Values{0, 254});

  lw::Tensor<lw::QASYMM8_SIGNED> y(x.shape()), zero(lw::Shape{});
  Floats scale(lw::Shape{});
  lw::DynamicQuantise<lw::QASYMM8_SIGNED>(x.info(), y.info(), scale.info(), zero.info()).run(x, y, scale, zero);
  CHECK(stored(y) == Values{-128, 126});
  CHECK(stored(zero) == Values{-126});
}

}  // namespace
}  // namespace test
