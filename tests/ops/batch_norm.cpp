#include "lanewise/spec/batch_norm.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>

#include "harness/check.hpp"
#include "harness/plan.hpp"

namespace test {
namespace {

Planner batch_norm(const lw::BatchNormParameters& parameters, const lw::BatchNormOptions& options) {
  return planner<lw::BatchNormSpec>({parameters, options});
}

struct Statistics {
  Data mean, variance, beta, gamma;
};

std::optional<Expected> reference(const Data& x, const Statistics& p, const lw::BatchNormOptions& options) {
  if (options.epsilon < 0 || options.clamp.min > options.clamp.max) return std::nullopt;
  Expected y(x);
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    const std::size_t c = index_of(i, x.shape)[1];
    const double scaled =
        p.gamma.real(c) * (x.real(i) - p.mean.real(c)) / std::sqrt(p.variance.real(c) + options.epsilon);
    y.add(scaled + p.beta.real(c), std::abs(scaled) + std::abs(p.beta.real(c)));
  }
  return y.clamp(options.clamp.min, options.clamp.max);
}

Case make_case(const Data& x, const Statistics& p, const lw::BatchNormOptions& options) {
  const Planner plan = [=](const Descs& inputs, const Descs& outputs) {
    Constant mean(p.mean), variance(p.variance), beta(p.beta), gamma(p.gamma);
    return batch_norm({mean.values(), variance.values(), beta.values(), gamma.values()}, options)(inputs, outputs);
  };
  return {plan, {x}, true};
}

// One element, as stored values: x, mean, variance, gamma, beta.
double normalise_one(const Desc& type, const std::array<double, 5>& values, float epsilon) {
  const auto one = [&](std::size_t i) { return Data(plain({1}, type.dtype, type.affine), {values[i]}); };
  const Data x(image({1, 1, 1, 1}, type.dtype, type.affine), {values[0]});
  return run(make_case(x, {one(1), one(2), one(4), one(3)}, {.epsilon = epsilon}), {x})[0].stored[0];
}

TEST_CASE("batch_norm: known values") {
  Random random(1);
  const auto check_type = [&](Dtype dtype, int bits) {
    const lw::Affine affine = fraction_bits(bits);
    const double least = dtype == Dtype::f32 ? -1 : 1, one = 1 << bits;
    for (const lw::Shape& shape : {lw::Shape{12, 2, 16, 15}, lw::Shape{7, 12, 11, 21}, lw::Shape{11, 6, 3, 7}}) {
      const auto draw = [&](double min) { return random.data(plain({shape[1]}, dtype, affine), min, one); };
      const Data x = random.data(image(shape, dtype, affine), least, one);
      const Statistics p{draw(least), draw(0), draw(least), draw(least)};
      Expected y = reference(x, p, {.epsilon = 0.1F}).value();
      y.sizes.assign(y.sizes.size(), 1);
      check(make_case(x, p, {.epsilon = 0.1F}), y);
    }
  };
  check_type(Dtype::f32, 0);
  for (int bits = 1; bits <= 5; ++bits) check_type(Dtype::qs8, bits);
  for (int bits = 1; bits <= 13; ++bits) check_type(Dtype::qs16, bits);
}

TEST_CASE("batch_norm: single elements") {
  const auto qs8 = [](int bits) { return plain({}, Dtype::qs8, fraction_bits(bits)); };
  const Desc qs16 = plain({}, Dtype::qs16, fraction_bits(13));
  CHECK(normalise_one(qs8(3), {8, 1, 0, 8, 8}, 0.1F) == 30);
  CHECK(normalise_one(qs8(3), {1, 8, 4, 5, 2}, 0.1F) == -4);
  CHECK(normalise_one(qs8(2), {4, 1, 0, 4, 1}, 0.1F) == 10);
  CHECK(normalise_one(qs8(5), {32, 1, 0, 32, 32}, 0.1F) == 127);
  CHECK(normalise_one(qs16, {6000, 1000, 8192, 4096, 100}, 0.1F) == 2484);
  CHECK(normalise_one(qs16, {8192, 1, 0, 8192, 8192}, 0.1F) == 32767);
}

TEST_CASE("batch_norm: x and mean cancel before a large gamma applies") {
  CHECK(normalise_one(plain({}, Dtype::qs16), {32767, 32766, 3, 32767, 0}, 0) == 18918);
}

TEST_CASE("batch_norm: a mean and a beta far outside the range of QS16 cancel") {
  Random random(7);
  const Data x = random.data(image({1, 2, 9, 33}, Dtype::qs16, fraction_bits(15)), -32768, 32767);
  const Data far(plain({2}), {3000, -3000}), one(plain({2}), {1, 1});
  const Statistics p{far, one, far, one};
  check(make_case(x, p, {.epsilon = 0}), *reference(x, p, {.epsilon = 0}));
}

TEST_CASE("batch_norm: a zero denominator follows IEEE arithmetic", "[nonfinite]") {
  CHECK(normalise_one(plain({}), {2, 1, 0, 1, 0}, 0) == infinity);
  CHECK(std::isnan(normalise_one(plain({}), {1, 1, 0, 1, 0}, 0)));
  CHECK(normalise_one(plain({}, Dtype::qs8), {0, 1, 0, 1, 5}, 0) == -128);
  CHECK(normalise_one(plain({}, Dtype::qs8), {1, 1, 0, 1, 5}, 0) == 0);
}

TEST_CASE("batch_norm: quantised values of any scale") {
  Random random(3);
  const auto one = [](double value) { return Data(plain({1}), {value}); };
  const Statistics p{one(1000), one(0.01), one(3), one(0.5)};
  for (const auto& [from, to] : {std::pair{2e-38F, 50.0F}, {1e38F, 3e38F}, {9.994F, 1e-6F}}) {
    const Data x = random.data(image({1, 1, 3, 50}, Dtype::qasymm8, {from, 0}), 0, 110);
    Expected y = *reference(x, p, {});
    y.affine = {to, 128};
    check(make_case(x, p, {}), y);
  }
}

TEST_CASE("batch_norm: sweep") {
  Random random(2);
  for (int trial = 0; trial < 250; ++trial) {
    lw::Shape shape{random.size(1, 3), random.size(1, 6), random.size(1, 4), random.size(1, 4)};
    shape[random.size(0, 3)] = random.one_in(10) ? random.size(129, 300) : random.length();
    const Data x = random.data(shape, Layout::nchw, random.dtype());
    const Dtype dtype = random.one_in(2) ? x.dtype : Dtype::f32;
    const auto draw = [&] { return random.data({shape[1]}, Layout::plain, dtype); };
    Statistics p{draw(), draw(), draw(), draw()};
    for (double& value : p.variance.stored)
      value = p.variance.store(std::abs(value - p.variance.affine.zero_point) * p.variance.affine.scale);
    const lw::BatchNormOptions options{
        .epsilon = random.pick({1e-5F, 1e-3F, 0.1F, 0.1F, -1.0F}),
        .clamp = random.pick<lw::Clamp>({{}, {}, {}, lw::Clamp::relu6(), {-1, 0.5F}, {1, 0}})};
    CAPTURE(trial);
    check_or_refused(make_case(x, p, options), reference(x, p, options), random);
  }
}

}  // namespace
}  // namespace test
