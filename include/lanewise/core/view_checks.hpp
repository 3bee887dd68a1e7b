// What a typed operator checks about its views before it writes anything.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/status.hpp"
#include "lanewise/core/strided_view.hpp"
#include "lanewise/core/view.hpp"

namespace lanewise::detail {

// The bytes that a view covers.
using Footprint = std::span<const std::byte>;

enum class InPlace : bool { refused, allowed };

// The checks of one run's views, and what they have found.
struct ViewCheck {
  const char* name;
  bool may_shrink;      // Whether the operator runs on shapes that are smaller than the planned ones.
  bool shrunk = false;  // Whether any view has such a shape.
};

LANEWISE_NOINLINE inline void check_smaller(const char* name, bool may_shrink, const char* argument,
                                            const Shape& actual, const Shape& planned) {
  bool smaller = may_shrink && actual.rank() == planned.rank();
  for (std::size_t axis = 0; axis < planned.rank(); ++axis) smaller = smaller && actual[axis] <= planned[axis];
  if (smaller) return;
  raise(name, {argument, " shape is ", actual, "; the plan was made for ", planned,
               may_shrink ? " or smaller" : " alone, and cannot be shaped again"});
}

inline void check_shape(ViewCheck& check, const char* argument, const Shape& actual, const Shape& planned) {
  if (actual == planned) [[likely]]
    return;
  check_smaller(check.name, check.may_shrink, argument, actual, planned);
  check.shrunk = true;
}

inline void check_size(const char* name, const char* argument, std::size_t size, const Shape& shape) {
  const std::size_t needed = product(shape, 0, shape.rank());
  if (size != needed) raise(name, {argument, " buffer has ", size, " elements; shape ", shape, " needs ", needed});
}

template <DataType D>
void check_params(const char* name, const char* argument, const typename D::Params& actual,
                  const typename D::Params& planned) {
  if (actual == planned) [[likely]]
    return;
  if constexpr (std::same_as<typename D::Params, FixedPoint>) {
    raise(name,
          {argument, " fraction_bits is ", actual.fraction_bits, "; the plan was made for ", planned.fraction_bits});
  } else if constexpr (std::same_as<typename D::Params, Affine>) {
    raise(name, {argument, " scale and zero_point are ", actual.scale, " and ", actual.zero_point,
                 "; the plan was made for ", planned.scale, " and ", planned.zero_point});
  } else {
    raise(name, {argument, " has other ", D::name, " parameters than the plan was made for"});
  }
}

template <DataType D, Layout L, class Element>
Footprint check_view(ViewCheck& check, const char* argument, const BasicView<D, L, Element>& view,
                     const TensorInfo<D, L>& planned) {
  check_shape(check, argument, view.shape(), planned.shape);
  check_params<D>(check.name, argument, view.params(), planned.params);
  check_size(check.name, argument, view.values().size(), view.shape());
  return std::as_bytes(view.values());
}

// Checks that no two indices refer to the same element. Each axis's stride must be at least the reach of all the other
// axes whose strides are no larger. For shape [2, 3], strides [3, 1] pass and strides [2, 1] fail.
inline void check_distinct(const char* name, const char* argument, const Shape& shape, const Strides& strides) {
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    Shape finer = shape;
    for (std::size_t other = 0; other < shape.rank(); ++other) {
      if (other == axis || strides[other] > strides[axis]) finer[other] = std::min<std::size_t>(shape[other], 1);
    }
    if (shape[axis] > 1 && strides[axis] < reach(finer, strides)) {
      raise(name, {argument, " strides ", strides, " make elements of shape ", shape, " overlap"});
    }
  }
}

template <DataType D, Layout L, class Element>
Footprint check_view(ViewCheck& check, const char* argument, const BasicStridedView<D, L, Element>& view,
                     const TensorInfo<D, L>& planned) {
  if (view.is_dense())
    return check_view(check, argument, BasicView<D, L, Element>(view.info(), view.values()), planned);
  const char* const name = check.name;
  const Shape& shape = view.shape();
  check_shape(check, argument, shape, planned.shape);
  check_params<D>(name, argument, view.params(), planned.params);
  if (view.strides().rank() != shape.rank()) {
    raise(name, {argument, " strides are ", view.strides(), "; expected one for each axis of ", shape});
  }
  const std::size_t needed = reach(shape, view.strides());
  if (view.values().size() < needed || needed > max_elements) {
    raise(name, {argument, " buffer has ", view.values().size(), " elements; shape ", shape, " with strides ",
                 view.strides(), " needs ", needed});
  }
  if constexpr (!std::is_const_v<Element>) check_distinct(name, argument, shape, view.strides());
  return std::as_bytes(view.values().first(needed));
}

inline bool overlap(Footprint a, Footprint b) {
  const auto start = [](Footprint bytes) { return reinterpret_cast<std::uintptr_t>(bytes.data()); };
  return !a.empty() && !b.empty() && start(a) < start(b) + b.size() && start(b) < start(a) + a.size();
}

inline void check_apart(const char* name, Footprint input, Footprint output, InPlace in_place) {
  if (!overlap(input, output)) [[likely]]
    return;
  if (in_place == InPlace::refused) raise(name, {"output overlaps another buffer; it cannot run in place"});
  if (input.data() != output.data() || input.size() != output.size()) {
    raise(name, {"output overlaps an input in part; expected the same buffer or separate ones"});
  }
}

}  // namespace lanewise::detail
