// Numbers that vary, against plain arithmetic.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "varying.hpp"

namespace test {
namespace {

constexpr std::size_t sample_count = 24;

// A number, and its value in each of some runs.
struct Sampled {
  Dim dim;
  std::array<std::int64_t, sample_count> values{};
};

// The same function on Dims and on integers.
struct DimFunction {
  Dim (*symbolic)(const Dim&, const Dim&);
  std::int64_t (*plain)(std::int64_t, std::int64_t);
  bool divides = false;
};

std::int64_t rounded_down(double real) { return static_cast<std::int64_t>(std::floor(real)); }

// floor(a / b) as an exporter computes it in F32.
Dim quotient_in_floats(const Dim& a, const Dim& b) {
  using namespace lw::detail;
  const auto narrowed = [](const Dim& real) { return rounded(lw::TermKind::real_narrow, real); };
  const Dim real = real_arithmetic(lw::TermKind::real_divide, narrowed(as_real(a)), narrowed(as_real(b)));
  return rounded(lw::TermKind::whole, rounded(lw::TermKind::real_floor, narrowed(real)));
}

std::vector<DimFunction> dim_functions() {
  using namespace lw::detail;
  using Whole = std::int64_t;
  return {
      {[](const Dim& a, const Dim& b) { return a + b; }, [](Whole a, Whole b) { return a + b; }},
      {[](const Dim& a, const Dim& b) { return a - b; }, [](Whole a, Whole b) { return a - b; }},
      {[](const Dim& a, const Dim& b) { return a * b; }, [](Whole a, Whole b) { return a * b; }},
      {floor_divided, [](Whole a, Whole b) { return rounded_down(static_cast<double>(a) / static_cast<double>(b)); },
       true},
      {truncated_quotient, [](Whole a, Whole b) { return a / b; }, true},
      {[](const Dim& a, const Dim& b) { return a - b * truncated_quotient(a, b); },
       [](Whole a, Whole b) { return a % b; }, true},
      {quotient_in_floats,
       [](Whole a, Whole b) {
         return rounded_down(static_cast<double>(static_cast<float>(a) / static_cast<float>(b)));
       },
       true},
      {lesser, [](Whole a, Whole b) { return std::min(a, b); }},
      {greater, [](Whole a, Whole b) { return std::max(a, b); }},
      {is_less, [](Whole a, Whole b) { return Whole{a < b}; }},
      {is_equal, [](Whole a, Whole b) { return Whole{a == b}; }},
      {[](const Dim& a, const Dim& b) { return selected(a, b, magnitude(b - 3)); },
       [](Whole a, Whole b) { return a != 0 ? b : std::abs(b - 3); }},
      {[](const Dim& a, const Dim&) { return scaled_extent(a, 0.7F); },
       [](Whole a, Whole) { return static_cast<Whole>(static_cast<float>(a) * 0.7F); }},
  };
}

// Nothing if a run would divide by 0, or give a number so large that later ones could overflow.
std::optional<Sampled> applied(const DimFunction& function, const Sampled& a, const Sampled& b) {
  Sampled result;
  for (std::size_t i = 0; i < sample_count; ++i) {
    if (function.divides && b.values[i] == 0) return std::nullopt;
    result.values[i] = function.plain(a.values[i], b.values[i]);
    if (std::abs(result.values[i]) > 1 << 28) return std::nullopt;
  }
  result.dim = function.symbolic(a.dim, b.dim);
  return result;
}

// The value of each term in one run. The first terms are the extents.
std::vector<std::int64_t> term_values(const std::vector<lw::Term>& terms, std::vector<std::int64_t> values) {
  const auto at = [&](std::int64_t term) { return values.at(static_cast<std::size_t>(term)); };
  for (const auto& [kind, a, b, c] : std::span(terms).subspan(values.size()))
    values.push_back(kind == lw::TermKind::number ? a : lw::detail::term_value(kind, at(a), at(b), at(c)));
  return values;
}

// Checks numbers of which the first `extents` are given.
void check_terms(const std::vector<Sampled>& numbers, std::size_t extents) {
  lw::Node input{.name = "x", .outputs = {lw::TensorInfo<lw::F32>()}};
  Dims shape;
  for (std::size_t k = 0; k < extents; ++k) shape.push_back(numbers[k].dim);
  lw::detail::set_dims(input, {shape});
  lw::detail::TermList list;
  list.add_input(input);
  std::vector<std::size_t> positions;
  positions.reserve(numbers.size());
  for (const Sampled& number : numbers) positions.push_back(static_cast<std::size_t>(list.of_option({number.dim})[0]));
  CHECK(!list.check());
  std::size_t wrong = 0, outside = 0;
  for (std::size_t i = 0; i < sample_count; ++i) {
    std::vector<std::int64_t> given(extents);
    for (std::size_t k = 0; k < extents; ++k) given[k] = numbers[k].values[i];
    const std::vector<std::int64_t> values = term_values(list.terms, given);
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      const std::int64_t value = numbers[k].values[i];
      wrong += values[positions[k]] == value ? 0U : 1U;
      outside += value >= numbers[k].dim.least() && value <= numbers[k].dim.most() ? 0U : 1U;
    }
  }
  CHECK(wrong == 0);
  CHECK(outside == 0);
}

// The first runs are at the corners of the ranges.
Sampled random_extent(const char* name, std::size_t number, Random& random) {
  const int least = random.pick({0, 1, 1, 5}), most = least + random.pick({1, 6, 40, 3000});
  Sampled extent{Dim::given(name, {least, most})};
  for (std::size_t i = 0; i < sample_count; ++i)
    extent.values[i] = i >= 8 ? random.between(least, most) : (i >> number & 1) != 0 ? most : least;
  return extent;
}

TEST_CASE("random expressions of extents have their plain values, within their bounds") {
  const std::vector<DimFunction> functions = dim_functions();
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    std::vector<Sampled> numbers;
    for (const char* name : {"a", "b", "c"}) numbers.push_back(random_extent(name, numbers.size(), random));
    while (numbers.size() < 18) {
      Sampled constant{random.pick({-3, -1, 1, 2, 2, 3, 4, 7, 32})};
      constant.values.fill(constant.dim.most());
      const auto any = [&] { return numbers[random.size(0, static_cast<int>(numbers.size()) - 1)]; };
      const Sampled a = random.one_in(2) ? numbers.back() : any(), b = random.one_in(2) ? constant : any();
      // Sums, products and quotients have the most rules, so they come up most.
      const DimFunction& function =
          functions[random.size(0, random.one_in(2) ? 3 : static_cast<int>(functions.size()) - 1)];
      if (const std::optional<Sampled> result = applied(function, a, b)) numbers.push_back(*result);
    }
    check_terms(numbers, 3);
  }
}

