// The LSTMs and the plain RNNs. Weights of any type are widened to F32, so the file's intermediate tensors are not
// needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/lower/shapes.hpp"
#include "lanewise/io/tflite/lower/weights.hpp"
#include "lanewise/spec/concat.hpp"
#include "lanewise/spec/lstm.hpp"
#include "lanewise/spec/recurrent.hpp"

namespace lanewise::detail::tflite {

// The number of an LSTM's first input of each kind, and the offset of each gate within a kind: the forget gate's bias
// is input bias + forget = 13. The candidate has no peephole, so the output gate's peephole is at offset 2.
struct LstmInput {
  static constexpr std::size_t weights = 1, recurrent = 5, peephole = 9, bias = 12, projection = 16,
                               projection_bias = 17, hidden = 18, norm = 20;
  static constexpr std::size_t input = 0, forget = 1, candidate = 2, output = 3;
};

// Converters mark a part as absent with -1 or with an empty tensor.
inline bool has_part(const Call& m, std::size_t k) { return m.has(k) && m.input(k).shape.elements() != 0; }

inline Constant lstm_part(Call& m, std::size_t k) {
  if (!has_part(m, k)) return {};
  m.require(is_real(m.input(k).type) || !m.input(k).scales.empty(), {"input ", k, " holds integers with no scale"});
  return real_weights(m, k, "weights");
}

inline Constant diagonal_matrix(Call& m, const Constant& diagonal) {
  const std::span<const float> values = diagonal.values<float>();
  const std::size_t size = values.size();
  if (size == 0 || !affords_table<float>(m.builder, saturating_product(size, size))) return {};
  std::vector<float> square(size * size);
  for (std::size_t i = 0; i < size; ++i) square[i * size + i] = values[i];
  return m.builder.constant_of(constant_from<F32>(m.builder, {size, size}, square), "weights");
}

// Where one direction's inputs are: `shift` is added to the input numbers of its weights, and `hidden` is the input
// that holds its hidden state. Only a unidirectional LSTM has layer norms.
struct LstmPlaces {
  std::size_t shift = 0, hidden = LstmInput::hidden;
  bool norms = true;
};

// One direction's weights, in the order of LstmSpec::weights. With `diagonal`, the file stores each gate's recurrent
// weights as a vector, which becomes the diagonal of a matrix.
inline std::vector<Constant> lstm_weights(Call& m, const LstmPlaces& places, bool diagonal) {
  using In = LstmInput;
  std::vector<Constant> all;
  const auto add = [&](std::size_t k, bool wanted = true) {
    all.push_back(wanted ? lstm_part(m, places.shift + k) : Constant());
  };
  for (const std::size_t gate : {In::forget, In::candidate, In::output, In::input}) {
    add(In::weights + gate);
    add(In::recurrent + gate);
    if (diagonal) all.back() = diagonal_matrix(m, all.back());
    add(In::bias + gate);
    add(In::peephole + std::min(gate, In::candidate), gate != In::candidate);
    add(In::norm + gate, places.norms);
  }
  add(In::projection);
  add(In::projection_bias);
  return all;
}

inline LstmActivation recurrent_activation(Call& m, unsigned id) {
  constexpr int relu = 1, relu6 = 3, tanh = 4;
  const int code = m.options.choice(id);
  m.supports(code == relu || code == relu6 || code == tanh, {"activation ", name_in(activation_names, code)});
  return code == relu ? LstmActivation::relu : code == relu6 ? LstmActivation::relu6 : LstmActivation::tanh;
}

// The layer's state lasts from run to run and has a row for each sequence, so the batch cannot vary.
inline std::size_t batch_of(Call& m, const Value& x, bool time_major) {
  return static_cast<std::size_t>(fixed_number(m, extent_of(x, x.rank() == 3 && time_major ? 1 : 0), "a batch"));
}

// The options of all three LSTM operators start with the same three fields, so schema::Lstm serves for each.
inline Value add_lstm(Call& m, const Value& x, bool time_major, const LstmPlaces& places = {}, bool diagonal = false) {
  using Fields = schema::Lstm;
  using In = LstmInput;
  const LstmOptions options{.activation = recurrent_activation(m, Fields::activation),
                            .time_major = time_major,
                            .cifg = !has_part(m, places.shift + In::weights + In::input),
                            .peephole = has_part(m, places.shift + In::peephole + In::forget),
                            .projection = has_part(m, places.shift + In::projection),
                            .layer_norm = places.norms && has_part(m, In::norm + In::forget),
                            .cell_clip = m.options.real(Fields::cell_clip),
                            .projection_clip = m.options.real(Fields::projection_clip)};
  Operation lstm = Operation::of<LstmSpec>(options, lstm_weights(m, places, diagonal));
  const std::size_t batch = batch_of(m, x, time_major);
  return m.last(std::move(lstm), {x, m.state(places.hidden, batch), m.state(places.hidden + 1, batch)});
}

inline void lower_lstm(Call& m) {
  m.supports(m.options.choice(schema::Lstm::kernel_type) == 0, {"the BASIC kernel"});
  m.out(add_lstm(m, m.in(0), true));
}

inline void lower_sequence_lstm(Call& m) {
  using Fields = schema::SequenceLstm;
  m.out(add_lstm(m, m.in(0), m.options.flag(Fields::time_major), {}, m.options.flag(Fields::diagonal)));
}

inline void out_both_ways(Call& m, const Values& results, bool merged) {
  m.out(merged ? Values{m.add<ConcatSpec>(results, {.axis = -1})} : results);
}

inline void lower_two_way_lstm(Call& m) {
  using Fields = schema::TwoWayLstm;
  constexpr LstmPlaces forward{.hidden = 35, .norms = false}, backward{.shift = 17, .hidden = 37, .norms = false};
  constexpr std::size_t auxiliary = 39;
  m.supports(!has_part(m, auxiliary), {"an auxiliary input"});
  const bool time_major = m.options.number<std::uint8_t>(Fields::time_major, 1) != 0;
  const Integers time{time_major ? 0 : 1};
  const Value x = m.in(0);
  out_both_ways(
      m,
      {add_lstm(m, x, time_major, forward), reversed(m, add_lstm(m, reversed(m, x, time), time_major, backward), time)},
      m.options.flag(Fields::merge_outputs));
}

// Inputs `first` to `first` + 3 are the weights, the recurrent weights, the bias and the state.
inline Value add_rnn(Call& m, const Value& x, std::size_t first, const RnnOptions& options) {
  Operation rnn =
      Operation::of<RnnSpec>(options, {lstm_part(m, first), lstm_part(m, first + 1), lstm_part(m, first + 2)});
  const Value state = m.state(first + 3, batch_of(m, x, options.time_major));
  const Values results = m.add(std::move(rnn), {x, m.with_axis(state, 0)});
  m.feed_back(first + 3, m.reshape(results.back(), state.dims()));
  return results[0];
}

inline void lower_rnn(Call& m) {
  const RnnOptions options{.activation = recurrent_activation(m, schema::Rnn::activation)};
  const Value y = add_rnn(m, m.with_axis(m.in(0), 1), 1, options);
  m.out(m.reshape(y, {extent_of(y, 0), extent_of(y, 2)}));
}

// The options of both sequence RNN operators start with the same two fields, so schema::SequenceRnn serves for each.
inline RnnOptions rnn_options(Call& m, Direction direction) {
  return {direction, m.options.flag(schema::SequenceRnn::time_major),
          recurrent_activation(m, schema::SequenceRnn::activation)};
}

inline void lower_sequence_rnn(Call& m) { m.out(add_rnn(m, m.in(0), 1, rnn_options(m, Direction::forward))); }

inline void lower_two_way_rnn(Call& m) {
  constexpr std::size_t forward = 1, backward = 5, auxiliary = 9;
  m.supports(!has_part(m, auxiliary), {"an auxiliary input"});
  const Value x = m.in(0);
  out_both_ways(m,
                {add_rnn(m, x, forward, rnn_options(m, Direction::forward)),
                 add_rnn(m, x, backward, rnn_options(m, Direction::reverse))},
                m.options.flag(schema::TwoWayRnn::merge_outputs));
}

}  // namespace lanewise::detail::tflite
