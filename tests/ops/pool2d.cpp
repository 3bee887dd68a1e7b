#include "lanewise/spec/pool2d.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& pool2d = planner<lw::Pool2dSpec>;

using Kind = lw::PoolKind;

// The real elements of one window, and its length with declared padding.
struct Span {
  std::vector<std::size_t> inputs;
  std::size_t padded = 0;
};

// None, if the arguments are invalid.
std::vector<Span> windows(std::size_t extent, int taps, int stride, int dilation, int before, int after,
                          const lw::Pool2dOptions& options) {
  const auto input = static_cast<int>(extent);
  if (options.global) taps = input;
  if (input < 1 || taps < 1 || stride < 1 || dilation < 1) return {};
  const int size = (taps - 1) * dilation + 1;
  if (options.padding.automatic) {
    const int total = std::max(0, (input - 1) / stride * stride + size - input);
    before = (total + (options.padding.lower ? 1 : 0)) / 2;
    after = total - before;
  }
  if (before >= size || after >= size || size > input + before + after) return {};
  int count = (input + before + after - size + (options.ceil ? stride - 1 : 0)) / stride + 1;
  if ((count - 1) * stride >= input + before) --count;
  std::vector<Span> spans;
  for (int start = -before; count-- > 0; start += stride) {
    Span& span = spans.emplace_back();
    for (int at = start; at < std::min(start + size, input + after); at += dilation, ++span.padded) {
      if (at >= 0 && at < input) span.inputs.push_back(static_cast<std::size_t>(at));
    }
    if (span.inputs.empty()) return {};
  }
  return spans;
}

std::optional<Expected> reference(const Data& x, const lw::Pool2dOptions& options) {
  const auto rows = windows(x.shape[2], options.window.height, options.stride.height, options.dilation.height,
                            options.padding.top, options.padding.bottom, options);
  const auto columns = windows(x.shape[3], options.window.width, options.stride.width, options.dilation.width,
                               options.padding.left, options.padding.right, options);
  if (rows.empty() || columns.empty()) return std::nullopt;
  Expected y(x.with_shape({x.shape[0], x.shape[1], rows.size(), columns.size()}));
  for (std::size_t i = 0, count = y.shape.elements(); i < count; ++i) {
    const lw::Index at = index_of(i, y.shape);
    const Span &row = rows[at[2]], &column = columns[at[3]];
    double max = -infinity, sum = 0, size = 0, squares = 0;
    for (const std::size_t h : row.inputs) {
      for (const std::size_t w : column.inputs) {
        const double value = x.real(at[0], at[1], h, w);
        max = std::max(max, value);
        sum += value;
        size += std::abs(value);
        squares += value * value;
      }
    }
    const auto divisor = static_cast<double>(options.count_padding ? row.padded * column.padded
                                                                   : row.inputs.size() * column.inputs.size());
    if (options.kind == Kind::max) y.add(max, 0);
    else if (options.kind == Kind::average) y.add(sum / divisor, size / divisor);
    else y.add(std::sqrt(squares / divisor));
  }
  return y;
}

void check_row(const lw::Pool2dOptions& options, const std::vector<double>& x, const std::vector<double>& y) {
  check({pool2d(options), {Data(image({1, 1, 1, x.size()}), x)}}, Expected(image({1, 1, 1, y.size()}), y).exactly());
}

TEST_CASE("pool2d: rounding up adds no empty window, and its overhang is not padding") {
  check_row({.kind = Kind::max, .window = {1, 2}, .stride = {1, 3}, .ceil = true}, {1, 2, 3, 4, 5, 6}, {2, 5});
  check_row({.kind = Kind::average, .window = {1, 2}, .stride = {1, 3}, .ceil = true}, {1, 2, 3, 4, 5, 6}, {1.5, 4.5});
  lw::Pool2dOptions options{
      .kind = Kind::average, .window = {1, 3}, .stride = {1, 2}, .padding = {.left = 1, .right = 1}, .ceil = true};
  check_row(options, {6, 12, 18, 24}, {9, 18, 24});
  options.count_padding = true;
  check_row(options, {6, 12, 18, 24}, {6, 18, 12});
  options.window.width = 4;
  check_row(options, {1, 2, 3, 4, 5}, {1.5, 3.5, 3});
}

