// What Network::add takes for the operators that have weights, and the copy that a node keeps of it.
#pragma once

#include <cstddef>
#include <vector>

#include "lanewise/net/node.hpp"
#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/spec/lstm.hpp"

namespace lanewise {

/// For Conv2d, DepthwiseConv2d and FullyConnected.
template <class Options>
struct LayerArguments {
  Weights weights{};
  Bias bias{};
  Options options{};
};

/// For BatchNorm.
struct BatchNormArguments {
  BatchNormParameters parameters{};
  BatchNormOptions options{};
};

/// The node's inputs are the sequence, a state for the hidden values and a state for the cells.
struct LstmArguments {
  LstmWeights weights{};
  LstmOptions options{};
};

namespace detail {

template <class Options>
Recipe recipe_of(const Options& options) {
  return {.options = options};
}

template <class Options>
Recipe recipe_of(const LayerArguments<Options>& layer) {
  return {.options = layer.options, .constants = {OwnedWeights(layer.weights), OwnedWeights(layer.bias)}};
}

inline Recipe recipe_of(const BatchNormArguments& norm) {
  const BatchNormParameters& given = norm.parameters;
  return {.options = norm.options,
          .constants = {OwnedWeights(given.mean.stored), OwnedWeights(given.variance.stored),
                        OwnedWeights(given.beta.stored), OwnedWeights(given.gamma.stored)}};
}

inline BatchNormParameters batch_norm_parameters(const Recipe& recipe) {
  const std::vector<OwnedWeights>& kept = recipe.constants;
  return {kept[0].values(), kept[1].values(), kept[2].values(), kept[3].values()};
}

inline Recipe recipe_of(const LstmArguments& lstm) {
  const LstmWeights& given = lstm.weights;
  Recipe recipe{.options = lstm.options, .states = 2};
  for (const LstmGate* gate : {&given.input, &given.forget, &given.candidate, &given.output}) {
    recipe.constants.insert(recipe.constants.end(),
                            {OwnedWeights(gate->input), OwnedWeights(gate->recurrent), OwnedWeights(gate->bias),
                             OwnedWeights(gate->peephole.stored), OwnedWeights(gate->norm.stored)});
  }
  recipe.constants.emplace_back(given.projection);
  recipe.constants.emplace_back(given.projection_bias.stored);
  return recipe;
}

inline LstmWeights lstm_weights(const Recipe& recipe) {
  const auto gate = [&](std::size_t number) {
    const OwnedWeights* const kept = &recipe.constants[5 * number];
    return LstmGate{kept[0].weights(), kept[1].weights(), kept[2].bias(), kept[3].values(), kept[4].values()};
  };
  return {gate(0), gate(1), gate(2), gate(3), recipe.constants[20].weights(), recipe.constants[21].values()};
}

}  // namespace detail
}  // namespace lanewise
