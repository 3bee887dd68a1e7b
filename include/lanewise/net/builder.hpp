// Builds a network one operation at a time, as readers do. Shapes are inferred at once, and an operation whose inputs
// are all constant is run at once, so the network that results is static.
//
// Nothing here raises an error. After a problem, calls do nothing and return unknown values until the next `begin`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/net/graph.hpp"
#include "lanewise/net/limits.hpp"
#include "lanewise/net/node_list.hpp"
#include "lanewise/net/value.hpp"
#include "lanewise/spec/convert.hpp"
#include "lanewise/spec/reshape.hpp"

namespace lanewise {

/// The dtypes, layouts and parameters of a node that its spec leaves for the caller to choose.
struct NodeTypes {
  /// The parameters of quantised outputs: one for all, or one for each. If empty, the operator's defaults apply.
  std::vector<AnyParams> params{};
  /// The layout in which to read the data inputs. The default is the layout that they are marked with.
  std::string_view layout{};
  const DtypeInfo* to = nullptr;  ///< The dtype of a conversion's output.
  std::string_view to_layout{};   ///< The layout of the output of a conversion, a reshape or a transpose.
  std::string_view suffix{};      ///< Appended to the node's name, for a node that only prepares another's input.
};

class Builder {
 public:
  /// The registry must outlive the network.
  explicit Builder(const Registry& registry, const SizeLimits& limits = {}, std::shared_ptr<detail::BytePool> pool = {})
      : registry_(&registry),
        pool_(std::move(pool)),
        limits_(limits),
        memory_(limits.memory),
        folding_(limits.folding) {}

  const SizeLimits& limits() const { return limits_; }

  /// Starts a part of the model, such as one operator. Error messages about the part start with `subject`, the list of
  /// unsupported features calls it `kind`, and its nodes are named after `name`.
  void begin(std::string subject, std::string kind, std::string name) {
    subject_ = std::move(subject);
    kind_ = std::move(kind);
    name_ = std::move(name);
    failed_ = false;
  }

  /// Whether there has been no problem since `begin`.
  bool ok() const { return !failed_; }

  /// Whether there has been no problem in any part so far.
  bool sound() const { return !fault_ && unsupported_.empty(); }

  /// Records that the model is invalid, with the message `otherwise`, unless `condition` is true. Returns `ok()`.
  LANEWISE_NOINLINE bool require(bool condition, detail::Words otherwise) {
    if (!condition && ok() && !fault_) fault_ = detail::error({subject_, ": ", detail::text(otherwise)});
    failed_ = failed_ || !condition;
    return ok();
  }

  /// Records that the model needs something that lanewise lacks, unless `condition` is true. `feature` names what is
  /// lacking; if empty, it means the whole operator. Only a part's first problem is listed, since the rest may follow
  /// from it.
  LANEWISE_NOINLINE bool supports(bool condition, detail::Words feature = {}) {
    return ok() && supports_stated(condition, feature);
  }

  /// Like `supports`, for a feature that the file states outright, such as an attribute. Such a feature cannot be the
  /// result of an earlier problem, so it is listed even after one.
  LANEWISE_NOINLINE bool supports_stated(bool condition, detail::Words feature = {}) {
    if (!condition)
      unsupported_.insert(feature.size() == 0 ? kind_ : detail::text({kind_, " with ", detail::text(feature)}));
    failed_ = failed_ || !condition;
    return ok();
  }

  /// Adds a sentence after the list of what is unsupported, such as where the model could be cut.
  void advise(detail::Words sentence) { advice_ += detail::text({". ", detail::text(sentence)}); }

  /// Fails this part if the value is unknown, and returns `ok()`. An earlier problem explains an unknown value, so a
  /// message is recorded only if there has been none.
  bool knows(const Value& value) {
    if (!value.known() && sound()) require(false, {"it reads a tensor that has no value"});
    failed_ = failed_ || !value.known();
    return ok();
  }

  /// Whether the memory limit and the system leave room for this many more bytes. Ask before allocating them.
  bool affords(std::size_t bytes) {
    return require(memory_.covers(bytes),
                   {"its constants are beyond the memory limit of ", limits_.memory, " bytes (SizeLimits::memory)"}) &&
           require(detail::can_allocate(bytes), {"there is not enough memory for its ", bytes, " bytes"});
  }

  /// Like `affords`, but also counts the bytes against the limit from then on. Use it for constants.
  bool spend(std::size_t bytes) { return affords(bytes) && memory_.spend(bytes); }

  /// Reserves and returns a unique name: `wanted`, or if that is taken, `wanted` with a number, such as "x#2". Inputs,
  /// states and outputs take their names from here.
  std::string claim_name(const std::string& wanted) { return names_.claim(wanted.empty() ? "tensor" : wanted); }

