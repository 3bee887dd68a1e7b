#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "discrete.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/depth_to_space.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/slice.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/tile.hpp"
#include "lanewise/spec/transpose.hpp"
#include "lanewise/spec/triangle.hpp"

namespace test {
namespace {

using Signed = std::ptrdiff_t;
// For each axis, the position in the input of each position in the output. A negative one gives the filler.
using Positions = std::vector<std::vector<Signed>>;

void check_positions(const Planner& plan, const Data& x, const Positions& positions, double filler = 0) {
  lw::Shape shape;
  for (const auto& along : positions) shape.push_back(along.size());
  check({plan, {x}}, tabulate(x.with_shape(shape), [&](lw::Index i) {
          for (std::size_t axis = 0; axis < i.rank(); ++axis) {
            if (positions[axis][i[axis]] < 0) return filler;
            i[axis] = static_cast<std::size_t>(positions[axis][i[axis]]);
          }
          return at(x, i);
        }));
}

TEST_CASE("slice: sweep") {
  constexpr Signed most = std::numeric_limits<Signed>::max();
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const Data x = any_data(random, any_shape(random));
    const bool whole = random.one_in(2);
    lw::SliceOptions options;
    Positions positions;
    for (const std::size_t size : x.shape) {
      const auto extent = static_cast<Signed>(size);
      const Signed step =
          random.one_in(20) ? random.pick({most, -most - 1}) : random.pick({1, 1, 1, -1, -1, 2, 2, -2, 3});
      const auto bound = [&](lw::Extents& list, Signed otherwise, Signed lowest) {
        const Signed given =
            random.one_in(2) ? otherwise : random.between(-2 - static_cast<int>(size), static_cast<int>(size) + 1);
        if (!whole) list.push_back(given);
        const Signed chosen = whole ? otherwise : given;
        return std::max(lowest, std::min(chosen + (chosen < 0 ? extent : 0), step > 0 ? extent : extent - 1));
      };
      const Signed start = bound(options.start, step > 0 ? -most - 1 : most, 0);
      const Signed stop = bound(options.stop, step > 0 ? most : -most - 1, -1);
      options.step.push_back(step);
      positions.emplace_back();
      for (Signed i = start; extent > 0 && (step > 0 ? i < stop : i > stop); i += std::min(step, extent))
        positions.back().push_back(i);
    }
    CAPTURE(trial);
    check_positions(planner<lw::SliceSpec>(options), x, positions);
  }
}

TEST_CASE("tile and broadcast: sweep") {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const Data x = any_data(random, trial < 4 ? lw::Shape{2, 2, 2, 2, 2, 2} : any_shape(random));
    lw::TileOptions options;
    Positions positions;
    for (const std::size_t extent : x.shape) {
      options.repeats.push_back(trial < 4                                   ? 2
                                : x.stored.size() < 9 && x.shape.rank() < 3 ? random.length()
                                                                            : random.size(1, 2));
      positions.emplace_back();
      for (std::size_t i = 0; i < extent * options.repeats[positions.size() - 1]; ++i)
        positions.back().push_back(static_cast<Signed>(i % extent));
    }
    CAPTURE(trial);
    check_positions(planner<lw::TileSpec>(options), x, positions);

    const std::vector parts{any_data(random, part_of(random, x.shape)), any_data(random, part_of(random, x.shape))};
    check({planner<lw::BroadcastSpec>({parts[1].shape}), {parts[0]}},
          tabulate(parts[0].with_shape(joint_shape(parts)), [&](const lw::Index& i) { return at(parts[0], i); }));
  }
}

// Where position i of an endless border comes from.
Signed border_source(lw::PadMode mode, Signed i, Signed extent) {
  while (i < 0 || i >= extent) {
    if (mode == lw::PadMode::constant) return -1;
    if (mode == lw::PadMode::edge || extent == 1) return i < 0 ? 0 : extent - 1;
    const Signed skipped = mode == lw::PadMode::reflect ? 1 : 0;
    if (mode == lw::PadMode::wrap) i += i < 0 ? extent : -extent;
    else i = i < 0 ? skipped - 1 - i : 2 * extent - 1 - skipped - i;
  }
  return i;
}

TEST_CASE("pad: modes and cropping") {
  Random random(3);
  for (int trial = 0; trial < 500; ++trial) {
    const Data x = any_data(random, any_shape(random));
    lw::PadOptions options{.value = x.quantised() ? 0.0F : 1.0F,
                           .mode = static_cast<lw::PadMode>(x.stored.empty() ? 0 : trial % 5)};
    Positions positions;
    for (const std::size_t extent : x.shape) {
      const int spare =
          random.one_in(3) ? static_cast<int>(extent) - (options.mode == lw::PadMode::constant ? 0 : 1) : 0;
      const int first = random.between(0, spare), dropped = random.between(0, spare - first);
      const int widest = x.shape.rank() < 3 && x.stored.size() < 99 ? 40 : 2;
      const int before = random.between(0, widest), after = random.between(0, widest);
      options.before.push_back(static_cast<std::size_t>(before));
      options.after.push_back(static_cast<std::size_t>(after));
      options.crop_before.push_back(static_cast<std::size_t>(first));
      options.crop_after.push_back(static_cast<std::size_t>(dropped));
      const Signed kept = static_cast<Signed>(extent) - first - dropped;
      positions.emplace_back();
      for (Signed i = -before; i < kept + after; ++i) {
        const Signed source = border_source(options.mode, i, kept);
        positions.back().push_back(source < 0 ? source : first + source);
      }
    }
    CAPTURE(trial);
    check_positions(planner<lw::PadSpec>(options), x, positions, options.value);
  }
}

