// Parses a TFLite file, and checks every index and buffer in it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/subgraph.hpp"
#include "lanewise/net/limits.hpp"
#include "lanewise/net/result.hpp"

namespace lanewise::detail::tflite {

// Each function names the fields of one of the schema's tables, in the order of their ids.
class Parser {
 public:
  // `flat` is the start of `file`, which may go on with buffers that are too large for a FlatBuffer.
  Parser(FlatFile& flat, std::span<const std::byte> file, const SizeLimits& limits)
      : flat_(flat), file_(file), limits_(limits), connections_(saturating_product(limits.tensors, 32)) {}

  Result<Subgraph> parse() && {
    const Failure failure = parse_model();
    if (flat_.damaged != nullptr) return damage(flat_);
    if (failure) return *failure;
    return std::move(graph_);
  }

  static Error damage(const FlatFile& flat) {
    return error({"the file is cut short or damaged: ", flat.damaged, " fails FlatBuffers verification"});
  }

 private:
  Failure parse_model() {
    enum : std::uint8_t { version, operator_codes, subgraphs, description, buffers };
    const Table root(flat_, 0, "the model table");
    if (const auto found = root.number<std::uint32_t>(version); found != 3) {
      return error({"the schema version is ", found, "; expected 3"});
    }
    if (root.count(subgraphs) == 0) return error({"the model has no graph"});
    const Table graph = root.at(subgraphs, 0, "the graph");

    enum : std::uint8_t { tensors, inputs, outputs, operators };
    if (std::max(graph.count(tensors), graph.count(operators)) > limits_.tensors) {
      return error({"the model has ", graph.count(tensors), " tensors and ", graph.count(operators),
                    " operators; the limit is ", limits_.tensors, " of each"});
    }
    for (std::size_t i = 0; i < graph.count(tensors); ++i) {
      const Failure failure = parse_tensor(graph.at(tensors, i, "a tensor"), root, buffers);
      if (failure) return error({"tensor ", i, " '", graph_.tensors.back().name, "': ", failure->message});
    }
    for (std::size_t i = 0; i < graph.count(operators); ++i) {
      const Failure failure = parse_operator(graph.at(operators, i, "an operator"), root, operator_codes);
      if (failure) return error({"operator ", i, ": ", failure->message});
    }
    graph_.inputs = graph.numbers<std::int32_t>(inputs);
    graph_.outputs = graph.numbers<std::int32_t>(outputs);
    if (std::max(graph_.inputs.size(), graph_.outputs.size()) > limits_.tensors) {
      return error({"the model has more inputs or outputs than the limit of ", limits_.tensors, " tensors"});
    }
    if (Failure failure = check_indices("a model input", graph_.inputs, 0)) return failure;
    return check_indices("a model output", graph_.outputs, 0);
  }

  Failure parse_tensor(const Table& table, const Table& root, unsigned buffers) {
    enum : std::uint8_t { shape, type, buffer, name, quantization, is_variable, sparsity, shape_signature };
    constexpr unsigned external_buffer = 10;
    Tensor& tensor = graph_.tensors.emplace_back();
    tensor.name = printable(table.string(name));
    tensor.type = static_cast<Type>(table.choice(type));
    tensor.variable = table.flag(is_variable);
    if (table.has(sparsity)) tensor.unsupported = "a sparse tensor";
    if (table.number<std::uint32_t>(external_buffer) != 0) tensor.unsupported = "a buffer in another file";

    const Indices extents = table.numbers<std::int32_t>(shape);
    if (extents.size() > max_rank) tensor.unsupported = "a tensor of rank above 6";
    for (std::size_t axis = 0; axis < std::min(extents.size(), max_rank); ++axis) {
      if (extents[axis] < 0) return error({"extent ", extents[axis], " is negative"});
      tensor.shape.push_back(extents[axis]);
    }
    if (!Budget(limits_.memory).spend(charged_bytes(tensor.shape, std::max<std::size_t>(size_of(tensor.type), 1))) ||
        !is_addressable(tensor.shape)) {
      return error({"shape ", tensor.shape, " is beyond the memory limit of ", limits_.memory, " bytes"});
    }
    if (Failure failure = parse_quantisation(table.table(quantization, "a tensor's quantisation"), tensor)) {
      return failure;
    }
    const auto index = table.number<std::uint32_t>(buffer);
    if (index == 0) return {};
    if (index >= root.count(buffers)) return error({"it names buffer ", index, " of ", root.count(buffers)});
    return parse_buffer(root.at(buffers, index, "a buffer"), tensor);
  }

