// y = (x - mean) * gain + offset, clamped. Folding the mean into the offset would cancel badly in QS16.
#pragma once

#include <cstddef>

#include "lanewise/core/clamp.hpp"
#include "lanewise/simd/lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// `mean` and `gain` apply to the values that load_exact gives: the real inputs divided by their quantisation scale, or
// float inputs as they are.
struct NormTerms {
  const float *mean, *gain, *offset;
};

template <class Lanes, class Count, class F>
LANEWISE_INLINE F normalised(Source<Lanes> source, std::size_t i, Count count, F mean, F gain, F offset) {
  return multiply_add(opaque(to_floats(source.load_exact(i, count)) - mean), gain, offset);
}

// Normalises `elements`, where the terms repeat every `period` elements. The arrays of terms are padded to whole
// vectors.
template <class Lanes, class Clamped>
LANEWISE_NOINLINE void normalise_interleaved(Source<Lanes> source, Target<Clamped> target, Interval elements,
                                             std::size_t period, NormTerms terms) {
  using Arch = typename Lanes::Arch;
  for (std::size_t start = elements.first; start < elements.last; start += period) {
    (target + start)
        .generate(std::min(period, elements.last - start), [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
          return normalised(source, start + i, count, load<Arch>(terms.mean + i), load<Arch>(terms.gain + i),
                            load<Arch>(terms.offset + i));
        });
  }
}

// Normalises `planes` of `area` elements each. A whole plane uses the terms of one channel.
template <class Lanes, class Clamped>
LANEWISE_NOINLINE void normalise_planes(Source<Lanes> source, Target<Clamped> target, Interval planes, std::size_t area,
                                        std::size_t channels, NormTerms terms) {
  using F = Floats<typename Lanes::Arch>;
  for (std::size_t plane = planes.first, channel = plane % channels; plane < planes.last; ++plane) {
    const F mean(terms.mean[channel]), gain(terms.gain[channel]), offset(terms.offset[channel]);
    (target + plane * area).generate(area, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
      return normalised(source, plane * area + i, count, mean, gain, offset);
    });
    if (++channel == channels) channel = 0;
  }
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
