// One node at a time: checking it, inferring its outputs, finding its plan, and running it on constants.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/graph/node.hpp"
#include "lanewise/graph/vertex.hpp"

namespace lanewise {
class Network;
}

namespace lanewise::detail {

// Checks the description of an input, a constant or a state.
inline Status check_source(const Node& node) {
  Checker check(name_of(node.kind));
  check.that(node.inputs.empty(), {"it has ", node.inputs.size(), " inputs; expected none"});
  if (!check.that(node.outputs.size() == 1, {"it has ", node.outputs.size(), " descriptions; expected 1"}))
    return check.status();
  const Description& info = node.outputs[0];
  check.that(info.type != nullptr && info.dtype == info.type->name && info.element_size == info.type->size &&
                 info.own_params == nullptr,
             {"its description is not that of a dtype whose Params are NoParams, FixedPoint or Affine"});
  if (check && check.tensor("its", info) && (node.kind == NodeKind::constant || node.recipe.constant.present())) {
    const std::size_t size = node.recipe.constant.bytes().size();
    check.that(size == info.bytes(), {"its buffer has ", size, " bytes; shape ", info.shape, " needs ", info.bytes()});
  }
  return check.status();
}

// The inputs as the operator sees them: each data input is marked with the node's layout, whatever its rank.
inline std::vector<Description> as_operands(const Recipe& recipe, std::vector<Description> inputs) {
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (recipe.operation.traits().is_data(k) && !recipe.data.layout.empty()) inputs[k].layout = recipe.data.layout;
  }
  return inputs;
}

// Checks the number, dtype and layout of the inputs against the recipe. A Plain tensor may go to an operator of any
// layout. A recipe with no layout gets that of its first data input that is an image, or else Plain.
inline bool check_operands(Checker& check, Recipe& recipe, std::span<const Description> inputs) {
  const Traits& traits = recipe.operation.traits();
  const auto [least, most] = traits.inputs;
  if (!check.that(inputs.size() >= std::max<std::size_t>(least, 1) && inputs.size() <= most,
                  {"it has ", inputs.size(), " inputs; expected ",
                   least == most           ? ""
                   : inputs.size() < least ? "at least "
                                           : "at most ",
                   inputs.size() < least ? least : most})) {
    return false;
  }
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (traits.is_data(k) && recipe.data.layout.empty() && inputs[k].is_image()) recipe.data.layout = inputs[k].layout;
  }
  if (recipe.data.layout.empty()) recipe.data.layout = Plain::name;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Description& input = inputs[k];
    if (!traits.is_data(k)) continue;
    if (const DtypeInfo* const dtype = recipe.data.dtype)
      check.that(input.dtype == dtype->name, {"an input is ", input.dtype, "; expected ", dtype->name});
    check.that(recipe.any_layout || !input.is_image() || input.layout == recipe.data.layout,
               {"an input is ", input.layout, "; expected ", recipe.data.layout});
  }
  return static_cast<bool>(check);
}

// Gives output k the quantisation parameters that were stated for it. If none were stated, it keeps its defaults, or
// the check fails if the operator has no defaults.
inline void settle_params(Checker& check, std::span<const AnyParams> stated, std::size_t k, Description& output,
                          OutputParams source) {
  if (stated.empty()) {
    check.that(source == OutputParams::usual || output.kind() != DtypeKind::affine,
               {"its output needs parameters; state them with with_params"});
  } else if (stated.size() == 1 || k < stated.size()) {
    const AnyParams& params = stated[stated.size() == 1 ? 0 : k];
    if (check.that(params.index() == output.type->params.index(),
                   {"its stated parameters are not those of ", output.dtype}))
      output.params = params;
  }
}

// Checks an operation and sets its outputs. It never raises. If it succeeds, any plan that serves the node can be made
// without an error.
inline Status infer_operation(Node& node, std::vector<Description> inputs) {
  Recipe& recipe = node.recipe;
  const Operation& operation = recipe.operation;
  Checker check(operation.name());
  check.that(!recipe.weights_spent,
             {"its weights were packed and let go by `compile`; start from the network that was compiled"});
  if (!check_operands(check, recipe, inputs)) return check.status();
  inputs = as_operands(recipe, std::move(inputs));

  Description asked = inputs[std::min(operation.traits().first_data(), inputs.size() - 1)];
  if (recipe.result.dtype != nullptr) asked = asked.as(*recipe.result.dtype);
  if (!recipe.result.layout.empty()) asked.layout = recipe.result.layout;
  node.outputs.clear();
  const auto collect = [&](std::size_t k, Description& output, OutputParams source, const char* name) {
    settle_params(check, node.params, k, output, source);
    check.tensor(name, output);
    node.outputs.push_back(output.rank() == 4 ? output : output.with_layout(Plain::name));
  };
  OutputList outputs(check, asked, {}, collect);
  if (check_inputs(check, operation.traits(), inputs)) operation.infer(check, inputs, outputs);
  check.that(!node.outputs.empty(), {"it has no outputs"});
  check.that(node.params.size() <= 1 || node.params.size() == node.outputs.size(),
             {"it has ", node.params.size(), " sets of parameters for ", node.outputs.size(), " outputs"});
  if (check) operation.check_values(check, {inputs, node.outputs});
  return check.status();
}

