// The bytes of a model's file, and what a file is that is no model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "lanewise/core/buffer.hpp"
#include "lanewise/net/limits.hpp"
#include "lanewise/net/result.hpp"

namespace lanewise::detail {

// Aligned to a cache line. Constants that lie in it share it.
using FileBytes = std::shared_ptr<const Buffer<std::byte>>;

inline std::span<const std::byte> bytes_of(const FileBytes& file) { return {file->data(), file->size()}; }

inline Failure check_file_size(std::uintmax_t size, const SizeLimits& limits) {
  if (size <= limits.memory) return {};
  return error({"the model has ", size, " bytes; the memory limit is ", limits.memory});
}

inline Result<FileBytes> copy_file(std::span<const std::byte> bytes, const SizeLimits& limits) {
  if (Failure failure = check_file_size(bytes.size(), limits)) return *failure;
  Buffer<std::byte> copy(bytes.size());
  std::copy(bytes.begin(), bytes.end(), copy.begin());
  return std::make_shared<const Buffer<std::byte>>(std::move(copy));
}

inline Result<FileBytes> read_file(const std::filesystem::path& path, const SizeLimits& limits) {
  std::error_code code;
  const std::uintmax_t size = std::filesystem::file_size(path, code);
  if (code) return error({code.message()});
  if (Failure failure = check_file_size(size, limits)) return *failure;
  Buffer<std::byte> bytes(static_cast<std::size_t>(size));
  if (!std::ifstream(path, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size)))
    return error({"the file cannot be read"});
  return std::make_shared<const Buffer<std::byte>>(std::move(bytes));
}

// The same result, with the path at the start of any error.
template <class T>
Result<T> from_path(const std::filesystem::path& path, Result<T> result) {
  if (!result) return error({path.string(), ": ", result.message()});
  return result;
}

inline bool has_at(std::span<const std::byte> bytes, std::size_t offset, std::string_view mark) {
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return offset <= all.size() && all.substr(offset).starts_with(mark);
}

inline bool is_tflite(std::span<const std::byte> bytes) { return has_at(bytes, 4, "TFL3"); }

// What a file is, if it is of a kind that people mistake for a model that can be run.
inline Failure other_format(std::span<const std::byte> bytes) {
  using namespace std::string_view_literals;
  struct Format {
    std::size_t offset;
    std::string_view mark;
    const char* what;
  };
  static constexpr Format formats[] = {
      {0, "version https://git-lfs", "a Git LFS pointer; fetch the model itself with `git lfs pull`"},
      {30, "metadata.json", "a .keras archive; export the model with model.export(path, format=\"onnx\")"},
      {0, "PK\3\4", "a zip archive, such as a PyTorch .pt or a .keras file; export the model to ONNX or TFLite"},
      {0, "\x80\2", "a Python pickle, such as an old PyTorch .pt file; export the model with torch.onnx.export"},
      {0, "\x80\4", "a Python pickle; export the model to ONNX"},
      {0, "\x89HDF", "an HDF5 file, such as a Keras .h5 model; export the model to ONNX or TFLite"},
      {4, "\0\0\0\0{"sv, "a .safetensors file, which has weights and no graph; export the model to ONNX"},
      {0, "GGUF", "a GGUF file; export the model to ONNX"},
      {4, "ORTM", "a model in ONNX Runtime's own .ort format; use the .onnx file that it was made from"},
      {0, "\x1f\x8b", "a gzip archive; unpack it"},
      {0, "<!", "a web page; download the raw file"},
  };
  if (bytes.empty()) return error({"the file is empty"});
  for (const Format& format : formats) {
    if (!is_tflite(bytes) && has_at(bytes, format.offset, format.mark)) return error({"this is ", format.what});
  }
  return {};
}

}  // namespace lanewise::detail
