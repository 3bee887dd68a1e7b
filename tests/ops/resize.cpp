#include "lanewise/spec/resize.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& resize = planner<lw::ResizeSpec>;

using Kind = lw::ResizeKind;
using Mode = lw::ResizeCoordinates;
using Rounding = lw::ResizeRounding;

struct Axis {
  double input, output, scale;  // The scale is 0 unless it is given.
};

// TFLite's nearest neighbour.
double nearest_by_flags(double o, Axis axis, const lw::ResizeOptions& options) {
  const double corners = options.align_corners && axis.output > 1 ? 1 : 0;
  const volatile double step = (axis.input - corners) / (axis.output - corners);
  const volatile float x = static_cast<float>(o + (options.half_pixel_centers ? 0.5 : 0)) * static_cast<float>(step);
  return corners != 0 ? std::round(x) : std::floor(x);
}

double position(double o, Axis axis, const lw::ResizeOptions& options) {
  Mode mode = options.align_corners ? Mode::align_corners : options.coordinates;
  if (options.half_pixel_centers) mode = Mode::half_pixel;
  const auto scaled = [&](double x) { return axis.scale == 0 ? x * axis.input / axis.output : x / axis.scale; };
  switch (mode) {
    case Mode::align_corners: return axis.output == 1 ? 0 : o * (axis.input - 1) / (axis.output - 1);
    case Mode::half_pixel: return scaled(o + 0.5) - 0.5;
    case Mode::half_pixel_symmetric: return (axis.input - scaled(axis.output)) / 2 + scaled(o + 0.5) - 0.5;
    case Mode::pytorch_half_pixel: return axis.output == 1 ? 0 : scaled(o + 0.5) - 0.5;
    case Mode::tf_half_pixel_for_nn: return scaled(o + 0.5);
    default: return scaled(o);
  }
}

double nearest(double o, Axis axis, const lw::ResizeOptions& options) {
  if (options.coordinates == Mode::from_flags) return nearest_by_flags(o, axis, options);
  const double x = std::round(position(o, axis, options) * 0x1p30) * 0x1p-30;  // Boundaries become exact.
  switch (options.rounding) {
    case Rounding::round_prefer_floor: return std::ceil(x - 0.5);
    case Rounding::round_prefer_ceil: return std::floor(x + 0.5);
    case Rounding::floor: return std::floor(x);
    default: return std::ceil(x);
  }
}

