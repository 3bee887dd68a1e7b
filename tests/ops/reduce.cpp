#include "lanewise/spec/reduce.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/spec/arg_reduce.hpp"

namespace test {
namespace {

constexpr auto& reduce = planner<lw::ReduceSpec>;
constexpr auto& arg_reduce = planner<lw::ArgReduceSpec>;

using Kind = lw::ReduceKind;

// The input's elements, grouped by the output that they belong to.
struct Groups {
  lw::Shape shape;
  std::vector<std::vector<double>> terms;
};

std::optional<Groups> group(const Data& x, const lw::Axes& axes, bool keep_dims) {
  const auto rank = static_cast<int>(x.shape.rank());
  std::vector<bool> reduced(x.shape.rank(), axes.empty());
  for (const int axis : axes) {
    if (axis < -rank || axis >= rank) return std::nullopt;
    reduced[static_cast<std::size_t>((axis + rank) % rank)] = true;
  }
  Groups groups;
  lw::Shape kept;
  for (std::size_t axis = 0; axis < x.shape.rank(); ++axis) {
    kept.push_back(reduced[axis] ? 1 : x.shape[axis]);
    if (keep_dims || !reduced[axis]) groups.shape.push_back(kept[axis]);
  }
  groups.terms.resize(kept.elements());
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    lw::Index index = index_of(i, x.shape);
    for (std::size_t axis = 0; axis < index.rank(); ++axis) index[axis] = kept[axis] == 1 ? 0 : index[axis];
    groups.terms[offset_of(index, kept)].push_back(x.real(i));
  }
  return groups;
}

std::optional<Expected> reference(const Data& x, const lw::ReduceOptions& options) {
  const std::optional<Groups> groups = group(x, options.axes, options.keep_dims);
  if (!groups || options.kind > Kind::log_sum_exp) return std::nullopt;
  Expected y(x.with_shape(groups->shape));
  for (const std::vector<double>& terms : groups->terms) {
    double sum = 0, size = 0, squares = 0, max = -infinity, min = infinity, mantissa = 1;
    int exponent = 0;
    for (const double term : terms) {
      sum += term;
      size += std::abs(term);
      squares += term * term;
      max = std::max(max, term);
      min = std::min(min, term);
      int shift = 0;
      mantissa = std::frexp(mantissa * term, &shift);
      exponent += shift;
    }
    double shares = 0;
    for (const double term : terms) shares += std::exp(term - max);
    const auto count = static_cast<double>(terms.size());
    if (options.kind == Kind::sum) y.add(sum, size);
    else if (options.kind == Kind::mean) y.add(sum / count, size / count);
    else if (options.kind == Kind::product) y.add(std::ldexp(mantissa, exponent));
    else if (options.kind == Kind::l1) y.add(size);
    else if (options.kind == Kind::l2) y.add(std::sqrt(squares));
    else if (options.kind == Kind::sum_of_squares) y.add(squares);
    else if (options.kind == Kind::log_sum_exp) y.add(max + std::log(shares), std::abs(max) + shares / (1 + shares));
    else y.add(options.kind == Kind::max ? max : min, 0);
  }
  return y;
}

std::optional<Expected> reference(const Data& x, const lw::ArgReduceOptions& options) {
  const std::optional<Groups> groups = group(x, {options.axis}, options.keep_dims);
  if (!groups || options.kind > lw::ArgReduceKind::min) return std::nullopt;
  const auto rank = static_cast<int>(x.shape.rank());
  if (x.shape[static_cast<std::size_t>((options.axis + rank) % rank)] == 0) return std::nullopt;
  Expected y(plain(groups->shape, Dtype::i32));
  for (std::vector<double> terms : groups->terms) {
    if (options.last) std::ranges::reverse(terms);
    auto best = std::ranges::find_if(terms, [](double term) { return std::isnan(term); });
    if (best == terms.end())
      best = options.kind == lw::ArgReduceKind::max ? std::ranges::max_element(terms) : std::ranges::min_element(terms);
    y.add(static_cast<double>(options.last ? terms.end() - 1 - best : best - terms.begin()));
  }
  return y.exactly();
}

// Along an inner axis, and along an outer one.
void check_line(Kind kind, const std::vector<double>& x, double y) {
  check({reduce({.kind = kind}), {Data(plain({x.size()}), x)}}, Expected(plain({}), {y}));
  std::vector<double> twice;
  for (const double value : x) twice.insert(twice.end(), 2, value);
  check({reduce({.kind = kind, .axes = {0}}), {Data(plain({x.size(), 2}), twice)}}, Expected(plain({2}), {y, y}));
}

TEST_CASE("reduce: sums over several axes, with and without keeping them") {
  std::vector<double> values;
  for (const int scale : {1, 10, 100}) {
    for (int i = 1; i <= 8; ++i) values.push_back(i * scale);
  }
  const Data a(plain({1, 3, 2, 4}), values), b(plain({2, 2, 2, 2}), {values.begin(), values.begin() + 16});
  check({reduce({.axes = {1, 2}, .keep_dims = true}), {a}},
        Expected(plain({1, 1, 1, 4}), {666, 888, 1110, 1332}).exactly());
  check({reduce({.axes = {1, 2}}), {a}}, Expected(plain({1, 4}), {666, 888, 1110, 1332}).exactly());
  check({reduce({.axes = {0, 2, 3}, .keep_dims = true}), {b}}, Expected(plain({1, 2, 1, 1}), {110, 286}).exactly());
  check({reduce({.axes = {0, 2, 3}}), {b}}, Expected(plain({2}), {110, 286}).exactly());
}

TEST_CASE("reduce: the starting value does not leak") {
  check_line(Kind::max, {-7, -3, -5}, -3);
  check_line(Kind::min, {7, 3, 5}, 3);
}

TEST_CASE("reduce: norms, and exponentials that would leave the range of floats") {
  check_line(Kind::l1, {3, -4}, 7);
  check_line(Kind::l2, {3, -4}, 5);
  check_line(Kind::sum_of_squares, {3, -4}, 25);
  check_line(Kind::log_sum_exp, {1000, 1001, 1002}, 1002.407606);
  check_line(Kind::log_sum_exp, {-1002, -1001, -1000}, -999.592394);
  check_line(Kind::log_sum_exp, std::vector(1 << 18, 0.0), 18 * std::log(2.0));
  check_line(Kind::l2, std::vector(1 << 18, -100.1), 512 * 100.1);
}

TEST_CASE("reduce: NaN spreads from every lane, and infinities stay", "[nonfinite]") {
  for (const Kind kind : {Kind::sum, Kind::mean, Kind::max, Kind::min, Kind::product, Kind::l1, Kind::l2,
                          Kind::sum_of_squares, Kind::log_sum_exp}) {
    for (std::size_t position = 0; position < 19; ++position) {
      std::vector<double> x(19);
      std::iota(x.begin(), x.end(), 0);
      x[position] = not_a_number;
      check_line(kind, x, not_a_number);
    }
    std::vector<double> x(2500, 1);
    x[777] = not_a_number;
    check_line(kind, x, not_a_number);
    check_line(kind, {infinity, infinity}, infinity);
  }
  check_line(Kind::max, {-infinity, -infinity}, -infinity);
  check_line(Kind::log_sum_exp, {-infinity, -infinity}, -infinity);
  check_line(Kind::log_sum_exp, {-infinity, 3}, 3);
  check_line(Kind::log_sum_exp, {3, infinity}, infinity);
  check_line(Kind::product, {1e30, -1e30, 1e30}, -infinity);
  check_line(Kind::product, {0, infinity}, not_a_number);
}

TEST_CASE("reduce: no elements", "[nonfinite]") {
  for (const Dtype dtype : all_dtypes) {
    for (int kind = 0; kind <= 8; ++kind) {
      const Data x(plain({3, 0}, dtype, dtype == Dtype::qasymm8 ? lw::Affine{0.5F, 9} : lw::Affine{}), {});
      const double y = std::array{
          0.0, not_a_number, -infinity, infinity, 1.0, 0.0, 0.0, 0.0, -infinity}[static_cast<std::size_t>(kind)];
      check({reduce({.kind = static_cast<Kind>(kind), .axes = {1}}), {x}},
            Expected(x.with_shape({3}), {y, y, y}).exactly());
    }
  }
}

TEST_CASE("reduce: a fine output of a long product, and of a log-sum-exp that cancels") {
  const auto check_at = [](Kind kind, const Data& x, lw::Affine output) {
    Expected y = *reference(x, {kind});
    y.affine = output;
    check({reduce({kind}), {x}}, y);
  };
  check_at(Kind::product, Data(plain({20000}, Dtype::qs16, fraction_bits(15)), std::vector(20000, 32767.0)),
           fraction_bits(15));
  check_at(Kind::product, Data(plain({400000}, Dtype::qasymm8, {0.1F, 0}), std::vector(400000, 10.0)), {0.004F, 0});
  check_at(Kind::log_sum_exp, Data(plain({2}, Dtype::qasymm8, {0.0693147182F, 20}), {10, 10}), {1e-9F, 128});
  check_at(Kind::log_sum_exp, Data(plain({2}, Dtype::qasymm8, {1, 20}), {20, 0}), {1e-10F, 0});
}

TEST_CASE("reduce: quantised values may be too large for floats") {
  Random random(8);
  const Data x = random.data(plain({3, 2, 4}, Dtype::qasymm8, {1e37F, 100}), 0, 255);
  for (const Kind kind : {Kind::sum, Kind::mean, Kind::max, Kind::min, Kind::l1, Kind::l2, Kind::log_sum_exp}) {
    const lw::ReduceOptions options{.kind = kind, .axes = {0, 2}};
    Expected y = *reference(x, options);
    y.affine = {1e38F, 128};
    check({reduce(options), {x}}, y);
  }
}

TEST_CASE("reduce: long sums neither drift nor wrap") {
  check_line(Kind::mean, std::vector(1 << 20, 100.1), 100.1);
  // Each lane sums to more than 32 bits, and the lanes cancel.
  std::vector<double> values(1 << 18, 32767);
  for (std::size_t i = 1; i < values.size(); i += 2) values[i] = -32767;
  values[0] -= 5;
  const Data x(plain({1 << 17, 2}, Dtype::qs16), values);
  check({reduce({}), {x}}, Expected(x.with_shape({}), {-5}).exactly());
  check({reduce({.kind = Kind::mean, .axes = {0}}), {x}}, Expected(x.with_shape({2}), {32767, -32767}));
}

TEST_CASE("reduce: a product may leave the range of float on the way") {
  std::vector<double> x(3000, 4096);
  for (std::size_t i = 1; i < x.size(); i += 2) x[i] = -1.0 / 4096;
  check_line(Kind::product, x, 1);
  check_line(Kind::product, {3e38, 3e38, 1e-37, 1e-37}, 900);
  check_line(Kind::product, {1e30, 1e30, 0}, 0);
  // Within each lane: to 0, through the subnormals, and to infinity, before it comes back.
  for (const double factor : {0x1.2p-80, 0x1.00002p-70, 0x1.2p80}) {
    for (const std::size_t lanes : {4U, 8U, 16U}) {
      std::vector<double> there_and_back(2 * lanes, factor);
      there_and_back.resize(4 * lanes, static_cast<float>(1 / factor));
      there_and_back.resize(300, 1);
      check_line(Kind::product, there_and_back, std::pow(factor * there_and_back[2 * lanes], 2 * lanes));
    }
  }
}

TEST_CASE("reduce: many rows that are narrower than a vector") {
  Random random(5);
  for (std::size_t length = 1; length <= 17; ++length) {
    const Data x = random.data({2, random.pick<std::size_t>({128, 257, 600}), length}, Layout::plain, random.dtype());
    for (const Kind kind : {Kind::mean, Kind::max, Kind::min, Kind::log_sum_exp}) {
      for (const lw::Axes& axes : {lw::Axes{1}, {2}}) {
        CAPTURE(length);
        CHECK(check_or_refused({reduce({.kind = kind, .axes = axes}), {x}}, reference(x, {.kind = kind, .axes = axes}),
                               random));
      }
    }
  }
}

TEST_CASE("reduce: rows and strips longer than a block") {
  Random random(1);
  for (const lw::Shape& shape : {lw::Shape{2, 3, 2100}, {40, 2, 530}, {2, 1500, 3}, {700, 3, 5}, {2, 300, 24}}) {
    const Data x = random.data(shape, Layout::plain, random.pick({Dtype::f32, Dtype::qs16}));
    for (const lw::Axes& axes : {lw::Axes{0}, {1}, {2}, {0, 2}, {0, 1}}) {
      for (const Kind kind : {random.pick({Kind::mean, Kind::mean, Kind::min}),
                              random.pick({Kind::l1, Kind::log_sum_exp, Kind::log_sum_exp})}) {
        const lw::ReduceOptions options{.kind = kind, .axes = axes};
        CHECK(check_or_refused({reduce(options), {x}}, reference(x, options), random));
      }
    }
  }
}

TEST_CASE("reduce: sweep") {
  Random random(2);
  int accepted = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const int rank = random.between(0, 6);
    const Data x = random.data(random.shape(rank), Layout::plain, random.dtype());
    lw::ReduceOptions options{.kind = static_cast<Kind>(random.one_in(50) ? 9 : random.between(0, 8)),
                              .keep_dims = random.one_in(2)};
    for (int count = random.between(0, rank); count > 0; --count)
      options.axes.push_back(random.one_in(50) ? random.pick({rank, -rank - 1}) : random.between(-rank, rank - 1));
    const std::optional<Expected> y = reference(x, options);
    // Floats that are not finite have tests of their own.
    if (y && !y->quantised() && !std::ranges::all_of(y->values, [](double value) { return std::abs(value) < 1e38; }))
      continue;
    CAPTURE(trial);
    if (check_or_refused({reduce(options), {x}}, y, random)) ++accepted;
  }
  CHECK(accepted > 830);
}

