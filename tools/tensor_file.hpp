// Tensors in files: .npy, or raw little-endian bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lanewise/core/description.hpp"
#include "npy.hpp"

using Bytes = std::vector<std::byte>;

// Elements of any type. On x86 and AArch64 Linux, a long double holds every 64-bit integer exactly.
using Numbers = std::vector<long double>;

// Such as "[1, 3]" and "F32 [1, 3]".
std::string describe(const lanewise::Shape& shape);
std::string describe(const lanewise::Description& info);

class TensorFile {
 public:
  explicit TensorFile(const std::string& path);

  const std::string& path() const { return path_; }

  // A raw file has neither.
  std::optional<NumberType> type() const { return shape_ ? std::optional(array_.type) : std::nullopt; }
  const std::optional<lanewise::Shape>& shape() const { return shape_; }

  bool fits(const lanewise::Description& info) const;

  // The elements, as the input of this name stores them. A .npy file's are converted, unless that would change more
  // than the rounding of a real number.
  Bytes elements(const std::string& input, const lanewise::Description& info) const;

  // The values of a file that fits `info`. Those of a raw file have its dtype.
  Numbers numbers(const lanewise::Description& info) const;

 private:
  Bytes raw_bytes() const;

  std::string path_;
  std::uintmax_t size_ = 0;
  std::optional<lanewise::Shape> shape_;
  Array array_;
};

// The stored values of a tensor.
Numbers numbers_of(const lanewise::Description& info, std::span<const std::byte> bytes);

// A whole .npy file that holds a tensor.
std::string npy_contents(const lanewise::Description& info, std::span<const std::byte> bytes);
