// For libFuzzer: whatever the bytes, reading, compiling and running must give a result or a message, and never throw.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "../../examples/models/reader.hpp"
#include "lanewise/net/compile.hpp"
#include "lanewise/net/runner.hpp"

namespace lw = lanewise;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr lw::SizeLimits limits{.tensors = 256, .memory = 1 << 18};
  const auto refused = [](const auto& result) {
    if (!result && result.message().empty()) std::abort();
    return !result;
  };
  const auto network = read_model(std::as_bytes(std::span(data, size)), limits);
  if (refused(network)) return 0;
  const auto result = lw::compile(network.value(), {.limits = limits});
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
