// The activation functions, as row functions.
#pragma once

#include "lanewise/kernels/elementwise/row_function.hpp"
#include "lanewise/simd/gelu.hpp"
#include "lanewise/spec/activation.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// x * relu6(x + 3) / 6
template <class Arch>
LANEWISE_INLINE Floats<Arch> hard_swish(Floats<Arch> x) {
  using F = Floats<Arch>;
  return x * opaque(clamp(x + F(3.0F), F(0.0F), F(6.0F)) * F(1.0F / 6));
}

// x * sigmoid(z). With e = exp(-|z|), it is x / (1 + e) above 0, and e times that below.
template <class Arch>
LANEWISE_INLINE Floats<Arch> times_sigmoid(Floats<Arch> x, Floats<Arch> z) {
  using F = Floats<Arch>;
  const Exponential<Arch> e(xsimd::max(minus_abs(z), F(vanishing_exponent)));
  const F quotient = divide(x, e.value() + F(1.0F));
  return xsimd::select(z < F(0.0F), or_sign(e.times(quotient), x), quotient);
}

// (1 + tanh(u)) / 2 = sigmoid(2 u). Below -11 the result rounds to 0.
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

// The clamp keeps infinity from dividing itself.
template <class Arch>
LANEWISE_INLINE Floats<Arch> softsign(Floats<Arch> x) {
  x = clamp(x, Floats<Arch>(-1e30F), Floats<Arch>(1e30F));
  return divide(x, xsimd::abs(x) + Floats<Arch>(1.0F));
}

// x * sigmoid(alpha * x). That is x / (1 + exp(-alpha * x)), unless the exponential is near the ends of its range. Such
// lanes take the longer way, where x stops once the result has vanished, so that infinity gives 0.
template <class Arch>
RowFunction<Arch> silu_row(float alpha) {
  using F = Floats<Arch>;
  const bool rises = alpha > 1e-30F, falls = alpha < -1e-30F;
  const float end = rises || falls ? vanishing_exponent / alpha : 0;
  const auto silu = [](F x, Coefficients k) LANEWISE_INLINE_LAMBDA {
    const auto quotient = [&](F z) LANEWISE_INLINE_LAMBDA { return divide(x, Exponential<Arch>(z).value() + F(1.0F)); };
    const F exponent = opaque(x * F(k.a));
    const auto extreme = xsimd::abs(exponent) > F(80.0F);
    if (xsimd::none(extreme)) [[likely]]
      return quotient(exponent);
    const F stopped = clamp(x, F(k.b), F(k.c));
    return xsimd::select(extreme, times_sigmoid(stopped, opaque(stopped * F(-k.a))),
                         quotient(xsimd::select(extreme, F(0.0F), exponent)));
  };
  return {silu, 3, {-alpha, rises ? end : -unbounded, falls ? end : unbounded}};
}

// a * (exp(b * x) - 1) below 0, and c * x above.
template <class Arch>
RowFunction<Arch> elu_row(Coefficients coefficients) {
  using F = Floats<Arch>;
  const auto elu = [](F x, Coefficients k) LANEWISE_INLINE_LAMBDA {
    return xsimd::select(x < F(0.0F), F(k.a) * exponential(x * F(k.b)).minus_one(), F(k.c) * x);
  };
  return {elu, 3, coefficients};
}

// The row function for options that ActivationSpec has accepted.
template <class Arch>
RowFunction<Arch> row_function(const ActivationOptions& options) {
  using F = Floats<Arch>;
  using K = Coefficients;
  using Kind = ActivationKind;
  const float alpha = alpha_of(options), beta = beta_of(options);
  switch (options.kind) {
    case Kind::leaky_relu:
      return {[](F x, K k) LANEWISE_INLINE_LAMBDA { return leaky_relu(x, F(k.a)); }, 2, {options.slope}};
    case Kind::sigmoid: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return sigmoid(x); }, 2};
    case Kind::tanh: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return detail::tanh(x); }, 2};
    case Kind::hard_swish: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return hard_swish(x); }, 2};
    case Kind::gelu: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return gelu(x); }, 3};
    case Kind::gelu_tanh: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return gelu_tanh(x); }, 3};
    case Kind::silu: return silu_row<Arch>(alpha);
    case Kind::mish: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return mish(x); }, 3};
    case Kind::elu:
    case Kind::selu: return elu_row<Arch>({alpha * beta, 1, beta});
    case Kind::celu: return elu_row<Arch>({alpha, 1 / alpha, 1});
    case Kind::softplus: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return softplus(x); }, 3};
    case Kind::softsign: return {[](F x, K) LANEWISE_INLINE_LAMBDA { return softsign(x); }, 2};
    case Kind::hard_sigmoid:
      return {[](F x, K k) LANEWISE_INLINE_LAMBDA { return clamp(polynomial(x, k.b, k.a), F(0.0F), F(1.0F)); },
              2,
              {alpha, beta}};
    case Kind::relu:
    case Kind::relu6:
    case Kind::clamp: break;
  }
  const Clamp limits = clamp_of(options).value_or(Clamp{});
  return {[](F x, K k) LANEWISE_INLINE_LAMBDA { return clamp(x, F(k.a), F(k.b)); }, 2, {limits.min, limits.max}};
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
