// Reads a TFLite (LiteRT) model as a Network. It needs the FlatBuffers headers, and compiles the plans of nearly every
// operator, so include it in one source file. tflite/read.hpp has the same functions for a registry of your own.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "lanewise/io/tflite/read.hpp"
#include "lanewise/net/net.hpp"
#include "lanewise/net/registry/readers.hpp"

namespace lanewise::inline LANEWISE_ISA {

/// From a model's bytes, at any alignment, which need not outlive the call. The error lists all that is unsupported.
inline Result<Network> read_tflite(std::span<const std::byte> bytes, const SizeLimits& limits = {}) {
  return lanewise::read_tflite(reader_registry(), bytes, limits);
}

/// From a file, whose path starts any error.
inline Result<Network> read_tflite(const std::filesystem::path& path, const SizeLimits& limits = {}) {
  return lanewise::read_tflite(reader_registry(), path, limits);
}

}  // namespace lanewise::inline LANEWISE_ISA
