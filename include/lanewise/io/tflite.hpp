// Reads a TFLite (LiteRT) model. It needs the FlatBuffers headers, and compiles the plans of nearly every operator, so
// include it in one source file. tflite/read.hpp opens a model for a registry of your own.
#pragma once

#include <concepts>
#include <cstddef>
#include <filesystem>
#include <span>

#include "lanewise/io/tflite/read.hpp"
#include "lanewise/net/net.hpp"
#include "lanewise/net/registry/readers.hpp"

namespace lanewise::inline LANEWISE_ISA {

/// From a model's bytes, at any alignment, which need not outlive the call.
inline Result<Model> open_tflite(std::span<const std::byte> bytes, const SizeLimits& limits = {}) {
  return lanewise::open_tflite(reader_registry(), bytes, limits);
}

/// From bytes that are not copied.
inline Result<Model> open_tflite(const ModelBytes& bytes, const SizeLimits& limits = {}) {
  return lanewise::open_tflite(reader_registry(), bytes, limits);
}

/// From a file, whose path starts any error.
inline Result<Model> open_tflite(const std::filesystem::path& path, const SizeLimits& limits = {}) {
  return lanewise::open_tflite(reader_registry(), path, limits);
}

/// Opens a model and builds it once. The error lists all that is unsupported.
/// These two are templates so that a second argument of `{}` means the limits, and is not ambiguous.
template <std::same_as<BuildOptions> Options = BuildOptions>
Result<Network> read_tflite(std::span<const std::byte> bytes, const Options& options, const SizeLimits& limits = {}) {
  const Result<Model> model = open_tflite(bytes, limits);
  return model ? model.value().build(options) : Error{model.message()};
}

template <std::same_as<BuildOptions> Options = BuildOptions>
Result<Network> read_tflite(const std::filesystem::path& path, const Options& options, const SizeLimits& limits = {}) {
  const Result<Model> model = open_tflite(path, limits);
  return model ? detail::from_path(path, model.value().build(options)) : Error{model.message()};
}

/// With the shapes that the file stores for its inputs, even where those are open.
inline Result<Network> read_tflite(std::span<const std::byte> bytes, const SizeLimits& limits = {}) {
  return read_tflite(bytes, BuildOptions{.stored_shapes = true}, limits);
}

inline Result<Network> read_tflite(const std::filesystem::path& path, const SizeLimits& limits = {}) {
  return read_tflite(path, BuildOptions{.stored_shapes = true}, limits);
}

}  // namespace lanewise::inline LANEWISE_ISA
