#include "reader.hpp"

#include "lanewise/io/tflite.hpp"

lanewise::Result<lanewise::Network> read_model(const std::filesystem::path& path) {
  return lanewise::read_tflite(path);
}

lanewise::Result<lanewise::Network> read_model(std::span<const std::byte> bytes, const lanewise::SizeLimits& limits) {
  return lanewise::read_tflite(bytes, limits);
}
