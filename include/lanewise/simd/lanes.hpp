// How each dtype's stored values become float lanes, and back. Kernels take these by value, as template arguments.
//
//   load(p, count), store(p, values, count)   load and store real values
//   step()                                    the real distance between stored values: the scale, or 1 for floats
//   load_exact(p, count)                      real / step(), with no rounding: integers, if the dtype is quantised
//   store_exact(p, values, count)             as store, with a true division, and ties away from zero or to even
//   within(clamp, nan)                        lanes that clamp before storing; `nan` says whether values may be NaN
//
// Stores take an array of vectors that are adjacent in memory. `group` is the number of vectors to store in one call,
// because narrowing to bytes is fastest when that many are packed together.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <limits>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/description.hpp"
#include "lanewise/core/plan.hpp"
#include "lanewise/simd/math.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
struct ClampedLanes : Lanes {
  template <std::size_t Vectors, class Count, class F>
  LANEWISE_INLINE void store(typename Lanes::Storage* target, const F (&values)[Vectors], Count count) const {
    F clamped[Vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) clamped[v] = clamp(values[v], F(limits.min), F(limits.max));
    Lanes::store(target, clamped, count);
  }

  Clamp limits;
};

// The lanes of F32, and of any dtype that defines `load(params, source)` and `store(params, target, values)` for whole
// vectors. This wrapper adds the handling of a row's tail.
template <class D, class A>
struct DirectLanes {
  using Dtype = D;
  using Arch = A;
  using Storage = typename D::Storage;
  using Exact = Floats<Arch>;
  static constexpr std::size_t width = lane_count<Arch>, group = 2;

  static constexpr float step() { return 1; }
  ClampedLanes<DirectLanes> within(Clamp limits, bool /*nan*/) const { return {*this, limits}; }
  DirectLanes without_nan() const { return *this; }

  template <class Count>
  LANEWISE_INLINE Floats<Arch> load(const Storage* source, Count count) const {
    if constexpr (std::same_as<D, F32>) return detail::load<Arch>(source, count);
    else return read_lanes<width>(source, count, [&](const Storage* p) { return D::template load<Arch>(params, p); });
  }

  template <class Count>
  LANEWISE_INLINE Exact load_exact(const Storage* source, Count count) const {
    return load(source, count);
  }

  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store(Storage* target, const Floats<Arch> (&values)[Vectors], Count count) const {
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v, target += width) {
      if constexpr (std::same_as<D, F32>) detail::store(target, values[v], count);
      else write_lanes<width>(target, count, [&](Storage* p) { D::template store<Arch>(params, p, values[v]); });
    }
  }

  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store_exact(Storage* target, const Floats<Arch> (&values)[Vectors], Count count) const {
    store(target, values, count);
  }

  typename D::Params params{};
};

template <class Arch>
using FloatLanes = DirectLanes<F32, Arch>;

// real = scale * (stored - zero_point). Fixed point is the case of zero point 0, so QS8 and QASYMM8_SIGNED share code.
template <std::integral T, class A>
class AffineLanes {
  using F = Floats<A>;

 public:
  using Arch = A;
  using Storage = T;
  using Exact = Ints<Arch>;
  static constexpr std::size_t width = lane_count<Arch>, group = 4 / sizeof(T);

  explicit AffineLanes(Affine affine)
      : scale_(affine.scale), inverse_(1 / affine.scale), zero_point_(affine.zero_point) {}

  float step() const { return scale_; }

  AffineLanes within(Clamp limits, bool nan) const {
    const auto stored = [&](double real) {
      return static_cast<float>(
          std::clamp<double>(real / static_cast<double>(scale_) + zero_point_, lowest_, highest_));
    };
    AffineLanes lanes = *this;
    lanes.lowest_ = stored(limits.min);
    lanes.highest_ = stored(limits.max);
    lanes.nan_ = nan;
    return lanes;
  }

