// Runs the cases that translate.py wrote to the file $LANEWISE_ONNX_CASES.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "harness/check.hpp"
#include "harness/plan.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/arg_reduce.hpp"
#include "lanewise/spec/batch_norm.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/conv2d.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/depthwise_conv2d.hpp"
#include "lanewise/spec/elementwise.hpp"
#include "lanewise/spec/fully_connected.hpp"
#include "lanewise/spec/lrn.hpp"
#include "lanewise/spec/lstm.hpp"
#include "lanewise/spec/lstm_stacked.hpp"
#include "lanewise/spec/nms.hpp"
#include "lanewise/spec/pad.hpp"
#include "lanewise/spec/pool2d.hpp"
#include "lanewise/spec/reduce.hpp"
#include "lanewise/spec/reshape.hpp"
#include "lanewise/spec/resize.hpp"
#include "lanewise/spec/softmax.hpp"
#include "lanewise/spec/split.hpp"
#include "lanewise/spec/transpose.hpp"

namespace test {
namespace {

constexpr auto& activation = planner<lw::ActivationSpec>;
constexpr auto& convert = planner<lw::ConvertSpec>;
constexpr auto& nms = planner<lw::NmsSpec>;
constexpr auto& elementwise = planner<lw::ElementwiseSpec>;
constexpr auto& lrn = planner<lw::LrnSpec>;
constexpr auto& pool2d = planner<lw::Pool2dSpec>;
constexpr auto& reduce = planner<lw::ReduceSpec>;
constexpr auto& arg_reduce = planner<lw::ArgReduceSpec>;
constexpr auto& resize = planner<lw::ResizeSpec>;
constexpr auto& reshape = planner<lw::ReshapeSpec>;
constexpr auto& transpose = planner<lw::TransposeSpec>;
constexpr auto& pad = planner<lw::PadSpec>;
constexpr auto& concat = planner<lw::ConcatSpec>;
constexpr auto& split = planner<lw::SplitSpec>;
constexpr auto& softmax = planner<lw::SoftmaxSpec>;
constexpr auto& conv2d = layer_planner<lw::Conv2dSpec>;
constexpr auto& depthwise_conv2d = layer_planner<lw::DepthwiseConv2dSpec>;
constexpr auto& fully_connected = layer_planner<lw::FullyConnectedSpec>;

std::vector<double> read_numbers(std::istream& file) {
  std::size_t count = 0;
  file >> count;
  std::vector<double> values(count);
  for (double& value : values) {
    file >> value;
    value = static_cast<float>(value);
  }
  return values;
}

std::vector<Data> read_tensors(std::istream& file) {
  std::size_t count = 0;
  file >> count;
  std::vector<Data> tensors(count);
  for (Data& tensor : tensors) {
    for (const double extent : read_numbers(file)) tensor.shape.push_back(static_cast<std::size_t>(extent));
    tensor.stored = read_numbers(file);
  }
  return tensors;
}

class OnnxCase {
 public:
  explicit OnnxCase(std::istream& file) {
    file >> op_;
    options_ = read_numbers(file);
    x_ = read_tensors(file);
    y_ = read_tensors(file);
    for (const Data& tensor : x_) {
      constants_.emplace_back(tensor);
      floats_.emplace_back(tensor.stored.begin(), tensor.stored.end());
    }
  }

  void judge() {
    if (op_ == "lstm") return judge_lstm();
    const Planner planner = plan();
    std::vector<Expected> expected;
    for (const Data& y : y_) {
      double size = 1;
      for (const double value : y.stored) size = std::max(size, std::abs(value));
      Expected& result = expected.emplace_back(y);
      for (std::size_t i = 0; i < y.stored.size(); ++i) result.add(y.real(i), size);
    }
    check({planner, x_}, expected);
  }

 private:
  // Each takes the next option. A braced list is evaluated in order.
  float real() { return static_cast<float>(options_.at(next_++)); }
  int integer() { return static_cast<int>(real()); }
  bool flag() { return real() != 0; }
  template <class Kind>
  Kind kind() {
    return static_cast<Kind>(integer());
  }
  lw::Size2d size() { return {integer(), integer()}; }
  lw::Padding padding() { return {integer(), integer(), integer(), integer(), flag()}; }
  template <class List>
  List list(std::size_t most = lw::max_rank) {
    List items;
    for (; most > 0 && next_ < options_.size(); --most) items.push_back(integer());
    return items;
  }

  lw::Bias bias() const { return floats_.size() > 2 ? lw::Bias(floats_[2]) : lw::Bias(); }

