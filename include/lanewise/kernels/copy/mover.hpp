// Movers copy or transpose a rectangle of elements from one tensor to another. One that keeps every bit is compiled
// once for each size of element, whatever the dtype.
//
//   Mover(from, to)                          from the two tensors' descriptions
//   mover(source, target, area, transposes)  as copy_rows or transpose_rows
//   mover.encode(real)                       the target element nearest to a real value
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "lanewise/core/description.hpp"
#include "lanewise/kernels/copy/copy.hpp"
#include "lanewise/kernels/copy/transpose.hpp"
#include "lanewise/simd/fill.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// The type in which elements of this size are moved.
template <std::size_t Size>
using Bits = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::int16_t,
                       std::conditional_t<Size == 4, float,
                                          std::conditional_t<Size == 8, std::int64_t, std::array<std::byte, Size>>>>>;

template <std::size_t Size, class Arch>
void move_bits(const Bits<Size>* source, Bits<Size>* target, Rectangle area, bool transposes) {
  using T = Bits<Size>;
  if constexpr (Size == 1 || Size == 2 || Size == 4) {
    if (transposes) transpose_rows(Shift<T, T, Arch>{}, source, target, area);
    else copy_rows(Shift<T, T, Arch>{}, source, target, area);
  } else if (!transposes) {
    move_bits<1, Arch>(
        reinterpret_cast<const std::uint8_t*>(source), reinterpret_cast<std::uint8_t*>(target),
        {area.rows, area.columns * Size, area.source_stride * Size, area.target_stride * Size, area.slack * Size},
        false);
  } else {
    // An element is wider than a lane, so each is a move of its own.
    for (std::size_t row = 0; row < area.rows; ++row) {
      for (std::size_t column = 0; column < area.columns; ++column)
        std::memcpy(target + column * area.target_stride + row, source + row * area.source_stride + column, Size);
    }
  }
}

template <std::size_t Size, class A>
class BitMover {
 public:
  using Arch = A;
  using Source = Bits<Size>;
  using Target = Source;

  BitMover() = default;
  BitMover(const Description& /*from*/, const Description& to) : kind_(to.kind()) {}

  void operator()(const Source* source, Target* target, Rectangle area, bool transposes) const {
    move_bits<Size, Arch>(source, target, area, transposes);
  }

  // The target element for the number `real`. For an integer dtype, the number loses its fraction and saturates.
  Target encode(float real) const {
    if constexpr (Size == 4 || Size == 8) {
      using Integer = std::conditional_t<Size == 4, std::int32_t, std::int64_t>;
      if (kind_ == DtypeKind::integer) return std::bit_cast<Target>(saturating_cast<Integer>(real));
    }
    if constexpr (Size == 4) return real;
    else if constexpr (Size == 8) return std::bit_cast<Target>(static_cast<double>(real));
    else return Target{magnitude_bits(real) != 0};
  }

 private:
  DtypeKind kind_ = DtypeKind::real;
};

// A mover that keeps real values. If the two tensors have the same lanes and parameters, it copies the bits unchanged.
//
// Unless `Fused`, a transpose first recodes into a small block and then transposes the block's bits, so that no
// transposing kernel is compiled for the recoder.
template <class FromLanes, class ToLanes, bool Fused>
class RecodingMover {
  using From = typename FromLanes::Storage;
  using To = typename ToLanes::Storage;

 public:
  using Arch = typename FromLanes::Arch;
  using Source = From;
  using Target = To;

  RecodingMover() : RecodingMover({}, {}) {}

  RecodingMover(const Description& from, const Description& to)
      : unit_(QuantisedLanes<FromLanes> && QuantisedLanes<ToLanes> ? real_unit(from, to) : 1),
        recoder_{lanes_of<FromLanes>(from, unit_), lanes_of<ToLanes>(to, unit_)},
        keeps_bits_(from.affine() == to.affine() && from.type->same_own_params(from.own_params, to.own_params) &&
                    (from.kind() == DtypeKind::affine || from.params == to.params)) {
    if (from.kind() == DtypeKind::affine) recoder_.to = recoder_.to.without_nan();
  }

  void operator()(const From* source, To* target, Rectangle area, bool transposes) const {
    if constexpr (std::same_as<FromLanes, ToLanes>) {
      if (keeps_bits_) return move(source, target, area, transposes);
    }
    if (!transposes) copy_rows(recoder_, source, target, area);
    else if constexpr (Fused) transpose_rows(recoder_, source, target, area);
    else transpose_in_blocks(source, target, area);
  }

  // For a conversion from floats to integers.
  void send_ties_to_even()
    requires requires(ToLanes lanes) { lanes.with_ties_to_even(); }
  {
    recoder_.to = recoder_.to.with_ties_to_even();
  }

  To encode(float real) const { return stored_value(real / unit_, recoder_.to); }

 private:
  static void move(const To* source, To* target, Rectangle area, bool transposes) {
    using T = Bits<sizeof(To)>;
    move_bits<sizeof(To), Arch>(reinterpret_cast<const T*>(source), reinterpret_cast<T*>(target), area, transposes);
  }

  LANEWISE_NOINLINE void transpose_in_blocks(const From* source, To* target, Rectangle area) const {
    constexpr std::size_t capacity = 4096;
    To block[capacity];
    const std::size_t breadth = std::clamp<std::size_t>(area.columns, 1, 64), height = capacity / breadth;
    for (std::size_t top = 0; top < area.rows; top += height) {
      for (std::size_t left = 0; left < area.columns; left += breadth) {
        const std::size_t rows = std::min(height, area.rows - top), columns = std::min(breadth, area.columns - left);
        copy_rows(recoder_, source + top * area.source_stride + left, block,
                  columns == area.source_stride ? Rectangle{1, rows * columns, 0, 0}
                                                : Rectangle{rows, columns, area.source_stride, columns});
        move(block, target + left * area.target_stride + top, {rows, columns, columns, area.target_stride}, true);
      }
    }
  }

  float unit_;  // The recoder works on real values divided by this unit.
  Requantise<FromLanes, ToLanes> recoder_;
  bool keeps_bits_;
};

template <class Arch, DataType From, DataType To, bool Fused>
constexpr auto choose_mover() {
  constexpr bool plain = std::same_as<From, F32> || Direct<From>;
  if constexpr (std::same_as<From, To> && plain)
    return std::type_identity<BitMover<sizeof(typename From::Storage), Arch>>{};
  else
    return std::type_identity<
        RecodingMover<LanesFor<Arch, From>, LanesFor<Arch, To>, Fused && !std::same_as<From, To>>>{};
}

template <class Arch, DataType From, DataType To = From, bool Fused = false>
using MoverFor = typename decltype(choose_mover<Arch, From, To, Fused>())::type;

}  // namespace lanewise::detail::inline LANEWISE_ISA
