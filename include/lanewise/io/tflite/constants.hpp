// The elements of a file's constant tensors.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "lanewise/io/file.hpp"
#include "lanewise/io/tflite/subgraph.hpp"
#include "lanewise/net/builder.hpp"

namespace lanewise::detail::tflite {

inline float widen_half(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16, exponent = half >> 10 & 0x1fU, mantissa = half & 0x3ffU;
  if (exponent == 0)
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(mantissa) * 0x1p-24F) | sign);
  return std::bit_cast<float>(sign | (exponent == 31 ? 255 : exponent + 112) << 23 | mantissa << 13);
}

// Integers with the scales of `tensor`. With none, they are taken as they are.
inline QuantisedConstant with_scales(Builder& builder, const Constant& stored, const Tensor& tensor) {
  QuantisedConstant result{.stored = stored};
  if (tensor.scales.empty() || !builder.spend(tensor.scales.bytes.size() + tensor.zero_points.bytes.size()))
    return result;
  result.scales = tensor.scales.copy<float>();
  result.zero_points = tensor.zero_points.copy<std::int64_t>();
  result.axis =
      stored.shape().rank() == 1 ? 0 : to_size(tensor.scale_axis);  // Old files give a bias the weights' axis.
  builder.require(result.is_sound(), {"tensor '", tensor.name, "' of shape ", stored.shape(), " has ",
                                      result.scales.size(), " scales for axis ", tensor.scale_axis});
  return result;
}

// Decodes each constant once.
class Constants {
 public:
  explicit Constants(FileBytes file) : file_(std::move(file)) {}

  // As `tensor.stored()` describes them. They share the file's memory where they can.
  Constant stored(Builder& builder, const Tensor& tensor) {
    Constant& constant = decoded_[&tensor];
    if (!constant.present()) constant = decode(builder, tensor);
    return constant;
  }

 private:
  Constant decode(Builder& builder, const Tensor& tensor) const {
    const Description info = tensor.stored();
    const bool aligned = reinterpret_cast<std::uintptr_t>(tensor.data.data()) % info.element_size == 0;
    if (aligned && tensor.type != Type::float16) return {info, tensor.data, file_};
    if (!builder.spend(info.bytes())) return {};
    if (tensor.type != Type::float16) return {info, tensor.data};
    const Numbers<std::uint16_t> halves{tensor.data};
    Buffer<std::byte> memory(info.bytes());
    for (std::size_t i = 0; i < halves.size(); ++i) reinterpret_cast<float*>(memory.data())[i] = widen_half(halves[i]);
    return {info, std::move(memory)};
  }

  FileBytes file_;
  std::unordered_map<const Tensor*, Constant> decoded_;
};

}  // namespace lanewise::detail::tflite
