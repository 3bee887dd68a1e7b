// Applies a row function to a tensor of any dtype.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/elementwise/row_function.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// target[i] = table[source[i]]
template <class Arch>
LANEWISE_NOINLINE void look_up_row(const std::uint8_t* source, std::uint8_t* target, std::size_t length,
                                   const ByteTable<Arch>& shared_table) {
  const ByteTable<Arch> table = shared_table;  // A copy cannot alias the target, so it may stay in registers.
  for_each_vector<xsimd::batch<std::uint8_t, Arch>::size>(
      length, [&](std::size_t i, auto count)
                  LANEWISE_INLINE_LAMBDA { store(target + i, table(load<Arch>(source + i, count)), count); });
}

// A function of bytes is worked out once for each of their 256 values, and then looked up.
template <class Lanes>
class FunctionPlan {
  using Arch = typename Lanes::Arch;
  using Storage = typename Lanes::Storage;
  static constexpr bool tabulated = std::integral<Storage> && sizeof(Storage) == 1;

 public:
  FunctionPlan(const char* name, const Signature& tensors, const RowFunction<Arch>& function)
      : name_(name), lanes_(tensors), function_(function), chunks_{tensors.inputs[0].shape.elements()} {
    if constexpr (tabulated) {
      std::array<std::uint8_t, 256> values{};
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(i);
      auto* const stored = reinterpret_cast<Storage*>(values.data());
      compute(stored, stored, values.size());
      table_ = ByteTable<Arch>(values);
    }
  }

  void run(const Buffers& buffers, const Context& context) const {
    share_out(name_, chunks_.work(tabulated ? 1 : function_.cost()), context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                const Interval part = chunks_.elements(first, last);
                if constexpr (tabulated) {
                  look_up_row(buffers.input<std::uint8_t>() + part.first, buffers.output<std::uint8_t>() + part.first,
                              part.size(), table_);
                } else {
                  compute(buffers.input<Storage>() + part.first, buffers.output<Storage>() + part.first, part.size());
                }
              });
  }

 private:
  void compute(const Storage* source, Storage* target, std::size_t length) const {
    if constexpr (std::same_as<Lanes, FloatLanes<Arch>>) {
      function_(source, target, length);
    } else {
      alignas(cache_line) float reals[512];
      for (std::size_t i = 0; i < length; i += std::size(reals)) {
        const Rectangle row{1, std::min(std::size(reals), length - i), 0, 0};
        copy_rows(to_reals(lanes_.input), source + i, reals, row);
        function_(reals, reals, row.columns);
        copy_rows(from_reals(lanes_.output), reals, target + i, row);
      }
    }
  }

  const char* name_;
  PlanLanes<Lanes> lanes_;
  RowFunction<Arch> function_;
  Chunks chunks_;
  std::conditional_t<tabulated, ByteTable<Arch>, NoParams> table_{};
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
