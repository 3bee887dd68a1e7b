// LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM. Weights of any type are widened, so the file's intermediates are not needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/lower/layers.hpp"
#include "lanewise/spec/lstm.hpp"

namespace lanewise::detail::tflite {

// The first input of each kind. Each kind has one for each gate, except that the candidate has no peephole.
struct LstmInput {
  static constexpr std::size_t weights = 1, recurrent = 5, peephole = 9, bias = 12, projection = 16,
                               projection_bias = 17, hidden = 18, cell = 19, norm = 20;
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
  if (size == 0 || !m.builder.spend(saturating_product(sizeof(float) * size, size))) return {};
  std::vector<float> square(size * size);
  for (std::size_t i = 0; i < size; ++i) square[i * size + i] = values[i];
  return {TensorInfo<F32>({size, size}), std::as_bytes(std::span(square))};
}

// In the order of LstmSpec::weights.
inline std::vector<Constant> lstm_weights(Call& m, bool diagonal) {
  using In = LstmInput;
  std::vector<Constant> all;
  for (const std::size_t gate : {In::forget, In::candidate, In::output, In::input}) {
    all.push_back(lstm_part(m, In::weights + gate));
    all.push_back(lstm_part(m, In::recurrent + gate));
    if (diagonal) all.back() = diagonal_matrix(m, all.back());
    all.push_back(lstm_part(m, In::bias + gate));
    all.push_back(gate == In::candidate ? Constant() : lstm_part(m, In::peephole + std::min(gate, In::candidate)));
    all.push_back(lstm_part(m, In::norm + gate));
  }
  all.push_back(lstm_part(m, In::projection));
  all.push_back(lstm_part(m, In::projection_bias));
  return all;
}

// Both tables of options start with the same three fields.
inline void add_lstm(Call& m, bool time_major, bool diagonal) {
  using Fields = schema::Lstm;
  using In = LstmInput;
  constexpr int relu = 1, relu6 = 3, tanh = 4;
  const int code = m.options.choice(Fields::activation);
  m.supports(code == relu || code == relu6 || code == tanh, {"activation ", name_in(activation_names, code)});
  const LstmOptions options{.activation = code == relu    ? LstmActivation::relu
                                          : code == relu6 ? LstmActivation::relu6
                                                          : LstmActivation::tanh,
                            .time_major = time_major,
                            .cifg = !has_part(m, In::weights + In::input),
                            .peephole = has_part(m, In::peephole + In::forget),
                            .projection = has_part(m, In::projection),
                            .layer_norm = has_part(m, In::norm + In::forget),
                            .cell_clip = m.options.real(Fields::cell_clip),
                            .projection_clip = m.options.real(Fields::projection_clip)};
  Operation lstm = Operation::of<LstmSpec>(options, lstm_weights(m, diagonal));
  m.out(m.last(std::move(lstm), {m.in(0), m.state(In::hidden), m.state(In::cell)}));
}

inline void lower_lstm(Call& m) {
  m.supports(m.options.choice(schema::Lstm::kernel_type) == 0, {"the BASIC kernel"});
  add_lstm(m, true, false);
}

inline void lower_sequence_lstm(Call& m) {
  add_lstm(m, m.options.flag(schema::SequenceLstm::time_major), m.options.flag(schema::SequenceLstm::diagonal));
}

}  // namespace lanewise::detail::tflite
