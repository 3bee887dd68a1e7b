// Networks that are built with one cache pack equal weights once, whatever their shapes, and never confuse unequal
// ones.
#include <functional>
#include <memory>
#include <memory_resource>
#include <utility>
#include <vector>

#include "harness/memory.hpp"
#include "sketch.hpp"

namespace test {
namespace {

// Adds a layer with weights to a sketch, on an input whose varying extent is `n`.
using LayerOf = std::function<Value(Sketch&, std::size_t n)>;

Sketch sketch_of(const LayerOf& layer, std::size_t n, const std::shared_ptr<lw::detail::WeightCache>& cache) {
  Sketch s;
  s.builder = lw::Builder(lw::reader_registry(), {}, cache);
  s.finish({layer(s, n)});
  return s;
}

// The result of compiling, and the most bytes that it held at once. Nothing here is large but packed weights.
std::pair<lw::CompiledNetwork, std::size_t> compile_counting(const Sketch& s, CountingResource& counter) {
  std::pmr::memory_resource* const usual = std::pmr::set_default_resource(&counter);
  const std::size_t before = counter.peak = counter.held;
  lw::CompiledNetwork compiled = lw::compile(s.network).value();
  std::pmr::set_default_resource(usual);
  return {std::move(compiled), counter.peak - before};
}

Floats result_of(const lw::CompiledNetwork& compiled, const Sketch& s) {
  Floats y(compiled.output(0).outputs[0].shape.elements());
  lw::Runner(compiled).run(std::vector<lw::InputBuffer>(s.inputs.begin(), s.inputs.end()), {y});
  return y;
}

template <class Spec>
LayerOf layer_with(const lw::Shape& weights, lw::WeightOrder order, const typename Spec::Options& options,
                   lw::Shape input, std::size_t varying) {
  return [=](Sketch& s, std::size_t n) mutable {
    const auto operation = lw::Operation::of<Spec>(options, {s.weights(weights).as_weights(order)});
    input[varying] = n;
    return s.builder.add(operation, {s.input(input)}, {.layout = input.rank() == 4 ? lw::NHWC::name : ""})[0];
  };
}

TEST_CASE("sharing: a second shape packs nothing, and gives the bits of a network built alone") {
  using enum lw::WeightOrder;
  const LayerOf gru = [](Sketch& s, std::size_t n) {
    const std::vector weights{s.weights({192, 64}), s.weights({192, 64})};
    return s.builder.add(lw::Operation::of<lw::GruSpec>({}, weights), {s.input({1, n, 64})})[0];
  };
  const std::vector<LayerOf> layers{
      layer_with<lw::FullyConnectedSpec>({128, 256}, oi, {}, {0, 256}, 0),
      layer_with<lw::Conv2dSpec>({64, 5, 5, 32}, ohwi, {}, {1, 7, 0, 32}, 2),
      layer_with<lw::Conv2dSpec>({64, 3, 3, 64}, ohwi, {}, {0, 12, 12, 64}, 0),  // By Winograd's method.
      layer_with<lw::DepthwiseConv2dSpec>({1, 5, 5, 1024}, ihwo, {}, {1, 5, 0, 1024}, 2),
      layer_with<lw::ConvTranspose2dSpec>({64, 3, 3, 64}, ohwi, {.stride = {2, 2}}, {1, 3, 0, 64}, 2),
      layer_with<lw::Conv1dSpec>({128, 3, 64}, owi, {.dilation = 2}, {1, 0, 64}, 1),
      gru};
  for (std::size_t k = 0; k < layers.size(); ++k) {
    CAPTURE(k);
    CountingResource counter;
    const auto cache = std::make_shared<lw::detail::WeightCache>();
    const Sketch first = sketch_of(layers[k], 9, cache);
    auto [kept, packed] = compile_counting(first, counter);
    for (const std::size_t n : {5U, 16U}) {
      const Sketch other = sketch_of(layers[k], n, cache);
      const auto [compiled, bytes] = compile_counting(other, counter);
      CHECK(bytes < packed / 10);
      CHECK(result_of(compiled, other) == sketch_of(layers[k], n, nullptr).run({})[0]);
    }
    // The cache keeps nothing alive.
    static_cast<void>(lw::CompiledNetwork(std::move(kept)));
    CHECK(counter.held == 0);
  }
}

TEST_CASE("sharing: weights that a pass has changed are packed once too") {
  const LayerOf scaled = [](Sketch& s, std::size_t n) {
    const Value gains = s.constant({128});
    const lw::Constant matrix = s.weights({128, 256});
    return s.mul(s.builder.add(lw::Operation::of<lw::FullyConnectedSpec>({}, {matrix}), {s.input({n, 256})})[0], gains);
  };
  CountingResource counter;
  const auto cache = std::make_shared<lw::detail::WeightCache>();
  const Sketch first = sketch_of(scaled, 1, cache), second = sketch_of(scaled, 3, cache);
  REQUIRE(first.operators() == "fully_connected");
  const lw::CompiledNetwork kept = compile_counting(first, counter).first;
  const std::size_t held = counter.held;
  const lw::CompiledNetwork also = compile_counting(second, counter).first;
  CHECK(counter.held - held < held / 10);
  CHECK(result_of(also, second) == sketch_of(scaled, 3, nullptr).run({})[0]);
}

TEST_CASE("sharing: layers that differ in any one way are packed apart") {
  struct Variant {
    std::vector<std::size_t> negated{};  // Which weights change their sign.
    float bias = 0;
    lw::WeightOrder order = lw::WeightOrder::oi;
    lw::Clamp clamp{};
    float scale = 0;  // That of the data, if it is quantised.
  };
  const auto layer_of = [](const Variant& variant) {
    return [variant](Sketch& s, std::size_t n) {
      auto weights = random_floats({16, 16}, s.random);
      for (const std::size_t i : variant.negated) weights.values()[i] *= -1;
      const Floats bias(16, variant.bias);
      const Value x = s.input({n, 16});
      const lw::Description type =
          variant.scale == 0 ? x.info() : lw::TensorInfo<lw::QASYMM8>({}, {variant.scale, 128});
      const Value y = s.builder.add<lw::FullyConnectedSpec>({s.builder.convert(x, type)},
                                                            {{weights, variant.order}, bias, {.clamp = variant.clamp}},
                                                            {.params = {type.params}});
      return s.builder.convert(y, x.info());
    };
  };
  const auto cache = std::make_shared<lw::detail::WeightCache>();
  std::vector<lw::CompiledNetwork> kept;
  for (const Variant& variant : std::vector<Variant>{{},
                                                     {{255}},
                                                     {{1, 9}},
                                                     {{1, 8}},
                                                     {.bias = 1},
                                                     {.order = lw::WeightOrder::io},
                                                     {.clamp = lw::Clamp::relu()},
                                                     {.scale = 0.05F},
                                                     {.scale = 0.1F}}) {
    CAPTURE(kept.size());
    const Sketch s = sketch_of(layer_of(variant), 2, cache);
    kept.push_back(lw::compile(s.network).value());
    CHECK(result_of(kept.back(), s) == sketch_of(layer_of(variant), 2, nullptr).run({})[0]);
  }
}

}  // namespace
}  // namespace test
