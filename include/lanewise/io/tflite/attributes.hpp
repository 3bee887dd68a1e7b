// A custom operator's options, where they are a FlexBuffers map.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/io/lowering.hpp"
#include "lanewise/io/tflite/subgraph.hpp"

namespace lanewise::detail::tflite {

using Attributes = decltype(ModelNode::attributes);

// Converts a list of numbers and truth values to integers, or to floats if any item is a float. Returns nothing if the
// list holds anything else.
inline std::optional<Attribute> numbers_of(const std::vector<flexbuffers::Reference>& items) {
  Integers integers;
  std::vector<float> reals;
  for (const flexbuffers::Reference& item : items) {
    if (!item.IsNumeric() && !item.IsBool()) return std::nullopt;
    reals.push_back(to_finite_float(item.AsDouble()));
    if (!item.IsFloat()) integers.push_back(item.AsInt64());
  }
  return integers.size() == reals.size() ? Attribute(std::move(integers)) : Attribute(std::move(reals));
}

inline std::optional<Attribute> attribute_of(Builder& builder, const flexbuffers::Reference& value) {
  if (value.IsString())
    return builder.spend(value.AsString().size()) ? std::optional<Attribute>(value.AsString().str()) : std::nullopt;
  std::vector<flexbuffers::Reference> items;
  const auto take = [&](const auto& list) {
    for (std::size_t i = 0; i < list.size() && builder.spend(sizeof(std::int64_t)); ++i) items.push_back(list[i]);
  };
  if (value.IsUntypedVector()) take(value.AsVector());
  else if (value.IsTypedVector()) take(value.AsTypedVector());
  else if (value.IsFixedTypedVector()) take(value.AsFixedTypedVector());
  else items.push_back(value);
  return numbers_of(items);
}

// Returns nothing if the options are not a valid FlexBuffers map, or are too long to verify.
inline std::optional<Attributes> attributes_of(Builder& builder, const Operator& op) {
  constexpr std::size_t longest = 4096;  // The time to verify can grow with the square of the length.
  const std::size_t size = op.custom_options.size();
  if (op.custom_format != 0 || size > longest) return std::nullopt;
  // The copy is aligned. It also ends in an extra 0, since the verifier does not check that keys are terminated.
  std::vector<std::uint8_t> bytes(size + 1), seen;
  std::copy_n(reinterpret_cast<const std::uint8_t*>(op.custom_options.data()), size, bytes.data());
  if (!flexbuffers::VerifyBuffer(bytes.data(), size, &seen) || !flexbuffers::GetRoot(bytes.data(), size).IsMap())
    return std::nullopt;
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes.data(), size).AsMap();
  Attributes attributes;
  for (std::size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    if (std::optional<Attribute> attribute = attribute_of(builder, map.Values()[i]))
      attributes.emplace(printable(map.Keys()[i].AsKey()), std::move(*attribute));
  }
  return attributes;
}

}  // namespace lanewise::detail::tflite
