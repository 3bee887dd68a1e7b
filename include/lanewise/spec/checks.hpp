// Checks that the specs of integer, boolean and indexing operators share.
#pragma once

#include <cstddef>

#include "lanewise/spec/spec.hpp"

namespace lanewise::detail {

template <DataType... D>
bool is_one_of(const Description& info) {
  return (info.is<D>() || ...);
}

inline bool check_numbers(Checker& check, const Description& info) {
  return check.that(is_one_of<F32, F64, I32, I64>(info), {"input is ", info.dtype, "; expected F32, F64, I32 or I64"});
}

// Checks that the dtype is one of those listed here, for an operator that must know what the stored values mean.
inline bool check_built_in(Checker& check, const char* name, const Description& info) {
  return check.that(is_one_of<F32, F64, I32, I64, Bool, QASYMM8, QASYMM8_SIGNED, QS8, QS16>(info),
                    {name, " is ", info.dtype, "; expected a built-in dtype"});
}

template <DataType D>
bool check_dtype(Checker& check, const char* name, const Description& info) {
  return check.that(info.is<D>(), {name, " is ", info.dtype, "; expected ", D::name});
}

inline bool check_bool(Checker& check, const char* name, const Description& info) {
  return check_dtype<Bool>(check, name, info);
}

// Checks that a tensor of any rank holds a single number.
inline bool check_one_element(Checker& check, const char* name, const Description& info) {
  return check.that(info.shape.elements() == 1, {name, " shape is ", info.shape, "; expected one element"});
}

inline bool check_indices(Checker& check, const Description& info) {
  return check.that(is_one_of<I32, I64>(info), {"indices are ", info.dtype, "; expected I32 or I64"});
}

inline bool check_output_rank(Checker& check, std::size_t rank) {
  return check.that(rank <= max_rank, {"output would have rank ", rank, "; the limit is ", max_rank});
}

// Checks that a list of `size` items is either empty or has one item for each axis.
inline bool check_per_axis(Checker& check, const char* name, std::size_t size, const Shape& shape) {
  return check.that(size == 0 || size == shape.rank(),
                    {name, " has ", size, " items; expected none, or one for each axis of ", shape});
}

inline bool check_same_params(Checker& check, const char* name, const Description& info, const Description& input) {
  return check.that(info.params == input.params && input.type->same_own_params(info.own_params, input.own_params),
                    {name, " parameters differ from the input's; expected the same"});
}

// Adds an output whose stored values are copied from the input, and checks that the output keeps the input's
// parameters.
inline void add_moved(Checker& check, OutputList& outputs, const Description& output) {
  if (check.addressable("output", output.shape)) check_same_params(check, "output", outputs.add(output), output);
}

// Appends the extents of axes [first, last).
constexpr void append_axes(Shape& shape, const Shape& from, std::size_t first, std::size_t last) {
  for (std::size_t axis = first; axis < last; ++axis) shape.push_back(from[axis]);
}

}  // namespace lanewise::detail
