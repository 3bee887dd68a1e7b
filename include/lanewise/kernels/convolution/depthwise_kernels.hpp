// A table of the kernels that a depthwise plan may call. A program compiles only the kernels in the tables it asks for.
#pragma once

#include <cstddef>

#include "lanewise/kernels/convolution/band.hpp"
#include "lanewise/kernels/convolution/depthwise.hpp"
#include "lanewise/kernels/convolution/depthwise_square.hpp"
#include "lanewise/kernels/copy/transpose.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

template <class Storage, class Arch>
struct DepthwiseKernels {
  using Rows = DepthwiseRows<Storage, Arch>;
  using Square = DepthwiseSquare<Storage, Arch>;
  using Keep = Shift<Storage, Storage, Arch>;

  // The table for a layer with this window, in any layout and with any depth multiplier.
  static DepthwiseKernels of(const Window& window) {
    const WindowAxis& axis = window.rows;
    const auto sweeps = [&]<std::size_t Taps>(Fixed<Taps>) {
      if (axis.stride == 1) return Square::template kernels<Taps, 1>();
      return Square::template kernels<Taps, 2>();
    };
    return {axis.taps == 3   ? sweeps(Fixed<3>{})
            : axis.taps == 5 ? sweeps(Fixed<5>{})
                             : sweeps(Fixed<7>{}),
            [](const WindowAxis& columns) { return Rows::sliding_kernel(columns); }, transpose_rows<Keep>,
            detail::stage_patch<true, Keep>};
  }

  // A smaller table for just one square window, on NHWC data with one output for each channel.
  template <std::size_t Taps, std::size_t Stride>
  static DepthwiseKernels of_square() {
    const auto sliding = [](const WindowAxis& columns) {
      const bool same = columns.taps == Taps && columns.stride == Stride && columns.dilation == 1;
      return same ? Rows::template sliding_kernel<Taps, Stride>() : nullptr;
    };
    return {Square::template kernels<Taps, Stride>(), sliding, nullptr, detail::stage_patch<false, Keep>};
  }

  typename Square::Kernels square;
  typename Rows::Kernel (*sliding)(const WindowAxis& columns);
  void (*transpose)(Keep, const Storage*, Storage*, Rectangle);
  void (*stage_patch)(Keep, const Storage*, Storage*, Storage, const Patches&, std::size_t, const ConvShape&);
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
