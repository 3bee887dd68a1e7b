// What all the subgraphs of one build share.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "lanewise/io/tflite/constants.hpp"
#include "lanewise/io/tflite/parser.hpp"
#include "lanewise/net/model.hpp"

namespace lanewise::detail::tflite {

struct Session {
  // Lowers all of a subgraph. The operators that call one are themselves lowered by it.
  using LowerSubgraph = Values (*)(Session&, const Subgraph&, const Values& inputs);

  // The forms of one of the file's constants. Each is made once, however often a loop reads it.
  struct Forms {
    Constant stored;
    Value data, reals, signed_reals;
  };

  Session(Builder& into, FileBytes bytes, const BuildOptions& chosen, LowerSubgraph lower)
      : builder(into),
        options(chosen),
        file(std::move(bytes)),
        parser(file.bytes(), into.limits()),
        lower_subgraph(lower),
        unrolling(saturating_product(into.limits().unrolling, 6)) {}

  // It is parsed when it is first called. Null after a problem.
  const Subgraph* subgraph(int index) {
    auto found = subgraphs.find(index);
    if (found == subgraphs.end()) found = subgraphs.emplace(index, parser.parse(to_size(index))).first;
    const Result<Subgraph>& graph = found->second;
    return builder.require(graph.ok(), {"subgraph ", index, ": ", graph.message()}) ? &graph.value() : nullptr;
  }

  Builder& builder;
  const BuildOptions& options;
  FileBytes file;
  Parser parser;  // Reading a table changes its verifier, so each build has its own.
  LowerSubgraph lower_subgraph;
  Budget unrolling;       // Of the sizes of the subgraphs that are called. An operator adds about 6.
  std::size_t depth = 0;  // Of those calls.
  std::map<int, Result<Subgraph>> subgraphs;
  std::set<int> examined;  // Those whose unknown operators have been listed.
  std::unordered_map<const Tensor*, Forms> constants;
};

}  // namespace lanewise::detail::tflite