TEST_CASE("pool2d: dilation, and the odd padding at the start") {
  check_row({.window = {1, 2}, .dilation = {1, 2}}, {1, 9, 2, 3, 0}, {2, 9, 2});
  check_row({.kind = Kind::average, .window = {1, 2}, .padding = lw::Padding::same_lower()}, {2, 4, 8}, {2, 3, 6});
  // As many taps as inputs and one output, but not a global pool.
  check_row({.window = {1, 2}, .padding = {.right = 1}, .dilation = {1, 2}}, {1, 9}, {1});
}

TEST_CASE("pool2d: neither padding nor the starting value leaks into a max") {
  check_row({.window = {1, 3}}, {-7, -3, -5}, {-3});
  check_row({.window = {1, 3}, .padding = lw::Padding::same()}, {-7, -3, -5}, {-3, -3, -3});
}

TEST_CASE("pool2d: NaN spreads from every lane, and infinities stay", "[nonfinite]") {
  check_row({.window = {1, 2}}, {-infinity, -infinity}, {-infinity});
  check_row({.window = {1, 2}}, {-infinity, -infinity, -infinity}, {-infinity, -infinity});
  check_row({.kind = Kind::average, .global = true}, {infinity, 1}, {infinity});
  for (std::size_t position = 0; position < 4; ++position) {
    std::vector<double> values(19 * 4);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = i % 4 == position ? not_a_number : std::array{2, 3, 7, 5}[i % 4];
    const Data x(image({1, 19, 2, 2}), values);
    for (const Kind kind : {Kind::max, Kind::average, Kind::l2}) {
      const Expected y(image({1, 19, 1, 1}), std::vector(19, not_a_number));
      check({pool2d({.kind = kind, .window = {2, 2}}), {x}}, y);
      check({pool2d({.kind = kind, .window = {3, 3}, .padding = {.bottom = 1, .right = 1}}), {x}}, y);
    }
  }
}

TEST_CASE("pool2d: a global average neither drifts nor wraps") {
  for (const Data& x : {Data(image({1, 2, 512, 256}), std::vector(1 << 18, 100.1)),
                        Data(image({1, 2, 512, 256}, Dtype::qs16), std::vector(1 << 18, -32768.0))}) {
    check({pool2d({.kind = Kind::average, .global = true}), {x}},
          Expected(x.with_shape({1, 2, 1, 1}), {x.real(0), x.real(0)}));
  }
}

TEST_CASE("pool2d: large windows of one value do not drift") {
  for (const lw::Size2d window : {lw::Size2d{11, 11}, {63, 63}, {255, 255}, {1, 1900}, {1, 5000}, {5000, 1}}) {
    const lw::Shape shape{1, 2, static_cast<std::size_t>(window.height), static_cast<std::size_t>(window.width) + 1};
    const Data x(image(shape), std::vector(shape.elements(), 100.1));
    CAPTURE(window.height, window.width);
    for (const Kind kind : {Kind::average, Kind::l2})
      check({pool2d({.kind = kind, .window = window}), {x}}, Expected(image({1, 2, 1, 2}), std::vector(4, x.real(0))));
  }
  const Data x(image({1, 2, 255, 256}, Dtype::qs16), std::vector(2 * 255 * 256, 32001.0));
  check({pool2d({.kind = Kind::l2, .window = {255, 255}}), {x}},
        Expected(x.with_shape({1, 2, 1, 2}), std::vector(4, 32001.0)));
}

