// GELU(x) = x * P(Z < x), where Z is a standard normal variable. With a = |x| and the tail Q(a) = P(Z > a), GELU is
// x * Q(a) for x < 0, and x * (1 - Q(a)) otherwise. Working with Q rather than erf keeps the precision for very
// negative x.
#pragma once

#include "lanewise/simd/elementary.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Q(a) = exp(-a^2 / 2) times a ratio of polynomials, within 4.3e-7.
template <class Arch>
LANEWISE_INLINE Floats<Arch> gelu_by_ratio(Floats<Arch> x) {
  using F = Floats<Arch>;
  const F a = xsimd::min(xsimd::abs(x), F(15.0F));
  const F ratio = divide(a * polynomial(a, 0.5F, 0.361846536F, 0.11941693F, 0.0170030091F),
                         polynomial(a, 1.0F, 1.52156413F, 0.952995062F, 0.299134165F, 0.0426250845F));
  return or_sign(xsimd::max(x, F(0.0F)) - Exponential<Arch>(opaque(a * a * F(-0.5F))).times(ratio), x);
}

// Column i is a minimax fit of Q((i + r) / 5.5) on |r| <= 1/2, within 5.7e-7. Row k has the coefficients of r^k.
alignas(64) inline constexpr float normal_tail_pieces[6][32] = {
    {0.5F,
     0.427862704F,
     0.358064771F,
     0.292720467F,
     0.233529449F,
     0.181651071F,
     0.13765645F,
     0.101557419F,
     0.0728975683F,
     0.0508817509F,
     0.0345181748F,
     0.0227501318F,
     0.0145614771F,
     0.0090482831F,
     0.00545677869F,
     0.00319301174F,
     0.00181240716F,
     0.000997723546F,
     0.000532575999F,
     0.000275610655F,
     0.000138256961F,
     6.72194146e-05F,
     3.16712431e-05F,
     1.44593605e-05F,
     6.3959078e-06F,
     2.74084164e-06F,
     1.13777787e-06F,
     4.5749789e-07F,
     1.78175469e-07F,
     6.72056331e-08F,
     2.45491467e-08F,
     8.68392647e-09F},
    {-0.0725349635F,   -0.0713458881F,   -0.0678943619F,   -0.0625088587F,   -0.0556791537F,   -0.0479829386F,
     -0.0400059149F,   -0.0322704278F,   -0.025184216F,    -0.0190149527F,   -0.013890096F,    -0.00981653947F,
     -0.00671204319F,  -0.00444011483F,  -0.00284169079F,  -0.00175955403F,  -0.00105407508F,  -0.000610919029F,
     -0.000342561776F, -0.000185839192F, -9.75391231e-05F, -4.95294589e-05F, -2.43327631e-05F, -1.15654475e-05F,
     -5.31834621e-06F, -2.36610435e-06F, -1.01843739e-06F, -4.2410943e-07F,  -1.70869541e-07F, -6.6603107e-08F,
     -2.5116984e-08F,  -9.16396825e-09F},
    {-3.2099487e-10F, 0.00117926905F,  0.00224443828F,  0.00309960893F,  0.00368126249F,  0.00396552915F,
     0.00396752683F,  0.00373376813F,  0.0033301448F,   0.00282867206F,  0.00229588547F,  0.00178482698F,
     0.00133131573F,  0.000954075193F, 0.000657581899F, 0.000436253264F, 0.000278763619F, 0.000171663007F,
     0.000101918966F, 5.83624933e-05F, 3.22441483e-05F, 1.71919e-05F,    8.84817746e-06F, 4.39671658e-06F,
     2.10971712e-06F, 9.77705895e-07F, 4.37662806e-07F, 1.89265265e-07F, 7.90767558e-08F, 3.19238431e-08F,
     1.24539623e-08F, 4.69526151e-09F},
    {0.000399644166F,  0.000380094716F,  0.000324608292F,  0.000241933856F,  0.000144511636F,  4.58815921e-05F,
     -4.18978998e-05F, -0.000110205496F, -0.000154809895F, -0.000175762994F, -0.000176459653F, -0.000162256081F,
     -0.000139060008F, -0.000112207948F, -8.57881605e-05F, -6.24134118e-05F, -4.33409332e-05F, -2.87915082e-05F,
     -1.83281663e-05F, -1.11954541e-05F, -6.56892598e-06F, -3.70554267e-06F, -2.01104899e-06F, -1.05066579e-06F,
     -5.28682449e-07F, -2.56329798e-07F, -1.19794407e-07F, -5.39815694e-08F, -2.34610145e-08F, -9.83663195e-09F,
     -3.9795891e-09F,  -1.5538375e-09F},
    {-8.53173621e-09F, -9.61899696e-06F, -1.76965914e-05F, -2.30334845e-05F, -2.50179455e-05F, -2.37111908e-05F,
     -1.97617246e-05F, -1.41901273e-05F, -8.11882364e-06F, -2.52638802e-06F, 1.91546337e-06F,  4.89866761e-06F,
     6.44106603e-06F,  6.7883916e-06F,   6.29706119e-06F,  5.33159118e-06F,  4.19574826e-06F,  3.10133828e-06F,
     2.16753733e-06F,  1.43888542e-06F,  9.10189272e-07F,  5.49953711e-07F,  3.17986775e-07F,  1.76201269e-07F,
     9.36765048e-08F,  4.78284399e-08F,  2.34702391e-08F,  1.10767351e-08F,  5.03052133e-09F,  2.19953256e-09F,
     9.26285992e-10F,  3.75850434e-10F},
    {-1.97043983e-06F, -1.81649955e-06F, -1.37070288e-06F, -7.38288179e-07F, -5.1488918e-08F,  5.58218517e-07F,
     9.91748038e-07F,  1.20149753e-06F,  1.19398101e-06F,  1.01799412e-06F,  7.44348711e-07F,  4.44748281e-07F,
     1.75816297e-07F,  -2.87579578e-08F, -1.58198617e-07F, -2.19211756e-07F, -2.28361074e-07F, -2.04972253e-07F,
     -1.66170452e-07F, -1.24412935e-07F, -8.7103686e-08F,  -5.74688457e-08F, -3.59179353e-08F, -2.13438973e-08F,
     -1.20921229e-08F, -6.54488286e-09F, -3.38985529e-09F, -1.68232361e-09F, -8.00851607e-10F, -3.6601136e-10F,
     -1.60716954e-10F, -6.78468046e-11F}};

