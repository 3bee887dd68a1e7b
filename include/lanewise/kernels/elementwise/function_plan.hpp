// Applies an activation or a mathematical function to a tensor of any dtype.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <type_traits>

#include "lanewise/kernels/copy/staging.hpp"
#include "lanewise/kernels/elementwise/activation.hpp"
#include "lanewise/kernels/elementwise/unary.hpp"
#include "lanewise/kernels/precise/functions.hpp"
#include "lanewise/simd/shuffle.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// target[i] = table[source[i]]
template <class Arch>
LANEWISE_NOINLINE void look_up_row(const std::uint8_t* source, std::uint8_t* target, std::size_t length,
                                   const ByteTable<Arch>& table) {
  // A copy of the function cannot alias the target, so it may stay in registers.
  const auto map = [&](const auto function) LANEWISE_INLINE_LAMBDA {
    for_each_vector<xsimd::batch<std::uint8_t, Arch>::size>(
        length, [&](std::size_t i, auto count)
                    LANEWISE_INLINE_LAMBDA { store(target + i, function(load<Arch>(source + i, count)), count); });
  };
  if (const std::optional<ByteClamp>& limits = table.as_clamp()) map(*limits);
  else map(table);
}

// A function of bytes is worked out once for each of their 256 values, in double precision, and then looked up.
template <class Spec, class Arch, class Held>
class TablePlan {
 public:
  using Values = std::array<std::uint8_t, 256>;

  // The function's values depend on no extent, so they are packed, and serve as their own method.
  static Values method(const Signature& tensors, const typename Spec::Options& options) {
    Held::require(options.kind);
    Values values{};
    std::iota(values.begin(), values.end(), std::uint8_t{0});
    PreciseFunction<typename Spec::Options>::map(
        {Coding(tensors.inputs[0]), Coding(tensors.outputs[0]), values.data(), values.data()}, {0, values.size()},
        options);
    return values;
  }

  static ByteTable<Arch> pack(const Values& values, const typename Spec::Options& /*options*/, PlanMemory /*memory*/) {
    return ByteTable<Arch>(values);
  }

  TablePlan(const Signature& tensors, const typename Spec::Options& /*options*/, const ByteTable<Arch>& table)
      : chunks_{tensors.inputs[0].shape.elements()}, table_(&table) {}

  void run(const Buffers& buffers, const Context& context) const {
    share_out(Spec::name, chunks_.work(1), context, [&](std::size_t first, std::size_t last, std::byte*) {
      const Interval part = chunks_.elements(first, last);
      look_up_row(buffers.input<std::uint8_t>() + part.first, buffers.output<std::uint8_t>() + part.first, part.size(),
                  *table_);
    });
  }

 private:
  Chunks chunks_;
  const ByteTable<Arch>* table_;
};

// Dtypes other than quantised bytes are converted to floats and go through a row function.
template <class Spec, class Lanes, class Held>
class RowFunctionPlan {
  using Arch = typename Lanes::Arch;
  using Storage = typename Lanes::Storage;

 public:
  RowFunctionPlan(const Signature& tensors, const typename Spec::Options& options)
      : lanes_(tensors),
        function_(row_function<Arch, Held>(options)),
        chunks_{tensors.inputs[0].shape.elements()},
        precise_(tensors, options) {}

  void run(const Buffers& buffers, const Context& context) const {
    if (precise_.taken()) return precise_.run(Spec::name, buffers, context);
    share_out(Spec::name, chunks_.work(function_.cost()), context,
              [&](std::size_t first, std::size_t last, std::byte*) {
                const Interval part = chunks_.elements(first, last);
                compute(buffers.input<Storage>() + part.first, buffers.output<Storage>() + part.first, part.size());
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

  PlanLanes<Lanes> lanes_;
  RowFunction<Arch> function_;
  Chunks chunks_;
  PrecisePath<Lanes, PreciseFunction<typename Spec::Options>> precise_;
};

template <class Spec, class Lanes, class Held>
using FunctionPlan =
    std::conditional_t<QuantisedLanes<Lanes> && sizeof(typename Lanes::Storage) == 1,
                       TablePlan<Spec, typename Lanes::Arch, Held>, RowFunctionPlan<Spec, Lanes, Held>>;

}  // namespace lanewise::detail::inline LANEWISE_ISA
