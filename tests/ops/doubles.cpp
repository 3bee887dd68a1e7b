// Arithmetic in F64. The sweeps of the operators that compare, cast or move values draw doubles themselves.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "discrete.hpp"
#include "formulas.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/cumulative_sum.hpp"
#include "lanewise/spec/division.hpp"
#include "lanewise/spec/elementwise.hpp"
#include "lanewise/spec/reduce.hpp"

namespace test {
namespace {

Desc doubles(const lw::Shape& shape) { return plain(shape, Dtype::f64); }

// Far closer than a float could come, relative to the value or to `size`.
Expected nearly(Expected y, double size = 0) {
  y.tolerance = 1e-13;
  for (std::size_t i = 0; i < y.values.size(); ++i) y.sizes[i] = std::max(std::abs(y.values[i]), size);
  return y;
}

// None is 0.
Data positive(Data x) {
  for (double& value : x.stored) value = std::abs(value) + 0.1;
  return x;
}

double combined(lw::ElementwiseKind kind, double a, double b) {
  const double least = std::isnan(b) ? b : std::min(a, b), greatest = std::isnan(b) ? b : std::max(a, b);
  return std::array{
      a + b, a - b, a * b, a / b, least, greatest, a < 0 ? a * b : a, std::pow(a, b)}[static_cast<std::size_t>(kind)];
}

double reduced(lw::ReduceKind kind, const std::vector<double>& terms) {
  using enum lw::ReduceKind;
  double total = kind == product ? 1 : kind == max ? -infinity : kind == min ? infinity : 0;
  for (const double x : terms) {
    if (kind == max || kind == min)
      total = combined(kind == max ? lw::ElementwiseKind::maximum : lw::ElementwiseKind::minimum, total, x);
    else if (kind == product) total *= x;
    else total += kind == l1 ? std::abs(x) : kind == log_sum_exp ? std::exp(x) : kind >= l2 ? x * x : x;
  }
  if (kind == mean) return total / static_cast<double>(terms.size());
  return kind == l2 ? std::sqrt(total) : kind == log_sum_exp ? std::log(total) : total;
}

std::vector<double> line_through(const Data& x, lw::Index index, std::size_t axis) {
  std::vector<double> line;
  for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis]) line.push_back(at(x, index));
  return line;
}

lw::Shape without(lw::Shape shape, std::size_t axis) {
  shape[axis] = 1;
  return shape;
}

void check_reduce(const Data& x, lw::ReduceKind kind, std::size_t axis) {
  CAPTURE(kind, axis);
  const Expected y = tabulate(doubles(without(x.shape, axis)),
                              [&](const lw::Index& i) { return reduced(kind, line_through(x, i, axis)); });
  check({planner<lw::ReduceSpec>({kind, {static_cast<int>(axis)}, true}), {x}},
        nearly(y, 8 * static_cast<double>(x.shape[axis])));
}

void check_arg_reduce(const Data& x, std::size_t axis) {
  for (int choice = 0; choice < 4; ++choice) {
    const lw::ArgReduceOptions options{static_cast<lw::ArgReduceKind>(choice % 2), static_cast<int>(axis), true,
                                       choice >= 2};
    const auto beats = [&](double a, double b) {
      return !std::isnan(b) && (std::isnan(a) || (choice % 2 == 0 ? a > b : a < b));
    };
    CAPTURE(choice, axis);
    check({planner<lw::ArgReduceSpec>(options), {x}},
          tabulate(plain(without(x.shape, axis), Dtype::i32), [&](const lw::Index& i) {
            const std::vector<double> line = line_through(x, i, axis);
            std::size_t best = 0;
            for (std::size_t k = 1; k < line.size(); ++k)
              best = (options.last ? !beats(line[best], line[k]) : beats(line[k], line[best])) ? k : best;
            return static_cast<double>(best);
          }));
  }
}

TEST_CASE("doubles: arithmetic") {
  using enum lw::ElementwiseKind;
  Random random(1);
  for (int trial = 0; trial < 160; ++trial) {
    const lw::ElementwiseOptions options{static_cast<lw::ElementwiseKind>(trial % 8),
                                         random.one_in(4) ? lw::Clamp{-2.5F, 5.5F} : lw::Clamp{}};
    const lw::Shape whole = any_shape(random);
    std::vector x{draw(random, doubles(part_of(random, whole))), draw(random, doubles(part_of(random, whole)))};
    if (options.kind == pow) x[0] = positive(x[0]);
    if (options.kind == divide) x[1] = positive(x[1]);
    Expected y = tabulate(doubles(joint_shape(x)),
                          [&](const lw::Index& i) { return combined(options.kind, at(x[0], i), at(x[1], i)); });
    y.clamp(options.clamp.min, options.clamp.max);
    CAPTURE(trial);
    check({planner<lw::ElementwiseSpec>(options), x, x[0].shape == y.shape}, options.kind == pow ? nearly(y) : y);
  }
}

