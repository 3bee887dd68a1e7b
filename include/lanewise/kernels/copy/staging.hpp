// Recoders between a tensor and the float scratch memory of a kernel that is compiled once for all dtypes.
#pragma once

#include "lanewise/kernels/copy/copy.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Recodes stored values to real values.
template <class Lanes>
using ToReals = Requantise<Lanes, FloatLanes<typename Lanes::Arch>>;

// Recodes stored values to real values divided by Lanes::step(), which is the quantisation scale, or 1 for floats.
// Floats hold these quotients exactly.
template <class Lanes>
struct ToSteps : ToReals<Lanes> {
  template <class Count>
  LANEWISE_INLINE auto load(const typename Lanes::Storage* source, Count count) const {
    return to_floats(this->from.load_exact(source, count));
  }
};

// Recodes real values to stored values. A tie may round either way.
template <class Lanes>
struct FromReals : Requantise<FloatLanes<typename Lanes::Arch>, Lanes> {
  template <std::size_t Vectors, class Count>
  LANEWISE_INLINE void store(typename Lanes::Storage* target, const Floats<typename Lanes::Arch> (&values)[Vectors],
                             Count count) const {
    this->to.store(target, values, count);
  }
};

template <class Lanes>
ToReals<Lanes> to_reals(Lanes lanes) {
  return {lanes, {}};
}

template <class Lanes>
ToSteps<Lanes> to_steps(Lanes lanes) {
  return {{lanes, {}}};
}

template <class Lanes>
FromReals<Lanes> from_reals(Lanes lanes) {
  return {{{}, lanes}};
}

}  // namespace lanewise::detail::inline LANEWISE_ISA