  Value input(std::string claimed, const Description& info, std::string alias = {}) {
    return source({.name = std::move(claimed), .kind = NodeKind::input, .outputs = {info}, .alias = std::move(alias)});
  }
  Value state(std::string claimed, const Description& info, std::string alias = {}) {
    return source({.name = std::move(claimed), .kind = NodeKind::state, .outputs = {info}, .alias = std::move(alias)});
  }

  /// A constant value, which becomes a node only if another node reads it.
  Value constant(const Constant& constant) {
    const Status status = detail::check_source(
        {.name = {}, .kind = NodeKind::constant, .outputs = {constant.info()}, .recipe = {.constant = constant}});
    return require(status.ok(), {status.message()}) ? Value(constant) : Value();
  }

  void output(std::string claimed, const Value& value, std::string alias = {}) {
    const Port port = port_of(value);
    append({.name = std::move(claimed),
            .kind = NodeKind::output,
            .inputs = {port},
            .outputs = {value.info()},
            .alias = std::move(alias)});
  }

  /// Makes `value` the value of `state` in the next run. It is requantised if their parameters differ.
  void feed_back(std::string claimed, const Value& value, const Value& state) {
    const Description &given = value.info(), &wanted = state.info();
    if (!knows(value) || !knows(state)) return;
    require(
        given.dtype == wanted.dtype && given.shape == wanted.shape,
        {"it is ", given.dtype, " ", given.shape, "; the state that it feeds is ", wanted.dtype, " ", wanted.shape});
    const Port next = port_of(convert(value, wanted));
    append({.name = std::move(claimed),
            .kind = NodeKind::feedback,
            .inputs = {next, port_of(state)},
            .recipe = {.any_layout = true}});
  }

  /// The elements of a constant value, widened to F32 if they were kept quantised. If the value is computed at run
  /// time, returns an absent constant and marks the model unsupported. `role` names the value in that message.
  const Constant& constant_of(const Value& value, const char* role) {
    static const Constant absent;
    if (!knows(value) || !supports(value.is_constant(), {role, " computed at run time"})) return absent;
    Value::Source& source = *value.source_;
    if (!source.constant.present() && spend(value.info().bytes())) source.constant = source.quantised->widened();
    return source.constant;
  }

  /// Adds an operation and returns its outputs, or one unknown value after a problem. An operation that has no plan for
  /// its quantised dtype runs in F32, between conversions.
  Values add(Operation operation, const Values& inputs, const NodeTypes& types = {},
             const detail::Implementation* own_plan = nullptr) {
    std::vector<Description> infos;
    for (const Value& input : inputs) {
      knows(input);
      infos.push_back(input.info());
    }
    if (!ok()) return Values(1);
    Node node{.name = {},
              .params = types.params,
              .recipe = {.operation = std::move(operation),
                         .data = {.layout = types.layout},
                         .result = {types.to, types.to_layout},
                         .any_layout = true,
                         .implementation = own_plan,
                         .registry = registry_,
                         .pool = pool_}};
    const Status status = detail::infer_operation(node, infos);
    if (!require(status.ok(), {status.message()}) || !fits(node.outputs)) return Values(1);
    infos = detail::as_operands(node.recipe, std::move(infos));
    node.recipe.implementation = detail::find_implementation(node, infos);
    if (node.recipe.implementation == nullptr) return add_in_floats(node, inputs, types, own_plan);
    if (std::all_of(inputs.begin(), inputs.end(), std::mem_fn(&Value::is_constant)) && !updates_state(node, inputs)) {
      if (folding_.spend(folding_cost(node, infos))) return fold(node, inputs, infos);
      left_unfolded_ = true;
    }
    for (const Value& input : inputs) node.inputs.push_back(port_of(input));
    node.name = claim_name(name_ + std::string(types.suffix));
    return append(std::move(node));
  }

  /// Adds an operation and returns its first output. Any weights among the arguments are copied.
  template <OperatorSpec S>
  Value add(const Values& inputs, const ArgumentsOf<S>& arguments = {}, const NodeTypes& types = {}) {
    return add(Operation::of<S>(arguments), inputs, types)[0];
  }

  /// Adds an operator of your own, given as a spec and a plan, and returns its outputs.
  template <OperatorSpec S, PlanFor<ArgumentsOf<S>> P>
  Values add(const Values& inputs, const ArgumentsOf<S>& arguments = {}, const NodeTypes& types = {}) {
    return add(Operation::of<S>(arguments), inputs, types, &detail::implementation_for<S, P>);
  }

  /// The same real values with the dtype and parameters of `wanted`.
  Value convert(const Value& x, const Description& wanted) {
    if (x.info().dtype == wanted.dtype && x.info().params == wanted.params) return x;
    return add<ConvertSpec>({x}, {}, {.params = {wanted.params}, .to = wanted.type});
  }

