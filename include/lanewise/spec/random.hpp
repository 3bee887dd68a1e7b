// The options, checks and output shapes of random numbers.
#pragma once

#include <cstdint>

#include "lanewise/spec/checks.hpp"

namespace lanewise {

enum class RandomKind : std::uint8_t {
  uniform,  ///< In [0, 1).
  normal,   ///< With mean 0 and variance 1.
};

constexpr EnumNames names_of(RandomKind) { return {"RandomKind", "uniform normal"}; }

struct RandomOptions {
  RandomKind kind = RandomKind::uniform;
  Shape shape{};
  float offset = 0;
  float scale = 1;
  std::uint32_t stream = 0;  ///< Operators with different streams draw independent numbers from one seed.
};

/// y = offset + scale * u, in F32, where u is drawn from the distribution `kind`. The input is I64 [2]: the seed and
/// the number of the run. Element i of u depends only on those two, the kind, the stream and i.
struct RandomSpec {
  using Options = RandomOptions;
  static constexpr const char* name = "random";
  static constexpr Traits traits{.input_names = {"key"}, .data = 0};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description key = inputs[0];
    check.choice("kind", options.kind, RandomKind::normal);
    check.finite("offset", options.offset);
    check.finite("scale", options.scale);
    detail::check_dtype<I64>(check, "key", key);
    check.shape("key", key.shape, {2});
    if (check.addressable("output", options.shape)) outputs.add(TensorInfo<F32>(options.shape));
  }

  static void fields(auto& options, auto visit) {
    visit("kind", options.kind);
    visit("shape", options.shape);
    visit("offset", options.offset);
    visit("scale", options.scale);
    visit("stream", options.stream);
  }
};

}  // namespace lanewise
