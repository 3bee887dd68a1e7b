// LSTM weights from frameworks that stack the four gates in one tensor.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <utility>

#include "lanewise/spec/lstm.hpp"

namespace lanewise {

/// The order of stacked gates: input, forget, candidate (g) and output.
enum class GateOrder : std::uint8_t {
  ifgo,  ///< PyTorch and Keras.
  iofg,  ///< ONNX.
};

constexpr EnumNames names_of(GateOrder) { return {"GateOrder", "ifgo iofg"}; }

/// Matrices are in order `oi` from PyTorch and ONNX, and `io` from Keras.
struct StackedGates {
  Weights input{};                 ///< [4 * cells, inputs] in order `oi`.
  Weights recurrent{};             ///< [4 * cells, outputs] in order `oi`.
  ChannelValues bias{};            ///< [4 * cells]; 0 if absent.
  ChannelValues recurrent_bias{};  ///< The second bias of PyTorch and ONNX, which is added to the first.
  GateOrder order = GateOrder::ifgo;
};

/// LstmWeights that own a float copy of stacked gates. A projection or peepholes may be set afterwards.
class UnstackedGates : public LstmWeights {
 public:
  explicit UnstackedGates(const StackedGates& stacked, std::pmr::memory_resource* memory = nullptr) {
    const std::size_t rows = detail::outputs_of(stacked.input), cells = rows / 4;
    Checker check("lstm");
    check.choice("gate order", stacked.order, GateOrder::iofg);
    const std::size_t inputs = detail::filter_of(check, stacked.input, 2).depth();
    const std::size_t outputs = detail::filter_of(check, stacked.recurrent, 2).depth();
    check.that(rows % 4 == 0, {"stacked input weights have ", rows, " outputs; expected a multiple of 4"});
    detail::check_matrix(check, "stacked recurrent", stacked.recurrent, true, rows, outputs);
    for (const ChannelValues* bias : {&stacked.bias, &stacked.recurrent_bias}) {
      if (bias->present()) detail::check_channel_values(check, "stacked bias", *bias, rows);
    }
    detail::check_data(check, "stacked input", stacked.input);
    detail::check_data(check, "stacked recurrent", stacked.recurrent);
    detail::raise_unless(check.status());

    values_ = detail::Buffer<float>(rows * (inputs + outputs + 1), memory);
    float* const from_input = values_.data();
    float* const from_hidden = from_input + rows * inputs;
    float* const biases = from_hidden + rows * outputs;
    detail::widen_matrix("lstm", stacked.input, from_input, memory);
    detail::widen_matrix("lstm", stacked.recurrent, from_hidden, memory);
    for (std::size_t row = 0; row < rows; ++row) {
      biases[row] =
          static_cast<float>(detail::value_or(stacked.bias, row, 0) + detail::value_or(stacked.recurrent_bias, row, 0));
    }
    LstmGate* gates[] = {&input, &forget, &candidate, &output};
    if (stacked.order == GateOrder::iofg) std::rotate(gates + 1, gates + 3, gates + 4);
    for (std::size_t k = 0; k < 4; ++k) {
      const auto part = [&](const float* matrix, std::size_t depth) {
        return Weights(ConstView<F32>(TensorInfo<F32>({cells, depth}), {matrix + k * cells * depth, cells * depth}),
                       WeightOrder::oi);
      };
      *gates[k] = {part(from_input, inputs), part(from_hidden, outputs), std::span(biases + k * cells, cells)};
    }
  }

  UnstackedGates(UnstackedGates&&) = default;
  UnstackedGates& operator=(UnstackedGates&&) = default;

 private:
  detail::Buffer<float> values_;
};

}  // namespace lanewise
