// What quantising is when the scales and zero points are tensors, as in ONNX. These operators read and write stored
// values: they ignore the parameters in an 8-bit tensor's description, and give their outputs scale 1 and zero point 0.
#pragma once

#include "lanewise/spec/spec.hpp"

namespace lanewise {

struct QuantiseLinearOptions {
  /// The axis that has a scale and a zero point for each position. It is ignored if there is only one of each.
  int axis = 1;
};

using DequantiseLinearOptions = QuantiseLinearOptions;

/// There is nothing to choose.
struct DynamicQuantiseOptions {};

namespace detail {

inline bool is_affine_byte(const Description& info) { return info.is<QASYMM8>() || info.is<QASYMM8_SIGNED>(); }

// The inputs are the data, the F32 scales, and as many zero points.
struct LinearQuantisationSpec {
  using Options = QuantiseLinearOptions;
  static constexpr Traits traits{.inputs = {3}, .input_names = {"input", "scale", "zero_point"}, .data = 1};

  static void fields(auto& options, auto visit) { visit("axis", options.axis); }

  static void check_parameters(Checker& check, Descriptions inputs, const Options& options) {
    const Description x = inputs[0], scale = inputs[1], zero_point = inputs[2];
    check.that(scale.is<F32>(), {"scale is ", scale.dtype, "; expected F32"});
    if (scale.shape.elements() == 1 && zero_point.shape.elements() == 1) return;
    if (!check.axis(options.axis, x.shape)) return;
    const Shape along{x.shape[resolve_axis(options.axis, x.rank())]};
    check.shape("scale", scale.shape, along);
    check.shape("zero_point", zero_point.shape, along);
  }
};

}  // namespace detail

/// stored = saturate(round(x / scale) + zero_point), with ties to even. The output has the zero point's dtype.
struct QuantiseLinearSpec : detail::LinearQuantisationSpec {
  static constexpr const char* name = "quantise_linear";

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0], zero_point = inputs[2];
    check.that(x.is<F32>(), {"input is ", x.dtype, "; expected F32"});
    check.that(detail::is_affine_byte(zero_point),
               {"zero_point is ", zero_point.dtype, "; expected QASYMM8 or QASYMM8_SIGNED"});
    check_parameters(check, inputs, options);
    outputs.add(x.as(*zero_point.type));
  }
};

/// y = (stored - zero_point) * scale, in F32. The zero point has the input's dtype.
struct DequantiseLinearSpec : detail::LinearQuantisationSpec {
  static constexpr const char* name = "dequantise_linear";

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0], zero_point = inputs[2];
    check.that(detail::is_affine_byte(x) || x.is<I32>(),
               {"input is ", x.dtype, "; expected QASYMM8, QASYMM8_SIGNED or I32"});
    check.that(zero_point.dtype == x.dtype, {"zero_point is ", zero_point.dtype, "; expected ", x.dtype});
    check_parameters(check, inputs, options);
    outputs.add(x.as<F32>());
  }
};

/// Chooses the scale and zero point that cover the input and 0, and quantises with them. The outputs are the stored
/// values, an F32 scale and a zero point, the last two of rank 0. The stored values and the zero point are QASYMM8
/// unless the caller asks for QASYMM8_SIGNED.
struct DynamicQuantiseSpec {
  using Options = DynamicQuantiseOptions;
  static constexpr const char* name = "dynamic_quantise";
  static constexpr Traits traits{};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description x = inputs[0];
    check.that(x.is<F32>(), {"input is ", x.dtype, "; expected F32"});
    const DtypeInfo& bytes = outputs.dtype().name == QASYMM8_SIGNED::name ? outputs.dtype() : dtype_info<QASYMM8>;
    outputs.add(x.as(bytes));
    outputs.add(TensorInfo<F32>(Shape{}), OutputParams::usual, "scale");
    outputs.add({bytes, Shape{}, bytes.params}, OutputParams::usual, "zero_point");
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

}  // namespace lanewise
