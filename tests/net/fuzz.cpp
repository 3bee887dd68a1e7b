// For libFuzzer: whatever the bytes, reading, compiling and running must give a result or a message, and never throw.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "../../tools/readers.hpp"
#include "lanewise/io/format.hpp"
#include "lanewise/net/running.hpp"

namespace lw = lanewise;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr lw::SizeLimits limits{.tensors = 256, .memory = 1 << 18, .folding = 1 << 20, .unrolling = 2048};
  const auto refused = [](const auto& result) {
    if (!result && result.message().empty()) std::abort();
    return !result;
  };
  const auto bytes = std::as_bytes(std::span(data, size));
  const bool is_tflite = lw::model_format(bytes) == lw::ModelFormat::tflite;
  const auto model = is_tflite ? tflite_model(bytes, limits) : onnx_model(bytes, limits);
  if (refused(model)) return 0;
  const lw::BuildOptions options{.keep_int8_weights = size % 8 == 0, .stored_shapes = true};
  const auto result = build_and_compile(model.value(), options, {.limits = limits});
  if (refused(result)) return 0;

  const lw::CompiledNetwork& compiled = result.value();
  std::vector<std::vector<std::byte>> inputs(compiled.input_count()), outputs(compiled.output_count());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs[i].resize(compiled.input(i).outputs[0].bytes(), std::byte{0x3f});
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].resize(compiled.output(i).outputs[0].bytes());
  lw::Runner(compiled).run(std::vector<lw::InputBuffer>(inputs.begin(), inputs.end()),
                           std::vector<lw::OutputBuffer>(outputs.begin(), outputs.end()));
  return 0;
}
