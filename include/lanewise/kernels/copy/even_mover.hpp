// A mover between two quantised dtypes that can send ties to even, as dequantising and then quantising would.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/kernels/copy/mover.hpp"
#include "lanewise/kernels/copy/staging.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Until `send_ties_to_even` is called, this mover requantises directly. Direct requantising multiplies by the
// reciprocal of the target's quantisation scale, so a tie may round either way.
template <class FromLanes, class ToLanes, bool Fused>
class EvenMover {
 public:
  using Arch = typename FromLanes::Arch;
  using Source = typename FromLanes::Storage;
  using Target = typename ToLanes::Storage;

  EvenMover(const Description& from, const Description& to)
      : direct_(from, to), from_(lanes_of<FromLanes>(from)), from_floats_({}, to) {}

  void send_ties_to_even() {
    through_floats_ = true;
    from_floats_.send_ties_to_even();
  }

  void operator()(const Source* source, Target* target, Rectangle area, bool transposes) const {
    if (!through_floats_) return direct_(source, target, area, transposes);
    constexpr std::size_t capacity = 1024;
    float reals[capacity];
    const std::size_t breadth = std::clamp<std::size_t>(area.columns, 1, transposes ? 32 : capacity);
    const Chunks down{area.rows, capacity / breadth}, across{area.columns, breadth};
    for (std::size_t block = 0; block < down.count() * across.count(); ++block) {
      const Interval rows = down[block / across.count()], columns = across[block % across.count()];
      copy_rows(to_reals(from_), source + rows.first * area.source_stride + columns.first, reals,
                {rows.size(), columns.size(), area.source_stride, breadth});
      const std::size_t corner = transposes ? columns.first * area.target_stride + rows.first
                                            : rows.first * area.target_stride + columns.first;
      from_floats_(reals, target + corner, {rows.size(), columns.size(), breadth, area.target_stride}, transposes);
    }
  }

 private:
  RecodingMover<FromLanes, ToLanes, Fused> direct_;
  FromLanes from_;
  RecodingMover<FloatLanes<Arch>, ToLanes, false> from_floats_;
  bool through_floats_ = false;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
