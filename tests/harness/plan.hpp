// Operators planned through the registry, which is all that is compiled for each instruction set.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "harness/data.hpp"
#include "lanewise/graph/registry.hpp"

namespace test {

using Buffers = std::span<const std::span<std::byte>>;

struct Plan {
  std::string refusal;  // From validation. If there is one, the rest is empty.
  std::function<std::size_t(std::size_t threads)> workspace_size;
  // Returns whether every index was in range.
  std::function<bool(Buffers inputs, Buffers outputs, const lw::Context& context)> run;
  // Packs the weights for random larger shapes, and shapes that plan for these. It gives no `run` if that could not
  // differ from this one.
  std::function<Plan()> from_larger{};
};

using Planner = std::function<Plan(const Descs& inputs, const Descs& outputs)>;

// The full registry of this build.
const lw::Registry& registry();

lw::Description description_of(const Desc& desc);

// Test data as the weights that a plan is given, which last as long as this does.
class Constant {
 public:
  Constant() = default;
  explicit Constant(const Data& data) : owned_(description_of(data), data.encode()) {}

  lw::Weights weights(lw::WeightOrder order, std::span<const float> scales = {}) const {
    lw::Weights view = owned_.as_weights(order).weights();
    view.channel_scales = scales;
    return view;
  }

  lw::ChannelValues values() const { return owned_.channel_values(); }

 private:
  lw::Constant owned_;
};

// The plan must allocate no more than it has stated. An operator's states are its last inputs, and their new values are
// further outputs.
Planner planner_of(const lw::Operation& operation);

template <class Spec>
Planner planner(const lw::ArgumentsOf<Spec>& arguments) {
  return planner_of(lw::Operation::of<Spec>(arguments));
}

template <class Spec>
Planner layer_planner(const lw::Weights& weights, const lw::Bias& bias, const typename Spec::Options& options) {
  return planner<Spec>({weights, bias, options});
}

}  // namespace test