  AffineLanes without_nan() const {
    AffineLanes lanes = *this;
    lanes.nan_ = false;
    return lanes;
  }

  AffineLanes with_ties_to_even() const {
    AffineLanes lanes = *this;
    lanes.ties_to_even_ = true;
    return lanes;
  }

  template <class Count>
  LANEWISE_INLINE F load(const T* source, Count count) const {
    return to_floats(load_exact(source, count)) * F(scale_);
  }

  template <class Count>
  LANEWISE_INLINE Exact load_exact(const T* source, Count count) const {
    return load_ints<Arch>(source, count) - Exact(zero_point_);
  }

  // Values are clamped and NaN is replaced before the conversion to integers, because each instruction set converts NaN
  // and out-of-range floats differently.
  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store(T* target, const F (&values)[Vectors], Count count) const {
    F steps[Vectors];
    Exact stored[Vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) steps[v] = in_steps(values[v]);
    if (nan_) {
      LANEWISE_UNROLL
      for (F& value : steps) value = nan_to(value, zero());
    }
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) stored[v] = round_nearest(steps[v]);
    store_ints(target, stored, count);
  }

  // Rounds the true quotient value / scale. For bytes, value * (1 / scale) is within 2^-13 of that quotient, so both
  // round to the same integer unless they are close to a tie. The fast path therefore multiplies, and the division is
  // done only if some lane is within 2^-12 of a tie.
  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store_exact(T* target, const F (&values)[Vectors], Count count) const {
    Exact stored[Vectors];
    if constexpr (sizeof(T) == 1 && Vectors > 1 && Native<Arch>::has.converts_any_float) {
      // `farthest` is the greatest distance of any value from its nearest integer, kept as the bits of a float.
      // Compared as integers, the bits sort as the distances do, with NaN highest. For an extreme scale it starts at
      // 0.5, which forces the division.
      Exact farthest(scale_ > 1e-37F && scale_ < 1e37F ? 0 : 0x3f000000);
      LANEWISE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        const F steps = Vectors == 4 && Native<Arch>::has.saturates_four_vectors
                            ? multiply_add(values[v], F(inverse_), zero())
                            : in_steps(values[v]);
        stored[v] = round_nearest(steps);
        farthest = xsimd::max(farthest, xsimd::bitwise_cast<std::int32_t>(xsimd::abs(steps - to_floats(stored[v]))));
      }
      if (xsimd::none(farthest > Exact(std::bit_cast<std::int32_t>(0.5F - 0x1p-12F)))) [[likely]]
        return store_ints(target, stored, count);
    }
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      const F steps = nan_to(divide(values[v], F(scale_)), F(0.0F));
      const F within = clamp(steps, F(lowest_) - zero(), F(highest_) - zero());
      stored[v] = (ties_to_even_ ? round_ties_even(within) : round_away(within)) + Exact(zero_point_);
    }
    store_ints(target, stored, count);
  }

 private:
  LANEWISE_INLINE F zero() const { return F(static_cast<float>(zero_point_)); }
  LANEWISE_INLINE F in_steps(F real) const {
    return clamp(multiply_add(real, F(inverse_), zero()), F(lowest_), F(highest_));
  }

  float scale_, inverse_, lowest_ = std::numeric_limits<T>::min(), highest_ = std::numeric_limits<T>::max();
  int zero_point_;
  bool nan_ = true, ties_to_even_ = false;
};

template <class Arch, DataType D>
auto lanes_for([[maybe_unused]] const typename D::Params& params) {
  if constexpr (std::same_as<D, F32>) {
    return FloatLanes<Arch>{};
  } else if constexpr (Quantised<D>) {
    return AffineLanes<typename D::Storage, Arch>(D::affine(params));
  } else {
    static_assert(
        requires(const typename D::Storage* p) { D::template load<Arch>(params, p); },
        "lanewise: a dtype needs either affine(params), or load<Arch>(params, p) and store<Arch>(params, p, v)");
    return DirectLanes<D, Arch>{params};
  }
}

