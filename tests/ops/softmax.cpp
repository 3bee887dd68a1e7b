#include "lanewise/spec/softmax.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& softmax = planner<lw::SoftmaxSpec>;

std::optional<Expected> reference(const Data& x, const lw::SoftmaxOptions& options) {
  const auto rank = static_cast<int>(x.shape.rank());
  if (options.axis < -rank || options.axis >= rank) return std::nullopt;
  const auto axis = static_cast<std::size_t>((options.axis + rank) % rank);
  std::size_t stride = 1;
  for (std::size_t inner = axis + 1; inner < x.shape.rank(); ++inner) stride *= x.shape[inner];
  Expected y(x, x.stored);
  for (std::size_t start = 0; start < x.stored.size(); ++start) {
    if (start / stride % x.shape[axis] != 0) continue;
    const std::size_t end = start + x.shape[axis] * stride;
    double peak = -infinity, sum = 0;
    for (std::size_t i = start; i < end; i += stride) peak = std::max(peak, options.beta * x.real(i));
    for (std::size_t i = start; i < end; i += stride) sum += std::exp(options.beta * x.real(i) - peak);
    for (std::size_t i = start; i < end; i += stride) {
      const double exponent = options.beta * x.real(i) - peak;
      y.values[i] = options.log ? exponent - std::log(sum) : std::exp(exponent) / sum;
      y.sizes[i] = options.log ? 1 + std::abs(y.values[i]) : y.values[i];
    }
  }
  return y;
}

// Along the last axis, and along the first of two equal columns.
void check_line(const lw::SoftmaxOptions& options, const std::vector<double>& x, const std::vector<double>& y) {
  check({softmax(options), {Data(plain({x.size()}), x)}, true}, Expected(plain({y.size()}), y));
  const auto doubled = [](const std::vector<double>& values) {
    std::vector<double> result;
    for (const double value : values) result.insert(result.end(), 2, value);
    return result;
  };
  const Desc columns = plain({x.size(), 2});
  check({softmax({options.beta, 0, options.log}), {Data(columns, doubled(x))}, true}, Expected(columns, doubled(y)));
}

TEST_CASE("softmax: exp stays in its range") {
  check_line({.beta = 2}, {1, 2, 3}, {0.0158762, 0.1173104, 0.8668134});
  check_line({}, {1000, 1001, 1002}, {0.0900306, 0.2447285, 0.6652409});
  check_line({}, {-1002, -1001, -1000}, {0.0900306, 0.2447285, 0.6652409});
  check_line({}, {-FLT_MAX, -FLT_MAX}, {0.5, 0.5});
  check_line({}, {-FLT_MAX, FLT_MAX}, {0, 1});
  check_line({.beta = -3}, {-FLT_MAX, FLT_MAX}, {1, 0});
  check_line({.beta = 0}, {-FLT_MAX, FLT_MAX}, {0.5, 0.5});
}

TEST_CASE("softmax: masked rows", "[nonfinite]") {
  check_line({}, {-infinity, 0, 0}, {0, 0.5, 0.5});
  check_line({.log = true}, {-infinity, 0, 0}, {-infinity, -std::log(2), -std::log(2)});
  check_line({}, {-infinity, -infinity}, {not_a_number, not_a_number});
  for (std::size_t position = 0; position < 19; ++position) {
    std::vector<double> x(19, 1);
    x[position] = not_a_number;
    check_line({.log = position % 2 == 0}, x, std::vector(19, not_a_number));
  }
}

TEST_CASE("softmax: a fine output resolves a logarithm next to 0") {
  const Data x(plain({2}, Dtype::qasymm8), {20, 0});
  CHECK(run({softmax({.log = true}), {x}}, {plain({2}, Dtype::qasymm8, {1e-10F, 255})})[0].stored ==
        std::vector<double>{234, 0});
}

TEST_CASE("softmax: lines too long for the kernel's cache") {
  Random random(1);
  for (const Dtype dtype : {Dtype::f32, Dtype::qs16}) {
    for (const lw::Shape& shape : {lw::Shape{70001}, lw::Shape{1100, 19}, lw::Shape{70, 65}}) {
      const lw::SoftmaxOptions options{.axis = 0, .log = random.one_in(4)};
      const Data x = random.data(plain(shape, dtype, dtype == Dtype::f32 ? lw::Affine{} : fraction_bits(9)));
      CHECK(check_or_refused({softmax(options), {x}, true}, reference(x, options), random));
    }
  }
}

TEST_CASE("softmax: sweep") {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    lw::Shape shape;
    for (int rank = random.between(1, 4); rank > 0; --rank) shape.push_back(random.size(1, 4));
    shape[random.size(0, static_cast<int>(shape.rank()) - 1)] = random.length();
    const auto rank = static_cast<int>(shape.rank());
    const lw::SoftmaxOptions options{.beta = random.pick({1.0F, 1.0F, 0.01F, 2.0F, -0.7F, 0.0F}),
                                     .axis = random.between(-rank, rank),
                                     .log = random.one_in(3)};
    const Data x = random.data(shape, Layout::plain, random.dtype());
    CAPTURE(trial, options.axis, options.beta, options.log);
    check_or_refused({softmax(options), {x}, true}, reference(x, options), random);
  }
}

TEST_CASE("softmax: shapes must match") {
  check_refused(softmax({}), {plain({2, 4, 1, 1})}, {plain({2, 4, 2, 1})}, "softmax: output shape is [2, 4, 2, 1]");
  CHECK(softmax({})({plain({2, 4, 2, 1})}, {plain({2, 4, 2, 1})}).refusal.empty());
}

}  // namespace
}  // namespace test
