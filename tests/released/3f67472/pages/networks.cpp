#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/net/net.hpp>
#include <iostream>
#include <lanewise/net/print.hpp>
void page() {


const lw::Tensor<lw::F32, lw::NHWC> image({1, 32, 32, 3});
const lw::Tensor<lw::F32> filters({8, 3, 3, 3});

lw::Network network;
network.add_input("image", image.info());
network.add<lw::Conv2d<lw::F32, lw::NHWC>>("conv", {"image"}, {.weights = {filters, lw::WeightOrder::ohwi}});
network.add<lw::Activation<lw::F32, lw::NHWC>>("relu", {"conv"});
network.add<lw::Reduce<lw::F32, lw::NHWC>>("sum", {"relu"}, {.axes = {1, 2}});
network.add_output("features", "sum");

const lw::CompiledNetwork compiled = lw::compile(network).value();
lw::Runner runner(compiled);
std::vector<float> features(8);
runner.run({image}, {features});
{
runner.run({image}, {features}, {}, [](const lw::NodeReport& report) {
  std::printf("%s: %g after %g us\n", report.node.name.c_str(), report.output<lw::F32>().values()[0], report.time.count() / 1e3);
});
{
lw::Network total;
total.add_input("step", lw::TensorInfo<lw::F32>({4}));
total.add_state("sum", lw::TensorInfo<lw::F32>({4}));
total.add<lw::Elementwise<lw::F32>>("add", {"sum", "step"});
total.feed_back("add", "sum");
total.add_output("so far", "add");

lw::Runner stream(lw::compile(total).value());
stream.state<lw::F32>("sum").values()[0] = 10;  // The view lasts until the next run.
stream.reset_state();
{



std::cout << compiled;  // "conv" = conv2d("image"; clamp={0, inf}) -> F32 NHWC [1, 30, 30, 8]
lw::write_graphviz(std::cout, network);
}}}}
