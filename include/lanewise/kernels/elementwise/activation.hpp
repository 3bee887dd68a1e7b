// The activation functions, as row functions.
#pragma once

#include <optional>

#include "lanewise/kernels/elementwise/row_function.hpp"
#include "lanewise/simd/gelu.hpp"
#include "lanewise/spec/activation.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Returns `y`, which is x times a gate such as sigmoid(x). With `k.as_product`, a `y` of 0 is replaced by x * 0, which
// is NaN if x is infinite, just as a separate multiplication would give.
template <class Arch>
LANEWISE_INLINE Floats<Arch> gated(Floats<Arch> x, Floats<Arch> y, Coefficients k) {
  const Floats<Arch> zero(0.0F);
  return k.as_product ? xsimd::select(y == zero, x * zero, y) : y;
}

// x * relu6(x + 3) / 6
template <class Arch>
LANEWISE_INLINE Floats<Arch> hard_swish(Floats<Arch> x) {
  using F = Floats<Arch>;
  return x * opaque(clamp(x + F(3.0F), F(0.0F), F(6.0F)) * F(1.0F / 6));
}

// x * sigmoid(z). With e = exp(-|z|), this is x / (1 + e) for z >= 0, and e * x / (1 + e) for z < 0.
template <class Arch>
LANEWISE_INLINE Floats<Arch> times_sigmoid(Floats<Arch> x, Floats<Arch> z) {
  using F = Floats<Arch>;
  const Exponential<Arch> e(xsimd::max(minus_abs(z), F(vanishing_exponent)));
  const F quotient = divide(x, e.value() + F(1.0F));
  return xsimd::select(z < F(0.0F), or_sign(e.times(quotient), x), quotient);
}

// Uses the identity (1 + tanh(u)) / 2 = sigmoid(2 u). For x below -11 the result rounds to 0.
template <class Arch>
LANEWISE_INLINE Floats<Arch> gelu_tanh(Floats<Arch> x) {
  x = xsimd::max(x, Floats<Arch>(-11.0F));
  return times_sigmoid(x, opaque(x * polynomial(x * x, 1.59576912F, 0.0713548163F)));
}

// With e = exp(x) and n = e (e + 2): tanh(softplus(x)) = n / (n + 2), which rounds to 1 beyond 20.
template <class Arch>
LANEWISE_INLINE Floats<Arch> mish(Floats<Arch> x) {
  using F = Floats<Arch>;
  x = xsimd::max(x, F(vanishing_exponent));
  const Exponential<Arch> e(xsimd::min(x, F(20.0F)));
  const F sum = opaque(e.value() + F(2.0F)), unscaled = opaque(multiply_add(sum, e.fraction, sum));
  return e.scale(opaque(x * divide(unscaled, e.scale(unscaled) + F(2.0F))));
}

template <class Arch>
LANEWISE_INLINE Floats<Arch> softplus(Floats<Arch> x) {
  return xsimd::max(x, Floats<Arch>(0.0F)) + log_one_plus(exponential(minus_abs(x)).value());
}

// The clamp prevents infinity / infinity, which would be NaN.
template <class Arch>
LANEWISE_INLINE Floats<Arch> softsign(Floats<Arch> x) {
  x = clamp(x, Floats<Arch>(-1e30F), Floats<Arch>(1e30F));
  return divide(x, xsimd::abs(x) + Floats<Arch>(1.0F));
}

