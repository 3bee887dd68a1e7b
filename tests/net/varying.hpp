// Networks that are written once, and built either for ranges of extents or for one size.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/memory.hpp"
#include "lanewise/graph/sizing.hpp"
#include "sketch.hpp"

namespace test {

using lw::detail::Dim, lw::detail::Dims, lw::detail::extent_of;

using RangedShape = std::vector<lw::VaryingExtent>;
using ExtentValues = std::map<std::string, std::size_t>;
using NetworkWriter = std::function<lw::Values(Sketch&, const lw::Values& inputs)>;

inline lw::VaryingExtent just(std::size_t extent) { return {"", extent, extent}; }

inline Value ranged_input(Sketch& s, const RangedShape& shape) {
  return s.builder.input(s.builder.claim_name("in"), lw::TensorInfo<lw::F32>(), shape);
}

// `write` must draw the same random numbers whatever the shapes are.
inline lw::Result<lw::Network> written(Sketch& s, const std::vector<RangedShape>& shapes, const NetworkWriter& write) {
  lw::Values inputs;
  for (const RangedShape& shape : shapes) inputs.push_back(ranged_input(s, shape));
  for (const Value& output : write(s, inputs)) s.builder.output(s.builder.claim_name("out"), output);
  return std::move(s.builder).finish();
}

inline lw::CompiledNetwork compiled_for(const std::vector<RangedShape>& shapes, const NetworkWriter& write,
                                        const lw::CompileOptions& options = {}) {
  Sketch s;
  return lw::compile(written(s, shapes, write).value(), options).value();
}

// Adds a state, "runs", that counts the runs.
inline void count_runs(Sketch& s) {
  const Value runs = s.builder.state(s.builder.claim_name("runs"), lw::TensorInfo<lw::F32>({1}));
  s.builder.feed_back(s.builder.claim_name("next"), s.add(runs, s.number(1)), runs);
}

// The coordinates of the positive elements.
inline Value positive_places(Sketch& s, const Value& x) {
  return lw::detail::non_zero_of(s.builder,
                                 s.builder.add<lw::CompareSpec>({x, s.number(0)}, {lw::CompareKind::greater}));
}

inline Value as_floats(Sketch& s, const Value& x) {
  return s.builder.add<lw::CastSpec>({x}, {}, {.to = &lw::dtype_info<lw::F32>});
}

// Does the tasks of several threads on the calling one, whose allocations are counted, from the last to the first.
struct BackwardPool {
  std::size_t threads() const { return count; }
  void parallel_for(std::size_t tasks, lw::Task task) const {
    while (tasks-- > 0) task(tasks);
  }

  std::size_t count = 1;
};

// The error is relative to the largest finite value. The two sides may use different methods, such as Winograd's tiles.
inline void check_alike(std::span<const float> values, const Floats& expected) {
  REQUIRE(values.size() == expected.size());
  float largest = 1;
  for (const float value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool same = values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]));
    wrong += same || std::abs(values[i] - expected[i]) <= 5e-5F * largest ? 0U : 1U;
  }
  CHECK(wrong == 0);
}

// A network with F32 inputs and outputs that is built once for its ranges. Its judge is a fresh build for each size,
// with no passes.
class RangedTrial {
 public:
  RangedTrial(std::vector<RangedShape> shapes, NetworkWriter write, const lw::CompileOptions& options = {},
              unsigned seed = 1)
      : shapes_(std::move(shapes)), write_(std::move(write)), seed_(seed), random_(seed), pool_{options.threads} {
    Sketch s(seed);
    count_runs(s);
    const lw::Result<lw::Network> network = written(s, shapes_, write_);
    if (!network) {
      refusal_ = network.message();
      return;
    }
    compiled_ = lw::compile(network.value(), options).value();
    arena_.emplace(compiled_->arena_size(), 1, placement(), filler);
    runner_.emplace(*compiled_, arena_->bytes());
  }

  // Returns whether the network takes these extents.
  bool check(const ExtentValues& extents) {
    std::vector<RangedShape> shapes = shapes_;
    std::deque<GuardedBuffer> memory;
    std::vector<lw::InputBuffer> inputs;
    for (RangedShape& shape : shapes) {
      std::size_t elements = 1;
      for (lw::VaryingExtent& axis : shape)
        elements *= (axis = just(axis.name.empty() ? axis.most : extents.at(axis.name))).most;
      const std::span<float> values = guarded(memory, elements);
      for (float& value : values) value = random_.uniform(-2, 2);
      inputs.emplace_back(values);
    }
    std::string sizes;
    std::vector<lw::NamedExtent> named;
    for (const auto& [name, value] : extents) {
      sizes += name + "=" + std::to_string(value) + " ";
      named.push_back({name, value});
    }
    Sketch s(seed_);
    const lw::Result<lw::Network> fixed = written(s, shapes, write_);
    INFO(sizes << "\nat this size: " << fixed.message() << "\nwith ranges: " << refusal_);
    if (!compiled_) CHECK(!fixed);
    else if (fixed) check_run(named, inputs, fixed.value());
    else check_refusal(named, inputs);
    for (const GuardedBuffer& buffer : memory) CHECK(buffer.surroundings_untouched());
    return fixed.ok();
  }

