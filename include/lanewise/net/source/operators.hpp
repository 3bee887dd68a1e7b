// How exported source names each operator of the library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/net/node.hpp"
#include "lanewise/net/source/literals.hpp"
#include "lanewise/net/source/narrowing.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/attention.hpp"
#include "lanewise/spec/batch_norm.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/chain.hpp"
#include "lanewise/spec/compare.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/conv1d.hpp"
#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/conv_transpose2d.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/cumulative_sum.hpp"
#include "lanewise/spec/decode_boxes.hpp"
#include "lanewise/spec/depth_to_space.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"
#include "lanewise/spec/detection.hpp"
#include "lanewise/spec/division.hpp"
#include "lanewise/spec/elementwise.hpp"
#include "lanewise/spec/fully_connected.hpp"
#include "lanewise/spec/fused_layers.hpp"
#include "lanewise/spec/gather.hpp"
#include "lanewise/spec/group_norm.hpp"
#include "lanewise/spec/integer_products.hpp"
#include "lanewise/spec/layer_norm.hpp"
#include "lanewise/spec/lcn.hpp"
#include "lanewise/spec/logic.hpp"
#include "lanewise/spec/lp_norm.hpp"
#include "lanewise/spec/lrn.hpp"
#include "lanewise/spec/lstm.hpp"
#include "lanewise/spec/matmul.hpp"
#include "lanewise/spec/nms.hpp"
#include "lanewise/spec/one_hot.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/pool2d.hpp"
#include "lanewise/spec/quantise_linear.hpp"
#include "lanewise/spec/recurrent.hpp"
#include "lanewise/spec/reduce.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/resize.hpp"
#include "lanewise/spec/scaled_fully_connected.hpp"
#include "lanewise/spec/scatter.hpp"
#include "lanewise/spec/slice.hpp"
#include "lanewise/spec/softmax.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/tile.hpp"
#include "lanewise/spec/top_k.hpp"
#include "lanewise/spec/transpose.hpp"
#include "lanewise/spec/triangle.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise::detail {

struct TypedOperator {
  // Such as "Conv2d<F32, NHWC>".
  std::string type_for(const Node& node, std::span<const Description> inputs) const {
    const Recipe& recipe = node.recipe;
    const std::size_t data = recipe.operation.traits().first_data();
    const std::string_view to = recipe.result.layout.empty() ? recipe.data.layout : recipe.result.layout;
    const bool reorders = to != recipe.data.layout && to != Plain::name && recipe.data.layout != Plain::name;
    std::string list;
    for (const char letter : parameters) {
      if (letter == 'D') append_item(list, inputs[data].dtype);
      if (letter == 'O') append_item(list, node.outputs[0].dtype);
      if (letter == 'I') append_item(list, inputs[data == 0 ? 1 : 0].dtype);
      if (letter == 'L' && recipe.data.layout != Plain::name) append_item(list, recipe.data.layout);
      if (letter == 'T' && reorders) append_item(list, text({recipe.data.layout, ", ", to}));
    }
    return text({name, "<", list, ">", narrowing(node, inputs[0])});
  }

  std::string_view name, header;
  // A letter for each of the template's parameters. D, O and I are the dtypes of the data, the output and the indices.
  // L is the data's layout, and T is the two layouts of a conversion that changes the layout.
  std::string_view parameters;
  bool (*matches)(const Operation&);
  std::string (*options)(const Operation&);  // As an initialiser.
};

template <OperatorSpec S>
constexpr TypedOperator typed(std::string_view name, std::string_view header, std::string_view parameters) {
  return {name, header, parameters, [](const Operation& operation) { return operation.is<S>(); },
          [](const Operation& operation) {
            using Options = typename S::Options;
            return designated<SourceStyle>(*operation.options<Options>(),
                                           [](Options& options, auto visit) { S::fields(options, visit); });
          }};
}

