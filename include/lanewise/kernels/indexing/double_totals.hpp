// Totals of floats that are kept as doubles, so that any number of terms can be added to them without drift.
#pragma once

#include <cstddef>

#include "lanewise/simd/double_lanes.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Arch>
struct DoubleTotals {
  using Lanes = DoubleLanes<Arch>;

  // totals[i] = values[i]
  static void start(const float* values, double* totals, std::size_t count) {
    std::size_t i = 0;
    for (; i + Lanes::size <= count; i += Lanes::size) Lanes::load(values + i).store(totals + i);
    for (; i < count; ++i) totals[i] = double{values[i]};
  }

  // totals[i] += terms[i]
  LANEWISE_INLINE static void add(const float* terms, double* totals, std::size_t count) {
    std::size_t i = 0;
    for (; i + Lanes::size <= count; i += Lanes::size)
      (Lanes::load(totals + i) + Lanes::load(terms + i)).store(totals + i);
    for (; i < count; ++i) totals[i] += double{terms[i]};
  }

  // results[i] = totals[i], which becomes infinite beyond the range of floats.
  static void finish(const double* totals, float* results, std::size_t count) {
    std::size_t i = 0;
    for (; i + Lanes::size <= count; i += Lanes::size) detail::store(results + i, Lanes::load(totals + i).rounded());
    for (; i < count; ++i) results[i] = static_cast<float>(totals[i]);
  }
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
