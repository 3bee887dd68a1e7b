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

/// The reader to give a file to. Only TFLite has a signature, so the ONNX reader gets all else, and says what it is.
inline ModelFormat model_format(std::span<const std::byte> bytes) {
  return detail::is_tflite(bytes) ? ModelFormat::tflite : ModelFormat::onnx;
}

/// By the file's first bytes. Its name counts only if those are of neither format, to choose whose error it gets.
inline ModelFormat model_format(const std::filesystem::path& path) {
  std::array<std::byte, 8> start{};
  std::error_code code;
  if (std::filesystem::is_regular_file(path, code))
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(start.data()), std::ssize(start));
  constexpr std::byte ir_version_tag{0x08};  // ONNX's first field.
  if (start[0] != ir_version_tag && path.extension() == ".tflite") return ModelFormat::tflite;
  return model_format(start);
}

}  // namespace lanewise
