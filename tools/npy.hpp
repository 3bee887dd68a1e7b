// NumPy's .npy files, through xtensor.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// As NumPy's letters have it: 'f' for floating point, 'i' for signed, 'u' for unsigned and 'b' for bool.
struct NumberType {
  // Such as "float32".
  std::string name() const;

  friend bool operator==(const NumberType&, const NumberType&) = default;

  char kind = 'f';
  std::size_t size = 4;
};

// Row-major and little-endian, however its file was.
struct Array {
  NumberType type;
  std::vector<std::size_t> shape;
  std::vector<std::byte> bytes;
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";

// By its name or its first bytes.
bool is_npy(const std::string& path);

Array read_npy(const std::string& path);

// What comes before the elements in a file.
std::string npy_header(NumberType type, const std::vector<std::size_t>& shape);
