// Functions of two elements.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "lanewise/core/clamp.hpp"
#include "lanewise/core/held_kinds.hpp"
#include "lanewise/kernels/elementwise/broadcast.hpp"
#include "lanewise/kernels/precise/elementwise.hpp"
#include "lanewise/simd/lanes.hpp"
#include "lanewise/simd/power.hpp"
#include "lanewise/spec/elementwise.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Lanes>
struct BinaryLanes {
  Lanes a, b;
  decltype(a.within({}, false)) output;
};

// `Integers` says whether the operands are quantised, and so never NaN.
template <ElementwiseKind Kind, bool Integers, class F>
LANEWISE_INLINE F combine_values(F a, F b) {
  using K = ElementwiseKind;
  // Fusing one operand's scaling into a sum would keep equal and opposite values from cancelling.
  if constexpr (Kind == K::add) return Integers ? opaque(a) + opaque(b) : a + b;
  else if constexpr (Kind == K::subtract) return Integers ? opaque(a) - opaque(b) : a - b;
  else if constexpr (Kind == K::multiply) return a * b;
  // For quantised operands, a dividend of 0 is divided by 1 instead of b, so that 0 / 0 gives 0 and not NaN.
  else if constexpr (Kind == K::divide)
    return detail::divide(a, Integers ? xsimd::select(a == F(0.0F), F(1.0F), b) : b);
  else if constexpr (Kind == K::minimum) return Integers ? xsimd::min(a, b) : minimum(a, b);
  else if constexpr (Kind == K::maximum) return Integers ? xsimd::max(a, b) : maximum(a, b);
  else if constexpr (Kind == K::prelu) return leaky_relu(a, b);
  else return power_of(a, b);
}

// target[i] = clamp(function(a[i], b[i]))
template <ElementwiseKind Kind, class Lanes, class T = typename Lanes::Storage>
LANEWISE_NOINLINE void combine_rows(const BinaryLanes<Lanes>& shared, Run<T> a, Run<T> b, T* target,
                                    std::size_t length) {
  using F = Floats<typename Lanes::Arch>;
  constexpr std::size_t width = Lanes::width;
  constexpr bool integers = QuantisedLanes<Lanes>;
  const BinaryLanes<Lanes> lanes = shared;  // A copy cannot alias the target, so it may stay in registers.
  for_each_group<width, std::max<std::size_t>(Lanes::group, 2)>(
      length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
        F results[vectors];
        LANEWISE_UNROLL
        for (std::size_t v = 0; v < vectors.value; ++v)
          results[v] = combine_values<Kind, integers>(lanes.a.load(a.at(i) + v * width, count),
                                                      lanes.b.load(b.at(i) + v * width, count));
        lanes.output.store(target + i, results, count);
      });
}

// With a and b as stored values, the stored result of a quantised sum, difference or product has the form
// (p * a + q) * b + r * a + s.
struct BilinearForm {
  // Returns nullopt for other functions, or if the terms are so large that their float rounding would be a noticeable
  // part of an output step once they cancel.
  static std::optional<BilinearForm> of(const ElementwiseOptions& options, Affine a, Affine b, Affine output) {
    using enum ElementwiseKind;
    if (options.kind != add && options.kind != subtract && options.kind != multiply) return std::nullopt;
    const double unit = output.scale, left = static_cast<double>(a.scale) / unit, right = b.scale;
    const double p = options.kind == multiply ? left * right : 0;
    const double q = options.kind == multiply ? -p * a.zero_point : (options.kind == add ? right : -right) / unit;
    const double r = options.kind == multiply ? -p * b.zero_point : left;
    const double s = output.zero_point - r * a.zero_point - (options.kind == multiply ? 0 : q * b.zero_point);
    if (256 * (256 * p + std::abs(q) + std::abs(r)) + std::abs(s) > 0x1p13) return std::nullopt;
    const auto stored = [&](double real) {
      return static_cast<float>(std::clamp(real / unit + output.zero_point, -256.0, 256.0));
    };
    return BilinearForm{static_cast<float>(p),
                        static_cast<float>(q),
                        static_cast<float>(r),
                        static_cast<float>(s),
                        {stored(options.clamp.min), stored(options.clamp.max)}};
  }

  float p, q, r, s;
  Clamp stored;
};

template <class Arch, class T>
LANEWISE_NOINLINE void combine_bytes(const BilinearForm& form, Run<T> a, Run<T> b, T* target, std::size_t length) {
  using F = Floats<Arch>;
  const auto within = [](float limit) {
    return F(std::clamp<float>(limit, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  };
  const F p(form.p), q(form.q), r(form.r), s(form.s), low = within(form.stored.min), high = within(form.stored.max);
  for_each_group<F::size, 4>(length, [&](std::size_t i, auto vectors, auto count) LANEWISE_INLINE_LAMBDA {
    Ints<Arch> results[vectors];
    LANEWISE_UNROLL
    for (std::size_t v = 0; v < vectors.value; ++v) {
      const F x = to_floats(load_ints<Arch>(a.at(i) + v * F::size, count));
      const F y = to_floats(load_ints<Arch>(b.at(i) + v * F::size, count));
      results[v] = round_nearest(clamp(multiply_add(multiply_add(p, x, q), y, multiply_add(r, x, s)), low, high));
    }
    store_ints(target + i, results, count);
  });
}

// combine_rows, for a function that is chosen at run time.
template <class Lanes>
class RowCombiner {
  using T = typename Lanes::Storage;
  static constexpr bool bytes = std::same_as<Lanes, AffineLanes<std::int8_t, typename Lanes::Arch>> ||
                                std::same_as<Lanes, AffineLanes<std::uint8_t, typename Lanes::Arch>>;

 public:
  using Kernel = void (*)(const BinaryLanes<Lanes>&, Run<T>, Run<T>, T*, std::size_t);

  template <class Held>
  static Kernel kernel_for(ElementwiseKind kind) {
    return Held::template choose<Kernels, ElementwiseKind::pow>(kind);
  }

  RowCombiner(Kernel kernel, const ElementwiseOptions& options, const Description& a, const Description& b,
              const Description& output)
      : lanes_{lanes_of<Lanes>(a), lanes_of<Lanes>(b),
               lanes_of<Lanes>(output).within(options.clamp, options.kind == ElementwiseKind::pow)},
        kernel_(kernel) {
    if constexpr (bytes) form_ = BilinearForm::of(options, a.affine(), b.affine(), output.affine());
    if constexpr (QuantisedLanes<Lanes>)
      precise_ = PreciseCombiner::if_needed(options, Coding(a), Coding(b), Coding(output));
  }

  void operator()(Run<T> a, Run<T> b, T* target, std::size_t length) const {
    if constexpr (bytes) {
      if (form_) return combine_bytes<typename Lanes::Arch>(*form_, a, b, target, length);
    }
    if constexpr (QuantisedLanes<Lanes>) {
      if (precise_) return precise_->template run<typename Lanes::Arch>(a.data, a.mask, b.data, b.mask, target, length);
    }
    kernel_(lanes_, a, b, target, length);
  }

 private:
  struct Kernels {
    using Type = Kernel;
    template <ElementwiseKind Kind>
    static constexpr Kernel of = combine_rows<Kind, Lanes>;
  };

  BinaryLanes<Lanes> lanes_;
  Kernel kernel_;
  std::optional<BilinearForm> form_;
  std::optional<PreciseCombiner> precise_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