 private:
  static constexpr std::byte filler{0xff};  // As floats, these bytes are NaN.

  struct Outcome {
    lw::Status status;
    bool met_empty = false;
  };

  Placement placement() { return random_.pick({Placement::before_guard, Placement::after_guard}); }

  std::span<float> guarded(std::deque<GuardedBuffer>& memory, std::size_t elements) {
    const GuardedBuffer& buffer = memory.emplace_back(elements * sizeof(float), sizeof(float), placement(), filler);
    return {reinterpret_cast<float*>(buffer.bytes().data()), elements};
  }

  Outcome run(const std::vector<lw::NamedExtent>& extents, const std::vector<lw::InputBuffer>& inputs,
              const std::vector<std::span<float>>& outputs) {
    Outcome outcome;
    for (const lw::InputBuffer& input : inputs) outcome.met_empty = outcome.met_empty || input.bytes.empty();
    const lw::NodeCallback watch = [&](const lw::NodeReport& report) {
      outcome.met_empty = outcome.met_empty || report.outputs[0].empty();
    };
    const std::vector<lw::OutputBuffer> buffers(outputs.begin(), outputs.end());
    const std::size_t before = allocations();
    outcome.status = runner_->try_run(extents, inputs, buffers, pool_, watch);
    CHECK(allocations() == before);
    CHECK(arena_->surroundings_untouched());
    runs_ += outcome.status ? 1.0F : 0.0F;
    CHECK(runner_->state("runs").values()[0] == runs_);
    return outcome;
  }

  void check_run(const std::vector<lw::NamedExtent>& extents, const std::vector<lw::InputBuffer>& inputs,
                 const lw::Network& fixed) {
    const lw::CompiledNetwork judge = lw::compile(fixed, {.passes = lw::Passes::none()}).value();
    std::vector<Floats> expected(judge.output_count());
    for (std::size_t k = 0; k < expected.size(); ++k) expected[k].resize(judge.output(k).outputs[0].shape.elements());
    lw::Runner judging(judge);
    judging.run(inputs, std::vector<lw::OutputBuffer>(expected.begin(), expected.end()));
    std::deque<GuardedBuffer> memory;
    std::vector<std::span<float>> outputs;
    for (std::size_t k = 0; k < expected.size(); ++k) {
      expected[k].resize(judging.output_shape(k).elements());
      outputs.push_back(guarded(memory, expected[k].size()));
    }
    const lw::Status status = run(extents, inputs, outputs).status;
    CHECK(std::string(status.message()) == "");  // NOLINT(readability-container-size-empty): this prints the message.
    for (std::size_t k = 0; status && k < expected.size(); ++k) {
      CHECK(runner_->output_shape(k) == judging.output_shape(k));
      check_alike(outputs[k], expected[k]);
      CHECK(memory[k].surroundings_untouched());
    }
  }

  // An empty tensor passes through operators that refuse one at fixed shapes.
  void check_refusal(const std::vector<lw::NamedExtent>& extents, const std::vector<lw::InputBuffer>& inputs) {
    std::deque<GuardedBuffer> memory;
    std::vector<std::span<float>> outputs(compiled_->output_count());
    for (std::size_t k = 0; k < outputs.size(); ++k)
      outputs[k] = guarded(memory, compiled_->output(k).outputs[0].shape.elements());
    const auto [status, met_empty] = run(extents, inputs, outputs);
    if (status && met_empty) return;
    check_holds(status.message(), "do not suit node");
    for (const GuardedBuffer& buffer : memory)
      CHECK(std::ranges::count(buffer.bytes(), filler) == std::ssize(buffer.bytes()));
  }

  std::vector<RangedShape> shapes_;
  NetworkWriter write_;
  unsigned seed_;
  Random random_;
  BackwardPool pool_;
  std::string refusal_;
  std::optional<lw::CompiledNetwork> compiled_;
  std::optional<GuardedBuffer> arena_;
  std::optional<lw::Runner> runner_;
  float runs_ = 0;
};

}  // namespace test
