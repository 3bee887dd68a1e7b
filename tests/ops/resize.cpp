#include "lanewise/spec/resize.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& resize = planner<lw::ResizeSpec>;

using Kind = lw::ResizeKind;

double position(std::size_t index, std::size_t extent, int size, const lw::ResizeOptions& options) {
  const auto o = static_cast<double>(index), input = static_cast<double>(extent);
  const bool corners = options.align_corners && size > 1;
  const double from = corners ? input - 1 : input, to = corners ? size - 1 : size;
  const double centre = options.half_pixel_centers ? 0.5 : 0;
  if (options.kind == Kind::bilinear) return std::clamp((o + centre) * from / to - centre, 0.0, input - 1);
  const float scaled = static_cast<float>(o + centre) * static_cast<float>(from / to);
  return std::min<double>(corners ? std::round(scaled) : std::floor(scaled), input - 1);
}

std::optional<Expected> reference(const Data& x, const lw::ResizeOptions& options) {
  if (options.kind > Kind::nearest || (options.align_corners && options.half_pixel_centers)) return std::nullopt;
  if (options.size.height < 1 || options.size.width < 1 || x.shape[2] == 0 || x.shape[3] == 0) return std::nullopt;
  Expected y(x.with_shape({x.shape[0], x.shape[1], options.size.height, options.size.width}));
  for (std::size_t i = 0, count = y.shape.elements(); i < count; ++i) {
    const lw::Index at = index_of(i, y.shape);
    const double row = position(at[2], x.shape[2], options.size.height, options);
    const double column = position(at[3], x.shape[3], options.size.width, options);
    double sum = 0, size = 0;
    for (auto h = static_cast<std::size_t>(row); static_cast<double>(h) < row + 1 && h < x.shape[2]; ++h) {
      for (auto w = static_cast<std::size_t>(column); static_cast<double>(w) < column + 1 && w < x.shape[3]; ++w) {
        const double term = x.real(at[0], at[1], h, w) * (1 - std::abs(row - static_cast<double>(h))) *
                            (1 - std::abs(column - static_cast<double>(w)));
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

TEST_CASE("resize: a pixel with no weight does not spread NaN", "[nonfinite]") {
  check_line({}, {1, infinity, 2, not_a_number}, {1, infinity, 2, not_a_number});
  check_line({}, {1, infinity}, {1, infinity, infinity, infinity});
}

TEST_CASE("resize: sweep") {
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 350; ++trial) {
    lw::Shape shape{random.one_in(40) ? 0 : random.size(1, 2), random.size(1, 4), random.size(1, 5), random.size(1, 6)};
    const std::size_t axis = random.size(1, 3);
    shape[axis] = random.length();
    const bool corners = random.one_in(3);
    lw::ResizeOptions options{.kind = static_cast<Kind>(random.one_in(50) ? 2 : random.between(0, 1)),
                              .size = {random.one_in(40) ? -1 : random.between(1, 6), random.between(1, 7)},
                              .align_corners = corners,
                              .half_pixel_centers = random.one_in(corners ? 10 : 2)};
    if (axis != 1) (random.one_in(4) ? options.size.height : options.size.width) = static_cast<int>(random.length());
    const Data x = random.data(shape, Layout::nchw, random.dtype());
    std::optional<Expected> y = reference(x, options);
    CAPTURE(trial);
    if (y && options.kind == Kind::nearest && random.one_in(2)) check({resize(options), {x}}, y->exactly());
    else check_or_refused({resize(options), {x}}, y, random);
    if (y) ++accepted;
  }
  CHECK(accepted > 280);
}

TEST_CASE("resize: bad arguments") {
  const Desc x = image({1, 1, 2, 2});
  check_refused(resize({}), {image({2, 3, 4})}, {x}, "resize: input shape [2, 3, 4] has rank 3; expected 4");
  check_refused(resize({.size = {2, 3}}), {x}, {x}, "expected [1, 1, 2, 3]");
  check_refused(resize({.size = {2, 1 << 24}}), {x}, {x}, "size width is 16777216; expected 1 to 8388608");
}

}  // namespace
}  // namespace test