// The table's entry for an operation, or null for a user's own operator.
inline const TypedOperator* typed_operator(const Operation& operation) {
  static constexpr TypedOperator all[] = {
      typed<ActivationSpec>("Activation", "activation", "D"),
      typed<ArgReduceSpec>("ArgReduce", "arg_reduce", "D"),
      typed<AttentionSpec>("Attention", "attention", "D"),
      typed<BatchNormSpec>("BatchNorm", "batch_norm", "DL"),
      typed<BroadcastSpec>("Broadcast", "tile", "D"),
      typed<CastSpec>("Cast", "cast", "DO"),
      typed<ChainSpec>("Chain", "chain", "D"),
      typed<ClassifySpec>("Classify", "compare", ""),
      typed<CompareSpec>("Compare", "compare", "D"),
      typed<ConcatSpec>("Concat", "concat", "D"),
      typed<Conv1dSpec>("Conv1d", "conv1d", "D"),
      typed<Conv2dSpec>("Conv2d", "conv2d", "DL"),
      typed<ConvTranspose2dSpec>("ConvTranspose2d", "conv_transpose2d", "DL"),
      typed<ConvertSpec>("Convert", "convert", "DOT"),
      typed<CopySpec>("Copy", "copy", "D"),
      typed<CumulativeSumSpec>("CumulativeSum", "cumulative_sum", "D"),
      typed<DecodeBoxesSpec>("DecodeBoxes", "decode_boxes", ""),
      typed<DepthToSpaceSpec>("DepthToSpace", "depth_to_space", "DL"),
      typed<DepthwiseConv2dSpec>("DepthwiseConv2d", "depthwise_conv2d", "DL"),
      typed<DequantiseLinearSpec>("DequantiseLinear", "quantise_linear", "D"),
      typed<DetectionSpec>("DetectionPostProcess", "detection", ""),
      typed<DivisionSpec>("Division", "division", "D"),
      typed<DynamicFullyConnectedSpec>("DynamicFullyConnected", "dynamic_fully_connected", "DL"),
      typed<DynamicQuantiseSpec>("DynamicQuantise", "quantise_linear", "O"),
      typed<ElementwiseSpec>("Elementwise", "elementwise", "D"),
      typed<FullyConnectedSpec>("FullyConnected", "fully_connected", "DL"),
      typed<FusedConv2dSpec>("FusedConv2d", "fused_conv2d", "DL"),
      typed<FusedDepthwiseConv2dSpec>("FusedDepthwiseConv2d", "fused_depthwise_conv2d", "DL"),
      typed<FusedFullyConnectedSpec>("FusedFullyConnected", "fused_fully_connected", "DL"),
      typed<GatherSpec>("Gather", "gather", "DI"),
      typed<GatherElementsSpec>("GatherElements", "gather", "DI"),
      typed<GatherNdSpec>("GatherNd", "gather", "DI"),
      typed<GroupNormSpec>("GroupNorm", "group_norm", "DL"),
      typed<GruSpec>("Gru", "recurrent", "D"),
      typed<InstanceNormSpec>("InstanceNorm", "group_norm", "DL"),
      typed<IntegerConv2dSpec>("IntegerConv2d", "integer_conv2d", "DL"),
      typed<IntegerFullyConnectedSpec>("IntegerFullyConnected", "integer_matmul", "D"),
      typed<IntegerMatMulSpec>("IntegerMatMul", "integer_matmul", "D"),
      typed<LayerNormSpec>("LayerNorm", "layer_norm", "D"),
      typed<LcnSpec>("Lcn", "lcn", "DL"),
      typed<LogicSpec>("Logic", "logic", ""),
      typed<LogicalNotSpec>("LogicalNot", "logic", ""),
      typed<LpNormSpec>("LpNorm", "lp_norm", "D"),
      typed<LrnSpec>("Lrn", "lrn", "DL"),
      typed<LstmSpec>("Lstm", "lstm", "D"),
      typed<MatMulSpec>("MatMul", "matmul", "D"),
      typed<NmsSpec>("Nms", "nms", ""),
      typed<OneHotSpec>("OneHot", "one_hot", "DI"),
      typed<PadSpec>("Pad", "pad", "D"),
      typed<Pool2dSpec>("Pool2d", "pool2d", "DL"),
      typed<QuantiseLinearSpec>("QuantiseLinear", "quantise_linear", "O"),
      typed<ReduceSpec>("Reduce", "reduce", "D"),
      typed<ReshapeSpec>("Reshape", "reshape", "D"),
      typed<ResizeSpec>("Resize", "resize", "DL"),
      typed<RmsNormSpec>("RmsNorm", "layer_norm", "D"),
      typed<RnnSpec>("Rnn", "recurrent", "D"),
      typed<ScaledFullyConnectedSpec>("ScaledFullyConnected", "scaled_fully_connected", "D"),
      typed<ScatterElementsSpec>("ScatterElements", "scatter", "DI"),
      typed<ScatterNdSpec>("ScatterNd", "scatter", "DI"),
      typed<SequenceLstmSpec>("SequenceLstm", "recurrent", "D"),
      typed<SliceSpec>("Slice", "slice", "D"),
      typed<SoftmaxSpec>("Softmax", "softmax", "D"),
      typed<SpaceToDepthSpec>("SpaceToDepth", "depth_to_space", "DL"),
      typed<SplitSpec>("Split", "split", "D"),
      typed<TileSpec>("Tile", "tile", "D"),
      typed<TopKSpec>("TopK", "top_k", "D"),
      typed<TransposeSpec>("Transpose", "transpose", "D"),
      typed<TriangleSpec>("Triangle", "triangle", "D"),
      typed<UnarySpec>("Unary", "unary", "D"),
      typed<WhereSpec>("Where", "where", "D"),
  };
  const auto* const found =
      std::ranges::find_if(all, [&](const TypedOperator& each) { return each.matches(operation); });
  return found == std::end(all) ? nullptr : found;
}

}  // namespace lanewise::detail
