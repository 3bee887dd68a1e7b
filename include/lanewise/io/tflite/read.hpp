// The TFLite reader, for a registry that the caller gives. It includes no operator's kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <utility>

#include "lanewise/io/file.hpp"
#include "lanewise/io/tflite/importer.hpp"
#include "lanewise/io/tflite/parser.hpp"

namespace lanewise {
namespace detail::tflite {

inline Result<Network> read(const Registry& registry, const Result<FileBytes>& file, const SizeLimits& limits) {
  if (!file) return Error{file.message()};
  const std::span<const std::byte> bytes = bytes_of(file.value());
  if (!is_tflite(bytes)) return error({"this is not a TFLite model: bytes 4 to 7 are not \"TFL3\""});
  FlatFile flat(bytes.first(std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)));
  const Result<Subgraph> graph = Parser(flat, bytes, limits).parse();
  if (!graph) return Error{graph.message()};
  Builder builder(registry, limits);
  import_graph(builder, file.value(), graph.value());
  if (flat.damaged != nullptr) return Parser::damage(flat);
  return std::move(builder).finish();
}

}  // namespace detail::tflite

/// The registry must outlive the network.
inline Result<Network> read_tflite(const Registry& registry, std::span<const std::byte> bytes,
                                   const SizeLimits& limits = {}) {
  return detail::tflite::read(registry, detail::copy_file(bytes, limits), limits);
}

inline Result<Network> read_tflite(const Registry& registry, const std::filesystem::path& path,
                                   const SizeLimits& limits = {}) {
  return detail::from_path(path, detail::tflite::read(registry, detail::read_file(path, limits), limits));
}

}  // namespace lanewise