  static Failure parse_quantisation(const Table& table, Tensor& tensor) {
    enum : std::uint8_t { min, max, scale, zero_point, details_type, details, quantized_dimension };
    tensor.scales = table.numbers<float>(scale);
    tensor.zero_points = table.numbers<std::int64_t>(zero_point);
    tensor.scale_axis = table.number<std::int32_t>(quantized_dimension);
    if (table.choice(details_type) != 0) tensor.unsupported = "custom or blockwise quantisation";
    if (!tensor.scales.empty() && tensor.zero_points.size() != tensor.scales.size() && tensor.zero_points.size() != 1) {
      return error({"it has ", tensor.scales.size(), " scales and ", tensor.zero_points.size(), " zero points"});
    }
    return {};
  }

  Failure parse_buffer(const Table& table, Tensor& tensor) const {
    enum : std::uint8_t { data, offset, size };
    tensor.data = table.numbers<std::uint8_t>(data).bytes;
    if (Failure failure = outside(table, offset, size, tensor.data)) return failure;
    tensor.constant = !tensor.data.empty();
    const std::size_t needed = tensor.shape.elements() * size_of(tensor.type);
    if (!tensor.constant || tensor.unsupported != nullptr) return {};
    if (tensor.data.size() < needed) {
      return error({"its buffer has ", tensor.data.size(), " bytes; ", name_of(tensor.type), " of shape ", tensor.shape,
                    " needs ", needed});
    }
    tensor.data = tensor.data.first(needed);  // Converters may pad a buffer.
    return {};
  }

  // Replaces `bytes` if the table places them after the FlatBuffer, which an offset of 0 or 1 does not.
  Failure outside(const Table& table, unsigned offset_id, unsigned size_id, std::span<const std::byte>& bytes) const {
    const auto offset = table.number<std::uint64_t>(offset_id), size = table.number<std::uint64_t>(size_id);
    if (offset <= 1) return {};
    if (offset > file_.size() || size > file_.size() - offset) {
      return error({"the file is cut short: it has ", file_.size(), " bytes, and ", size, " are wanted at ", offset});
    }
    bytes = file_.subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
    return {};
  }

  static std::string operator_name(const Table& table) {
    enum : std::uint8_t { deprecated_builtin_code, custom_code, version, builtin_code };
    const std::string name =
        name_in(operator_names, std::max<std::int32_t>(table.number<std::int8_t>(deprecated_builtin_code),
                                                       table.number<std::int32_t>(builtin_code)));
    return name == "CUSTOM" ? "custom " + printable(table.string(custom_code)) : name;
  }

  Failure parse_operator(const Table& table, const Table& root, unsigned codes) {
    enum : std::uint8_t { opcode_index, inputs, outputs, options_type, options, custom_options, custom_options_format };
    constexpr unsigned large_options_offset = 9, large_options_size = 10;
    const auto code = table.number<std::uint32_t>(opcode_index);
    if (code >= root.count(codes)) return error({"it names operator code ", code, " of ", root.count(codes)});
    Operator& op = graph_.operators.emplace_back();
    op.name = operator_name(root.at(codes, code, "an operator code"));
    op.inputs = table.numbers<std::int32_t>(inputs);
    op.outputs = table.numbers<std::int32_t>(outputs);
    op.options_type = table.choice(options_type);
    if (op.options_type != 0) op.options = table.table(options, "an operator's options");
    op.custom_options = table.numbers<std::uint8_t>(custom_options).bytes;
    op.custom_format = table.choice(custom_options_format);
    if (Failure failure = outside(table, large_options_offset, large_options_size, op.custom_options)) return failure;
    if (Failure failure = check_indices("an input", op.inputs, -1)) return failure;
    return check_indices("an output", op.outputs, 0);
  }

  // Operators may share one long list, so the lists are counted against a limit too.
  Failure check_indices(const char* what, const Indices& indices, std::int32_t least) {
    if (!connections_.spend(indices.size())) {
      return error({"the model has more connections than 32 times the limit of ", limits_.tensors, " tensors"});
    }
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < least || std::cmp_greater_equal(indices[i], graph_.tensors.size())) {
        return error({what, " is tensor ", indices[i], " of ", graph_.tensors.size()});
      }
    }
    return {};
  }

  FlatFile& flat_;
  std::span<const std::byte> file_;
  SizeLimits limits_;
  Budget connections_;
  Subgraph graph_;
};

}  // namespace lanewise::detail::tflite
