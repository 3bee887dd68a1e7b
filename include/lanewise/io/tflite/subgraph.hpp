// The tensors and operators of a TFLite file, as the parser leaves them: every index and buffer has been checked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "lanewise/core/description.hpp"
#include "lanewise/io/tflite/flat.hpp"
#include "lanewise/io/tflite/names.hpp"

namespace lanewise::detail::tflite {

using Indices = Numbers<std::int32_t>;

// Those of the schema's tensor types that the reader has a use for.
enum class Type : std::uint8_t { float32 = 0, float16 = 1, int32 = 2, uint8 = 3, int64 = 4, int16 = 7, int8 = 9 };

using detail::name_of;
inline std::string name_of(Type type) { return name_in(type_names, static_cast<int>(type)); }

// 0 for any other type.
constexpr std::size_t size_of(Type type) {
  if (type == Type::int8 || type == Type::uint8) return 1;
  if (type == Type::float16 || type == Type::int16) return 2;
  if (type == Type::float32 || type == Type::int32) return 4;
  return type == Type::int64 ? 8 : 0;
}

constexpr bool is_real(Type type) { return type == Type::float32 || type == Type::float16; }
constexpr bool is_byte(Type type) { return type == Type::int8 || type == Type::uint8; }

// Shapes, axes and sizes are kept within int32's range, so that the product of two fits in an int64.
constexpr std::int32_t within_int32(std::int64_t value) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  return static_cast<std::int32_t>(std::clamp(value, -most, most));
}

struct Tensor {
  // Its stored values, which count in ones. A float16 tensor is held in F32.
  Description stored() const {
    const DtypeInfo& dtype = type == Type::uint8   ? dtype_info<QASYMM8>
                             : type == Type::int8  ? dtype_info<QASYMM8_SIGNED>
                             : type == Type::int16 ? dtype_info<QS16>
                             : type == Type::int32 ? dtype_info<I32>
                             : type == Type::int64 ? dtype_info<I64>
                                                   : dtype_info<F32>;
    return {dtype, shape, dtype.params, shape.rank() == 4 ? NHWC::name : Plain::name};
  }

  // As an operator's data.
  Description info() const {
    if (!is_byte(type) || scales.size() != 1) return stored();
    return stored().with_params(Affine{scales[0], within_int32(zero_points[0])});
  }

  std::string name{};
  Type type = Type::float32;
  Shape shape{};  // Only an input's or a constant's can be relied on.
  bool constant = false, variable = false;
  std::span<const std::byte> data{};
  Numbers<float> scales{};
  Numbers<std::int64_t> zero_points{};
  std::int32_t scale_axis = 0;
  const char* unsupported = nullptr;  // What about it, if anything, the reader cannot handle.
};

struct Operator {
  std::string name;
  Indices inputs, outputs;  // An omitted input is -1.
  int options_type = 0;
  Table options;
  std::span<const std::byte> custom_options;
  int custom_format = 0;
};

struct Subgraph {
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  Indices inputs, outputs;
};

}  // namespace lanewise::detail::tflite
