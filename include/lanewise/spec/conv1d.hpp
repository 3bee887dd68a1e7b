// The options, checks and output shapes of one-dimensional convolution.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lanewise/spec/conv_layer.hpp"

namespace lanewise {

struct Conv1dOptions {
  int stride = 1;
  int dilation = 1;
  Padding1d padding{};
  int groups = 1;
  Clamp clamp{};
  /// If set, data are [batch, channels, steps], as in PyTorch and ONNX. The default, [batch, steps, channels], is
  /// faster.
  bool channels_first = false;
  /// If set, the steps before the input come from a history, which each run updates. Streaming needs causal padding,
  /// and a number of input steps that is a multiple of the stride.
  bool streaming = false;
  /// Like Conv2dOptions::block: each output step packs the channels of this many adjacent output steps of an original
  /// layer with a smaller stride.
  int block = 1;
  /// Lets F32 layers use Winograd's method, which takes about a tenth less time but has a wider error bound. A stream
  /// never uses it.
  bool winograd = false;
};

namespace detail {

struct Conv1dLayer {
  Filter filter;
  std::size_t batch = 0, channels = 0;
  WindowAxis steps;

  Shape history() const { return {batch, steps.before, channels}; }
};

constexpr Shape sequence_shape(std::size_t batch, std::size_t steps, std::size_t channels, bool channels_first) {
  return channels_first ? Shape{batch, channels, steps} : Shape{batch, steps, channels};
}

}  // namespace detail

/// With `streaming`, the second input is the history: a state with the input's dtype and parameters. The history's
/// shape is [batch, (taps - 1) * dilation, channels], even with `channels_first`. Each run moves it along, unless there
/// is a third input, the position: an I64 state of shape [1]. The history is then a ring whose oldest step is at that
/// position, modulo its length, and a run writes only the new steps.
struct Conv1dSpec : detail::LayerSpec<Conv1dOptions> {
  static constexpr const char* name = "conv1d";
  static constexpr Traits traits{.inputs = {1, 3},
                                 .input_names = {"input", "history", "position"},
                                 .data = 0b11,
                                 .first_state = 1,
                                 .clamps = true};

  static detail::Conv1dLayer place(Checker& check, const Shape& input, const Arguments& arguments) {
    using Rule = Padding1d::Rule;
    const auto& [weights, bias, options] = arguments;
    const Padding1d& padding = options.padding;
    check.rank("input", input, 3);
    check.at_least("stride", options.stride, 1);
    check.at_least("dilation", options.dilation, 1);
    check.at_least("padding before", padding.before, 0);
    check.at_least("padding after", padding.after, 0);
    check.choice("padding rule", padding.rule, Rule::causal);
    check.that(padding.rule == Rule::given || (padding.before == 0 && padding.after == 0),
               {"padding has a rule and amounts too; expected one"});
    check.that(!options.streaming || padding.rule == Rule::causal, {"streaming needs Padding1d::causal()"});
    const detail::Filter filter = detail::filter_of(check, weights, 3);
    const std::size_t channels = input[options.channels_first ? 1 : 2];
    if (!detail::check_groups(check, options.groups, channels, filter, weights)) return {};

    detail::WindowAxis steps{.input = input[options.channels_first ? 2 : 1],
                             .taps = filter.width.extent,
                             .stride = detail::to_size(options.stride),
                             .dilation = detail::to_size(options.dilation),
                             .before = detail::to_size(padding.before),
                             .after = detail::to_size(padding.after)};
    if (padding.rule == Rule::causal) steps.before = steps.span() - 1;
    const bool same = padding.rule == Rule::same || padding.rule == Rule::same_lower;
    if (options.streaming && steps.input == 0) {  // A stream may have an empty block.
      detail::check_window_taps(check, "length", steps);
      steps.output = 0;
    } else {
      detail::place_window(check, "length", steps,
                           {.padding = {.automatic = same, .lower = padding.rule == Rule::same_lower}});
    }
    check.that(!options.streaming || steps.input % steps.stride == 0,
               {"input has ", steps.input, " steps; streaming needs a multiple of the stride, ", steps.stride});
    check.addressable("padded input", {input[0], steps.padded(), std::max(channels, filter.outputs.extent)});
    detail::check_block(check, {1, options.block}, {{}, steps}, filter.outputs.extent, options.groups);
    return {filter, input[0], channels, steps};
  }

  static void infer(Checker& check, Descriptions inputs, const Arguments& arguments, OutputList& outputs) {
    const Description input = inputs[0];
    const Options& options = arguments.options;
    const detail::Conv1dLayer layer = place(check, input.shape, arguments);
    check.that((inputs.size() > 1) == options.streaming,
               {options.streaming ? "history is missing; streaming needs it" : "history is given without streaming"});
    if (check && options.streaming) {
      check.shape("history", inputs[1].shape, layer.history());
      check.that(inputs[1].params == input.params, {"history's parameters differ from the input's"});
    }
    if (inputs.size() > 2) {
      const Description position = inputs[2];
      check.that(position.is<I64>(), {"position is ", position.dtype, "; expected I64"});
      check.shape("position", position.shape, {1});
    }
    const Shape shape =
        detail::sequence_shape(layer.batch, layer.steps.output, layer.filter.outputs.extent, options.channels_first);
    add_output(check, input, input.with_shape(shape), layer.filter, arguments, outputs);
  }

  static void fields(auto& options, auto visit) {
    detail::window_fields(options, visit);
    visit("groups", options.groups);
    visit("clamp", options.clamp);
    visit("channels_first", options.channels_first);
    visit("streaming", options.streaming);
    visit("block", options.block);
    visit("winograd", options.winograd);
  }
};

}  // namespace lanewise
