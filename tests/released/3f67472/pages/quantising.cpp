#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/io/onnx.hpp>
#include <lanewise/net/quantise.hpp>
void page() {



const lw::Network network = lw::read_onnx("model.onnx").value();
std::vector<lw::Tensor<lw::F32>> samples;  // Fill these.
const lw::QuantisedNetwork result = lw::quantise(network, samples, {.dtype = &lw::dtype_info<lw::QASYMM8>}).value();

for (const lw::NodeError& node : result.nodes) std::printf("%s %g\n", node.name.c_str(), node.error);
const lw::CompiledNetwork compiled = lw::compile(result.network).value();
{
const auto read = [](std::size_t k) -> lw::Result<lw::Sample> {
  const lw::Tensor<lw::F32> image({1, 1, 28, 28});  // Read number k here, or return an lw::Error.
  return lw::Sample{.inputs = {lw::Constant(image)}, .name = "photo " + std::to_string(k)};
};
const auto streamed = lw::quantise(network, {500, read});
}}
