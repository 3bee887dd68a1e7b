// The operators that the reader supports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string_view>

#include "lanewise/io/tflite/lower/detection.hpp"
#include "lanewise/io/tflite/lower/functions.hpp"
#include "lanewise/io/tflite/lower/layers.hpp"
#include "lanewise/io/tflite/lower/lstm.hpp"
#include "lanewise/io/tflite/lower/pieces.hpp"
#include "lanewise/io/tflite/lower/shapes.hpp"

namespace lanewise::detail::tflite {

// A table in the schema's BuiltinOptions, and how many of its fields the reader knows.
struct OptionsTable {
  int number = 0;
  unsigned fields = 0;
};

template <class Fields>
inline constexpr OptionsTable table{Fields::number, Fields::fields};

inline constexpr std::size_t any = InputCount::any;

struct Builtin {
  std::string_view name;
  void (*lower)(Call&);
  std::size_t inputs = 1, outputs = 1;  // At most.
  OptionsTable options{};
  Scales scales = Scales::needed;
};

inline constexpr Builtin builtins[] = {
    {.name = "ABS", .lower = lower_abs},
    {.name = "ADD", .lower = lower_elementwise<ElementwiseKind::add>, .inputs = 2, .options = table<schema::Add>},
    {.name = "ADD_N", .lower = lower_add_n, .inputs = any},
    {.name = "ARG_MAX",
     .lower = lower_arg_reduce<ArgReduceKind::max>,
     .inputs = 2,
     .options = table<schema::ArgMax>,
     .scales = Scales::ignored},
    {.name = "ARG_MIN",
     .lower = lower_arg_reduce<ArgReduceKind::min>,
     .inputs = 2,
     .options = table<schema::ArgMin>,
     .scales = Scales::ignored},
    {.name = "AVERAGE_POOL_2D", .lower = lower_pool<PoolKind::average>, .options = table<schema::Pool>},
    {.name = "BATCH_MATMUL", .lower = lower_batch_matmul, .inputs = 2, .options = table<schema::BatchMatMul>},
    {.name = "BATCH_TO_SPACE_ND", .lower = lower_batch_to_space, .inputs = 3, .scales = Scales::ignored},
    {.name = "CAST", .lower = lower_cast, .options = table<schema::Cast>, .scales = Scales::ignored},
    {.name = "CONCATENATION",
     .lower = lower_concatenation,
     .inputs = any,
     .options = table<schema::Concatenation>,
     .scales = Scales::optional},
    {.name = "CONV_2D", .lower = lower_conv, .inputs = 3, .options = table<schema::Conv>},
    {.name = "DEPTHWISE_CONV_2D", .lower = lower_depthwise, .inputs = 3, .options = table<schema::Depthwise>},
    {.name = "DEPTH_TO_SPACE",
     .lower = lower_depth_blocks<schema::DepthToSpace>,
     .options = table<schema::DepthToSpace>,
     .scales = Scales::ignored},
    {.name = "DEQUANTIZE", .lower = lower_dequantize},
    {.name = "DIV", .lower = lower_elementwise<ElementwiseKind::divide>, .inputs = 2, .options = table<schema::Div>},
    {.name = "EXPAND_DIMS", .lower = lower_expand_dims, .inputs = 2, .scales = Scales::ignored},
    {.name = "FULLY_CONNECTED", .lower = lower_fully_connected, .inputs = 3, .options = table<schema::FullyConnected>},
    {.name = "HARD_SWISH", .lower = lower_activation<ActivationKind::hard_swish>},
    {.name = "L2_POOL_2D", .lower = lower_pool<PoolKind::l2>, .options = table<schema::Pool>},
    {.name = "LEAKY_RELU", .lower = lower_leaky_relu, .options = table<schema::LeakyRelu>},
    {.name = "LOCAL_RESPONSE_NORMALIZATION", .lower = lower_lrn, .options = table<schema::Lrn>},
    {.name = "LOGISTIC", .lower = lower_activation<ActivationKind::sigmoid>},
    {.name = "LOG_SOFTMAX", .lower = lower_softmax<true>},
    {.name = "LSTM", .lower = lower_lstm, .inputs = 24, .outputs = 4, .options = table<schema::Lstm>},
    {.name = "MAXIMUM", .lower = lower_elementwise<ElementwiseKind::maximum>, .inputs = 2, .scales = Scales::ignored},
    {.name = "MAX_POOL_2D",
     .lower = lower_pool<PoolKind::max>,
     .options = table<schema::Pool>,
     .scales = Scales::ignored},
    {.name = "MEAN", .lower = lower_reduce<ReduceKind::mean>, .inputs = 2, .options = table<schema::Reducer>},
    {.name = "MINIMUM", .lower = lower_elementwise<ElementwiseKind::minimum>, .inputs = 2, .scales = Scales::ignored},
    {.name = "MUL", .lower = lower_elementwise<ElementwiseKind::multiply>, .inputs = 2, .options = table<schema::Mul>},
    {.name = "NEG", .lower = lower_neg},
    {.name = "PACK", .lower = lower_pack, .inputs = any, .options = table<schema::Pack>, .scales = Scales::ignored},
    {.name = "PAD", .lower = lower_pad, .inputs = 2, .scales = Scales::ignored},
    {.name = "PADV2", .lower = lower_pad, .inputs = 3, .scales = Scales::ignored},
    {.name = "PRELU", .lower = lower_elementwise<ElementwiseKind::prelu>, .inputs = 2},
    {.name = "QUANTIZE", .lower = lower_quantize},
    {.name = "REDUCE_MAX",
     .lower = lower_reduce<ReduceKind::max>,
     .inputs = 2,
     .options = table<schema::Reducer>,
     .scales = Scales::ignored},
    {.name = "REDUCE_MIN",
     .lower = lower_reduce<ReduceKind::min>,
     .inputs = 2,
     .options = table<schema::Reducer>,
     .scales = Scales::ignored},
    {.name = "REDUCE_PROD", .lower = lower_reduce<ReduceKind::product>, .inputs = 2, .options = table<schema::Reducer>},
    {.name = "RELU", .lower = lower_activation<ActivationKind::relu>},
    {.name = "RELU6", .lower = lower_activation<ActivationKind::relu6>},
    {.name = "RELU_0_TO_1", .lower = lower_clamp<0, 1>},
    {.name = "RELU_N1_TO_1", .lower = lower_clamp<-1, 1>},
    {.name = "RESHAPE",
     .lower = lower_reshape,
     .inputs = 2,
     .options = table<schema::Reshape>,
     .scales = Scales::ignored},
    {.name = "RESIZE_BILINEAR",
     .lower = lower_resize<ResizeKind::bilinear, schema::ResizeBilinear>,
     .inputs = 2,
     .options = table<schema::ResizeBilinear>,
     .scales = Scales::ignored},
    {.name = "RESIZE_NEAREST_NEIGHBOR",
     .lower = lower_resize<ResizeKind::nearest, schema::ResizeNearest>,
     .inputs = 2,
     .options = table<schema::ResizeNearest>,
     .scales = Scales::ignored},
    {.name = "SHAPE", .lower = lower_shape, .options = table<schema::Shape>, .scales = Scales::ignored},
    {.name = "SLICE", .lower = lower_slice, .inputs = 3, .scales = Scales::ignored},
    {.name = "SOFTMAX", .lower = lower_softmax<false>, .options = table<schema::Softmax>},
    {.name = "SPACE_TO_BATCH_ND", .lower = lower_space_to_batch, .inputs = 3, .scales = Scales::ignored},
    {.name = "SPACE_TO_DEPTH",
     .lower = lower_depth_blocks<schema::SpaceToDepth>,
     .options = table<schema::SpaceToDepth>,
     .scales = Scales::ignored},
    {.name = "SPLIT",
     .lower = lower_split,
     .inputs = 2,
     .outputs = any,
     .options = table<schema::Split>,
     .scales = Scales::ignored},
    {.name = "SPLIT_V",
     .lower = lower_split_v,
     .inputs = 3,
     .outputs = any,
     .options = table<schema::SplitV>,
     .scales = Scales::ignored},
    {.name = "SQUARE", .lower = lower_square},
    {.name = "SQUARED_DIFFERENCE", .lower = lower_squared_difference, .inputs = 2},
    {.name = "SQUEEZE", .lower = lower_squeeze, .options = table<schema::Squeeze>, .scales = Scales::ignored},
    {.name = "STRIDED_SLICE",
     .lower = lower_strided_slice,
     .inputs = 4,
     .options = table<schema::StridedSlice>,
     .scales = Scales::ignored},
    {.name = "SUB", .lower = lower_elementwise<ElementwiseKind::subtract>, .inputs = 2, .options = table<schema::Sub>},
    {.name = "SUM", .lower = lower_reduce<ReduceKind::sum>, .inputs = 2, .options = table<schema::Reducer>},
    {.name = "TANH", .lower = lower_activation<ActivationKind::tanh>},
    {.name = "TRANSPOSE", .lower = lower_transpose, .inputs = 2, .scales = Scales::ignored},
    {.name = "UNIDIRECTIONAL_SEQUENCE_LSTM",
     .lower = lower_sequence_lstm,
     .inputs = 24,
     .options = table<schema::SequenceLstm>},
    {.name = "UNPACK",
     .lower = lower_unpack,
     .outputs = any,
     .options = table<schema::Unpack>,
     .scales = Scales::ignored},
    {.name = "custom TFLite_Detection_PostProcess", .lower = lower_detection, .inputs = 3, .outputs = 4},
};

// Null if there is none.
inline const Builtin* find_builtin(std::string_view name) {
  const Builtin* const found = std::ranges::find(builtins, name, &Builtin::name);
  return found == std::end(builtins) ? nullptr : found;
}

}  // namespace lanewise::detail::tflite
