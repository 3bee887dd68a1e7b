#include "lanewise/io/tflite.hpp"
#include "readers.hpp"

namespace lw = lanewise;

lw::Result<lw::Model> tflite_model(const std::filesystem::path& path, const lw::SizeLimits& limits) {
  return lw::open_tflite(path, limits);
}

lw::Result<lw::Model> tflite_model(std::span<const std::byte> bytes, const lw::SizeLimits& limits) {
  return lw::open_tflite(bytes, limits);
}