// x * sigmoid(-a * x), where a, b and c are the members of `k`. This is computed as x / (1 + exp(a * x)), except in
// lanes where |a * x| > 80, near the ends of the exponential's range. Those lanes use times_sigmoid, with x clamped to
// [b, c]. The clamp bounds x only on the side where the sigmoid tends to 0, at a point where the result already rounds
// to 0, so an infinite x on that side gives 0.
template <class Arch>
LANEWISE_INLINE Floats<Arch> silu(Floats<Arch> x, Coefficients k) {
  using F = Floats<Arch>;
  const auto quotient = [&](F z) LANEWISE_INLINE_LAMBDA { return divide(x, Exponential<Arch>(z).value() + F(1.0F)); };
  const F exponent = opaque(x * F(k.a));
  const auto extreme = xsimd::abs(exponent) > F(80.0F);
  if (xsimd::none(extreme)) [[likely]]
    return quotient(exponent);
  const F stopped = clamp(x, F(k.b), F(k.c));
  return xsimd::select(extreme, gated(x, times_sigmoid(stopped, opaque(stopped * F(-k.a))), k),
                       quotient(xsimd::select(extreme, F(0.0F), exponent)));
}

// a * (exp(b * x) - 1) for x below 0, and c * x otherwise, where a, b and c are the members of `k`.
template <class Arch>
LANEWISE_INLINE Floats<Arch> elu(Floats<Arch> x, Coefficients k) {
  using F = Floats<Arch>;
  return xsimd::select(x < F(0.0F), F(k.a) * exponential(x * F(k.b)).minus_one(), F(k.c) * x);
}

struct ActivationFormula {
  using Kind = ActivationKind;

  // Kinds that differ only in their coefficients have one formula.
  static constexpr Kind shared_by(Kind kind) {
    if (kind == Kind::relu || kind == Kind::relu6) return Kind::clamp;
    return kind == Kind::selu || kind == Kind::celu ? Kind::elu : kind;
  }

  template <Kind K, class Arch>
  LANEWISE_INLINE static Floats<Arch> of(Floats<Arch> x, [[maybe_unused]] Coefficients k) {
    using F = Floats<Arch>;
    if constexpr (K == Kind::clamp) return clamp(x, F(k.a), F(k.b));
    else if constexpr (K == Kind::leaky_relu) return leaky_relu(x, F(k.a));
    else if constexpr (K == Kind::sigmoid) return sigmoid(x);
    else if constexpr (K == Kind::tanh) return detail::tanh(x);
    else if constexpr (K == Kind::hard_swish) return hard_swish(x);
    else if constexpr (K == Kind::gelu) return gated(x, gelu(x), k);
    else if constexpr (K == Kind::gelu_tanh) return gated(x, gelu_tanh(x), k);
    else if constexpr (K == Kind::silu) return silu(x, k);
    else if constexpr (K == Kind::mish) return gated(x, mish(x), k);
    else if constexpr (K == Kind::elu) return elu(x, k);
    else if constexpr (K == Kind::softplus) return softplus(x);
    else if constexpr (K == Kind::softsign) return softsign(x);
    else return clamp(polynomial(x, k.b, k.a), F(0.0F), F(1.0F));
  }

  static Coefficients coefficients(const ActivationOptions& options) {
    const float alpha = alpha_of(options), beta = beta_of(options);
    if (const std::optional<Clamp> limits = clamp_of(options)) return {limits->min, limits->max};
    if (options.kind == Kind::leaky_relu) return {options.slope};
    if (options.kind == Kind::celu) return {alpha, 1 / alpha, 1};
    if (shared_by(options.kind) == Kind::elu) return {alpha * beta, 1, beta};
    if (options.kind != Kind::silu) return {alpha, beta, 0, options.as_product};
    return {-alpha, alpha > 1e-30F ? vanishing_exponent / alpha : -unbounded,
            alpha < -1e-30F ? vanishing_exponent / alpha : unbounded, options.as_product};
  }
};

// The row function for options that ActivationSpec has accepted.
template <class Arch, class Held>
RowFunction<Arch> row_function(const ActivationOptions& options) {
  using Kind = ActivationKind;
  const bool slow = options.kind >= Kind::gelu && options.kind <= Kind::softplus;
  return RowFunction<Arch>::template of<ActivationFormula, Kind::hard_sigmoid, Held>(
      options.kind, slow ? 3 : 2, ActivationFormula::coefficients(options));
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