  Planner plan() {
    if (op_ == "elementwise") return elementwise({kind<lw::ElementwiseKind>()});
    if (op_ == "concat") return concat({integer()});
    if (op_ == "nms") {
      for (Data& y : y_) y.dtype = Dtype::i32;
      return nms(
          {.max_detections = integer(), .score_threshold = static_cast<float>(options_[2]), .iou_threshold = real()});
    }
    x_.resize(1);
    if (op_ == "activation") {
      lw::ActivationOptions options{.kind = kind<lw::ActivationKind>(), .slope = real()};
      if (options.kind == lw::ActivationKind::clamp) options.clamp = {real(), real()};
      return activation(options);
    }
    if (op_ == "softmax") return softmax({1, integer(), flag()});
    if (op_ == "reshape") return reshape({lw::Extents(y_[0].shape)});
    if (op_ == "transpose") return transpose({list<lw::Axes>()});
    if (op_ == "reduce") {
      lw::ReduceOptions options{.kind = kind<lw::ReduceKind>(), .keep_dims = flag()};
      options.axes = list<lw::Axes>();
      return reduce(options);
    }
    if (op_ == "arg_reduce") {
      y_[0].dtype = Dtype::i32;
      return arg_reduce({kind<lw::ArgReduceKind>(), integer(), flag()});
    }
    if (op_ == "pad") {
      const float value = real();
      return pad({list<lw::Index>(x_[0].shape.rank()), list<lw::Index>(), value});
    }
    if (op_ == "split") {
      lw::SplitOptions options{integer()};
      for (const Data& y : y_) options.sizes.push_back(y.shape[static_cast<std::size_t>(options.axis)]);
      return split(options);
    }
    if (op_ == "fully_connected")
      return fully_connected(constants_[1].weights(flag() ? lw::WeightOrder::oi : lw::WeightOrder::io), bias(), {});
    if (op_.ends_with("Linear")) {
      Data& stored = op_ == "QuantizeLinear" ? y_[0] : x_[0];
      stored.dtype = Dtype::qasymm8;
      stored.affine = {real(), integer()};
      return convert({});
    }
    return plan_on_images();
  }

  Planner plan_on_images() {
    x_[0].layout = y_[0].layout = Layout::nchw;
    if (op_ == "pool2d") return pool2d({kind<lw::PoolKind>(), size(), size(), padding(), flag(), flag(), flag()});
    if (op_ == "lrn") return lrn({lw::NormRegion::across_channels, integer(), real(), real(), real(), true});
    if (op_ == "batch_norm")
      return planner<lw::BatchNormSpec>({{floats_[1], floats_[2], floats_[3], floats_[4]}, {real()}});
    if (op_ == "resize")
      return resize({kind<lw::ResizeKind>(),
                     {static_cast<int>(y_[0].shape[2]), static_cast<int>(y_[0].shape[3])},
                     flag(),
                     flag()});
    const lw::Weights weights = constants_.at(1).weights(lw::WeightOrder::oihw);
    if (op_ == "depthwise_conv2d") return depthwise_conv2d(weights, bias(), {size(), size(), padding()});
    REQUIRE(op_ == "conv2d");
    return conv2d(weights, bias(), {size(), size(), padding(), integer()});
  }

  void judge_lstm() {
    lw::UnstackedGates weights({constants_[1].weights(lw::WeightOrder::oi), constants_[2].weights(lw::WeightOrder::oi),
                                floats_[3], floats_[4], lw::GateOrder::iofg});
    const bool peephole = floats_.size() > 5;
    if (peephole) {
      weights.input.peephole = floats_[5];
      weights.output.peephole = floats_[6];
      weights.forget.peephole = floats_[7];
    }
    const Data &last = y_[0], zeros(last, std::vector<double>(last.stored.size()));
    const Data hidden =
        run({planner<lw::LstmSpec>({weights, {.time_major = true, .peephole = peephole}}), {x_[0], zeros, zeros}},
            {plain({x_[0].shape[0], last.shape[0], last.shape[1]}), last, last})[1];
    for (std::size_t i = 0; i < last.stored.size(); ++i) CHECK(std::abs(hidden.stored[i] - last.stored[i]) <= 1e-5);
  }

  std::string op_;
  std::vector<double> options_;
  std::size_t next_ = 0;
  std::vector<Data> x_, y_;
  std::vector<Constant> constants_;
  std::vector<std::vector<float>> floats_;
};

TEST_CASE("ONNX's and PyTorch's cases", "[.onnx]") {
  const char* const path = std::getenv("LANEWISE_ONNX_CASES");
  REQUIRE(path != nullptr);
  std::ifstream file(path);
  int count = 0;
  for (std::string name; file >> name; ++count) {
    INFO(name);
    OnnxCase(file).judge();
  }
  CHECK(count > 250);
}

}  // namespace
}  // namespace test
