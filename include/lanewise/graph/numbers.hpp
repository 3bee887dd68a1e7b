// Follows the elements of small tensors through a graph, as Dims. Exporters compute a reshape's or a slice's numbers
// from the extents of other tensors, with gathers, concats and arithmetic. Following them shows which of those numbers
// are fixed and which are equal, and leaves the nodes that compute them unread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/graph/graph.hpp"
#include "lanewise/graph/number_rules.hpp"
#include "lanewise/graph/ranges.hpp"
#include "lanewise/spec/scatter.hpp"

namespace lanewise::detail {

// The most elements of a tensor that are followed.
inline constexpr std::size_t most_numbers = 64;

inline bool holds_numbers(const Description& info) {
  return info.shape.elements() <= most_numbers && is_one_of<I32, I64, Bool, F32, F64>(info);
}

// The elements of a constant. Those of F32 and F64 are given as keys. Nothing if one of those is NaN.
inline std::optional<Dims> numbers_in(const Constant& constant) {
  const Description& info = constant.info();
  const auto whole = [](auto values) { return Dims(values.begin(), values.end()); };
  const auto keys = [](auto values) -> std::optional<Dims> {
    Dims numbers;
    for (const auto& value : values) numbers.emplace_back(key_of(static_cast<double>(value)));
    return std::ranges::any_of(values, is_nan) ? std::nullopt : std::optional(numbers);
  };
  if (info.kind() == DtypeKind::real)
    return info.is<F32>() ? keys(constant.values<float>()) : keys(constant.values<double>());
  if (info.is<Bool>()) return whole(constant.values<std::uint8_t>());
  return info.is<I32>() ? whole(constant.values<std::int32_t>()) : whole(constant.values<std::int64_t>());
}

// The inverse of `numbers_in`, for numbers that are fixed.
inline Constant constant_of_numbers(const Description& info, const Dims& numbers) {
  const auto stored = [&]<class T>(T) {
    std::vector<T> values;
    for (const Dim& number : numbers) {
      if constexpr (std::floating_point<T>) values.push_back(static_cast<T>(real_of(number.most())));
      else values.push_back(static_cast<T>(number.most()));
    }
    return Constant(info, std::as_bytes(std::span(values)));
  };
  if (info.kind() == DtypeKind::real) return info.is<F32>() ? stored(float{}) : stored(double{});
  return info.is<Bool>() ? stored(std::uint8_t{}) : info.is<I32>() ? stored(std::int32_t{}) : stored(std::int64_t{});
}

class Numbers {
 public:
  // Whether any tensor's elements vary and are known.
  bool any() const { return !known_.empty(); }

  void note(Edge tensor, Dims numbers) { known_[{tensor.from, tensor.output}] = std::move(numbers); }

  // The elements of a constant, or of a tensor that has been followed.
  std::optional<Dims> known(Edge tensor) const {
    if (!tensor || tensor.varies() || !holds_numbers(tensor.info())) return std::nullopt;
    if (const Constant* const constant = tensor.constant()) return numbers_in(*constant);
    const auto found = known_.find({tensor.from, tensor.output});
    return found != known_.end() ? std::optional(found->second) : std::nullopt;
  }

  // Works out the elements of a new node's outputs, if those of all its inputs are known.
  void follow(Graph& graph, Vertex& vertex) {
    if (!is_small(vertex)) return;
    std::vector<Dims> inputs;
    for (const Edge& input : vertex.inputs) {
      std::optional<Dims> numbers = known(input);
      if (!numbers) return;
      inputs.push_back(std::move(*numbers));
    }
    const std::vector<Dims> outputs =
        is_mover(vertex) ? moved(graph, vertex, inputs) : computed_numbers(vertex, inputs);
    const auto is_shallow = [](const Dim& number) { return number.depth() < deepest_dim / 2; };
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const bool real = vertex.node.outputs[k].kind() == DtypeKind::real;
      if (real && std::ranges::any_of(outputs[k], may_be_infinite)) continue;
      if (std::ranges::all_of(outputs[k], is_shallow)) note(vertex.output(k), outputs[k]);
    }
  }

