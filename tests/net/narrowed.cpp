// The forms of operators that hold fewer kernels: they give the full operator's bits, or refuse.
#include <cstddef>
#include <string>
#include <vector>

#include "helpers.hpp"
#include "lanewise/lanewise.hpp"
#include "lanewise/net/write_source.hpp"

namespace test {
namespace {

template <class Op, class Input, class... Arguments>
Floats result_of(const Input& x, const lw::Shape& output, const Arguments&... arguments) {
  Input y(output);
  const Op plan(x.info(), y.info(), arguments...);
  std::vector<std::byte> workspace(plan.workspace_size());
  plan.run(x, y, {.workspace = workspace});
  return values_of(y);
}

template <class Op, class Input, class... Arguments>
void check_no_kernel(const Input& x, const lw::Shape& output, const Arguments&... arguments) {
  check_holds(raised_by([&] { result_of<Op>(x, output, arguments...); }), "this narrowed form");
}

TEST_CASE("narrowed: convolution") {
  using Direct = lw::Conv2d<lw::F32, lw::NHWC>::OnlyDirect;
  Random random(5);
  const auto x = random_floats<lw::NHWC>({1, 9, 9, 5}, random);
  const auto filters = random_floats({4, 3, 3, 5}, random);
  const lw::Weights weights(filters, lw::WeightOrder::ohwi);
  const lw::Conv2dOptions strided{.stride = {2, 2}};
  CHECK(result_of<Direct>(x, {1, 4, 4, 4}, weights, lw::Bias(), strided) ==
        values_of(lw::conv2d(x, weights, {}, strided)));
  check_no_kernel<Direct>(x, {1, 7, 7, 4}, weights);
}

TEST_CASE("narrowed: depthwise convolution") {
  using Depthwise = lw::DepthwiseConv2d<lw::F32, lw::NHWC>;
  using Options = lw::DepthwiseConv2dOptions;
  Random random(1);
  const auto x = random_floats<lw::NHWC>({1, 9, 9, 5}, random);
  const auto once = random_floats({1, 3, 3, 5}, random), twice = random_floats({1, 3, 3, 10}, random);
  const lw::Weights weights(once, lw::WeightOrder::ihwo);
  const Options strided{.stride = {2, 2}};
  CHECK(result_of<Depthwise::Only<3, 2>>(x, {1, 4, 4, 5}, weights, lw::Bias(), strided) ==
        values_of(lw::depthwise_conv2d(x, weights, {}, strided)));
  check_no_kernel<Depthwise::Only<3, 2>>(x, {1, 7, 7, 5}, weights);
  check_no_kernel<Depthwise::Only<3, 2>>(x, {1, 4, 7, 5}, weights, lw::Bias(), Options{.stride = {2, 1}});
  check_no_kernel<Depthwise::Only<3, 2>>(x, {1, 4, 4, 10}, lw::Weights(twice, lw::WeightOrder::ihwo), lw::Bias(),
                                         strided);
}

TEST_CASE("narrowed: pooling, resizing and softmax") {
  Random random(2);
  const auto x = random_floats<lw::NHWC>({1, 2, 2, 3}, random), grey = random_floats<lw::NHWC>({1, 2, 2, 1}, random);
  using Global = lw::Pool2d<lw::F32, lw::NHWC>::Only<lw::PoolKind::max, true>;
  const lw::Pool2dOptions global{.global = true};
  CHECK(result_of<Global>(x, {1, 1, 1, 3}, global) == values_of(lw::pool2d(x, global)));
  check_no_kernel<Global>(x, x.shape());
  check_no_kernel<Global>(grey, {1, 1, 1, 1}, global);
  check_no_kernel<Global>(x, {1, 1, 1, 3}, lw::Pool2dOptions{.kind = lw::PoolKind::l2, .global = true});

  using Bilinear = lw::Resize<lw::F32, lw::NHWC>::Only<lw::ResizeKind::bilinear>;
  const lw::ResizeOptions larger{.size = {3, 3}};
  CHECK(result_of<Bilinear>(x, {1, 3, 3, 3}, larger) == values_of(lw::resize(x, larger)));
  check_no_kernel<Bilinear>(x, {1, 3, 3, 3}, lw::ResizeOptions{.kind = lw::ResizeKind::nearest, .size = {3, 3}});
  check_no_kernel<Bilinear>(x, {1, 1, 1, 3}, lw::ResizeOptions{.size = {1, 1}, .antialias = true});

  using Rows = lw::Softmax<lw::F32>::OnlyRows;
  const auto rows = random_floats({2, 4096}, random), longer = random_floats({1, 4097}, random);
  CHECK(result_of<Rows>(rows, rows.shape()) == values_of(lw::softmax(rows)));
  check_no_kernel<Rows>(longer, longer.shape());
  check_no_kernel<Rows>(rows, rows.shape(), lw::SoftmaxOptions{.axis = 0});
  check_no_kernel<Rows>(rows, rows.shape(), lw::SoftmaxOptions{.log = true});
}

TEST_CASE("narrowed: functions of each element") {
  using enum lw::ActivationKind;
  Random random(3);
  const auto x = random_floats({19}, random);
  using Two = lw::Activation<lw::F32>::Only<selu, relu6>;
  for (const lw::ActivationKind kind : {selu, relu6})
    CHECK(result_of<Two>(x, x.shape(), lw::ActivationOptions{kind}) == values_of(lw::activation(x, {kind})));
  check_no_kernel<Two>(x, x.shape(), lw::ActivationOptions{elu});  // Though it has the formula of selu.

  using Sine = lw::Chain<lw::F32>::Only<lw::UnaryKind::sin>;
  const auto plan = [&](const lw::ChainStep& step) {
    return raised_by([&] { const Sine chain(x.info(), {}, x.info(), {{step}}); });
  };
  CHECK(plan({.kind = lw::StepKind::unary, .unary = {lw::UnaryKind::sin}}).empty());
  // The two kinds have the same number.
  static_assert(static_cast<int>(lw::UnaryKind::sin) == static_cast<int>(mish));
  check_holds(plan({.activation = {mish}}), "this narrowed form");
}

TEST_CASE("narrowed: exported source names a form only where it serves") {
  const auto source_for = [](const lw::Shape& shape) {
    lw::Network network;
    network.add_input("x", lw::TensorInfo<lw::F32, lw::NHWC>(shape));
    network.add<lw::Activation<lw::F32, lw::NHWC>>("a", {"x"}, {lw::ActivationKind::gelu});
    network.add<lw::Pool2d<lw::F32, lw::NHWC>>("p", {"a"}, {.global = true});
    network.add_output("y", "p");
    return lw::write_source(network, {}).value().source;
  };
  check_holds(source_for({1, 2, 2, 3}), "::Only<ActivationKind::gelu>>(");
  check_holds(source_for({1, 2, 2, 3}), "add<Pool2d<F32, NHWC>::Only<PoolKind::max, true>>(");
  check_holds(source_for({1, 2, 2, 1}), "add<Pool2d<F32, NHWC>>(");
}

}  // namespace
}  // namespace test
