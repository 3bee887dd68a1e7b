// Writes a program as source that builds a Schedule: a constant for each tensor, and a call for each node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "lanewise/core/qsymm16.hpp"
#include "lanewise/net/program.hpp"
#include "lanewise/net/source/operators.hpp"
#include "lanewise/net/source/weights.hpp"

namespace lanewise::detail {

// Such as "{1, 10}" or "{1, 10}, {0.5F, -128}".
inline std::string shape_and_params(const Description& info) {
  std::string list = literal(info.shape);
  if (const auto* fixed = std::get_if<FixedPoint>(&info.params))
    append_item(list, text({"{", fixed->fraction_bits, "}"}));
  if (const auto* affine = std::get_if<Affine>(&info.params)) append_item(list, literal(*affine));
  return list;
}

// Checks that exported source can name the node's operator and dtypes, and that its extents fit 32 bits.
inline Failure check_exportable(const Node& node) {
  if (node.recipe.operation && typed_operator(node.recipe.operation) == nullptr)
    return node_error(node, {"its operator, ", node.type(), ", is not one of lanewise's, so it cannot be exported"});
  for (const Description& info : node.outputs) {
    const auto is_any_of = [&]<class... D>(D...) { return ((info.type == &dtype_info<D>) || ...); };
    if (!is_any_of(F32{}, F64{}, QASYMM8{}, QASYMM8_SIGNED{}, QS8{}, QS16{}, QSYMM16{}, I32{}, I64{}, Bool{}))
      return node_error(node, {"its dtype, ", info.dtype, ", is not one of lanewise's, so it cannot be exported"});
    constexpr std::size_t most = std::numeric_limits<std::int32_t>::max();
    if (std::ranges::any_of(info.shape, [](std::size_t extent) { return extent >= most; }))
      return node_error(node, {"its shape is ", info.shape, "; an exported extent must be below ", most});
  }
  return {};
}

class ScheduleWriter {
 public:
  // The program must have no plans, and its nodes must be exportable.
  explicit ScheduleWriter(const Program& program) : program_(program), nodes_(program.network.nodes()) {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (nodes_[at].kind == NodeKind::constant) constant_offsets_[at] = bytes_.add(nodes_[at].recipe.constant.bytes());
    }
    constant_bytes_ = bytes_.all().size();
    for (std::size_t at = 0; at < nodes_.size(); ++at) write_node(at);
    for (const std::size_t at : program.feedbacks) write_copy(tensor(at, 0), input_of(at, 1));
  }

  std::span<const std::byte> weights() const { return bytes_.all(); }

  std::string includes() const {
    std::string lines;
    for (const std::string_view header : headers_) lines += text({"#include <lanewise/ops/", header, ".hpp>\n"});
    return lines;
  }

  // Defines `sizes` and `add_nodes`. The statements are split among short functions, since a compiler's time to
  // optimise a function grows faster than its length.
  std::string definitions() const {
    constexpr std::size_t most_statements = 24;
    const std::size_t arena = program_.arena_size == 0 ? 0 : program_.arena_size - (cache_line - 1);
    std::string source = text({"constexpr ScheduleSizes sizes{.arena = ", arena, ", .state = ", program_.state_size,
                               ", .constants = ", constant_bytes_, "};\n\n", tensor_lines_, "\n", weight_lines_,
                               weight_lines_.empty() ? "" : "\n"});
    const std::size_t parts = divide_up(statements_.size(), most_statements);
    std::string calls;
    for (std::size_t part = 0; part < parts; ++part) {
      const std::string name = parts == 1 ? "add_nodes" : text({"add_part_", part + 1});
      source += text({"[[gnu::cold, gnu::noinline]] void ", name, "(Schedule& schedule) {\n"});
      for (std::size_t k = part * most_statements; k < std::min((part + 1) * most_statements, statements_.size()); ++k)
        source += statements_[k];
      source += "}\n\n";
      calls += text({"  ", name, "(schedule);\n"});
    }
    return parts == 1 ? source : source + "void add_nodes(Schedule& schedule) {\n" + calls + "}\n\n";
  }

 private:
  void write(const std::string& comment, const std::string& call) {
    statements_.push_back((comment.empty() ? "" : "  // " + comment + "\n") +
                          (call.empty() ? "" : wrapped(2, "schedule." + call + ";")));
  }

  void write_copy(const std::string& from, const std::string& to) { write("", "add_copy(" + from + ", " + to + ")"); }

