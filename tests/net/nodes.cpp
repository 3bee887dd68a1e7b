// Each operator as a node must give what its one-call form does.
#include <cstdint>

#include "helpers.hpp"

namespace test {
namespace {

using lw::F32;
using lw::NCHW;
using lw::QS16;

template <class Op, class X, class Y>
void check_node(const X& x, const typename Op::Arguments& arguments, const Y& expected, bool states_params = false) {
  INFO(Op::name);
  lw::Network network;
  network.add_input("in", x.info());
  lw::Node& node = network.add<Op>("node", {"in"}, arguments);
  if (states_params) node.with_params(expected.params());
  network.add_output("out", "node");
  CHECK(run_network<typename Y::Storage>(network, {x})[0] == values_of(expected));
  CHECK(lw::optimise(network).value().find("node")->outputs[0] == lw::PortInfo(expected.info()));
}

TEST_CASE("network: the operators with one input") {
  Random random(1);
  const auto real = random_floats<NCHW>({1, 3, 4, 5}, random);
  const auto x = lw::convert<QS16>(real, {12});
  const auto matrix = random_floats({2, 60}, random);
  const lw::Weights weights(matrix, lw::WeightOrder::oi);
  check_node<lw::Convert<F32, QS16, NCHW>>(real, {}, x, true);
  check_node<lw::Copy<QS16, NCHW>>(x, {}, x);
  check_node<lw::Transpose<QS16, NCHW>>(x, {}, lw::transpose(x));
  check_node<lw::Softmax<QS16, NCHW>>(x, {}, lw::softmax(x));
  check_node<lw::ArgReduce<QS16, NCHW>>(x, {}, lw::argmax(x));
  check_node<lw::Lrn<QS16, NCHW>>(x, {}, lw::lrn(x, {}, {11}), true);
  check_node<lw::Lcn<QS16, NCHW>>(x, {}, lw::lcn(x, {}, {11}), true);
  check_node<lw::Pool2d<QS16, NCHW>>(x, {.window = {2, 2}}, lw::pool2d(x, {.window = {2, 2}}));
  check_node<lw::Resize<QS16, NCHW>>(x, {.size = {7, 3}}, lw::resize(x, {.size = {7, 3}}));
  check_node<lw::FullyConnected<QS16, NCHW>>(x, {weights}, lw::fully_connected(x, weights, {}, {}, {9}), true);
}

TEST_CASE("network: split and concat, with parameters for each piece") {
  const auto x = lw::Tensor<QS16>::of({4}, {4, 8, 13, 16}, {2});
  lw::Network network;
  network.add_input("in", x.info());
  network.add<lw::Split<QS16>>("split", {"in"}, {.parts = 2}).with_params(lw::FixedPoint{2}, lw::FixedPoint{0});
  network.add<lw::Concat<QS16>>("joined", {{"split", 1}, "split"}).with_params(lw::FixedPoint{1});
  network.add_output("out", "joined");
  CHECK(run_network<std::int16_t>(network, {x})[0] == std::vector<std::int16_t>{6, 8, 2, 4});
}

TEST_CASE("network: the operators on boxes") {
  Random random(2);
  const auto encodings = random_floats({1, 20, 4}, random), scores = random_floats({1, 20, 1}, random);
  const auto anchors = random_floats({20, 4}, random, 0.1, 1);
  lw::Network network;
  network.add_input("encodings", encodings.info());
  network.add_input("scores", scores.info());
  network.add_constant("anchors", anchors);
  network.add<lw::DetectionPostProcess<>>("detect", {"encodings", "scores", "anchors"});
  network.add<lw::DecodeBoxes<>>("boxes", {"encodings", "anchors"});
  network.add<lw::Reshape<F32>>("list", {"scores"}, {{-1}});
  network.add<lw::Nms<>>("nms", {"boxes", "list"}, {.max_detections = 3});
  lw::Network indices = network;
  network.add_output("out", {"detect", 2});
  CHECK(run_network(network, {encodings, scores})[0] ==
        values_of(lw::detection_post_process(encodings, scores, anchors, {}).scores));
  indices.add_output("kept", "nms");
  indices.add_output("count", {"nms", 1});
  const auto kept = lw::nms(lw::decode_boxes(encodings, anchors), lw::reshape(scores, {-1}), {.max_detections = 3});
  CHECK(run_network<std::int32_t>(indices, {encodings, scores}) == std::vector<std::vector<std::int32_t>>{kept, {3}});
}

TEST_CASE("network: mistakes name the node") {
  using Copy = lw::Copy<F32>;
  const auto with = [](const auto& add) {
    lw::Network network;
    network.add_input("in", lw::TensorInfo<F32, NCHW>({1, 2, 3, 4}));
    network.add_input("list", lw::TensorInfo<F32>({2, 3}));
    network.add_output("out", "a");
    add(network);
    return network;
  };
  using N = lw::Network;
  check_error({}, "0 inputs and 0 outputs");  // V1
  check_error(with([](N&) {}), "node 'out': it is not connected: no node is named 'a'");
  check_error(with([](N& n) { n.add<Copy>("a", {"a"}); }), "node 'a': it is in a cycle");
  check_error(with([](N& n) { n.add<Copy>("a", {"b"}), n.add<Copy>("b", {"a"}); }), "node 'b': it is in a cycle");
  check_error(with([](N& n) { n.add<Copy>("a", {"list"}), n.add<Copy>("a", {"list"}); }), "node 'a': two nodes");
  check_error(with([](N& n) { n.add<Copy>("a", {{"list", 1}}); }), "node 'a': it reads output 1 of 'list'");
  check_error(with([](N& n) { n.add<Copy>("a", {}); }), "node 'a': copy: it has 0 inputs; expected 1");
  check_error(with([](N& n) { n.add<lw::Elementwise<F32>>("a", {"list", "list", "list"}); }), "3 inputs; expected 2");
  check_error(with([](N& n) { n.add<lw::Copy<QS16, NCHW>>("a", {"in"}); }), "an input is F32; expected QS16");
  check_error(with([](N& n) { n.add<lw::Copy<F32, lw::NHWC>>("a", {"in"}); }), "an input is NCHW; expected NHWC");
  check_error(with([](N& n) { n.add<lw::Convert<F32, QS16, NCHW>>("a", {"in"}); }), "state them with with_params");
  check_error(with([](N& n) { n.add<Copy>("a", {"list"}).with_params(lw::Affine{}); }), "not those of F32");
  check_error(with([](N& n) { n.add<lw::Reduce<F32>>("a", {"list"}, {.axes = {2}}); }), "node 'a': reduce: axis is 2");
  const Floats few(5);
  check_error(with([&](N& n) { n.add_constant("a", lw::view(lw::TensorInfo<F32>({6}), few)); }),
              "node 'a': constant: its buffer has 20 bytes");
  check_error(with([&](N& n) {
                n.add<lw::FullyConnected<F32>>("a", {"list"},
                                               {{lw::view(lw::TensorInfo<F32>({2, 3}), few), lw::WeightOrder::oi}});
              }),
              "node 'a': fully_connected: weights buffer has 5 elements");
  const N huge = with([](N& n) { n.add<lw::Pad<F32>>("a", {"list"}, {.after = {1000, 1000}}); });
  check_error(huge, "node 'a': it takes the network beyond the memory limit", {.limits = {.memory = 100000}});
  check_error(huge, "beyond the limit of 2 tensors", {.limits = {.tensors = 2}});
}

}  // namespace
}  // namespace test