  /// The network, or an error. Unsupported features are reported in preference to an invalid model, since they may be
  /// what made a later part look invalid.
  Result<Network> finish() && {
    if (unsupported_.empty() && fault_) return *fault_;
    if (unsupported_.empty()) return Network(std::move(nodes_));
    if (left_unfolded_)
      advise({"Some constants are left to run time, since folding them is beyond the limit of ", limits_.folding,
              " operations (SizeLimits::folding)"});
    std::string list;
    for (const std::string& feature : unsupported_) list.append(list.empty() ? "" : "; ").append(feature);
    return detail::error({"the model uses what lanewise does not support: ", list, advice_});
  }

 private:
  static bool updates_state(const Node& node, const Values& inputs) {
    return inputs.size() > node.recipe.operation.traits().first_state;
  }

  // An upper bound on the operations on single elements that folding the node takes. Unless its traits show otherwise,
  // an operator is assumed to combine every input element with every output element.
  static std::size_t folding_cost(const Node& node, const std::vector<Description>& inputs) {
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

  bool fits(const std::vector<Description>& tensors) {
    for (const Description& info : tensors) {
      require(detail::Budget(limits_.memory).covers(detail::charged_bytes(info.shape, info.element_size)),
              {"shape ", info.shape, " is beyond the memory limit of ", limits_.memory, " bytes (SizeLimits::memory)"});
    }
    return ok();
  }

  Value source(Node node) {
    const Status status = detail::check_source(node);
    return require(status.ok(), {status.message()}) && fits(node.outputs) ? append(std::move(node))[0] : Value();
  }

  Port port_of(const Value& value) {
    if (!knows(value)) return {};
    Value::Source& source = *value.source_;
    if (!source.port) {
      const Constant& constant = constant_of(value, "a tensor");
      const std::string name = claim_name(name_ + "/constant");
      append(
          {.name = name, .kind = NodeKind::constant, .outputs = {constant.info()}, .recipe = {.constant = constant}});
      if (ok()) source.port = name;
    }
    return source.port.value_or(Port());
  }

  Values append(Node node) {
    // The reader has already checked the file's own tensors against the limit. This check bounds the tensors that
    // lowering makes from them, at a level far above any ordinary model.
    constexpr std::size_t most_for_each = 16;
    tensors_ += node.outputs.size();
    if (!require(detail::saturating_sub(tensors_, limits_.unrolling) / most_for_each <= limits_.tensors,
                 {"it makes too many nodes for the limit of ", limits_.tensors, " tensors (SizeLimits::tensors)"}))
      return Values(1);
    Values values;
    for (const Description& info : node.outputs) values.push_back(Value(info, {node.name, values.size()}));
    nodes_.push_back(std::move(node));
    return values;
  }

  Values fold(const Node& node, const Values& inputs, const std::vector<Description>& operands) {
    if (node.recipe.operation.is<ReshapeSpec>())
      return {constant(constant_of(inputs[0], "its input").described_as(node.outputs[0]))};
    std::vector<const void*> sources;
    for (const Value& input : inputs) sources.push_back(constant_of(input, "an input").bytes().data());
    for (const Description& output : node.outputs) spend(output.bytes());
    if (!affords(node.recipe.implementation->bytes(node.recipe.operation, {operands, node.outputs}))) return Values(1);
    const detail::Evaluation evaluation(node, *node.recipe.implementation, operands);
    if (!affords(evaluation.workspace_size())) return Values(1);
    const std::optional<std::vector<Constant>> results = evaluation.run(sources);
    if (!require(results.has_value(), {"an index is out of range"})) return Values(1);
    Values values;
    for (const Constant& result : *results) values.push_back(Value(result));
    return values;
  }

  Values add_in_floats(const Node& node, const Values& inputs, NodeTypes types,
                       const detail::Implementation* own_plan) {
    const Description floats = TensorInfo<F32>();
    const auto quantised = [](const Description& info) { return info.kind() == DtypeKind::affine; };
    const Description& data = inputs[std::min(node.recipe.operation.traits().first_data(), inputs.size() - 1)].info();
    const bool converts = node.recipe.operation.is<ConvertSpec>();
    if (!supports(quantised(data) && !(converts && node.outputs[0].is<F32>()), {data.dtype, " tensors"}))
      return Values(1);
    Values reals = inputs;
    for (std::size_t k = 0; k < reals.size(); ++k) {
      if (node.recipe.operation.traits().is_data(k)) reals[k] = convert(reals[k], floats);
    }
    if (!converts) types.params.clear();
    Values results = add(node.recipe.operation, reals, types, own_plan);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (quantised(node.outputs[k])) results[k] = convert(results[k], node.outputs[k]);
    }
    return results;
  }

  const Registry* registry_;
  std::shared_ptr<detail::BytePool> pool_;
  SizeLimits limits_;
  detail::Budget memory_, folding_;
  std::vector<Node> nodes_;
  std::size_t tensors_ = 0;
  detail::Names names_;
  std::string subject_ = "network", kind_, name_, advice_;
  bool failed_ = false, left_unfolded_ = false;
  detail::Failure fault_;
  std::set<std::string> unsupported_;
};

}  // namespace lanewise
