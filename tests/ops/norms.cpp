#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/spec/group_norm.hpp"
#include "lanewise/spec/layer_norm.hpp"
#include "lanewise/spec/lp_norm.hpp"

namespace test {
namespace {

enum class Kind : std::uint8_t { layer, rms, group, instance, l2, l1 };

constexpr std::array all_kinds{Kind::layer, Kind::rms, Kind::group, Kind::instance, Kind::l2, Kind::l1};

struct Norm {
  Kind kind;
  int axis = -1, groups = 1;
  float epsilon = 1e-5F;
  std::optional<Data> scale{}, bias{};

  bool takes_image() const { return kind == Kind::group || kind == Kind::instance; }
};

// Which set of elements an element is normalised with, and which of the weights it takes.
struct Place {
  std::size_t set, channel;
};

Place place_of(std::size_t i, const lw::Shape& shape, const Norm& norm) {
  const auto [outer, extent, inner] = lw::detail::split_at(shape, norm.takes_image() ? 1 : norm.axis);
  if (norm.kind >= Kind::l2) return {i / inner / extent * inner + i % inner, 0};
  if (!norm.takes_image()) return {i / (extent * inner), i % (extent * inner)};
  return {i / inner / (norm.kind == Kind::group ? extent / norm.groups : 1), i / inner % extent};
}

Expected reference(const Data& x, const Norm& norm) {
  struct Set {
    double count = 0, sum = 0, powers = 0;
  };
  const std::size_t size = x.stored.size();
  const bool centred = norm.kind == Kind::layer || norm.takes_image();
  std::vector<Set> sets(size);
  std::vector<Place> places;
  for (std::size_t i = 0; i < size; ++i) {
    Set& set = sets[places.emplace_back(place_of(i, x.shape, norm)).set];
    set.count += 1;
    set.sum += centred ? x.real(i) : 0;
  }
  const auto deviation = [&](std::size_t i) { return x.real(i) - sets[places[i].set].sum / sets[places[i].set].count; };
  for (std::size_t i = 0; i < size; ++i)
    sets[places[i].set].powers += norm.kind == Kind::l1 ? std::abs(deviation(i)) : deviation(i) * deviation(i);
  Expected y(x);
  for (std::size_t i = 0; i < size; ++i) {
    const Set& set = sets[places[i].set];
    double divisor = std::sqrt(set.powers / set.count + norm.epsilon);
    if (norm.kind >= Kind::l2)
      divisor = std::max<double>(norm.kind == Kind::l2 ? std::sqrt(set.powers) : set.powers, norm.epsilon);
    const double normalised = divisor == 0 ? 0 : deviation(i) / divisor;
    const double scale = norm.scale ? norm.scale->real(places[i].channel) : 1;
    const double bias = norm.bias ? norm.bias->real(places[i].channel) : 0;
    // The mean is a sum of terms whose normalised size is 1.
    y.add(normalised * scale + bias, (std::abs(normalised) + (centred ? 1 : 0)) * std::abs(scale) + std::abs(bias));
  }
  return y;
}

Planner planner_for(const Norm& norm) {
  const auto values = [](const std::optional<Data>& data) {
    if (!data) return lw::ChannelValues();
    const auto constant = std::make_shared<Constant>(*data);
    lw::ChannelValues view = constant->values();
    view.stored.owner = constant;
    return view;
  };
  const lw::ChannelValues scale = values(norm.scale), bias = values(norm.bias);
  switch (norm.kind) {
    case Kind::layer: return planner<lw::LayerNormSpec>({scale, bias, {norm.axis, norm.epsilon}});
    case Kind::rms: return planner<lw::RmsNormSpec>({scale, bias, {norm.axis, norm.epsilon}});
    case Kind::group: return planner<lw::GroupNormSpec>({scale, bias, {norm.groups, norm.epsilon}});
    case Kind::instance: return planner<lw::InstanceNormSpec>({scale, bias, {norm.epsilon}});
    default: return planner<lw::LpNormSpec>({norm.axis, norm.kind == Kind::l2 ? 2 : 1, norm.epsilon});
  }
}

void check_norm(Data x, const Norm& norm, Random& random) {
  CAPTURE(norm.kind, norm.axis, norm.groups, norm.epsilon);
  x.layout = norm.takes_image() ? Layout::nchw : Layout::plain;
  check_fitted({planner_for(norm), {x}, true}, reference(x, norm), random);
}

// With sets along rows and along columns.
void check_every_kind(const Data& x, float epsilon, Random& random) {
  for (const Kind kind : all_kinds) {
    check_norm(x, {kind, -1, 2, epsilon}, random);
    if (kind >= Kind::l2) check_norm(x, {kind, 2, 1, epsilon}, random);
  }
}

TEST_CASE("norms: known values") {
  const Data x(plain({2}), {3, -4});
  check({planner_for({.kind = Kind::layer, .epsilon = 0}), {x}}, Expected(x, {1, -1}));
  check({planner_for({.kind = Kind::rms, .epsilon = 12.5}), {x}}, Expected(x, {0.6, -0.8}));
  check({planner_for({Kind::l2}), {x}}, Expected(x, {0.6, -0.8}));
  check({planner_for({Kind::l1}), {x}}, Expected(x, {3.0 / 7, -4.0 / 7}));
  check({planner_for({.kind = Kind::l2, .epsilon = 10}), {x}}, Expected(x, {0.3, -0.4}));
}

TEST_CASE("norms: the mean may dwarf the deviation") {
  Random random(1);
  for (const double mean : {1.0, 3.0, 1e4, -1e6})
    check_every_kind(random.data(plain({1, 4, 9, 70}), mean - 1, mean + 1), 1e-5F, random);
  check_every_kind(random.data(plain({1, 4, 9, 70}, Dtype::qs16), 32765, 32767), 1e-5F, random);
}

TEST_CASE("norms: squares may leave the range of floats") {
  Random random(2);
  for (const double size : {1e-30, 1e-19, 1e-11, 1e19, 3e38}) {
    CAPTURE(size);
    check_every_kind(random.data(plain({1, 2, 5, 21}), -size, size), 0, random);
    check_every_kind(random.data(plain({1, 2, 5, 21}), size * 0.999, size), 0, random);
  }
}

TEST_CASE("norms: sets of one value") {
  Random random(3);
  for (const float value : {0.0F, 100.1F, 1e30F}) {
    for (const float epsilon : {0.0F, 1e-12F})
      check_every_kind(Data(plain({1, 2, 3, 37}), std::vector<double>(222, value)), epsilon, random);
  }
}

TEST_CASE("norms: a set of one value gives exactly 0, however large epsilon is") {
  for (const float value : {1e-4F, -0.3F, 100.1F}) {
    const Data x(image({1, 2, 3, 37}), std::vector<double>(222, value));
    for (const Kind kind : {Kind::layer, Kind::group, Kind::instance}) {
      const Norm norm{.kind = kind, .axis = 0, .epsilon = 0.5F};
      check({planner_for(norm), {x}}, Expected(x, std::vector(222, 0.0)).exactly());
    }
  }
}

TEST_CASE("norms: long sums do not drift") {
  Random random(4);
  Data x(plain({1, 2, 1 << 16, 1}), std::vector<double>(1 << 17, 100.1F));
  for (std::size_t i = 0; i < x.stored.size(); i += 3) x.stored[i] = -50.3F;
  check_norm(x, {Kind::instance}, random);
}

// Normalises three values together, as each kind that subtracts their mean.
void check_three(const Data& x, double scale, double bias, lw::Affine output, std::size_t element, double wanted) {
  for (const Kind kind : {Kind::layer, Kind::group, Kind::instance}) {
    const lw::Shape weights{kind == Kind::layer ? 3U : 1U};
    const Norm norm{.kind = kind,
                    .scale = Data(plain(weights), std::vector(weights[0], scale)),
                    .bias = Data(plain(weights), std::vector(weights[0], bias))};
    Data input = x;
    input.layout = norm.takes_image() ? Layout::nchw : Layout::plain;
    Expected y = reference(input, norm);
    y.affine = output;
    CAPTURE(kind);
    check({planner_for(norm), {input}, true}, y);
    CHECK(std::abs(run({planner_for(norm), {input}}, {y})[0].stored[element] - wanted) <= 1);
  }
}

TEST_CASE("norms: the output may be far finer than the terms that cancel") {
  check_three(Data(plain({1, 1, 1, 3}, Dtype::qs16), {0, 1, 87}), 1000, -1414, fraction_bits(15), 2, 4675.5);
  const Data bytes(plain({1, 1, 1, 3}, Dtype::qasymm8, {0.7F, 0}), {182, 183, 184});
  for (const float scale : {1e-4F, 1e-6F, 1e-30F}) check_three(bytes, 1, 0, {scale, 128}, 1, 128);

  const Data x(plain({3}, Dtype::qs16), {0, 1, 87});
  const Norm rms{
      .kind = Kind::rms, .scale = Data(plain({3}), {1e4, 1e4, 1e4}), .bias = Data(plain({3}), {0, -199, -17319})};
  Expected y = reference(x, rms);
  y.affine = fraction_bits(15);
  check({planner_for(rms), {x}}, y);
}

TEST_CASE("norms: quantised inputs of any scale") {
  Random random(7);
  for (const float scale : {2e-38F, 1e-13F, 0.7F, 1e13F, 3e38F})
    check_every_kind(random.data(plain({1, 2, 3, 9}, Dtype::qasymm8, {scale, 3}), 250, 255), 1e-5F, random);
}

TEST_CASE("norms: NaN stays within its set", "[nonfinite]") {
  Random random(5);
  Data x = random.data(plain({1, 4, 3, 19}));
  x.stored[18] = not_a_number;
  check_every_kind(x, 1e-5F, random);
}

TEST_CASE("norms: sweep") {
  Random random(6);
  for (int trial = 0; trial < 400; ++trial) {
    Norm norm{all_kinds[trial % 6]};
    lw::Shape shape = random.shape(random.between(1, 5));
    if (norm.takes_image()) {
      norm.groups = random.pick({1, 2, 3, 11});
      shape = {random.size(1, 2), norm.groups * random.pick({1, 2, 5, 17}), random.size(1, 2), random.length()};
    }
    if (trial < 12) shape = {1, norm.groups * (4200 / norm.groups), 2, 1};  // More than a tile, and than a strip.
    const int rank = static_cast<int>(shape.rank());
    norm.axis = trial < 6 ? 0 : random.between(-rank, rank - 1);
    norm.epsilon = random.pick({1e-5F, 1e-3F, 0.5F});
    const std::size_t axis = lw::detail::resolve_axis(norm.axis, shape.rank());
    const lw::Shape trailing(std::vector(shape.begin() + axis, shape.end()));
    const lw::Shape weights = norm.takes_image() ? lw::Shape{shape[1]} : random.pick({trailing, {trailing.elements()}});
    for (std::optional<Data>* values : {&norm.scale, &norm.bias}) {
      if (norm.kind < Kind::l2 && weights.elements() > 0 && !random.one_in(3))
        *values = random.data(plain(weights), -2, 2);
    }
    CAPTURE(trial);
    check_norm(random.data(shape, Layout::plain, random.dtype()), norm, random);
  }
}

TEST_CASE("norms: bad arguments") {
  const Desc x = image({1, 6, 2, 2});
  const Data three(plain({3}), {1, 2, 3});
  const auto refused = [&](const Norm& norm, const char* words) { check_refused(planner_for(norm), {x}, {x}, words); };
  refused({.kind = Kind::layer, .axis = 4}, "layer_norm: axis is 4");
  refused({.kind = Kind::layer, .scale = three}, "scale shape is [3]; expected [2]");
  refused({.kind = Kind::rms, .epsilon = -1}, "rms_norm: epsilon is -1");
  refused({.kind = Kind::group, .groups = 0}, "groups is 0");
  refused({.kind = Kind::group, .groups = 4}, "expected a divisor of the 6 channels");
  refused({.kind = Kind::instance, .bias = three}, "bias shape is [3]; expected [6]");
  refused({.kind = Kind::l2, .axis = -5}, "lp_norm: axis is -5");
  check_refused(planner<lw::LpNormSpec>({.p = 3}), {x}, {x}, "p is 3");
  check_refused(planner_for({Kind::instance}), {plain(x.shape)}, {plain(x.shape)}, "expected NCHW or NHWC");
}

}  // namespace
}  // namespace test
