#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/transpose.hpp"

namespace test {
namespace {

constexpr auto& reshape = planner<lw::ReshapeSpec>;
constexpr auto& copy = planner<lw::CopySpec>;
constexpr auto& transpose = planner<lw::TransposeSpec>;
constexpr auto& pad = planner<lw::PadSpec>;
constexpr auto& concat = planner<lw::ConcatSpec>;
constexpr auto& split = planner<lw::SplitSpec>;

// Half the time with the input's parameters, when every bit must be kept, and otherwise with others.
bool check_moved(const Case& subject, std::optional<Expected> y, Random& random) {
  if (!y || (y->quantised() && random.one_in(2))) return check_or_refused(subject, y, random);
  check(subject, y->exactly());
  return true;
}

Expected reals_of(const Data& x) {
  Expected y(x);
  for (std::size_t i = 0; i < x.stored.size(); ++i) y.add(x.real(i));
  return y;
}

// Where element `i` of a box lies in the whole.
std::size_t place(std::size_t i, const lw::Box& box, const lw::Shape& whole) {
  lw::Index index = index_of(i, box.shape);
  for (std::size_t axis = 0; axis < index.rank(); ++axis) index[axis] += box.origin[axis];
  return offset_of(index, whole);
}

// Cuts boxes in two until there are `count`: the last box along `axis` each time, or else any box along any axis.
std::vector<lw::Box> tile(const lw::Shape& whole, std::size_t count, std::optional<std::size_t> axis, Random& random) {
  std::vector<lw::Box> boxes{{lw::Index(std::vector<int>(whole.rank())), whole}};
  while (boxes.size() < count) {
    lw::Box& box = axis ? boxes.back() : boxes[random.size(0, static_cast<int>(boxes.size()) - 1)];
    const std::size_t along = axis ? *axis : random.size(0, static_cast<int>(whole.rank()) - 1);
    lw::Box rest = box;
    box.shape[along] = random.size(0, static_cast<int>(box.shape[along]));
    rest.origin[along] += box.shape[along];
    rest.shape[along] -= box.shape[along];
    boxes.push_back(rest);
  }
  return boxes;
}

TEST_CASE("reshape: sweep") {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const Data x =
        random.data(trial == 0 ? lw::Shape{50, 70} : random.shape(random.between(0, 5)), Layout::plain, random.dtype());
    std::vector<std::size_t> extents(x.shape.begin(), x.shape.end());
    extents.push_back(1);
    std::ranges::reverse(extents);
    std::optional<Expected> y = reals_of(x).exactly();
    y->shape = lw::Shape(extents);
    lw::ReshapeOptions options{lw::Extents(extents)};
    const std::size_t axis = random.size(0, static_cast<int>(x.shape.rank()));
    if (random.one_in(2)) options.shape[axis] = random.one_in(8) ? -2 : -1;
    const bool ambiguous = options.shape[axis] == -1 && x.stored.empty() && extents[axis] != 0;
    CAPTURE(trial);
    if (options.shape[axis] == -2 || ambiguous) check_or_refused({reshape(options), {x}}, std::nullopt, random);
    else check({reshape(options), {x}, true}, *y);
  }
}

TEST_CASE("reshape: bad arguments") {
  const Desc x = plain({1, 1, 2, 3}), y = plain({1, 1, 1, 2});
  check_refused(reshape({{1, 1, 1, 2}}), {x}, {y}, "reshape: shape [1, 1, 1, 2] has 2 elements; expected the 6");
  check_refused(reshape({{-1}}), {x}, {y}, "output shape is [1, 1, 1, 2]; expected [6]");
  check_refused(reshape({{-1, -1}}), {x}, {y}, "two extents of -1");
  check_refused(reshape({{0, -1}}), {plain({0})}, {y}, "expected a divisor");
  check_refused(reshape({{1 << 30, 1 << 30, 1 << 30, -1}}), {x}, {y}, "overflows");
  check_refused(reshape({{1}}), {plain({1}, Dtype::qasymm8)}, {plain({1}, Dtype::qasymm8, {2, 0})},
                "parameters differ");
}

TEST_CASE("copy: sweep") {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const Data x = random.data(random.shape(random.between(0, 4)), Layout::plain, random.dtype());
    check_moved({copy({}), {x}, true}, reals_of(x), random);
  }
  check_refused(copy({}), {plain({2, 3})}, {plain({6})}, "copy: output shape is [6]; expected [2, 3]");
}

