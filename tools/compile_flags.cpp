#include "compile_flags.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

namespace lw = lanewise;

namespace {

// The readers recurse once for each level of nesting, so many more levels could overflow the stack.
constexpr std::size_t most_nesting = 256;

Store pass_off_in(lw::Passes& passes) {
  return [&passes](const std::string& text) {
    if (text == "all") return void(passes = lw::Passes::none());
    std::string names;
    for (const lw::PassSwitch& each : lw::pass_switches) {
      if (each.name == text) return void(passes.*each.on = false);
      names.append(", ").append(each.name);
    }
    throw BadArgument("got " + text + "; expected one of all" + names);
  };
}

// A whole number, which a suffix K, M, G or T multiplies by a power of 1024.
Store size_into(std::size_t& target, std::size_t most = std::numeric_limits<std::size_t>::max()) {
  return [&target, most](const std::string& text) {
    const std::size_t suffix = text.empty() ? std::string_view::npos : std::string_view("KMGT").find(text.back());
    const std::size_t steps = suffix == std::string_view::npos ? 0 : suffix + 1;
    const char* const end = text.data() + text.size() - std::min<std::size_t>(steps, 1);
    std::size_t value = 0, most_value = most;
    for (std::size_t step = 0; step < steps; ++step) most_value /= 1024;
    const auto [after, problem] = std::from_chars(text.data(), end, value);
    if (problem != std::errc() || after != end || value > most_value) {
      throw BadArgument("got " + text + "; expected a whole number up to " + std::to_string(most) +
                        ", which may end in K, M, G or T");
    }
    for (std::size_t step = 0; step < steps; ++step) value *= 1024;
    target = value;
  };
}

}  // namespace

std::vector<Argument> compile_arguments(lw::CompileOptions& options) {
  lw::SizeLimits& limits = options.limits;
  return {
      {"--no-pass", "NAME", "Turn off the optimisation pass of this name, or 'all'", pass_off_in(options.passes), true},
      {"--max-memory", "BYTES", "The limit on the file, its constants and the network, such as 16G",
       size_into(limits.memory)},
      {"--max-tensors", "N", "The limit on tensors and operators", size_into(limits.tensors)},
      {"--max-folding", "N", "The limit on operations spent on folding constants", size_into(limits.folding)},
      {"--max-nesting", "N", "The limit on subgraphs within one another", size_into(limits.nesting, most_nesting)},
      {"--max-unrolling", "N", "The limit on operators taken from loops and subgraphs", size_into(limits.unrolling)},
  };
}