double weight_at(double x, const lw::ResizeOptions& options) {
  const double a = options.cubic_coefficient;
  if (options.kind == Kind::bilinear) return std::max(1 - x, 0.0);
  if (x <= 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * x * x * x - 5 * a * x * x + 8 * a * x - 4 * a : 0;
}

using Taps = std::vector<std::pair<std::size_t, double>>;

Taps taps_of(double o, Axis axis, const lw::ResizeOptions& options) {
  const auto inside = [&](double x) { return static_cast<std::size_t>(std::clamp(x, 0.0, axis.input - 1)); };
  if (options.kind == Kind::nearest) return {{inside(nearest(o, axis, options)), 1}};
  const double x = position(o, axis, options), scale = axis.scale == 0 ? axis.output / axis.input : axis.scale;
  const double density = options.antialias ? std::min(scale, 1.0) : 1;
  Taps taps;
  double total = 0;
  for (auto pixel = static_cast<int>(std::floor(x - 2 / density)); pixel < x + 2 / density; ++pixel) {
    const double weight = weight_at(std::abs(pixel - x) * density, options);
    if (weight == 0 || (options.exclude_outside && (pixel < 0 || pixel >= axis.input))) continue;
    taps.emplace_back(inside(pixel), weight);
    total += weight;
  }
  if (std::abs(total) < 1e-9) return {{inside(x), 1}};
  for (auto& tap : taps) tap.second /= total;
  return taps;
}

std::optional<Expected> reference(const Data& x, const lw::ResizeOptions& options) {
  if (options.kind > Kind::bicubic || (options.align_corners && options.half_pixel_centers)) return std::nullopt;
  if (options.size.height < 1 || options.size.width < 1 || x.shape[2] == 0 || x.shape[3] == 0) return std::nullopt;
  Expected y(x.with_shape({x.shape[0], x.shape[1], options.size.height, options.size.width}));
  std::vector<Taps> taps[2];
  for (std::size_t k = 0; k < 2; ++k) {
    const Axis axis{static_cast<double>(x.shape[2 + k]), static_cast<double>(y.shape[2 + k]), options.scales[k]};
    for (std::size_t o = 0; o < y.shape[2 + k]; ++o) taps[k].push_back(taps_of(static_cast<double>(o), axis, options));
  }
  for (std::size_t i = 0, count = y.shape.elements(); i < count; ++i) {
    const lw::Index at = index_of(i, y.shape);
    double sum = 0, size = 0;
    for (const auto& [h, down] : taps[0][at[2]]) {
      for (const auto& [w, across] : taps[1][at[3]]) {
        const double term = x.real(at[0], at[1], h, w) * down * across;
        sum += term;
        size += std::abs(term);
      }
    }
    y.add(sum, size);
  }
  return y;
}

// Along a row, and along a column.
void check_line(lw::ResizeOptions options, const std::vector<double>& x, const std::vector<double>& y) {
  options.size = {1, static_cast<int>(y.size())};
  check({resize(options), {Data(image({1, 1, 1, x.size()}), x)}}, Expected(image({1, 1, 1, y.size()}), y));
  options.size = {options.size.width, 1};
  std::swap(options.scales[0], options.scales[1]);
  check({resize(options), {Data(image({1, 1, x.size(), 1}), x)}}, Expected(image({1, 1, y.size(), 1}), y));
}

TEST_CASE("resize: the three pixel conventions") {
  check_line({}, {3, 9}, {3, 6, 9, 9});
  check_line({.align_corners = true}, {3, 9}, {3, 5, 7, 9});
  check_line({.half_pixel_centers = true}, {3, 9}, {3, 4.5, 7.5, 9});
  check_line({.align_corners = true}, {3, 9}, {3});
  check_line({.half_pixel_centers = true}, {3, 9}, {6});
  check_line({.kind = Kind::nearest}, {1, 2, 3, 4, 5}, {1, 2, 4});
  check_line({.kind = Kind::nearest, .half_pixel_centers = true}, {1, 2, 3, 4, 5}, {1, 3, 5});
  check_line({.kind = Kind::nearest, .align_corners = true}, {1, 2, 3}, {1, 2, 2, 3, 3});
}

TEST_CASE("resize: ONNX's coordinates and roundings") {
  check_line({.coordinates = Mode::pytorch_half_pixel}, {0, 10, 20, 30}, {0});
  check_line({.coordinates = Mode::half_pixel}, {0, 10, 20, 30}, {15});
  lw::ResizeOptions options{.kind = Kind::nearest, .coordinates = Mode::half_pixel};
  check_line(options, {0, 1, 2, 3}, {0, 2});
  options.rounding = Rounding::round_prefer_ceil;
  check_line(options, {0, 1, 2, 3}, {1, 3});
  options.rounding = Rounding::floor;
  check_line(options, {1, 2}, {1, 1, 1, 2});
  options.rounding = Rounding::ceil;
  check_line(options, {1, 2}, {1, 2, 2, 2});
}

TEST_CASE("resize: a given scale is not output over input") {
  check_line({.coordinates = Mode::half_pixel, .scales = {1, 0.6F}}, {1, 2, 3, 4}, {4.0 / 3, 3});
  check_line({.coordinates = Mode::half_pixel_symmetric, .scales = {1, 0.6F}}, {1, 2, 3, 4}, {5.0 / 3, 10.0 / 3});
  // 0.6 is a little less than its float, and 0.7 a little more.
  lw::ResizeOptions options{
      .kind = Kind::nearest, .coordinates = Mode::asymmetric, .rounding = Rounding::floor, .scales = {1, 0.6F}};
  const Data x(image({1, 1, 1, 10}), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  check({resize(options), {x}}, Expected(image({1, 1, 1, 6}), {0, 1, 3, 5, 6, 8}));
  options.scales[1] = 0.7F;
  check({resize(options), {x}}, Expected(image({1, 1, 1, 7}), {0, 1, 2, 4, 5, 7, 8}));
}

TEST_CASE("resize: cubic weights, the edges and antialiasing") {
  check_line({.kind = Kind::bicubic}, {0, 32, 0}, {0, 19, 32, 19, 0, -3});
  check_line({.kind = Kind::bicubic, .cubic_coefficient = -0.5F, .exclude_outside = true}, {0, 16}, {0, 8, 16, 18});
  lw::ResizeOptions options{.half_pixel_centers = true, .antialias = true};
  check_line(options, {56, 0, 0, 0}, {28, 0});
  options.exclude_outside = true;
  check_line(options, {56, 0, 0, 0}, {24, 0});
  options.kind = Kind::bicubic;
  check_line(options, std::vector(20000, 100.1), {100.1, 100.1});
}

TEST_CASE("resize: a pixel with no weight does not spread NaN", "[nonfinite]") {
  check_line({}, {1, infinity, 2, not_a_number}, {1, infinity, 2, not_a_number});
  check_line({}, {1, infinity}, {1, infinity, infinity, infinity});
  check_line({.kind = Kind::bicubic}, {1, infinity, 2, not_a_number, 3}, {1, infinity, 2, not_a_number, 3});
  check_line({.antialias = true}, {1, 3, infinity}, {1, 2, 3, infinity, infinity, infinity});
}

// The scales are eighths, so that no position is near a boundary without being on it.
void draw_onnx_options(lw::ResizeOptions& options, const lw::Shape& shape, Random& random) {
  options.align_corners = options.half_pixel_centers = false;
  options.coordinates = static_cast<Mode>(random.between(1, 6));
  options.rounding = static_cast<Rounding>(random.between(0, 3));
  options.cubic_coefficient = random.pick({-0.75F, -0.5F});
  options.exclude_outside = random.one_in(2);
  options.antialias = options.kind != Kind::nearest && random.one_in(2);
  if (random.one_in(2) || shape[2] == 0 || shape[3] == 0) return;
  const auto draw = [&](std::size_t k) {
    const auto extent = static_cast<int>(shape[2 + k]), eighths = random.between(7 / extent + 1, 20);
    options.scales[k] = static_cast<float>(eighths) / 8;
    return (extent * eighths + random.pick({0, 4})) / 8;
  };
  options.size = {draw(0), draw(1)};
}

TEST_CASE("resize: sweep") {
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 900; ++trial) {
    lw::Shape shape{random.one_in(40) ? 0 : random.size(1, 2), random.size(1, 4), random.size(1, 5), random.size(1, 6)};
    const std::size_t axis = random.size(1, 3);
    shape[axis] = random.length();
    const bool corners = random.one_in(3);
    lw::ResizeOptions options{.kind = static_cast<Kind>(random.one_in(50) ? 3 : random.between(0, 2)),
                              .size = {random.one_in(40) ? -1 : random.between(1, 6), random.between(1, 7)},
                              .align_corners = corners,
                              .half_pixel_centers = random.one_in(corners ? 10 : 2)};
    if (axis != 1) (random.one_in(4) ? options.size.height : options.size.width) = static_cast<int>(random.length());
    if (trial % 2 == 1) draw_onnx_options(options, shape, random);
    const Data x = random.data(shape, Layout::nchw, random.dtype());
    std::optional<Expected> y = reference(x, options);
    CAPTURE(trial);
    if (y && options.kind == Kind::nearest && random.one_in(2)) check({resize(options), {x}}, y->exactly());
    else check_or_refused({resize(options), {x}}, y, random);
    if (y) ++accepted;
  }
  CHECK(accepted > 750);
}

TEST_CASE("resize: pixels that cancel, for an output that is far finer") {
  const Data x(image({1, 1, 1, 2}, Dtype::qs16), {-10000, 20000});
  const lw::ResizeOptions thirds{.size = {1, 4}, .align_corners = true};
  CHECK(run({resize(thirds), {x}}, {image({1, 1, 1, 4}, Dtype::qs16, fraction_bits(15))})[0].stored ==
        std::vector<double>{-32768, 0, 32767, 32767});
  for (const auto& [from, to] : {std::pair{0.7F, 1e-7F}, {1e30F, 1e-30F}, {3e38F, 1.0F}}) {
    const Data bytes(image({1, 1, 1, 2}, Dtype::qasymm8, {from, 60}), {10, 160});
    CHECK(run({resize(thirds), {bytes}}, {image({1, 1, 1, 4}, Dtype::qasymm8, {to, 128})})[0].stored ==
          std::vector<double>{0, 128, 255, 255});
  }

  // Each ramp passes close to 0 somewhere.
  Data ramps(image({1, 9, 2, 4}, Dtype::qs16), std::vector(72, 0.0));
  for (std::size_t i = 0; i < 72; ++i) {
    const lw::Index at = index_of(i, ramps.shape);
    ramps.stored[i] =
        (static_cast<double>(at[3]) - 1.5) * (at[2] == 0 ? 1 : -1) * 2 * static_cast<double>(9001 + at[1]);
  }
  for (const Kind kind : {Kind::bilinear, Kind::bicubic}) {
    for (const int width : {3, 19}) {
      const lw::ResizeOptions options{.kind = kind, .size = {7, width}, .align_corners = true, .antialias = width == 3};
      Expected y = *reference(ramps, options);
      y.affine = fraction_bits(15);
      check({resize(options), {ramps}}, y);
    }
  }
}

TEST_CASE("resize: bad arguments") {
  const Desc x = image({1, 1, 2, 2});
  check_refused(resize({}), {image({2, 3, 4})}, {x}, "resize: input shape [2, 3, 4] has rank 3; expected 4");
  check_refused(resize({.size = {2, 3}}), {x}, {x}, "expected [1, 1, 2, 3]");
  check_refused(resize({.size = {2, 1 << 24}}), {x}, {x}, "size width is 16777216; expected 1 to 8388608");
  check_refused(resize({.scales = {2, 2}}), {x}, {x}, "coordinates is from_flags");
  check_refused(resize({.align_corners = true, .coordinates = Mode::half_pixel}), {x}, {x}, "one or the other");
  check_refused(resize({.kind = Kind::nearest, .antialias = true}), {x}, {x}, "antialias is set");
  lw::ResizeOptions options{.coordinates = Mode::asymmetric, .scales = {2, 0}};
  check_refused(resize(options), {x}, {x}, "width scale is 0");
  options.scales[1] = 1e30F;
  check_refused(resize(options), {x}, {x}, "expected 1 to 8388608");
  options.scales[1] = 1e-30F;
  check_refused(resize(options), {x}, {x}, "expected at least a pixel");
  options.size = {2, 2};
  check_refused(resize(options), {x}, {x}, "size height is 2; expected the scaled input's 4");
}

}  // namespace
}  // namespace test