TEST_CASE("pad: each mode on 0 1 2") {
  const Data x(plain({3}), {0, 1, 2});
  const auto gives = [&](lw::PadMode mode, const std::vector<Signed>& y) {
    check_positions(planner<lw::PadSpec>({.before = {4}, .after = {1}, .mode = mode}), x, {y});
  };
  gives(lw::PadMode::reflect, {0, 1, 2, 1, 0, 1, 2, 1});
  gives(lw::PadMode::symmetric, {2, 2, 1, 0, 0, 1, 2, 2});
  gives(lw::PadMode::edge, {0, 0, 0, 0, 0, 1, 2, 2});
  gives(lw::PadMode::wrap, {2, 0, 1, 2, 0, 1, 2, 0});
}

TEST_CASE("triangle: sweep") {
  using Limits = std::numeric_limits<std::int64_t>;
  Random random(4);
  for (int trial = 0; trial < 150; ++trial) {
    const Data x = any_data(random, any_shape(random, 2));
    const lw::TriangleOptions options{
        random.one_in(2), random.one_in(8) ? random.pick({Limits::min(), Limits::max()}) : random.between(-5, 5)};
    CAPTURE(trial);
    check({planner<lw::TriangleSpec>(options), {x}, true}, tabulate(x, [&](const lw::Index& i) {
            const Signed diagonal = static_cast<Signed>(i[i.rank() - 1]) - static_cast<Signed>(i[i.rank() - 2]);
            return (options.upper ? diagonal >= options.diagonal : diagonal <= options.diagonal) ? at(x, i) : 0;
          }));
  }
}

TEST_CASE("depth_to_space and space_to_depth: sweep") {
  Random random(5);
  for (int trial = 0; trial < 150; ++trial) {
    const lw::BlockOptions options{random.between(1, 4), static_cast<lw::BlockOrder>(trial % 2)};
    const auto block = static_cast<std::size_t>(options.block);
    const lw::Shape base = random.shape(4);
    Data deep = any_data(random, {base[0], base[1] * block * block, base[2], base[3]});
    deep.layout = Layout::nchw;
    const Expected wide =
        tabulate(deep.with_shape({base[0], base[1], base[2] * block, base[3] * block}), [&](const lw::Index& i) {
          const std::size_t place = i[2] % block * block + i[3] % block;
          const std::size_t channel =
              options.order == lw::BlockOrder::dcr ? place * base[1] + i[1] : i[1] * block * block + place;
          return deep.real(i[0], channel, i[2] / block, i[3] / block);
        });
    CAPTURE(trial);
    check({planner<lw::DepthToSpaceSpec>(options), {deep}}, wide);
    check({planner<lw::SpaceToDepthSpec>(options), {Data::from_reals(wide, wide.values)}},
          tabulate(deep, [&](const lw::Index& i) { return at(deep, i); }));
  }
}

TEST_CASE("transpose, concat and split: integers and truth values") {
  Random random(6);
  for (int trial = 0; trial < 60; ++trial) {
    const Data x =
        draw(random, plain({random.length(), random.length()}, random.pick({Dtype::i32, Dtype::i64, Dtype::boolean})));
    const std::size_t rows = x.shape[0], columns = x.shape[1];
    check({planner<lw::TransposeSpec>({}), {x}},
          tabulate(x.with_shape({columns, rows}), [&](const lw::Index& i) { return at(x, {i[1], i[0]}); }));
    const Expected once = Expected(x, x.stored).exactly();
    const Expected twice =
        tabulate(x.with_shape({rows, 2 * columns}), [&](const lw::Index& i) { return at(x, {i[0], i[1] % columns}); });
    check({planner<lw::ConcatSpec>({.axis = 1}), {x, x}}, twice);
    check({planner<lw::SplitSpec>({.axis = 1, .parts = 2}), {Data(twice, twice.values)}}, {once, once});
  }
}

TEST_CASE("rearranging: refusals") {
  const Desc x = plain({2, 3}), pixels = image({1, 3, 2, 3});
  check_refused(planner<lw::SliceSpec>({.step = {1, 0}}), {x}, {x}, "slice: a step is 0");
  check_refused(planner<lw::SliceSpec>({.start = {1}}), {x}, {x}, "start has 1 items");
  check_refused(planner<lw::TileSpec>({{~std::size_t{0}, 2}}), {x}, {x}, "tile: output");
  check_refused(planner<lw::BroadcastSpec>({{2}}), {x}, {x}, "do not broadcast");
  check_refused(planner<lw::PadSpec>({.crop_after = {3, 0}}), {x}, {x}, "axis 0 is cropped by 3");
  check_refused(planner<lw::PadSpec>({.after = {1}, .mode = lw::PadMode::edge}), {plain({0})}, {plain({1})},
                "no elements");
  check_refused(planner<lw::TriangleSpec>({}), {plain({2})}, {plain({2})}, "expected at least 2");
  check_refused(planner<lw::DepthToSpaceSpec>({}), {pixels}, {pixels}, "3 channels; expected a multiple of 4");
  check_refused(planner<lw::SpaceToDepthSpec>({}), {pixels}, {pixels}, "3 columns; expected a multiple of 2");
}

}  // namespace
}  // namespace test
