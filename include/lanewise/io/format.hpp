// Tells the formats of model files apart. It needs neither reader.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <system_error>

#include "lanewise/io/file.hpp"

namespace lanewise {

enum class ModelFormat : std::uint8_t { onnx, tflite };

/// Chooses the reader for a file. Only TFLite has a signature, so every other file goes to the ONNX reader, whose error
/// identifies common files that are not ONNX models.
inline ModelFormat model_format(std::span<const std::byte> bytes) {
  return detail::is_tflite(bytes) ? ModelFormat::tflite : ModelFormat::onnx;
}

/// Chooses by the file's first bytes. The extension counts only if those bytes match neither format, and then only
/// decides which reader reports the error.
inline ModelFormat model_format(const std::filesystem::path& path) {
  std::array<std::byte, 8> start{};
  std::error_code code;
  if (std::filesystem::is_regular_file(path, code))
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(start.data()), std::ssize(start));
  constexpr std::byte ir_version_tag{0x08};  // The key of ir_version, the first field of an ONNX file.
  if (start[0] != ir_version_tag && path.extension() == ".tflite") return ModelFormat::tflite;
  return model_format(start);
}

}  // namespace lanewise
