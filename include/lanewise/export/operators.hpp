// How exported source names a node's operator and writes its options, from the operator's entry in the catalogue.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lanewise/catalogue/operators.hpp"
#include "lanewise/export/narrowed_form.hpp"
#include "lanewise/graph/vertex.hpp"

namespace lanewise::detail {

struct TypedOperator {
  std::string_view header;
  std::string type;     // Such as "Conv2d<F32, NHWC>".
  std::string options;  // As an initialiser.
};

inline std::string type_arguments(const Vertex& vertex, std::span<const TypeArgument> arguments) {
  const Recipe& recipe = vertex.node.recipe;
  const std::size_t data = recipe.operation.traits().first_data();
  const std::string_view from = recipe.data.layout, to = recipe.result.layout.empty() ? from : recipe.result.layout;
  std::string list;
  for (const TypeArgument argument : arguments) {
    switch (argument) {
      case TypeArgument::data: append_item(list, vertex.inputs[data].info().dtype); break;
      case TypeArgument::result: append_item(list, vertex.node.outputs[0].dtype); break;
      case TypeArgument::indices: append_item(list, vertex.inputs[data == 0 ? 1 : 0].info().dtype); break;
      case TypeArgument::layout:
        if (from != Plain::name) append_item(list, from);
        break;
      case TypeArgument::layouts:
        if (to != from && to != Plain::name && from != Plain::name) append_item(list, text({from, ", ", to}));
    }
  }
  return list;
}

// Whether an operator's narrowed form suits only some shapes. A pool's window may cover the whole image at some sizes
// and not at others, and softmax has another kernel for short rows.
template <class S>
concept NarrowsByShape = std::same_as<S, Pool2dSpec> || std::same_as<S, SoftmaxSpec>;

// Nothing for a user's own operator.
inline std::optional<TypedOperator> typed_operator(const Vertex& vertex) {
  const Operation& operation = vertex.operation();
  std::optional<TypedOperator> found;
  const auto match = [&]<class S>(const Entry<S>& entry) {
    using Options = typename S::Options;
    if (!operation.is<S>()) return;
    const Description input = vertex.inputs[0].info().with_layout(vertex.node.recipe.data.layout);
    NarrowedForm form;
    if constexpr (requires { S::narrow(input, operation.arguments<S>(), form); }) {
      if (!NarrowsByShape<S> || !vertex.varies()) S::narrow(input, operation.arguments<S>(), form);
    }
    const auto fields = [](Options& options, auto visit) { S::fields(options, visit); };
    found = {entry.header, text({entry.name, "<", type_arguments(vertex, entry.arguments), ">", form.suffix()}),
             designated<SourceStyle>(*operation.options<Options>(), fields)};
  };
  for_each_operator([&](const auto& entry, auto... /*plans*/) { match(entry); });
  return found;
}

}  // namespace lanewise::detail