TEST_CASE("the extent of a slice is that of its spec") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    std::vector<Sampled> numbers{random_extent("n", 0, random), random_extent("m", 1, random)};
    const auto position = [&] {
      const int of_n = random.between(-1, 1), of_m = random.pick({0, 0, 1, -1}),
                rest = random.pick({0, 0, 1, -2, 9999});
      Sampled sum{numbers[0].dim * of_n + numbers[1].dim * of_m + rest};
      for (std::size_t i = 0; i < sample_count; ++i)
        sum.values[i] = numbers[0].values[i] * of_n + numbers[1].values[i] * of_m + rest;
      return sum;
    };
    const Sampled start = position(), stop = position();
    const int step = random.pick({1, 1, 2, 5, -1, -3});
    Sampled count{lw::detail::slice_count(numbers[0].dim, start.dim, stop.dim, step)};
    for (std::size_t i = 0; i < sample_count; ++i) {
      const lw::Shape shape{static_cast<std::size_t>(numbers[0].values[i])};
      const lw::SliceOptions options{{start.values[i]}, {stop.values[i]}, {step}};
      count.values[i] = static_cast<std::int64_t>(lw::detail::slice_along(shape, 0, options).count);
    }
    numbers.push_back(count);
    check_terms(numbers, 2);
  }
}

TEST_CASE("numbers are equal only if they are in every run") {
  using lw::detail::floor_divided;
  const Dim n = Dim::given("n", {1, 64}), m = Dim::given("m", {1, 64});
  CHECK((n != m && n != 64 && floor_divided(n, 2) * 2 != n));
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK(floor_divided(floor_divided(n, 2), 2) == floor_divided(n, 4));
  CHECK(floor_divided(n * m * 6, m * 3) == n * 2);
  const Dim remainder = n - floor_divided(n, 7) * 7;
  CHECK((remainder.least() == 0 && remainder.most() == 6));
}

TEST_CASE("a slice keeps the extents of the axes that it leaves whole") {
  const Dim windows = Dim::given("n", {1, 64}) - 2;
  CHECK(lw::detail::slice_count(windows, 0, 62, 1) == windows);
}

}  // namespace
}  // namespace test
