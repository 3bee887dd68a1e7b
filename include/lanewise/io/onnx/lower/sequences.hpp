// Sequences are lists of tensors that exist only while a model is read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "lanewise/io/onnx/lower/indexing.hpp"

namespace lanewise::detail::onnx {

inline const Values& sequence_at(Context& c, std::size_t k) {
  static const Values none;
  const Item given = c.item(k);
  return c.require(given.sequence != nullptr, {"input ", k, " is not a sequence"}) ? *c.inputs[k].sequence : none;
}

inline Values give_sequence(Context& c, Values tensors) {
  const Precision precision = c.has(c.typed_input) ? c.inputs[c.typed_input].precision : Precision::full;
  return c.give({.sequence = std::make_shared<const Values>(std::move(tensors)), .precision = precision});
}

// Reads a position in the sequence from input k, where a negative one counts from the end. `last` is both the highest
// position allowed and the default.
inline std::ptrdiff_t position_at(Context& c, std::size_t k, const Values& sequence, std::int64_t last) {
  const std::int64_t given = c.has(k) ? c.integer_at(k, "a position") : last;
  const std::int64_t position = given < 0 ? given + std::ssize(sequence) : given;
  c.require(position >= 0 && position <= last, {"position ", given, " is outside a sequence of ", sequence.size()});
  return c.ok() ? static_cast<std::ptrdiff_t>(position) : 0;
}

inline Values lower_sequence_construct(Context& c) {
  c.ignore({"dtype"});
  Values tensors;
  for (std::size_t k = 0; k < c.inputs.size(); ++k) tensors.push_back(c.input(k));
  return give_sequence(c, std::move(tensors));
}

inline Values lower_sequence_at(Context& c) {
  const Values& sequence = sequence_at(c, 0);
  c.stored(1);
  const std::ptrdiff_t position = position_at(c, 1, sequence, std::ssize(sequence) - 1);
  return {c.ok() ? sequence.begin()[position] : Value()};
}

inline Values lower_sequence_insert(Context& c) {
  Values sequence = sequence_at(c, 0);
  const Value tensor = c.input(1);
  c.typed_input = 1;
  sequence.insert(sequence.begin() + position_at(c, 2, sequence, std::ssize(sequence)), tensor);
  return give_sequence(c, std::move(sequence));
}

inline Values lower_sequence_erase(Context& c) {
  Values sequence = sequence_at(c, 0);
  const std::ptrdiff_t position = position_at(c, 1, sequence, std::ssize(sequence) - 1);
  if (c.ok()) sequence.erase(sequence.begin() + position);
  return give_sequence(c, std::move(sequence));
}

inline Values lower_sequence_length(Context& c) { return {c.whole(std::ssize(sequence_at(c, 0)))}; }

inline Values lower_concat_from_sequence(Context& c) {
  const Values& sequence = sequence_at(c, 0);
  const std::int64_t axis = c.integer("axis");
  if (!c.require(!sequence.empty(), {"its sequence is empty"})) return {};
  return {c.flag("new_axis") ? c.stack(sequence, axis) : c.concat(sequence, c.axis(axis, sequence[0]))};
}

// The second input is the size of every piece, or a list of sizes. Without that input the pieces have size 1, and
// keepdims = 0 drops the split axis from them.
inline Values lower_split_to_sequence(Context& c) {
  const Value x = c.input(0);
  const int axis = axis_attribute(c, x, 0);
  const bool drops = !c.flag("keepdims", true) && !c.has(1);
  Dims sizes = c.has(1) ? c.dims_at(1, "sizes") : Dims{1};
  if (c.ok() && (!c.has(1) || c.stored(1).rank() == 0)) {
    const Dim extent = extent_of(x, to_size(axis));
    if (sizes[0].is_fixed()) c.positive(sizes[0].most(), "the size of a piece");
    sizes = piece_sizes(c, extent, sizes[0], c.fixed(ceil_divided(extent, sizes[0]), "a number of pieces"));
  }
  Values pieces = sizes.empty() ? Values() : split(c, x, axis, sizes);
  for (Value& piece : pieces) {
    if (drops) piece = c.reshape(piece, reduced_dims(x.dims(), 1U << axis, false));
  }
  return give_sequence(c, std::move(pieces));
}

inline constexpr Rule sequence_rules[] = {
    {"ConcatFromSequence", lower_concat_from_sequence},
    {"SequenceAt", lower_sequence_at},
    {"SequenceConstruct", lower_sequence_construct},
    {"SequenceEmpty", lower_sequence_construct},
    {"SequenceErase", lower_sequence_erase},
    {"SequenceInsert", lower_sequence_insert},
    {"SequenceLength", lower_sequence_length},
    {"SplitToSequence", lower_split_to_sequence},
};

}  // namespace lanewise::detail::onnx
