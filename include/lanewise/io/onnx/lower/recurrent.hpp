// RNN, GRU and LSTM.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/io/onnx/lower/weights.hpp"
#include "lanewise/spec/recurrent.hpp"

namespace lanewise::detail::onnx {

enum class Cell : std::uint8_t { rnn, gru, lstm };

// `usual` has the default activations of one direction, which the attribute may replace. Both directions must have the
// same activations.
inline std::vector<RecurrentActivation> activations_of(Context& c, std::vector<RecurrentActivation> usual) {
  // No activation that is supported has coefficients.
  c.ignore({"activation_alpha", "activation_beta"});
  const AttributeProto* const given = c.attribute("activations");
  if (given == nullptr) return usual;
  c.require(given->texts.size() % usual.size() == 0, {"it has ", given->texts.size(), " activations"});
  for (std::size_t i = 0; i < given->texts.size(); ++i) {
    std::string name = given->texts[i];
    for (char& letter : name) letter = static_cast<char>(letter | 32);
    c.supports_stated(name == "tanh" || name == "relu" || name == "sigmoid", {"the activation ", given->texts[i]});
    const RecurrentActivation kind = name == "tanh"   ? RecurrentActivation::tanh
                                     : name == "relu" ? RecurrentActivation::relu
                                                      : RecurrentActivation::sigmoid;
    if (i < usual.size()) usual[i] = kind;
    c.supports_stated(usual[i % usual.size()] == kind, {"other activations in each direction"});
  }
  return usual;
}

inline Operation recurrent_layer(Context& c, bool time_major) {
  constexpr RecurrentActivation sigmoid = RecurrentActivation::sigmoid, tanh = RecurrentActivation::tanh;
  const Cell cell{c.variant};
  const auto direction = static_cast<Direction>(c.choice("direction", {"forward", "reverse", "bidirectional"}));
  const float clip = c.real("clip", 0);
  const auto weights_at = [&](std::size_t k) { return c.builder.constant_of(c.floats(k), "weights"); };
  std::vector<Constant> weights{weights_at(1), weights_at(2), c.has(3) ? weights_at(3) : Constant()};
  const std::int64_t hidden = extent_of(c.floats(2), 2).most();
  c.require(c.integer("hidden_size", hidden) == hidden, {"hidden_size is not that of its weights"});
  if (cell == Cell::rnn)
    return Operation::of<RnnSpec>({direction, time_major, activations_of(c, {tanh})[0], clip}, weights);
  if (cell == Cell::gru) {
    const auto kinds = activations_of(c, {sigmoid, tanh});
    const bool linear = c.flag("linear_before_reset");
    return Operation::of<GruSpec>({direction, time_major, kinds[1], clip, kinds[0], GruGateOrder::zrn, linear},
                                  weights);
  }
  const auto kinds = activations_of(c, {sigmoid, tanh, tanh});
  c.supports_stated(!c.flag("input_forget"), {"input_forget"});
  if (c.has(7)) weights.insert(weights.end(), {Constant(), weights_at(7)});
  return Operation::of<SequenceLstmSpec>({direction, time_major, kinds[1], clip, kinds[0], GateOrder::iofg, kinds[2]},
                                         weights);
}

// The tensor whose integers x repeats, if x's shape varies. Exporters repeat one length for a batch of any size.
inline Value before_repeating(Value x) {
  while (x.varies() && x.edge().from->is_operation() &&
         is_any_of<BroadcastSpec, TileSpec, CastSpec>(x.edge().from->operation()) &&
         is_one_of<I32, I64>(x.edge().from->inputs[0].info()))
    x = Value(x.edge().from->inputs[0]);
  return x;
}

// Layout 0 has the output as [steps, directions, batch, hidden] and states as [directions, batch, hidden].
// Layout 1 has [batch, steps, directions, hidden] and [batch, directions, hidden].
inline Values lower_recurrent(Context& c) {
  const Value given = c.floats(0), x = with_extent(c.builder, given, 2, extent_of(c.floats(1), 2));
  const bool time_major = !c.flag("layout");
  c.ignore({"output_sequence"});
  if (c.has(4)) {
    const std::optional<Dims> known = c.builder.known_numbers(before_repeating(c.stored(4)));
    const Dims lengths = known ? *known : Dims(c.integers_at(4, "sequence lengths"));
    c.supports(std::ranges::count(lengths, extent_of(x, time_major ? 0 : 1)) == std::ssize(lengths),
               {"sequences of several lengths"});
  }
  const auto swapped = [&](const Value& state) { return time_major ? state : c.transpose(state, {1, 0, 2}); };
  Values inputs{x};
  if (c.has(5)) inputs.push_back(swapped(c.floats(5)));
  if (c.has(6) && Cell{c.variant} == Cell::lstm) {
    const Value cell = swapped(c.floats(6));
    if (!c.has(5)) inputs.push_back(c.broadcast(c.number(0), cell.dims()));
    inputs.push_back(cell);
  }
  Values results = c.builder.add(recurrent_layer(c, time_major), inputs);
  if (!c.ok()) return {};
  const Dim directions = extent_of(results[1], 0), batch = extent_of(results[1], 1), hidden = extent_of(results[1], 2);
  Value& y = results[0];
  if (time_major && (directions == 1 || batch == 1)) {
    y = c.reshape(y, {extent_of(x, 0), directions, batch, hidden});
  } else {
    y = c.reshape(y, {extent_of(x, 0), extent_of(x, 1), directions, hidden});
    if (time_major) y = c.transpose(y, {0, 2, 1, 3});
  }
  for (std::size_t k = 1; k < results.size(); ++k) results[k] = swapped(results[k]);
  return results;
}

inline constexpr Rule recurrent_rules[] = {
    {"GRU", lower_recurrent, Cell::gru},
    {"LSTM", lower_recurrent, Cell::lstm},
    {"RNN", lower_recurrent, Cell::rnn},
};

}  // namespace lanewise::detail::onnx
