// Puts together the files of an exported model.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/export/class.hpp"
#include "lanewise/passes/compile.hpp"
#include "lanewise/run/weights_file.hpp"

namespace lanewise {

struct SourceOptions {
  std::string name = "Model";  ///< Of the class. Its files are NAME.hpp and NAME.cpp.
  /// Keeps the weights out of the source. The class's constructor then reads them from this path.
  std::optional<std::string> weights_path{};
  Passes passes{};
  SizeLimits limits{};
};

/// What each file is to hold.
struct SourceFiles {
  std::string header{}, source{};
  std::vector<std::byte> weights{};  ///< Empty unless they are kept out of the source.
};

namespace detail {

// The most bytes of weights in a source file. Compiling them takes GCC about ten times this much memory.
inline constexpr std::size_t most_embedded_bytes = std::size_t{1} << 29;

inline std::string embedded_schedule() {
  return R"(std::span<const std::byte> weights();  // At the end of this file.

std::unique_ptr<Schedule> schedule(const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, weights());
}
)";
}

inline std::string file_schedule(const WeightsStamp& stamp) {
  return text({"constexpr WeightsStamp stamp{.size = ", stamp.size, ", .checksum = ", stamp.checksum, "U};\n", R"(
std::unique_ptr<Schedule> schedule(const WeightsFile& file, const ExportedOptions& options) {
  return std::make_unique<Schedule>(sizes, add_nodes, options, file.bytes(), file.keep(sizes.constants));
}
)"});
}

inline void append_weights(std::string& source, const std::string& open, const std::string& close,
                           std::span<const std::byte> weights) {
  source += text({"\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n\n", open,
                  "std::span<const std::byte> weights() {\n  alignas(64) static const char bytes[] =\n"});
  append_byte_literal(source, weights);
  source += text(
      {";\n  return std::as_bytes(std::span(bytes, sizeof bytes - 1));\n}\n", close, "\n#pragma GCC diagnostic pop\n"});
}

inline std::vector<std::byte> weights_file(const WeightsStamp& stamp, std::span<const std::byte> weights) {
  const WeightsHeader header{.stamp = stamp};
  const std::span<const std::byte> start = std::as_bytes(std::span(&header, 1));
  std::vector<std::byte> file(start.size() + weights.size());
  std::ranges::copy(weights, std::ranges::copy(start, file.begin()).out);
  return file;
}

inline Result<SourceFiles> source_files(const Network& network, const SourceOptions& options) {
  if (Failure failure = check_class_name(options.name)) return *failure;
  Result<Graph> optimised = optimised_graph(resolve(network, options.limits), options.passes);
  if (!optimised) return Error{optimised.message()};
  Graph graph = std::move(optimised).value();
  for (const Vertex* const vertex : graph.order()) {
    if (Failure failure = check_exportable(*vertex)) return *failure;
  }
  MemoryPlan memory(graph, options.passes.share_pieces);
  if (Failure failure = memory.assign()) return *failure;
  if (Failure failure = memory.place()) return *failure;

  const ScheduleWriter schedule(graph, memory);
  if (Failure failure = schedule.terms().check()) return *failure;
  const std::span<const std::byte> weights = schedule.weights();
  const bool apart = options.weights_path.has_value();
  if (!apart && weights.size() > most_embedded_bytes) {
    return error({"the weights take ", weights.size(), " bytes, and a source file holds at most ", most_embedded_bytes,
                  "; keep them apart, with SourceOptions::weights_path or export_model's --weights"});
  }
  const ClassWriter writer(options.name, graph, options.weights_path,
                           memory.varies() ? &schedule.terms().extents : nullptr);
  const WeightsStamp stamp = apart ? WeightsStamp::of(weights) : WeightsStamp();
  const std::string open = "namespace " + writer.own_namespace() + " {\nnamespace {\n\n";
  const std::string close = "\n}  // namespace\n}  // namespace " + writer.own_namespace() + "\n";
  SourceFiles files{.header = writer.header()};
  // The class's own header comes last, so that its name cannot hide one that the library's headers use.
  files.source =
      text({exported_source_mark, ": where its tensors and weights lie, and then its nodes in order.\n",
            "#include <limits>\n\n#include <lanewise/net/schedule.hpp>\n",
            apart ? "#include <lanewise/net/weights_file.hpp>\n" : "", schedule.includes(), "\n#include \"",
            options.name, ".hpp\"\n\n", open, "using namespace std::string_view_literals;\n\n", schedule.definitions(),
            apart ? file_schedule(stamp) : embedded_schedule(), close, "\n", writer.members()});
  if (apart) files.weights = weights_file(stamp, weights);
  else append_weights(files.source, open, close, weights);
  return files;
}

}  // namespace detail

}  // namespace lanewise
