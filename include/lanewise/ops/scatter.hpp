// Scatters: a copy of the input, with updates where a tensor of indices says.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstring>

#include "lanewise/kernels/elementwise/pairs.hpp"
#include "lanewise/kernels/indexing/selection.hpp"
#include "lanewise/ops/operands.hpp"
#include "lanewise/spec/scatter.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Applies `size` bytes of updates to the target.
using UpdateKernel = void (*)(const std::byte* updates, std::byte* target, std::size_t size);

inline void replace_slice(const std::byte* updates, std::byte* target, std::size_t size) {
  if (size == 4) std::memcpy(target, updates, 4);
  else std::memcpy(target, updates, size);
}

template <class Function, class T, class Arch>
void combine_slice(const std::byte* updates, std::byte* target, std::size_t size) {
  const auto* const terms = reinterpret_cast<const T*>(updates);
  auto* const totals = reinterpret_cast<T*>(target);
  if (size == sizeof(T)) *totals = Function::of(*totals, *terms);
  else combine_pairs<Function, Arch, T>({totals}, {terms}, totals, size / sizeof(T));
}

// The plan of both scatters. T is the stored type if it may have a reduction, and otherwise void.
//
// Each thread owns a part of the output and goes through all the updates in order, so repeated indices are no race.
template <class T, class Arch>
class ScatterPlan {
 public:
  ScatterPlan(const Signature& tensors, const ScatterElementsOptions& options)
      : selection_(Selection::of_elements(tensors.inputs[0], tensors.inputs[1],
                                          resolve_axis(options.axis, tensors.inputs[0].rank()))),
        bytes_(tensors.inputs[0].bytes()),
        update_(kernel_for(options.reduction)) {}

  ScatterPlan(const Signature& tensors, const ScatterNdOptions& options)
      : selection_(Selection::of_coordinates(tensors.inputs[0], tensors.inputs[1], 0)),
        bytes_(tensors.inputs[0].bytes()),
        update_(kernel_for(options.reduction)) {}

  bool run(const Buffers& buffers, const Context& context) const {
    const std::size_t size = selection_.slice_bytes();
    const std::byte* const updates = buffers.input<std::byte>(2);
    auto* const target = buffers.output<std::byte>();
    bool in_range = true;
    // An empty input has one unit, which finds that every index is out of range.
    const Work work{bytes_ == 0 ? 1 : bytes_ / size, divide_up(size, 4)};
    share_out(ScatterNdSpec::name, work, context, [&](std::size_t first, std::size_t last, std::byte*) {
      const Interval own{first * size, std::min(last * size, bytes_)};
      if (own.size() != 0) std::memcpy(target + own.first, buffers.input<std::byte>() + own.first, own.size());
      const auto apply = [&](Interval slices, const std::size_t* offsets) {
        for (std::size_t i = 0; i < slices.size(); ++i) {
          if (offsets[i] >= own.first && offsets[i] < own.last)
            update_(updates + (slices.first + i) * size, target + offsets[i], size);
        }
      };
      const bool found = selection_.locate(buffers.inputs[1], {0, selection_.slices()}, apply);
      if (first == 0) in_range = found;
    });
    return in_range;
  }

 private:
  // The sum of truth values is the greater, and their product the lesser.
  static UpdateKernel kernel_for([[maybe_unused]] ScatterReduction reduction) {
    using enum ScatterReduction;
    if constexpr (!std::is_void_v<T>) {
      constexpr bool boolean = std::same_as<T, Bool::Storage>;
      if (reduction == add) return combine_slice<std::conditional_t<boolean, Greatest, Plus>, T, Arch>;
      if (reduction == multiply) return combine_slice<std::conditional_t<boolean, Least, Times>, T, Arch>;
      if (reduction == minimum) return combine_slice<Least, T, Arch>;
      if (reduction == maximum) return combine_slice<Greatest, T, Arch>;
    }
    return replace_slice;
  }

  Selection selection_;
  std::size_t bytes_;
  UpdateKernel update_;
};

template <class D, class Arch>
using ScatterPlanFor =
    ScatterPlan<std::conditional_t<NumberDataType<D> || std::same_as<D, Bool>, typename D::Storage, void>, Arch>;

template <class Spec, class D, class I, class L, class Arch>
using ScatterOperator = Operator<Spec, ScatterPlanFor<D, Arch>,
                                 Tensors<TensorInfo<D, L>, TensorInfo<I>, TensorInfo<D, L>>, Tensors<TensorInfo<D, L>>>;

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// y = x, and then y[a, indices[a, i, b], b] = updates[a, i, b].
///
/// In both scatters, updates are made in order, and `run` returns whether all indices were in range. The update for
/// one that is not is left out. They cannot run in place.
template <DataType D, IntegerDataType I = I32, Layout L = Plain, Architecture Arch = DefaultArch>
class ScatterElements : public detail::ScatterOperator<ScatterElementsSpec, D, I, L, Arch> {
 public:
  using ScatterElements::Operator::Operator;
};

/// y = x, and then y[indices[i, 0], indices[i, 1], ..., b] = updates[i, b].
template <DataType D, IntegerDataType I = I32, Layout L = Plain, Architecture Arch = DefaultArch>
class ScatterNd : public detail::ScatterOperator<ScatterNdSpec, D, I, L, Arch> {
 public:
  using ScatterNd::Operator::Operator;
};

/// An index that is out of range is an error, here and in `scatter_nd`.
template <TensorLike T, IntegersLike I, TensorLikeOf<typename T::Dtype> U>
TensorOf<T> scatter_elements(const T& input, const I& indices, const U& updates,
                             const ScatterElementsOptions& options = {}) {
  using Op = ScatterElements<typename T::Dtype, typename I::Dtype, typename T::Layout>;
  return detail::call<Op>(options, input.params(), input, detail::view_as<Plain>(indices),
                          detail::view_as<typename T::Layout>(updates));
}

template <TensorLike T, IntegersLike I, TensorLikeOf<typename T::Dtype> U>
TensorOf<T> scatter_nd(const T& input, const I& indices, const U& updates, const ScatterNdOptions& options = {}) {
  using Op = ScatterNd<typename T::Dtype, typename I::Dtype, typename T::Layout>;
  return detail::call<Op>(options, input.params(), input, detail::view_as<Plain>(indices),
                          detail::view_as<typename T::Layout>(updates));
}

}  // namespace lanewise::inline LANEWISE_ISA