TEST_CASE("reduce: bad arguments") {
  const Desc x = plain({2, 3});
  check_refused(reduce({.axes = {2}}), {x}, {x}, "reduce: axis is 2; expected at least -2 and below 2");
  check_refused(reduce({.axes = {1}}), {x}, {plain({2, 1})}, "output shape is [2, 1]; expected [2]");
  check_refused(arg_reduce({}), {plain({2, 0})}, {plain({2})}, "arg_reduce: axis -1 has extent 0");
}

TEST_CASE("arg_reduce: NaN wins, and the zeros are equal", "[nonfinite]") {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    Data x(plain({19, 37}), std::vector(19 * 37, random.pick({0.0, -infinity, infinity})));
    for (double& value : x.stored) {
      if (random.one_in(8)) value = random.pick({not_a_number, -not_a_number, infinity, -infinity, -0.0, 1e-42});
    }
    const lw::ArgReduceOptions options{
        .kind = static_cast<lw::ArgReduceKind>(trial % 2), .axis = trial / 2 % 2, .last = trial % 8 >= 4};
    check({arg_reduce(options), {x}}, *reference(x, options));
  }
}

TEST_CASE("arg_reduce: sweep") {
  Random random(4);
  int accepted = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const lw::Shape shape = trial % 50 == 0 ? lw::Shape{2, 3, 1100} : random.shape(random.between(0, 4));
    const auto rank = static_cast<int>(shape.rank());
    Data x = random.data(shape, Layout::plain, random.dtype());
    if (random.one_in(2)) {
      for (double& value : x.stored) value = std::trunc(value / 4);  // Ties.
    }
    const lw::ArgReduceOptions options{
        .kind = static_cast<lw::ArgReduceKind>(random.one_in(50) ? 2 : random.between(0, 1)),
        .axis = rank == 0 || random.one_in(30) ? rank : random.between(-rank, rank - 1),
        .keep_dims = random.one_in(2),
        .last = random.one_in(2)};
    CAPTURE(trial);
    if (check_or_refused({arg_reduce(options), {x}}, reference(x, options), random)) ++accepted;
  }
  CHECK(accepted > 250);
}

}  // namespace
}  // namespace test
