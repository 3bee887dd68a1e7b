// What the scatters are. Each takes an input, indices and updates, and gives a copy of the input with the updates made.
#pragma once

#include <cstdint>

#include "lanewise/spec/gather.hpp"

namespace lanewise {

/// How an update is combined with the element that it lands on. All but `none` need F32, F64, I32, I64 or Bool.
enum class ScatterReduction : std::uint8_t { none, add, multiply, minimum, maximum };

constexpr EnumNames names_of(ScatterReduction) { return {"ScatterReduction", "none add multiply minimum maximum"}; }

struct ScatterElementsOptions {
  int axis = 0;
  ScatterReduction reduction = ScatterReduction::none;
};

struct ScatterNdOptions {
  ScatterReduction reduction = ScatterReduction::none;
};

namespace detail {

inline constexpr Traits scatter_traits{.inputs = {3}, .input_names = {"input", "indices", "updates"}, .data = 0b101};

inline void infer_scatter(Checker& check, Descriptions inputs, const Shape& updates, ScatterReduction reduction,
                          OutputList& outputs) {
  const Description x = inputs[0];
  check.choice("reduction", reduction, ScatterReduction::maximum);
  check.that(reduction == ScatterReduction::none || is_one_of<F32, F64, I32, I64, Bool>(x),
             {"input is ", x.dtype, "; expected F32, F64, I32, I64 or Bool with a reduction"});
  check.shape("updates", inputs[2].shape, updates);
  check_same_params(check, "updates'", inputs[2], x);
  add_moved(check, outputs, x);
}

}  // namespace detail

/// The inverse of GatherElementsSpec: the updates have the shape of the indices.
struct ScatterElementsSpec {
  using Options = ScatterElementsOptions;
  static constexpr const char* name = "scatter_elements";
  static constexpr Traits traits = detail::scatter_traits;

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    detail::check_element_indices(check, inputs[0].shape, inputs[1], options.axis);
    detail::infer_scatter(check, inputs, inputs[1].shape, options.reduction, outputs);
  }

  static void fields(auto& options, auto visit) {
    visit("axis", options.axis);
    visit("reduction", options.reduction);
  }
};

/// The inverse of GatherNdSpec: the updates have the shape that it would give.
struct ScatterNdSpec {
  using Options = ScatterNdOptions;
  static constexpr const char* name = "scatter_nd";
  static constexpr Traits traits = detail::scatter_traits;

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Shape updates = detail::slices_shape(check, inputs[0].shape, inputs[1], 0);
    detail::infer_scatter(check, inputs, updates, options.reduction, outputs);
  }

  static void fields(auto& options, auto visit) { visit("reduction", options.reduction); }
};

}  // namespace lanewise