// The tensors for which an operation is planned. No run's are larger.
struct PlannedTensors {
  Signature signature() const { return {inputs, outputs}; }

  std::vector<Description> inputs, outputs;
};

struct Program;
struct VaryingStep;

// What a network needs in order to take shapes that vary. A Builder gives it to its nodes, so that a program which only
// builds networks of fixed shapes holds none of its code.
class RangeRules {
 public:
  // As `infer_operation`, for inputs of these shapes. It also finds the tensors to plan for.
  virtual Status infer(Node& node, std::vector<Description> inputs, std::vector<Dims> dims,
                       PlannedTensors& planned) const = 0;

  // Adds to a network's program how its shapes vary. `steps` has an item for each node, with any shaper.
  virtual Failure add_shapes(const Network& network, std::span<VaryingStep> steps, Program& program) const = 0;

 protected:
  ~RangeRules() = default;
};

// Checks an operation, sets its outputs, and finds the tensors to plan it for. `dims` has the inputs' shapes, or is
// empty if none of them varies.
inline Status infer_planned(Node& node, std::vector<Description> inputs, std::vector<Dims> dims,
                            PlannedTensors& planned) {
  Recipe& recipe = node.recipe;
  recipe.dims.clear();
  if (dims.empty() && recipe.operation.varying.empty()) {
    const Status status = infer_operation(node, inputs);
    if (status) planned = {as_operands(recipe, std::move(inputs)), node.outputs};
    return status;
  }
  if (recipe.ranges == nullptr) return {recipe.operation.name(), {"its shapes vary, so it must be added by a Builder"}};
  for (std::size_t k = dims.size(); k < inputs.size(); ++k) dims.emplace_back(inputs[k].shape);
  return recipe.ranges->infer(node, std::move(inputs), std::move(dims), planned);
}

// For an operation that has been inferred. If it varies, this also sets its options to the values to plan for.
inline Result<PlannedTensors> planned_tensors(Vertex& vertex) {
  if (!vertex.varies())
    return PlannedTensors{as_operands(vertex.node.recipe, vertex.input_infos()), vertex.node.outputs};
  Node node = vertex.node;
  PlannedTensors planned;
  const Status status = infer_planned(node, vertex.input_infos(), vertex.input_dims(), planned);
  if (!status) return node_error(node, {status.message()});
  vertex.operation() = node.recipe.operation;
  return planned;
}

// Null if the node has no plan for these operands.
inline const Implementation* find_implementation(const Node& node, std::span<const Description> operands) {
  const Recipe& recipe = node.recipe;
  const Signature tensors{operands, node.outputs};
  if (recipe.implementation != nullptr && recipe.implementation->serves(recipe.operation, tensors))
    return recipe.implementation;
  return recipe.registry != nullptr ? recipe.registry->find(recipe.operation, tensors) : nullptr;
}

// An upper bound on the operations on single elements that running the node takes. Unless its traits show otherwise, an
// operator is assumed to combine every input element with every output element.
inline std::size_t folding_cost(const Node& node, const std::vector<Description>& inputs) {
  const Operation& operation = node.recipe.operation;
  std::size_t read = 1, written = 1;
  for (const Description& input : inputs) read = std::max(read, input.shape.elements());
  for (const Constant& weights : operation.constants) read = std::max(read, weights.bytes().size());
  for (const Description& output : node.outputs) written = std::max(written, output.shape.elements());
  const bool linear = operation.traits().moves_values || operation.traits().axes == AxisRule::named;
  if (operation.traits().axes == AxisRule::image && operation.constants.empty() && inputs[0].rank() == 4) {
    const std::size_t channels = std::max<std::size_t>(inputs[0].shape[inputs[0].axes().channels], 1);
    read = std::max(read / channels, channels);  // An output depends on one channel, or on one pixel.
  }
  return linear ? read + written : detail::saturating_product(read, written);
}

// An operation on constants, planned so that its cost is known before it runs.
class Evaluation {
 public:
  Evaluation(const Node& node, const Implementation& implementation, std::span<const Description> operands)
      : outputs_(node.outputs), plan_(implementation.plan(node.recipe.operation, {operands, node.outputs})) {}

  std::size_t workspace_size() const { return plan_->workspace_size(1); }

  // The outputs, or nothing if an index is out of range.
  std::optional<std::vector<Constant>> run(std::span<const void* const> inputs) const {
    std::vector<Constant> results;
    std::vector<void*> targets;
    for (const Description& output : outputs_) {
      Buffer<std::byte> memory(output.bytes());
      targets.push_back(memory.data());
      results.emplace_back(output, std::move(memory));
    }
    Buffer<std::byte> workspace(workspace_size());
    if (!plan_->run({inputs, targets}, {.workspace = {workspace.data(), workspace.size()}})) return std::nullopt;
    return results;
  }

 private:
  std::vector<Description> outputs_;
  std::unique_ptr<const Plan> plan_;
};

}  // namespace lanewise::detail