TEST_CASE("pool2d: rows and windows longer than the kernel's buffer") {
  Random random(1);
  const Data x = random.data(image({1, 1, 2, 4500}));
  for (const lw::Size2d size : {lw::Size2d{3, 1}, {3, 2}, {5, 3}, {2100, 700}, {1900, 100}, {2, 2500}}) {
    const lw::Pool2dOptions options{.kind = Kind::average,
                                    .window = {2, size.height},
                                    .stride = {1, size.width},
                                    .padding = lw::Padding::all(1),
                                    .ceil = true};
    CHECK(check_or_refused({pool2d(options), {x}}, reference(x, options), random));
  }
}

TEST_CASE("pool2d: quantised values may be too large for floats") {
  const Data x(image({1, 1, 1, 2}, Dtype::qasymm8, {1e38F, 0}), {100, 200});
  const lw::Pool2dOptions mean{.kind = lw::PoolKind::average, .window = {1, 2}};
  CHECK(run({pool2d(mean), {x}}, {image({1, 1, 1, 1}, Dtype::qasymm8, {3e38F, 0})})[0].stored[0] == 50);
}

TEST_CASE("pool2d: long rows of few channels") {
  Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const Data x = random.data({1, random.size(2, 17), 3, random.size(130, 200)}, Layout::nchw, random.dtype());
    const lw::Pool2dOptions options{.kind = static_cast<Kind>(random.between(0, 2)),
                                    .window = {2, 3},
                                    .stride = {1, random.between(1, 2)},
                                    .padding = lw::Padding::all(random.between(0, 1)),
                                    .dilation = {random.between(1, 2), random.between(1, 3)}};
    CAPTURE(trial);
    CHECK(check_or_refused({pool2d(options), {x}}, reference(x, options), random));
  }
}

TEST_CASE("pool2d: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 800; ++trial) {
    lw::Shape shape{random.size(1, 2), random.size(1, 3), random.size(1, 7), random.size(1, 7)};
    shape[random.size(1, 3)] = random.length();
    lw::Pool2dOptions options{.kind = static_cast<Kind>(random.between(0, 2)),
                              .ceil = random.one_in(2),
                              .count_padding = random.one_in(2),
                              .global = random.one_in(6)};
    if (!options.global) {
      options.window = {random.between(1, 4), random.one_in(30) ? 0 : random.between(1, 4)};
      options.stride = {random.one_in(30) ? 0 : random.between(1, 3), random.between(1, 4)};
      if (trial % 2 == 1) options.dilation = {random.between(1, 2), random.one_in(30) ? 0 : random.between(1, 4)};
      const auto pad = [&](int taps, int dilation) {
        const int window = std::max((taps - 1) * dilation + 1, 0);
        return random.one_in(40) ? window : random.between(0, std::max(window - 1, 0));
      };
      options.padding = {
          pad(options.window.height, options.dilation.height), pad(options.window.height, options.dilation.height),
          pad(options.window.width, options.dilation.width), pad(options.window.width, options.dilation.width)};
      if (random.one_in(4)) options.padding = {.automatic = true, .lower = options.window.width == 2};
    }
    const Data x = random.data(shape, Layout::nchw, random.dtype());
    CAPTURE(trial);
    if (check_or_refused({pool2d(options), {x}}, reference(x, options), random)) ++accepted;
  }
  CHECK(accepted > 400);
}

TEST_CASE("pool2d: bad arguments") {
  check_refused(pool2d({}), {image({2, 3, 4})}, {image({2, 3, 4, 5})},
                "pool2d: input shape [2, 3, 4] has rank 3; expected 4");
  const Desc x = image({1, 1, 300, 300}, Dtype::qs16);
  check_refused(pool2d({.window = {2, 2}, .global = true}), {x}, {x}, "global is set");
  check_refused(pool2d({.global = true, .dilation = {2, 2}}), {x}, {x}, "so is a dilation");
  check_refused(pool2d({.window = {1, 2}, .padding = {.left = 1, .right = 1}, .dilation = {1, 301}}), {x}, {x},
                "holds only padding");
  check_refused(pool2d({.padding = {.left = -1}}), {x}, {x}, "padding left is -1");
  check_refused(pool2d({.kind = Kind::average, .window = {299, 299}}), {x}, {x}, "could overflow");
}

}  // namespace
}  // namespace test