  // The elements of a tensor of a fixed shape that `holds_numbers`, which each run measures if they are not known. In
  // concat([1, count, 4]) only `count` is measured, so that the other two stay fixed. Nothing if there is no plan for
  // that.
  std::optional<Dims> demand(Graph& graph, Edge tensor, const Bounds& bounds = any_number, int depth = 16) {
    if (std::optional<Dims> numbers = known(tensor); numbers || tensor.constant() != nullptr) return numbers;
    Vertex& vertex = *tensor.from;
    const auto is_whole = [](const Edge& input) { return input.info().kind() != DtypeKind::real; };
    if (depth > 0 && is_small(vertex) && (is_mover(vertex) || is_elementwise(vertex.operation())) &&
        std::ranges::all_of(vertex.inputs, is_whole)) {
      for (const Edge& input : vertex.inputs) demand(graph, input, any_number, depth - 1);
      follow(graph, vertex);
      if (std::optional<Dims> numbers = known(tensor)) return numbers;
    }
    return measure(graph, tensor, bounds);
  }

 private:
  static bool is_small(const Vertex& vertex) {
    const auto is_few = [](const Edge& input) { return holds_numbers(input.info()); };
    return vertex.is_operation() && !vertex.varies() && !vertex.updates_state() &&
           std::ranges::all_of(vertex.inputs, is_few) && std::ranges::all_of(vertex.node.outputs, holds_numbers);
  }

  // Arithmetic on keys stops at the largest finite number, so a fixed key there is not known to be the real value.
  static bool may_be_infinite(const Dim& key) {
    return key.is_fixed() && std::abs(key.most()) >= key_of(static_cast<double>(std::numeric_limits<float>::max()));
  }

  // Whether the node only moves its data, to places that are fixed.
  static bool is_mover(const Vertex& vertex) {
    const Traits& traits = vertex.operation().traits();
    for (std::size_t k = 0; k < vertex.inputs.size(); ++k) {
      if (!traits.is_data(k) && vertex.inputs[k].constant() == nullptr) return false;
    }
    const auto* const pad = vertex.node.options<PadOptions>();
    if (const auto* const scatter = vertex.node.options<ScatterNdOptions>())
      return scatter->reduction == ScatterReduction::none;
    return traits.moves_values && (pad == nullptr || pad->value == 0);
  }

  // Runs the node itself on the numbers' positions in a list, whose first item is the 0 that a pad adds.
  static std::vector<Dims> moved(Graph& graph, const Vertex& vertex, const std::vector<Dims>& inputs) {
    Dims list{0};
    Values positions;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      std::vector<std::int64_t> own(inputs[k].size());
      std::iota(own.begin(), own.end(), std::ssize(list));
      const bool is_data = vertex.operation().traits().is_data(k);
      if (is_data) list = list.then(inputs[k]);
      positions.emplace_back(is_data ? Constant(vertex.inputs[k].info().as<I64>(), std::as_bytes(std::span(own)))
                                     : *vertex.inputs[k].constant());
    }
    Node node = operation_node(vertex.node.name, vertex.operation(), {.layout = vertex.node.recipe.data.layout});
    if (!graph.prepare(node, positions) || node.recipe.implementation == nullptr) return {};
    const Result<Values> results = graph.add_prepared(std::move(node), positions);
    std::vector<Dims> outputs;
    for (std::size_t k = 0; results && k < results.value().size() && results.value()[k].is_constant(); ++k) {
      Dims& numbers = outputs.emplace_back();
      for (const std::int64_t at : Graph::elements_of(results.value()[k]).values<std::int64_t>())
        numbers.push_back(list[static_cast<std::size_t>(at)]);
    }
    return outputs;
  }

  std::optional<Dims> measure(Graph& graph, Edge tensor, const Bounds& bounds) {
    const DtypeInfo& wide = tensor.info().kind() == DtypeKind::real ? dtype_info<F64> : dtype_info<I64>;
    const Edge copy =
        graph.add(tensor.from->node.name, Operation::of<CastSpec>(), {tensor}, {.to = &wide, .suffix = "/measure"});
    if (!copy) return std::nullopt;
    Dims& numbers = copy.from->node.recipe.measures;
    for (std::size_t i = 0; i < tensor.info().shape.elements(); ++i)
      numbers.push_back(Dim::given(text({copy.from->node.name, "[", i, "]"}),
                                   tensor.info().is<Bool>() ? Bounds{0, 1} : bounds, true));
    note(tensor, numbers);
    return numbers;
  }

  std::map<std::pair<const Vertex*, std::size_t>, Dims> known_;
};

}  // namespace lanewise::detail
