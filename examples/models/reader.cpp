#include "reader.hpp"

#include "lanewise/io/tflite/read.hpp"
#include "lanewise/net/registry/readers.hpp"

lanewise::Result<lanewise::Network> read_model(const std::filesystem::path& path) {
  return lanewise::read_tflite(lanewise::reader_registry(), path);
}

lanewise::Result<lanewise::Network> read_model(std::span<const std::byte> bytes, const lanewise::SizeLimits& limits) {
  return lanewise::read_tflite(lanewise::reader_registry(), bytes, limits);
}
