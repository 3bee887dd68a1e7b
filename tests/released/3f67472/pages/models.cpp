#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/io/model.hpp>
void page() {


const lw::Result<lw::Network> network = lw::read_model("resnet18.onnx");
if (!network) std::puts(network.message().c_str());

const lw::CompiledNetwork compiled = lw::compile(network.value()).value();
std::vector<float> image(3 * 224 * 224), scores(1000);
lw::Runner(compiled).run({image}, {scores});
{
lw::Network only_holder = lw::read_model("resnet18.onnx").value();
const lw::CompiledNetwork lean = lw::compile(std::move(only_holder)).value();
{
const lw::Model model = lw::open_model("encoder.onnx").value();
for (const lw::ModelPort& input : model.inputs())
  std::printf("%s %s\n", input.name.c_str(), input.shape_text().c_str());  // input_ids [batch, sequence]

const auto shorter = model.build({.shapes = {{"input_ids", {1, 32}}}});
const auto longer = model.build({.extents = {{"sequence", 128}}});
{
const lw::Constant rate(lw::Tensor<lw::I64>::of({}, {16000}));
const auto at_16_khz = model.build({.fixed = {{"sr", rate}}});
{
const auto trunk = model.build({.outputs = {"boxes", "scores"}});
{
const auto streaming = model.build({.states = {{.output = "stateN", .input = "state"}}});
{
const lw::Lowering scale = [](lw::Builder& builder, const lw::ModelNode& node) -> lw::Values {
  if (!builder.require(node.inputs.size() == 1, {"expected one input"})) return {};
  const lw::Value factor = lw::scalar(builder, node.real("factor", 1));
  return {builder.add<lw::ElementwiseSpec>({node.inputs[0], factor}, {.kind = lw::ElementwiseKind::multiply})};
};
const auto custom = model.build({.lowerings = {{"Scale", scale}}});
}}}}}}}
