// An ONNX model once it is parsed. Tensors go by numbers, and nodes come after those that they read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lanewise/io/onnx/tensors.hpp"
#include "lanewise/net/model_port.hpp"

namespace lanewise::detail::onnx {

// The number of an input or output that is left out.
inline constexpr std::size_t omitted = ~std::size_t{0};

struct GraphProto;

// One value is a list of one.
struct AttributeProto {
  std::string name{};
  std::string reference{};  // In a function: the caller's attribute that gives the value.
  std::vector<std::int64_t> integers{};
  std::vector<float> reals{};
  std::vector<std::string> texts{};
  SharedTensor tensor{};
  std::shared_ptr<const GraphProto> graph{};
};

struct NodeProto {
  std::string name{};      // Its first output's, if it has none.
  std::string type{};      // After its domain and a dot, unless that is the standard one.
  std::string overload{};  // Tells functions of one name apart.
  std::vector<std::size_t> inputs{}, outputs{};
  std::vector<std::size_t> reads{};  // The inputs, and what its subgraphs take from outside.
  std::vector<AttributeProto> attributes{};
};

struct GraphProto {
  std::vector<std::size_t> inputs, outputs;
  std::vector<std::pair<std::size_t, SharedTensor>> initialisers;
  std::vector<NodeProto> nodes;
};

// The main graph or a function. Its tensors and those of its subgraphs are numbered together.
struct Body {
  GraphProto graph;
  std::vector<std::string> names;
  std::int64_t opset = 0;
  std::vector<AttributeProto> defaults;
};

// What the file says of an input or an output, beyond its ModelPort.
struct PortType {
  const StoredType* stored = nullptr;
  std::string unsupported{};  // What is wrong with it, if anything.
};

struct ModelProto {
  Body main;
  std::map<std::pair<std::string, std::string>, Body> functions;  // By type and overload.
  std::unordered_map<std::string, std::size_t> tensors;           // Of the main graph.
  std::vector<ModelPort> inputs, outputs;
  std::vector<PortType> input_types;
  // The real tensors of the main graph whose whole shapes the file states. They serve only to explain a refusal.
  std::unordered_map<std::size_t, Shape> stated_shapes;
  std::vector<std::filesystem::path> files;
};

}  // namespace lanewise::detail::onnx