  void write_node(std::size_t at) {
    const Node& node = nodes_[at];
    const Step& step = program_.steps[at];
    const std::string name = brief_name(node.name);
    if (node.kind == NodeKind::operation && step.works) write(name, call_for(at));
    else if (node.kind == NodeKind::operation) write(text({name, ", a ", node.type(), ", moves nothing."}), "");
    else if (node.kind != NodeKind::constant && node.kind != NodeKind::feedback)
      write(name, text({"add_", node.type(), "(", tensor(at, 0), ")"}));
    if (!is_sink(node.kind) || step.inputs[0] == step.outputs[0]) return;
    const std::string from = input_of(at, 0);
    write_copy(from, tensor(at, 0));
  }

  std::string call_for(std::size_t at) {
    const Node& node = nodes_[at];
    const Operation& operation = node.recipe.operation;
    const TypedOperator& typed = *typed_operator(operation);
    headers_.insert(typed.header);
    std::vector<Description> infos;
    std::string inputs, outputs, weights;
    for (std::size_t k = 0; k < node.inputs.size(); ++k) {
      append_item(inputs, input_of(at, k));
      infos.push_back(program_.network.find(node.inputs[k].node)->outputs[node.inputs[k].output]);
    }
    for (std::size_t k = 0; k < node.outputs.size(); ++k) append_item(outputs, tensor(at, k));
    std::size_t count = operation.constants.size();
    while (count > 0 && operation.constants[count - 1].weights().type == ElementType::none) --count;
    for (std::size_t k = 0; k < count; ++k) append_item(weights, weights_of(at, k));
    const std::string options = typed.options(operation);
    return text({"add<", typed.type_for(node, infos), ">({", inputs, "}, {", outputs, "}",
                 count == 0 && options == "{}" ? "" : ", " + options, count == 0 ? "" : ", {" + weights + "}", ")"});
  }

  std::string input_of(std::size_t at, std::size_t input) {
    const Port& port = nodes_[at].inputs[input];
    return tensor(static_cast<std::size_t>(program_.network.find(port.node) - nodes_.data()), port.output);
  }

  // The name of the constant for a node's output, whose definition is written on first use. Names are made from the
  // node's type and position, never from text in the model.
  std::string tensor(std::size_t at, std::size_t output) {
    const Node& node = nodes_[at];
    const std::string name = text({node.type(), "_", at, node.outputs.size() == 1 ? "" : text({"_", output})});
    if (!defined_.insert(name).second) return name;
    const Description& info = node.outputs[output];
    tensor_lines_ += wrapped(
        0, text({"constexpr auto ", name, " = placed<", info.dtype, ">(",
                 place_of(program_.slots[program_.steps[at].outputs[output]]), ", ", shape_and_params(info), ");"}));
    return name;
  }

  std::string place_of(const Slot& slot) const {
    switch (slot.space) {
      case MemorySpace::arena: return text({"Place::arena(", slot.at + slot.offset, ")"});
      case MemorySpace::state: return text({"Place::state(", slot.at + slot.offset, ")"});
      case MemorySpace::constant: return text({"Place::constant(", constant_offsets_.at(slot.at) + slot.offset, ")"});
      default:
        return text({slot.space == MemorySpace::input ? "Place::input(" : "Place::output(", slot.at,
                     slot.offset == 0 ? "" : text({", ", slot.offset}), ")"});
    }
  }

  std::string weights_of(std::size_t at, std::size_t k) {
    const Constant& constant = nodes_[at].recipe.operation.constants[k];
    const Weights weights = constant.weights();
    if (weights.type == ElementType::none) return "no_weights";
    std::string list =
        text({bytes_.add(constant.bytes()), ", ElementType::", name_of(weights.type), ", ", literal(weights.shape)});
    const bool scaled = weights.affine != Affine{} || !weights.channel_scales.empty();
    if (scaled || weights.shape.rank() > 1) append_item(list, text({"WeightOrder::", name_of(weights.order)}));
    if (scaled) append_item(list, literal(weights.affine));
    if (!weights.channel_scales.empty())
      append_item(list, text({bytes_.add(std::as_bytes(weights.channel_scales)), ", ", weights.channel_scales.size()}));
    const std::string name = text({"weights_", at, "_", k});
    weight_lines_ += wrapped(0, "constexpr PlacedWeights " + name + "{" + list + "};");
    return name;
  }

  const Program& program_;
  std::span<const Node> nodes_;
  WeightBytes bytes_;
  std::map<std::size_t, std::size_t> constant_offsets_;  // By the position of the node.
  std::size_t constant_bytes_ = 0;
  std::set<std::string_view> headers_;
  std::set<std::string> defined_;
  std::string tensor_lines_, weight_lines_;
  std::vector<std::string> statements_;
};

}  // namespace lanewise::detail