TEST_CASE("transpose: sweep") {
  Random random(3);
  for (int trial = 0; trial < 250; ++trial) {
    const int rank = trial % 50 == 0 ? 3 : random.between(0, 6);
    const Data x =
        random.data(trial % 50 == 0 ? lw::Shape{17, 2, 135} : random.shape(rank), Layout::plain, random.dtype());
    std::vector<int> order(x.shape.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    lw::TransposeOptions options;
    if (!random.one_in(5)) {
      for (int& axis : order) std::swap(axis, order[random.size(0, rank - 1)]);
      for (const int axis : order) options.order.push_back(random.one_in(3) ? axis - rank : axis);
    }
    std::optional<Expected> y = reals_of(x.transposed(lw::Index(order)));
    if (options.order.size() > 1 && random.one_in(10)) {
      options.order[0] = random.pick({order[1], order[1] - rank, rank});
      y.reset();
    }
    CAPTURE(trial);
    check_moved({transpose(options), {x}}, y, random);
  }
  check_refused(transpose({{0}}), {plain({2, 3})}, {plain({2, 3})}, "transpose: order has 1 axes");
}

TEST_CASE("transpose: short axes") {
  Random random(8);
  for (const Dtype dtype : {Dtype::f32, Dtype::qasymm8_signed, Dtype::qs16}) {
    for (std::size_t few = 2; few <= 5; ++few) {
      const std::size_t length = random.size(16, 70);
      for (const lw::Shape& shape : {lw::Shape{2, few, length}, {2, length, few}, {130 + length, few, 3}}) {
        const Data x = random.data(shape, Layout::plain, dtype);
        check_moved({transpose({{0, 2, 1}}), {x}}, reals_of(x.transposed({0, 2, 1})), random);
      }
    }
  }
}

TEST_CASE("transpose: bytes, in squares of a whole vector") {
  Random random(9);
  for (const lw::Shape& shape : {lw::Shape{64, 64}, {67, 150}, {129, 65}}) {
    const Data x = random.data(plain(shape, Dtype::qasymm8), 0, 255);
    check({transpose({}), {x}}, Expected(x.transposed({1, 0}), x.transposed({1, 0}).stored).exactly());
  }
}

TEST_CASE("pad: sweep") {
  Random random(4);
  for (int trial = 0; trial < 250; ++trial) {
    const Data x = random.data(random.shape(random.between(0, 4)), Layout::plain, random.dtype());
    // A value that the input could hold, so that it is exact with the input's parameters.
    lw::PadOptions options{.value = random.one_in(3) ? 0 : static_cast<float>(random.data(x.with_shape({})).real(0))};
    const bool leading = !random.one_in(5);
    lw::Shape shape;
    for (const std::size_t extent : x.shape) {
      if (leading) options.before.push_back(random.size(0, 2));
      options.after.push_back(x.shape.rank() < 3 && random.one_in(3) ? random.length() : random.size(0, 1));
      shape.push_back(options.before[shape.rank()] + extent + options.after[shape.rank()]);
    }
    std::optional<Expected> y(Expected(x.with_shape(shape), std::vector<double>(shape.elements(), options.value)));
    for (std::size_t i = 0; i < x.stored.size(); ++i) y->values[place(i, {options.before, x.shape}, shape)] = x.real(i);
    if (random.one_in(20)) {
      options.after.push_back(0);
      y.reset();
    }
    CAPTURE(trial);
    check_moved({pad(options), {x}}, y, random);
  }
  check_refused(pad({.before = {~std::size_t{0}}, .after = {1}}), {plain({2})}, {plain({2})}, "overflows");
}

TEST_CASE("pad: any float may be the value", "[nonfinite]") {
  for (const Desc& x : {plain({1}), plain({1}, Dtype::qs8)}) {
    for (const double value : {-infinity, not_a_number}) {
      check({pad({.before = {1}, .value = static_cast<float>(value)}), {Data(x, {3})}},
            Expected(x.with_shape({2}), {value, 3}).exactly());
    }
  }
}

TEST_CASE("concat: sweep") {
  Random random(5);
  for (int trial = 0; trial < 250; ++trial) {
    const int rank = random.between(1, 5), axis = random.between(0, rank - 1);
    const Dtype dtype = random.dtype();
    const Desc whole = plain(random.shape(rank), dtype, random.params(dtype));
    const bool along = random.one_in(2), requantises = random.one_in(2);
    lw::ConcatOptions options{.axis = along ? axis - random.pick({0, rank}) : 0};
    std::vector<Data> pieces;
    Expected y(whole, std::vector<double>(whole.shape.elements()));
    for (const lw::Box& box :
         tile(whole.shape, random.size(1, 5), along ? std::optional<std::size_t>(axis) : std::nullopt, random)) {
      pieces.push_back(
          random.data(plain(box.shape, dtype, requantises && random.one_in(2) ? random.params(dtype) : whole.affine)));
      if (!along) options.origins.push_back(box.origin);
      for (std::size_t i = 0; i < box.shape.elements(); ++i)
        y.values[place(i, box, whole.shape)] = pieces.back().real(i);
    }
    CAPTURE(trial);
    check({concat(options), pieces}, requantises ? y : y.exactly());

    // One piece grown or moved can no longer fit.
    Descs wrong(pieces.begin(), pieces.end());
    const std::size_t piece = random.size(0, static_cast<int>(pieces.size()) - 1), at = random.size(0, rank - 1);
    if (pieces[piece].stored.empty()) continue;
    ++(along || random.one_in(2) ? wrong[piece].shape : options.origins[piece])[at];
    check_refused(concat(options), wrong, {whole}, "concat: ");
  }
}

TEST_CASE("concat: bad arguments") {
  const Desc x = plain({1, 3, 32, 24}), two = plain({2});
  check_refused(concat({.origins = {{0, 0, 0}}}), {x}, {x}, "concat: origin [0, 0, 0] has 3 coordinates; expected 4");
  check_refused(concat({.origins = {{0, 0, 15, 0}}}), {x}, {x}, "runs past shape [1, 3, 32, 24] on axis 2");
  check_refused(concat({.origins = {{0, 0, 0, 0}, {0, 0, 0, 0}}}), {x}, {x}, "there are 2 origins; expected 1");
  CHECK(concat({.origins = {{0, 0, 0, 0}}})({x}, {x}).refusal.empty());
  check_refused(concat({.origins = {{0}, {1}}}), {two, two}, {plain({4})}, "inputs 0 and 1 overlap");
  check_refused(concat({.origins = {{0}, {3}}}), {two, two}, {plain({5})}, "inputs cover 4 elements; expected all 5");
  check_refused(concat({.axis = -1, .origins = {{0}}}), {two}, {two}, "expected one or the other");
  check_refused(concat({.axis = 1}), {two}, {two}, "axis is 1");
  check_refused(concat({}), {two, x}, {two}, "input 1 has shape [1, 3, 32, 24]");
}

TEST_CASE("split: sweep") {
  Random random(6);
  for (int trial = 0; trial < 250; ++trial) {
    const int rank = random.between(1, 5), way = random.between(0, 2);
    const std::size_t axis = random.size(0, rank - 1), count = random.size(1, 4);
    lw::Shape shape = random.shape(rank);
    if (way == 0) shape[axis] *= count;
    const Data x = random.data(shape, Layout::plain, random.dtype());
    std::vector<lw::Box> boxes = tile(shape, count, axis, random);
    lw::SplitOptions options{.axis = way == 2 ? 0 : static_cast<int>(axis) - random.pick({0, rank})};
    std::vector<Expected> pieces;
    for (lw::Box& box : boxes) {
      if (way == 0) {
        options.parts = static_cast<int>(count);
        box.shape[axis] = shape[axis] / count;
        box.origin[axis] = pieces.size() * box.shape[axis];
      } else if (way == 1) {
        options.sizes.push_back(box.shape[axis]);
      } else {  // Each is from a tiling of its own, so they overlap and leave gaps.
        box = tile(shape, 3, std::nullopt, random)[random.size(0, 2)];
        options.boxes.push_back(box);
      }
      Expected y(x.with_shape(box.shape));
      for (std::size_t i = 0; i < box.shape.elements(); ++i) y.add(x.real(place(i, box, shape)));
      pieces.push_back(y.quantised() && random.one_in(2) ? random.fit(y) : y.exactly());
    }
    CAPTURE(trial);
    check({split(options), {x}}, pieces);
    Descs wrong(pieces.begin(), pieces.end());
    ++wrong.back().shape[random.size(0, rank - 1)];
    check_refused(split(options), {x}, wrong, "split: output shape");
  }
}

TEST_CASE("concat and split: many short rows") {
  Random random(7);
  for (int trial = 0; trial < 80; ++trial) {
    const bool pixels = trial % 4 == 0;
    const lw::Shape shape{random.pick<std::size_t>({5, 1024, 1103}), random.size(2, pixels ? 4 : 33)};
    const Data x = random.data(shape, Layout::plain, pixels ? Dtype::f32 : random.dtype());
    lw::SplitOptions options{.axis = 1};
    std::vector<Data> pieces;
    std::vector<Expected> expected;
    for (const lw::Box& box : tile(shape, random.size(2, 4), 1, random)) {
      options.sizes.push_back(box.shape[1]);
      std::vector<double> stored(box.shape.elements());
      for (std::size_t i = 0; i < stored.size(); ++i) stored[i] = x.stored[place(i, box, shape)];
      expected.push_back(reals_of(pieces.emplace_back(x.with_shape(box.shape), stored)).exactly());
    }
    CAPTURE(trial);
    check({split(options), {x}}, expected);
    check({concat({.axis = 1}), pieces}, reals_of(x).exactly());
  }
}

TEST_CASE("split: bad arguments") {
  const Desc x = plain({1, 3, 32, 24}), y = plain({1, 3, 18, 24});
  const auto at = [&](const lw::Index& origin) { return split({.boxes = {{origin, y.shape}}}); };
  check_refused(at({0, 0, 0}), {x}, {y}, "split: origin [0, 0, 0] has 3 coordinates; expected 4");
  check_refused(at({0, 0, 15, 0}), {x}, {y}, "runs past shape [1, 3, 32, 24] on axis 2");
  const lw::Box first{{0, 0, 0, 0}, y.shape};
  check_refused(split({.boxes = {first, first}}), {x}, {y}, "there are 1 outputs; expected 2");
  CHECK(at({0, 0, 14, 0})({x}, {y}).refusal.empty());
  CHECK(at({0, 0, 0, 0})({x}, {y}).refusal.empty());
  check_refused(split({}), {x}, {y}, "0 of parts, sizes and boxes are given");
  check_refused(split({.parts = 1, .sizes = {1}}), {x}, {y}, "2 of parts, sizes and boxes are given");
  check_refused(split({.axis = 1, .boxes = {first}}), {x}, {y}, "expected one or the other");
  check_refused(split({.axis = 4, .parts = 1}), {x}, {y}, "axis is 4");
  check_refused(split({.axis = 1, .parts = 2}), {x}, {y}, "parts is 2; expected a positive divisor of the extent 3");
  check_refused(split({.parts = -1}), {x}, {y}, "parts is -1");
  check_refused(split({.axis = 1, .sizes = {4, ~std::size_t{0}}}), {x}, {y}, "add up to the extent 3");
}

}  // namespace
}  // namespace test