// Where one instruction can look up a table of 32 floats (AVX-512), Q comes from normal_tail_pieces, which takes a
// third of the time of gelu_by_ratio. The table ends at |x| = 5.72, so lanes below -5.72 still use gelu_by_ratio.
template <class Arch>
LANEWISE_INLINE Floats<Arch> gelu(Floats<Arch> x) {
  using F = Floats<Arch>;
  if constexpr (Native<Arch>::has.pick_of_32) {
    const F density(5.5F), reach(5.72F), a = xsimd::min(xsimd::abs(x), reach);
    const F shifted = opaque(multiply_add(a, density, F(rounding_shift)));
    const F r = multiply_add(a, density, opaque(F(rounding_shift) - shifted));
    F tail = Native<Arch>::pick_of_32(normal_tail_pieces[5], bits_of(shifted));
    LANEWISE_UNROLL
    for (int k = 4; k >= 0; --k)
      tail = multiply_add(tail, r, F(Native<Arch>::pick_of_32(normal_tail_pieces[k], bits_of(shifted))));
    const F result = x * xsimd::select(x < F(0.0F), tail, F(1.0F) - tail);
    if (const auto beyond = x < -reach; xsimd::any(beyond)) [[unlikely]]
      return xsimd::select(beyond, gelu_by_ratio(x), result);
    return result;
  } else {
    return gelu_by_ratio(x);
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
