#include "lanewise/io/onnx.hpp"
#include "readers.hpp"

namespace lw = lanewise;

lw::Result<lw::Model> onnx_model(const std::filesystem::path& path, const lw::SizeLimits& limits) {
  return lw::open_onnx(path, limits);
}

lw::Result<lw::Model> onnx_model(std::span<const std::byte> bytes, const lw::SizeLimits& limits) {
  return lw::open_onnx(bytes, limits);
}
