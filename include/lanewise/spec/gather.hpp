// What the gathers are. Each takes data of any dtype, and indices of I32 or I64. Negative indices count from the end.
#pragma once

#include <cstddef>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

struct GatherOptions {
  int axis = 0;
  /// The number of leading batch axes that the input and the indices share. They come before `axis`.
  int batch_dims = 0;
};

struct GatherElementsOptions {
  int axis = 0;
};

struct GatherNdOptions {
  int batch_dims = 0;  ///< The number of leading batch axes that the input and the indices share.
};

namespace detail {

inline constexpr Traits gather_traits{
    .inputs = {2}, .input_names = {"input", "indices"}, .data = 1, .moves_values = true};

inline bool check_batch_dims(Checker& check, int batch_dims, std::size_t most, const Shape& input,
                             const Shape& indices) {
  check.that(batch_dims >= 0 && to_size(batch_dims) <= most, {"batch_dims is ", batch_dims, "; expected 0 to ", most});
  for (std::size_t axis = 0; check && axis < to_size(batch_dims); ++axis) {
    check.that(input[axis] == indices[axis],
               {"indices shape is ", indices, "; expected the first ", batch_dims, " extents of input shape ", input});
  }
  return static_cast<bool>(check);
}

// Checks that the indices have the input's rank, and are no larger than the input on any axis but `axis`. An index's
// own position supplies its coordinates on those other axes, which are therefore always in range.
inline bool check_element_indices(Checker& check, const Shape& input, const Description& indices, int axis) {
  if (!check_indices(check, indices) || !check.axis(axis, input) || !check.rank("indices", indices.shape, input.rank()))
    return false;
  for (std::size_t i = 0; i < input.rank(); ++i) {
    check.that(i == resolve_axis(axis, input.rank()) || indices.shape[i] <= input[i],
               {"indices shape is ", indices.shape, "; expected at most ", input, " except along axis ", axis});
  }
  return static_cast<bool>(check);
}

// The shape of all the slices that the indices select. The last axis of the indices holds the coordinates of one slice.
// For example, input [4, 5, 6] and indices [7, 2] give [7, 6] when there are no batch axes.
inline Shape slices_shape(Checker& check, const Shape& input, const Description& indices, int batch_dims) {
  const std::size_t rank = indices.rank();
  check_indices(check, indices);
  check.that(rank > 0, {"indices are a scalar; expected a last axis of coordinates"});
  if (!check || !check_batch_dims(check, batch_dims, std::min(rank - 1, input.rank()), input, indices.shape)) return {};
  const std::size_t coordinates = indices.shape[rank - 1], most = input.rank() - to_size(batch_dims);
  check.that(coordinates <= most,
             {"indices have ", coordinates, " coordinates; expected at most ", most, " for input shape ", input});
  if (!check || !check_output_rank(check, rank - 1 + most - coordinates)) return {};
  Shape shape;
  append_axes(shape, indices.shape, 0, rank - 1);
  append_axes(shape, input, to_size(batch_dims) + coordinates, input.rank());
  return shape;
}

}  // namespace detail

/// The output has the input's shape, with `axis` replaced by the axes of the indices that follow `batch_dims`.
struct GatherSpec {
  using Options = GatherOptions;
  static constexpr const char* name = "gather";
  static constexpr Traits traits = detail::gather_traits;

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0], indices = inputs[1];
    if (!detail::check_indices(check, indices) || !check.axis(options.axis, x.shape)) return;
    const std::size_t axis = detail::resolve_axis(options.axis, x.rank()), batch = detail::to_size(options.batch_dims);
    detail::check_batch_dims(check, options.batch_dims, std::min(axis, indices.rank()), x.shape, indices.shape);
    if (!check || !detail::check_output_rank(check, x.rank() - 1 + indices.rank() - batch)) return;
    Shape shape;
    detail::append_axes(shape, x.shape, 0, axis);
    detail::append_axes(shape, indices.shape, batch, indices.rank());
    detail::append_axes(shape, x.shape, axis + 1, x.rank());
    detail::add_moved(check, outputs, x.with_shape(shape).with_layout(Plain::name));
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis);
    visit("batch_dims", options.batch_dims);
  }
};

/// The output has the shape of the indices, whose rank is the input's.
struct GatherElementsSpec {
  using Options = GatherElementsOptions;
  static constexpr const char* name = "gather_elements";
  static constexpr Traits traits = detail::gather_traits;

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    if (detail::check_element_indices(check, inputs[0].shape, inputs[1], options.axis))
      detail::add_moved(check, outputs, inputs[0].with_shape(inputs[1].shape));
  }

  static void fields(auto& options, auto visit) { visit("axis", options.axis); }
};

/// The last axis of the indices holds coordinates into the input. The output has the shape of the indices, with that
/// axis replaced by the input's axes that come after the indexed ones.
struct GatherNdSpec {
  using Options = GatherNdOptions;
  static constexpr const char* name = "gather_nd";
  static constexpr Traits traits = detail::gather_traits;

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Shape shape = detail::slices_shape(check, inputs[0].shape, inputs[1], options.batch_dims);
    detail::add_moved(check, outputs, inputs[0].with_shape(shape).with_layout(Plain::name));
  }

  static void fields(auto& options, auto visit) { visit("batch_dims", options.batch_dims); }
};

}  // namespace lanewise
