// Matrix products and convolutions that give int32 sums: ONNX's MatMulInteger and ConvInteger.
//
// These operators work on stored values, signed or unsigned on either side, and ignore the parameters in descriptions
// and weights. Each zero point is an input, with the same element type as the tensor that it applies to. Zero points
// may be left off the end of the list of inputs, and then count as 0.
#pragma once

#include <cstddef>

#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/fully_connected.hpp"
#include "lanewise/spec/matmul.hpp"

namespace lanewise {

struct IntegerMatMulOptions {};

struct IntegerConv2dOptions {
  Size2d stride{};
  Size2d dilation{};
  Padding padding{};
  int groups = 1;
};

/// Constant int8 or uint8 weights, and options.
template <class Options>
struct IntegerLayerArguments {
  Weights weights{};
  Options options{};
};

namespace detail {

// Checks the zero points in input `index`, and returns the strides with which the product reads them. They apply to the
// rows of `a` if `of_rows` is set, and otherwise to the columns of `b`. An absent input gets strides of 0.
inline MatrixStrides place_zero_points(Checker& check, const Traits& traits, Descriptions inputs, std::size_t index,
                                       ElementType element, const MatMulShape& product, bool of_rows) {
  const std::size_t rank = product.batch.rank();
  if (index >= inputs.size()) return {broadcast_strides({}, {}, rank)};
  const char* const name = traits.input_name(index);
  const Description zeros = inputs[index];
  check_bytes(check, name, zeros);
  check.that(zeros.element == element, {name, " is ", name_of(zeros.element), "; expected ", name_of(element)});
  Shape most = product.batch;
  most.push_back(of_rows ? product.rows : 1);
  most.push_back(of_rows ? 1 : product.columns);
  const Shape shape = zeros.rank() == 1 && of_rows ? Shape{zeros.shape[0], 1} : zeros.shape;
  if (!check.that(broadcasts_to(shape, most),
                  {name, " shape is ", zeros.shape, "; expected a vector or a shape that broadcasts to ", most})) {
    return {};
  }
  const Strides strides = broadcast_strides(shape, dense_strides(shape), rank + 2);
  return {first_axes(strides, rank), strides[rank], strides[rank + 1]};
}

template <class LayerOptions>
struct IntegerLayerSpec {
  using Options = LayerOptions;
  using Arguments = IntegerLayerArguments<Options>;

  static void weights(auto& arguments, auto visit) { visit("weights", arguments.weights); }

  static void check_values(Checker& check, const Signature& /*tensors*/, const Arguments& layer) {
    check_data(check, "weights", layer.weights);
  }

  // Checks the dtypes of the input and weights, the length of the sums and the zero points, but not the layer's shape.
  static void check_operands(Checker& check, const Traits& traits, Descriptions inputs, const WeightsView& weights,
                             const MatMulShape& product) {
    check_bytes(check, "input", inputs[0]);
    if (!check_byte_weights(check, weights, product.depth)) return;
    place_zero_points(check, traits, inputs, 1, inputs[0].element, product, true);
    place_zero_points(check, traits, inputs, 2, weights.type, product, false);
  }
};

}  // namespace detail

/// Inputs: a, b, a's zero points and b's zero points. Each tensor of zero points is a single value; or a vector with a
/// value for each row of a or each column of b; or a tensor that broadcasts to [..., rows, 1] for a or to
/// [..., 1, columns] for b. The output is I32.
struct IntegerMatMulSpec {
  using Options = IntegerMatMulOptions;
  static constexpr const char* name = "integer_matmul";
  static constexpr Traits traits{
      .inputs = {2, 4}, .input_names = {"a", "b", "a_zero_point", "b_zero_point"}, .data = 1};

  static void infer(Checker& check, Descriptions inputs, const Options& /*options*/, OutputList& outputs) {
    const Description a = inputs[0], b = inputs[1];
    detail::check_bytes(check, "a", a);
    detail::check_bytes(check, "b", b);
    const detail::MatMulShape shape = detail::place_matmul(check, a.shape, b.shape, {});
    if (!detail::check_byte_depth(check, shape.depth)) return;
    detail::place_zero_points(check, traits, inputs, 2, a.element, shape, true);
    detail::place_zero_points(check, traits, inputs, 3, b.element, shape, false);
    outputs.add(TensorInfo<I32>(shape.output));
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

/// IntegerMatMulSpec where b is a constant matrix of weights, in order `io` or `oi`. Inputs: a, a's zero points and the
/// weights' zero points.
struct IntegerFullyConnectedSpec : detail::IntegerLayerSpec<IntegerMatMulOptions> {
  static constexpr const char* name = "integer_fully_connected";
  static constexpr Traits traits{
      .inputs = {1, 3}, .input_names = {"input", "input_zero_point", "weight_zero_point"}, .data = 1};

  static detail::MatMulShape place(Checker& check, const Description& input, const WeightsInfo& weights) {
    detail::place_dense(check, input, weights, {.last_axis = true});
    return detail::place_matmul(check, input.shape, weights.shape, {.transpose_b = weights.order == WeightOrder::oi});
  }

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const detail::MatMulShape shape = place(check, inputs[0], arguments.weights);
    check_operands(check, traits, inputs, arguments.weights, shape);
    outputs.add(TensorInfo<I32>(shape.output));
  }

  static void fields(auto& /*options*/, auto /*visit*/) {}
};

/// Inputs: an image, its one zero point, and the weights' zero point or a vector of one for each output channel.
/// Padding adds nothing to a sum. The output is I32, in the image's layout.
struct IntegerConv2dSpec : detail::IntegerLayerSpec<IntegerConv2dOptions> {
  static constexpr const char* name = "integer_conv2d";
  static constexpr Traits traits{.inputs = {1, 3},
                                 .input_names = {"input", "input_zero_point", "weight_zero_point"},
                                 .data = 1,
                                 .axes = AxisRule::image};

  static detail::ConvLayer place(Checker& check, const Description& input, const Arguments& arguments) {
    const Options& o = arguments.options;
    return Conv2dSpec::place(check, input, {arguments.weights, {}, {o.stride, o.dilation, o.padding, o.groups}});
  }

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const detail::ConvLayer layer = place(check, inputs[0], arguments);
    detail::MatMulShape pixel;
    pixel.depth = layer.filter.depth();
    pixel.columns = layer.filter.outputs.extent;
    check_operands(check, traits, inputs, arguments.weights, pixel);
    outputs.add(inputs[0].as<I32>().with_shape(layer.output));
  }

  static void fields(auto& options, auto visit) {
    detail::window_fields(options, visit);
    visit("groups", options.groups);
  }
};

}  // namespace lanewise
