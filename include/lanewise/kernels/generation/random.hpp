// Random numbers from Threefry-4x32-20, the counter-based generator of Salmon, Moraes, Dror and Shaw. It only adds,
// rotates and XORs 32-bit words, which every instruction set does in whole vectors. Philox would need the high halves
// of products.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "lanewise/simd/trigonometry.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
class Threefry {
 public:
  using Vector = xsimd::batch<std::uint32_t, Arch>;
  using Block = std::array<Vector, 4>;  // Each lane is a block of four words.

  // The key's words are the low and high halves of `first`, and then those of `second`.
  Threefry(std::uint64_t first, std::uint64_t second)
      : key_{static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(first >> 32),
             static_cast<std::uint32_t>(second), static_cast<std::uint32_t>(second >> 32)} {
    key_[4] = 0x1bd11bdaU ^ key_[0] ^ key_[1] ^ key_[2] ^ key_[3];
  }

  // Turns counters into random words. The key is added before the 20 rounds, and after every fourth.
  LANEWISE_INLINE Block operator()(Block x) const {
    constexpr int rotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5}, {6, 20}, {17, 11}, {25, 10}, {18, 20}};
    add_key(x, 0);
    LANEWISE_UNROLL
    for (std::uint32_t round = 0; round < 20; ++round) {
      mix(x[0], x[round % 2 == 0 ? 1 : 3], rotations[round % 8][0]);
      mix(x[2], x[round % 2 == 0 ? 3 : 1], rotations[round % 8][1]);
      if (round % 4 == 3) add_key(x, round / 4 + 1);
    }
    return x;
  }

 private:
  LANEWISE_INLINE static void mix(Vector& a, Vector& b, int rotation) {
    a += b;
    b = ((b << rotation) | (b >> (32 - rotation))) ^ a;
  }

  LANEWISE_INLINE void add_key(Block& x, std::uint32_t time) const {
    LANEWISE_UNROLL
    for (std::uint32_t word = 0; word < 4; ++word) x[word] += Vector(key_[(time + word) % 5] + (word == 3 ? time : 0));
  }

  std::array<std::uint32_t, 5> key_;
};

// Elements come in groups of 64, from 16 counters. Element 16 * w + c of a group is from word w of counter c, so that
// vectors of 4, 8 or 16 lanes all store the same order with no shuffle.
inline constexpr std::size_t group_counters = 16, random_group = 4 * group_counters;

template <class Arch>
class RandomNumbers {
  using F = Floats<Arch>;
  using Vector = typename Threefry<Arch>::Vector;
  static_assert(group_counters % F::size == 0);

 public:
  RandomNumbers(std::int64_t seed, std::int64_t run, std::uint32_t stream, bool normal, float offset, float scale)
      : generator_(static_cast<std::uint64_t>(seed), static_cast<std::uint64_t>(run)),
        stream_(stream),
        offset_(offset),
        scale_(scale),
        normal_(normal) {}

  // Writes all the elements of one group. A counter's words are the two halves of its number, the stream, and 0.
  void fill_group(std::uint64_t group, float* target) const {
    for (std::size_t c = 0; c < group_counters; c += F::size) {
      const std::uint64_t number = group * group_counters + c;
      const auto words = generator_({Vector(static_cast<std::uint32_t>(number)) + lane_numbers<std::uint32_t, Arch>(),
                                     Vector(static_cast<std::uint32_t>(number >> 32)), Vector(stream_), Vector(0U)});
      LANEWISE_UNROLL
      for (std::size_t w = 0; w < 4; w += 2) {
        const std::array<F, 2> pair =
            normal_ ? box_muller(words[w], words[w + 1]) : std::array{uniform(words[w]), uniform(words[w + 1])};
        detail::store(target + w * group_counters + c, scaled(pair[0]));
        detail::store(target + (w + 1) * group_counters + c, scaled(pair[1]));
      }
    }
  }

 private:
  // The top 24 bits, as a fraction in [0, 1).
  LANEWISE_INLINE static F uniform(Vector word) {
    return opaque(to_floats(xsimd::bitwise_cast<std::int32_t>(word >> 8)) * F(0x1p-24F));
  }

  // sqrt(-2 log(1 - u)) times the cosine and the sine of 2 pi v, for uniform u and v. 1 - u is exact and never 0. The
  // signed shift takes a whole turn off the upper half of the angles, which halves their rounding error.
  LANEWISE_INLINE static std::array<F, 2> box_muller(Vector u, Vector v) {
    const F radius = square_root(F(-2.0F) * natural_log(opaque(F(1.0F) - uniform(u))));
    const F angle = to_floats(xsimd::bitwise_cast<std::int32_t>(v) >> 8) * F(std::numbers::pi_v<float> * 0x1p-23F);
    return {radius * sine_or_cosine<true>(angle), radius * sine_or_cosine<false>(angle)};
  }

  // The product is never fused with the sum, so every instruction set rounds it alike.
  LANEWISE_INLINE F scaled(F x) const { return F(offset_) + opaque(F(scale_) * x); }

  Threefry<Arch> generator_;
  std::uint32_t stream_;
  float offset_, scale_;
  bool normal_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
