#include "lanewise/spec/lcn.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& lcn = planner<lw::LcnSpec>;

constexpr auto across = lw::NormRegion::across_channels, within = lw::NormRegion::within_channel;

// The weighted mean of all the planes in `values`, around each pixel.
std::vector<double> local_means(const std::vector<double>& values, int height, int width,
                                const lw::LcnOptions& options) {
  const int radius = options.size / 2;
  const std::size_t pixels = static_cast<std::size_t>(height) * width;
  std::vector<double> means;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      double sum = 0, total = 0;
      for (int v = std::max(y - radius, 0); v <= std::min(y + radius, height - 1); ++v) {
        for (int u = std::max(x - radius, 0); u <= std::min(x + radius, width - 1); ++u) {
          const double weight = std::exp(-std::pow(std::hypot(v - y, u - x) / options.sigma, 2) / 2);
          for (std::size_t i = v * width + u; i < values.size(); i += pixels) {
            sum += weight * values[i];
            total += weight;
          }
        }
      }
      means.push_back(sum / total);
    }
  }
  return means;
}

// A result's size is that of the variation in its planes, not of their values: a large offset earns no slack.
std::optional<Expected> reference(const Data& x, const lw::LcnOptions& options) {
  if (options.size < 1 || options.size % 2 == 0 || options.sigma <= 0 || options.threshold <= 0) return std::nullopt;
  const auto height = static_cast<int>(x.shape[2]), width = static_cast<int>(x.shape[3]);
  const std::size_t pixels = x.shape[2] * x.shape[3], group = pixels * (options.region == across ? x.shape[1] : 1);
  Expected y(x);
  for (std::size_t start = 0; start < x.stored.size(); start += group) {
    std::vector<double> v(group), squares(group);
    for (std::size_t i = 0; i < group; ++i) v[i] = x.real(start + i) - x.real(start);
    const std::vector<double> mean = local_means(v, height, width, options);
    for (std::size_t i = 0; i < group; ++i) squares[i] = std::pow(v[i] -= mean[i % pixels], 2);
    std::vector<double> d = local_means(squares, height, width, options);
    for (double& value : d) value = std::sqrt(value);
    const double least =
        std::max<double>(std::accumulate(d.begin(), d.end(), 0.0) / static_cast<double>(pixels), options.threshold);
    for (std::size_t i = 0; i < group; ++i) {
      const double result = v[i] / std::max(d[i % pixels], least);
      y.add(result, 1 + std::abs(result));
    }
  }
  return y;
}

TEST_CASE("lcn: a worked example") {
  for (const lw::Shape& shape : {lw::Shape{1, 1, 1, 4}, lw::Shape{1, 1, 4, 1}}) {
    check({lcn({.size = 3, .sigma = 1}), {Data(image(shape), {1, 2, 4, 8})}, true},
          Expected(image(shape), {-0.5283193, -0.3835236, -0.6200913, 1.2196953}));
  }
}

TEST_CASE("lcn: sums over many equal channels do not drift") {
  Data x(image({1, 4000, 1, 3}), std::vector(12000, 100.1));
  std::fill_n(x.stored.begin(), 6000, 0.0);
  const lw::LcnOptions options{.region = across, .size = 3};
  check({lcn(options), {x}, true}, *reference(x, options));
}

TEST_CASE("lcn: a flat image gives 0, not magnified rounding") {
  for (const lw::NormRegion region : {across, within}) {
    for (const Dtype dtype : all_dtypes) {
      const Desc desc = image({1, 3, 11, 19}, dtype);
      const Data x = Data::from_reals(desc, std::vector(desc.shape.elements(), 30000.7));
      check({lcn({.region = region}), {x}, true}, Expected(desc, std::vector(x.stored.size(), 0.0)).exactly());
    }
  }
}

TEST_CASE("lcn: faint detail on a bright background") {
  Random random(1);
  for (const lw::NormRegion region : {across, within}) {
    for (const Dtype dtype : {Dtype::f32, Dtype::qs16}) {
      const Data x = random.data(image({1, 3, 9, 70}, dtype), 32000, 32002);
      check_fitted({lcn({.region = region}), {x}, true}, *reference(x, {.region = region}), random);
    }
  }
}

TEST_CASE("lcn: NaN fills its own planes only", "[nonfinite]") {
  Random random(2);
  for (const std::size_t position : {0, 14}) {
    Data x = random.data(image({2, 3, 3, 5}));
    for (const lw::NormRegion region : {across, within}) {
      x.stored[15 + position] = 0;
      Expected y = *reference(x, {.region = region, .size = 3});
      x.stored[15 + position] = not_a_number;
      std::fill_n(y.values.begin() + (region == across ? 0 : 15), region == across ? 45 : 15, not_a_number);
      check({lcn({.region = region, .size = 3}), {x}, true}, y);
    }
  }
}

TEST_CASE("lcn: the middle of a ramp is 0, however fine the output") {
  for (const Dtype dtype : {Dtype::qs16, Dtype::qasymm8}) {
    const bool wide = dtype == Dtype::qs16;
    Data x(image({1, 1, 1, wide ? 3000U : 85U}, dtype), std::vector(wide ? 3000 : 85, 0.0));
    for (std::size_t i = 0; i < x.stored.size(); ++i) x.stored[i] = 3 * static_cast<double>(i);
    Expected y = *reference(x, {});
    y.affine = wide ? fraction_bits(15) : lw::Affine{1e-9F, 128};
    check({lcn({}), {x}, true}, y);
  }
}

TEST_CASE("lcn: sweep") {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    lw::Shape shape{random.size(1, 2), random.size(1, 4), random.size(1, 5), random.size(1, 5)};
    shape[random.one_in(20) ? 0 : random.size(1, 3)] = random.length();
    const lw::LcnOptions options{.region = random.pick({across, within}),
                                 .size = random.pick({1, 3, 3, 5, 5, 9, 9, 21, 4, 0}),
                                 .sigma = random.pick({2.0F, 2.0F, 1.0F, 0.5F, 1e-3F, 1e3F, 0.7F, 0.0F}),
                                 .threshold = random.pick({1e-4F, 1e-4F, 1e-4F, 1e-2F, 3.0F, 50.0F, -1.0F})};
    const Data x = random.data(shape, Layout::nchw, random.dtype());
    CAPTURE(trial, options.size, options.sigma, options.threshold);
    check_or_refused({lcn(options), {x}, true}, reference(x, options), random);
  }
}

TEST_CASE("lcn: bad arguments") {
  const Descs one{image({1, 1, 1, 1})};
  check_refused(lcn({}), {image({5, 3, 32, 24})}, {image({5, 3, 33, 24})},
                "lcn: output shape is [5, 3, 33, 24]; expected [5, 3, 32, 24]");
  check_refused(lcn({}), {image({3, 4})}, {image({3, 4})}, "rank 2; expected 4");
  check_refused(lcn({.size = 4}), one, one, "size is 4");
  check_refused(lcn({.sigma = 0}), one, one, "sigma is 0");
  check_refused(lcn({.threshold = 0}), one, one, "threshold is 0");
}

}  // namespace
}  // namespace test
