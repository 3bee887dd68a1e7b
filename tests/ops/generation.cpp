// Ranges and random numbers.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "discrete.hpp"
#include "lanewise/spec/random.hpp"
#include "lanewise/spec/range.hpp"

namespace test {
namespace {

double range_element(Dtype dtype, double start, double step, std::int64_t offset, std::size_t i) {
  if (dtype == Dtype::f32 || dtype == Dtype::f64) {
    const volatile double distance = (static_cast<double>(offset) + static_cast<double>(i)) * step;
    return start + distance;
  }
  const auto bits = [](double x) { return static_cast<std::uint64_t>(static_cast<std::int64_t>(x)); };
  const std::uint64_t sum = bits(start) + (static_cast<std::uint64_t>(offset) + i) * bits(step);
  return dtype == Dtype::i32 ? static_cast<std::int32_t>(sum) : static_cast<double>(static_cast<std::int64_t>(sum));
}

TEST_CASE("range: sweep") {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const Dtype dtype = random.pick({Dtype::f32, Dtype::f64, Dtype::i32, Dtype::i64});
    const Data start = draw(random, plain({}, dtype)), step = draw(random, plain({1, 1}, dtype));
    const lw::RangeOptions options{
        random.one_in(10) ? random.size(1000, 5000) : random.pick<std::size_t>({1, random.length()}),
        random.pick<std::int64_t>({0, random.between(-99, 99), 1LL << 40, std::numeric_limits<std::int64_t>::max()})};
    CAPTURE(trial, options.offset);
    check({planner<lw::RangeSpec>(options), {start, step}}, tabulate(plain({options.count}, dtype), [&](lw::Index i) {
            return range_element(dtype, start.stored[0], step.stored[0], options.offset, i[0]);
          }));
  }
}

TEST_CASE("range: refusals") {
  const Planner plan = planner<lw::RangeSpec>({3});
  const Desc one = plain({1}), y = plain({3}), truth = plain({1}, Dtype::boolean);
  check_refused(plan, {plain({2}), one}, {y}, "range: start shape is [2]; expected one element");
  check_refused(plan, {one, plain({0})}, {y}, "step shape is [0]; expected one element");
  check_refused(plan, {one, plain({1}, Dtype::i64)}, {y}, "an input is I64; expected F32");
  check_refused(plan, {truth, truth}, {y}, "input is Bool; expected F32, F64, I32 or I64");
  check_refused(plan, {one, one}, {plain({4})}, "output shape is [4]; expected [3]");
  check_refused(planner<lw::RangeSpec>({~std::size_t{0}}), {one, one}, {y}, "overflows");
}

using Quad = std::array<std::uint32_t, 4>;

// Threefry-4x32-20 in the form of the Threefish cipher, which permutes the words after each round.
Quad threefry(Quad x, const Quad& key) {
  const std::array keys{key[0], key[1], key[2], key[3], 0x1bd11bdaU ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  constexpr std::array first{10, 11, 13, 23, 6, 17, 25, 18}, second{26, 21, 27, 5, 20, 11, 10, 20};
  for (std::uint32_t round = 0;; ++round) {
    if (round % 4 == 0) {
      for (std::uint32_t word = 0; word < 4; ++word) x[word] += keys[(round / 4 + word) % 5];
      x[3] += round / 4;
    }
    if (round == 20) return x;
    const std::uint32_t a = x[0] + x[1], b = x[2] + x[3];
    x = {a, std::rotl(x[3], second[round % 8]) ^ b, b, std::rotl(x[1], first[round % 8]) ^ a};
  }
}

struct Key {
  std::int64_t seed = 0, run = 0;
};

// Word `word` of the counter that element i comes from, as a fraction.
double fraction(Key key, std::uint32_t stream, std::size_t i, std::size_t word) {
  const auto low = [](auto x) { return static_cast<std::uint32_t>(x); };
  const Quad words = threefry({low(i / 64 * 16 + i % 16), 0, stream, 0},
                              {low(key.seed), low(key.seed >> 32), low(key.run), low(key.run >> 32)});
  return std::ldexp(words[word] >> 8, -24);
}

Case random_case(const lw::RandomOptions& options, Key key) {
  return {planner<lw::RandomSpec>(options),
          {{plain({2}, Dtype::i64), {static_cast<double>(key.seed), static_cast<double>(key.run)}}}};
}

std::vector<double> random_values(const lw::RandomOptions& options, Key key) {
  return run(random_case(options, key), {plain(options.shape)})[0].stored;
}

Expected random_reference(const lw::RandomOptions& options, Key key) {
  Expected y(plain(options.shape));
  for (std::size_t i = 0; i < options.shape.elements(); ++i) {
    const std::size_t word = i % 64 / 16;
    if (options.kind == lw::RandomKind::uniform) {
      const volatile float product = options.scale * static_cast<float>(fraction(key, options.stream, i, word));
      y.add(options.offset + product);
    } else {
      const double radius = options.scale * std::sqrt(-2 * std::log(1 - fraction(key, options.stream, i, word & 2)));
      const double angle = 2 * std::numbers::pi * fraction(key, options.stream, i, word | 1);
      y.add(options.offset + radius * (word % 2 == 0 ? std::cos(angle) : std::sin(angle)),
            std::abs(options.offset) + std::abs(radius));
    }
  }
  return options.kind == lw::RandomKind::uniform ? y.exactly() : y;
}

TEST_CASE("random: the known answers of Random123") {
  constexpr std::uint32_t ones = 0xffffffff;
  constexpr Quad of_zeros{0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8};
  CHECK(threefry({}, {}) == of_zeros);
  CHECK(threefry({ones, ones, ones, ones}, {ones, ones, ones, ones}) ==
        Quad{0x2a881696, 0x57012287, 0xf6c7446e, 0xa16a6732});
  CHECK(threefry({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89}) ==
        Quad{0x59cd1dbb, 0xb8879579, 0x86b5d00c, 0xac8b6d84});
  const std::vector<double> y = random_values({.shape = {64}}, {});
  for (std::size_t word = 0; word < 4; ++word) CHECK(y[16 * word] == std::ldexp(of_zeros[word] >> 8, -24));
}

TEST_CASE("random: sweep") {
  Random random(2);
  // Both halves of a key's word vary, and it is exact as a double.
  const auto key_word = [&] { return std::int64_t{random.between(-1000000, 1000000)} * random.pick({1, 2000000011}); };
  for (int trial = 0; trial < 200; ++trial) {
    const lw::RandomOptions options{random.pick({lw::RandomKind::uniform, lw::RandomKind::normal}), any_shape(random),
                                    random.pick({0.0F, random.uniform(-9, 9)}),
                                    random.pick({1.0F, random.uniform(-9, 9)}), random.pick({0U, 1U, 0xfedcba98U})};
    const Key key{key_word(), key_word()};
    CAPTURE(trial);
    check(random_case(options, key), random_reference(options, key));
  }
}

TEST_CASE("random: the ends of the uniform numbers give finite normal ones") {
  // These seeds were found by search. Their first uniform numbers are the least and the greatest.
  constexpr Key least{3174260}, greatest{7086474};
  CHECK(random_values({}, least)[0] == 0);
  CHECK(random_values({}, greatest)[0] == 1 - 0x1p-24);
  const lw::RandomOptions normal{lw::RandomKind::normal, {32}};
  for (const Key key : {least, greatest}) check(random_case(normal, key), random_reference(normal, key));
}

TEST_CASE("random: moments, and independence of seeds, runs, streams and neighbours") {
  constexpr std::size_t size = 1 << 16;
  const double error = 4.5 / std::sqrt(size);  // 4.5 standard errors of a mean of terms whose variance is 1.
  const auto mean_of = [](auto term) {
    double sum = 0;
    for (std::size_t i = 0; i < size; ++i) sum += term(i);
    return sum / size;
  };
  for (const bool normal : {false, true}) {
    CAPTURE(normal);
    // Both have mean 0 and variance 1.
    lw::RandomOptions options{lw::RandomKind::normal, {size}};
    if (!normal) options = {lw::RandomKind::uniform, {size}, -std::sqrt(3.0F), std::sqrt(12.0F)};
    const std::vector<double> x = random_values(options, {1, 0});
    CHECK(std::abs(mean_of([&](std::size_t i) { return x[i]; })) < error);
    CHECK(std::abs(mean_of([&](std::size_t i) { return x[i] * x[i]; }) - 1) < 1.5 * error);
    CHECK(std::abs(mean_of([&](std::size_t i) { return std::pow(x[i], 4); }) - (normal ? 3 : 1.8)) < 10 * error);

    std::vector others{random_values(options, {2, 0}), random_values(options, {1, 1}), random_values(options, {0, 1})};
    options.stream = 1;
    others.push_back(random_values(options, {1, 0}));
    for (const int lag : {1, 16, 32, 64})
      std::ranges::rotate_copy(x, x.begin() + lag, others.emplace_back(size).begin());
    for (const std::vector<double>& y : others) {
      CHECK(std::abs(mean_of([&](std::size_t i) { return x[i] * y[i]; })) < error);
      CHECK(std::abs(mean_of([&](std::size_t i) { return (x[i] * x[i] - 1) * (y[i] * y[i] - 1); })) < 2 * error);
    }
  }
}

TEST_CASE("random: refusals") {
  const Desc key = plain({2}, Dtype::i64), y = plain({});
  const auto refused = [&](const lw::RandomOptions& options, const Desc& input, const char* words) {
    check_refused(planner<lw::RandomSpec>(options), {input}, {y}, words);
  };
  refused({}, plain({2}, Dtype::i32), "random: key is I32; expected I64");
  refused({}, plain({1}, Dtype::i64), "key shape is [1]; expected [2]");
  refused({.kind = lw::RandomKind{2}}, key, "kind is 2");
  refused({.offset = static_cast<float>(infinity)}, key, "offset is inf; expected a finite number");
  refused({.scale = static_cast<float>(not_a_number)}, key, "scale is nan");
  refused({.shape = {3}}, key, "output shape is []; expected [3]");
  refused({.shape = {1 << 30, 1 << 30, 1 << 30}}, key, "overflows");
}

}  // namespace
}  // namespace test