template <class Arch, DataType D>
using LanesFor = decltype(lanes_for<Arch, D>({}));

template <class Lanes>
concept QuantisedLanes = std::same_as<typename Lanes::Exact, Ints<typename Lanes::Arch>>;

// A quantised tensor's real values may be too large for floats. An operator whose result is proportional to its input
// can then divide both the input's and the output's scale by the unit returned here: 2^32 if the larger scale is above
// 2^100, and otherwise 1. If the smaller scale is at most 1, the unit stays 1 and overflow does no harm, because the
// scales are so far apart that every result saturates or is 0.
inline float real_unit(const Description& from, const Description& to) {
  if (from.kind() != DtypeKind::affine || to.kind() != DtypeKind::affine) return 1;
  const float a = from.affine().scale, b = to.affine().scale;
  return std::max(a, b) > 0x1p100F && std::min(a, b) > 1 ? 0x1p32F : 1;
}

// Makes the Lanes object for a tensor, whose dtype must be one that `Lanes` handles. Quantised lanes load and store
// real values divided by `unit`.
template <class Lanes>
Lanes lanes_of(const Description& info, [[maybe_unused]] float unit = 1) {
  if constexpr (requires { typename Lanes::Dtype; }) return {params_of<typename Lanes::Dtype>(info)};
  else return Lanes(Affine{exact_quotient(info.affine().scale, unit), info.affine().zero_point});
}

// A row of stored values and the lanes that read or write it.
template <class Lanes, class Element>
struct Row {
  Lanes lanes;
  Element* data;

  LANEWISE_INLINE Row operator+(std::size_t offset) const { return {lanes, data + offset}; }

  template <class Count>
  LANEWISE_INLINE auto load(std::size_t i, Count count) const {
    return lanes.load(data + i, count);
  }
  template <class Count>
  LANEWISE_INLINE auto load_exact(std::size_t i, Count count) const {
    return lanes.load_exact(data + i, count);
  }
  template <class Count>
  LANEWISE_INLINE void store(std::size_t i, Floats<typename Lanes::Arch> values, Count count) const {
    lanes.store(data + i, {values}, count);
  }

  // Stores make(i, count) for each vector of `length` elements.
  template <class Make>
  LANEWISE_INLINE void generate(std::size_t length, Make make) const {
    for_each_group<Lanes::width, Lanes::group>(length,
                                               [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
                                                 Floats<typename Lanes::Arch> values[vectors];
                                                 LANEWISE_UNROLL
                                                 for (std::size_t v = 0; v < vectors.value; ++v)
                                                   values[v] = make(i + v * Lanes::width, count);
                                                 lanes.store(data + i, values, count);
                                               });
  }
};

template <class Lanes>
using Source = Row<Lanes, const typename Lanes::Storage>;
template <class Lanes>
using Target = Row<Lanes, typename Lanes::Storage>;

// The lanes of a plan's first input and first output.
template <class Lanes>
struct PlanLanes {
  explicit PlanLanes(const Signature& tensors, float unit = 1)
      : input(lanes_of<Lanes>(tensors.inputs[0], unit)), output(lanes_of<Lanes>(tensors.outputs[0], unit)) {}

  // For an operator whose result is proportional to its input.
  static PlanLanes proportional(const Signature& tensors) {
    return PlanLanes(tensors, real_unit(tensors.inputs[0], tensors.outputs[0]));
  }

  Source<Lanes> source(const Buffers& buffers) const { return {input, buffers.input<typename Lanes::Storage>()}; }

  // The output row, for an operator whose result is NaN only if an input is NaN. Quantised inputs are never NaN, so
  // quantised stores to this row skip the check for NaN.
  Target<Lanes> target(const Buffers& buffers) const {
    return {output.without_nan(), buffers.output<typename Lanes::Storage>()};
  }

  Lanes input, output;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