TEST_CASE("doubles: an open clamp lets through what no float holds") {
  const Data x(doubles({2}), {1e100, -1e100});
  check({planner<lw::ElementwiseSpec>({}), {x, x}}, Expected(x, {2e100, -2e100}).exactly());
  check({planner<lw::ActivationSpec>({}), {x}}, Expected(x, {1e100, 0}).exactly());
}

TEST_CASE("doubles: timestamps are divided into minutes and seconds") {
  const Desc desc = doubles({5});
  const std::vector x{Data(desc, {1700000039, 1700000040, 1700000041.5, -1700000041, -120}), Data(doubles({}), {60})};
  const auto gives = [&](lw::DivisionKind kind, const std::vector<double>& y) {
    check({planner<lw::DivisionSpec>({kind}), x, true}, Expected(desc, y).exactly());
  };
  gives(lw::DivisionKind::floor_divide, {28333333, 28333334, 28333334, -28333335, -2});
  gives(lw::DivisionKind::floor_modulo, {59, 0, 1.5, 59, 0});
  gives(lw::DivisionKind::fmod, {59, 0, 1.5, -1, 0});
}

TEST_CASE("doubles: functions of one element") {
  Random random(2);
  for (int trial = 0; trial < 68; ++trial) {
    using enum lw::UnaryKind;
    const lw::UnaryOptions unary{static_cast<lw::UnaryKind>(trial % 15)};
    lw::ActivationOptions activation{static_cast<lw::ActivationKind>(trial % 17)};
    if (activation.kind == lw::ActivationKind::clamp) activation.clamp = {-1.5F, 2};
    Data x = draw(random, doubles({random.length() + 40}));
    CAPTURE(trial);
    check({planner<lw::ActivationSpec>(activation), {x}, true},
          nearly(tabulate(x, [&](const lw::Index& i) { return evaluate(at(x, i), activation); })));
    if (unary.kind >= floor)
      std::ranges::copy(std::array{0x1p52 - 0.5, -0x1p51 - 0.5, 0x1p52 + 1, 1e300}, x.stored.begin());
    else if (unary.kind >= sqrt && unary.kind <= log) x = positive(x);
    const Expected y = tabulate(x, [&](const lw::Index& i) { return evaluate(at(x, i), unary); });
    check({planner<lw::UnarySpec>(unary), {x}, true}, unary.kind >= rsqrt && unary.kind <= cos ? nearly(y) : y);
  }
}

TEST_CASE("doubles: reductions and cumulative sums") {
  Random random(3);
  for (int trial = 0; trial < 90; ++trial) {
    const auto kind = static_cast<lw::ReduceKind>(trial % 9);
    const Data x = draw(random, doubles({random.length() + 1, random.length() + 1}));
    const std::size_t axis = any_axis(random, x.shape);
    check_reduce(x, kind, axis);
    check_arg_reduce(x, axis);
    const Expected sums = tabulate(x, [&](const lw::Index& i) {
      std::vector<double> line = line_through(x, i, axis);
      line.resize(i[axis] + 1);
      return reduced(lw::ReduceKind::sum, line);
    });
    check({planner<lw::CumulativeSumSpec>({static_cast<int>(axis)}), {x}, true}, sums);
  }
}

TEST_CASE("doubles: NaN, infinities and empty axes", "[nonfinite]") {
  Random random(4);
  Data x = draw(random, doubles({19, 21}));
  for (double& value : x.stored) value = random.one_in(16) ? random.pick({not_a_number, infinity, -infinity}) : value;
  const std::vector pair{x, Data(doubles({4, 1, 1}), {not_a_number, infinity, -infinity, 0})};
  for (int number = 0; number < 8; ++number) {
    const auto kind = static_cast<lw::ElementwiseKind>(number);
    check({planner<lw::ElementwiseSpec>({kind}), pair}, tabulate(doubles(joint_shape(pair)), [&](const lw::Index& i) {
            return combined(kind, at(pair[0], i), at(pair[1], i));
          }));
  }
  for (int number = 0; number < 15; ++number) {
    const lw::UnaryOptions unary{static_cast<lw::UnaryKind>(number)};
    check({planner<lw::UnarySpec>(unary), {x}},
          nearly(tabulate(x, [&](const lw::Index& i) { return evaluate(at(x, i), unary); })));
  }
  for (std::size_t axis = 0; axis < 2; ++axis) {
    check_arg_reduce(x, axis);
    for (int kind = 0; kind < 9; ++kind) {
      check_reduce(x, static_cast<lw::ReduceKind>(kind), axis);
      check_reduce(Data(doubles({3, 0}), {}), static_cast<lw::ReduceKind>(kind), axis);
    }
  }
}

}  // namespace
}  // namespace test
