// A user's own way to build an operator that a model names and lanewise lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lanewise/graph/shaping.hpp"

namespace lanewise {

/// The value of an attribute. A single number is stored as a list of one.
using Attribute = std::variant<Integers, std::vector<float>, std::string, Constant>;

/// An operator as its file has it, in either format.
struct ModelNode {
  /// Null if there is no such attribute, or it is not a T.
  template <class T>
  const T* attribute(std::string_view name) const {
    const auto found = attributes.find(name);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }

  std::int64_t integer(std::string_view name, std::int64_t fallback = 0) const {
    const auto* const values = attribute<Integers>(name);
    return values != nullptr && values->size() == 1 ? values->front() : fallback;
  }

  /// A float attribute, or an integer attribute converted to float.
  float real(std::string_view name, float fallback = 0) const {
    if (const auto* values = attribute<std::vector<float>>(name); values != nullptr && values->size() == 1)
      return values->front();
    const auto* const values = attribute<Integers>(name);
    return values != nullptr && values->size() == 1 ? static_cast<float>(values->front()) : fallback;
  }

  Values inputs{};                     ///< An input that the file leaves out is an unknown value.
  std::vector<Description> outputs{};  ///< As the file states them. ONNX files state only how many there are.
  /// ONNX's attributes, or the entries of TFLite's custom options if those are a FlexBuffers map.
  std::map<std::string, Attribute, std::less<>> attributes{};
  std::span<const std::byte> custom_options{};  ///< TFLite's custom options, as raw bytes.
};

/// Adds the operator's nodes, and returns its outputs. It refuses through the builder's `require` and `supports`.
using Lowering = std::function<Values(Builder&, const ModelNode&)>;

/// Lowerings by operator name, spelt as in the error that lists unsupported operators. A lowering here overrides any
/// built-in one.
using Lowerings = std::map<std::string, Lowering, std::less<>>;

}  // namespace lanewise
