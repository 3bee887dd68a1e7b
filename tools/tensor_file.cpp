#include "tensor_file.hpp"

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>

namespace lw = lanewise;

namespace {

NumberType number_type(const lw::Description& info) {
  if (info.kind() == lw::DtypeKind::boolean) return {'b', 1};
  if (info.kind() == lw::DtypeKind::real) return {'f', info.element_size};
  return {info.element == lw::ElementType::uint8 ? 'u' : 'i', info.element_size};
}

template <class T>
T load(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

double from_half(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31, fraction = bits & 1023;
  const double finite = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  const double magnitude = exponent < 31 ? finite : fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

// Each of these is empty if the value is out of its range.
std::optional<float> to_float(NumberType type, const std::byte* element) {
  const double value = type.size == 2 ? from_half(load<std::uint16_t>(element)) : load<double>(element);
  if (std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()) return {};
  return static_cast<float>(value);
}

std::optional<std::int64_t> to_integer(NumberType type, const std::byte* element) {
  const bool top_bit = element[type.size - 1] >= std::byte{0x80};
  if (top_bit && type == NumberType{'u', 8}) return {};
  std::int64_t value = top_bit && type.kind == 'i' ? -1 : 0;
  std::memcpy(&value, element, type.size);
  return value;
}

bool holds(NumberType type, std::int64_t value) {
  if (type.kind == 'b') return value == 0 || value == 1;
  const auto kept = to_integer(type, reinterpret_cast<const std::byte*>(&value));
  return kept == value;
}

// Returns whether the value is in range.
bool convert(NumberType from, const std::byte* element, NumberType to, std::byte* result) {
  const auto store = [&](const auto& value) { return std::memcpy(result, &value, to.size) != nullptr; };
  if (from.kind == 'f') {
    const std::optional<float> real = to_float(from, element);
    return real && store(*real);
  }
  const std::optional<std::int64_t> integer = to_integer(from, element);
  if (!integer) return false;
  return to.kind == 'f' ? store(static_cast<float>(*integer)) : holds(to, *integer) && store(*integer);
}

bool converts(NumberType from, NumberType to) {
  if (from.kind == 'f') return to.kind == 'f' && (from.size == 2 || from.size == 8);
  return from.kind != 'c' && from.size >= 1 && from.size <= 8;
}

long double to_number(NumberType type, const std::byte* element) {
  if (type == NumberType{'f', 2}) return from_half(load<std::uint16_t>(element));
  if (type.kind == 'f') return type.size == 4 ? load<float>(element) : load<double>(element);
  const std::optional<std::int64_t> integer = to_integer(type, element);
  return integer ? static_cast<long double>(*integer) : static_cast<long double>(load<std::uint64_t>(element));
}

Numbers to_numbers(NumberType type, std::span<const std::byte> bytes) {
  Numbers numbers(bytes.size() / type.size);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = to_number(type, &bytes[i * type.size]);
  return numbers;
}

}  // namespace

std::string describe(const lw::Shape& shape) {
  std::string text = "[";
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) text += (axis == 0 ? "" : ", ") + std::to_string(shape[axis]);
  return text + "]";
}

std::string describe(const lw::Description& info) { return std::string(info.dtype) + " " + describe(info.shape); }

TensorFile::TensorFile(const std::string& path) : path_(path) {
  std::error_code code;
  size_ = std::filesystem::file_size(path, code);
  if (code) throw std::runtime_error(path + ": " + code.message());
  if (!is_npy(path)) return;
  array_ = read_npy(path);
  if (array_.shape.size() > lw::max_rank) {
    throw std::runtime_error(path + " has " + std::to_string(array_.shape.size()) + " axes; expected at most " +
                             std::to_string(lw::max_rank));
  }
  shape_ = lw::Shape(array_.shape);
}

bool TensorFile::fits(const lw::Description& info) const {
  return shape_ ? *shape_ == info.shape : size_ == info.bytes();
}

Bytes TensorFile::elements(const std::string& input, const lw::Description& info) const {
  const NumberType from = array_.type, to = number_type(info);
  const auto refusal = [&](const std::string& has, const std::string& needs) {
    return std::runtime_error(path_ + " has " + has + "; input '" + input + "', " + describe(info) + ", needs " +
                              needs);
  };
  if (!fits(info)) {
    throw shape_ ? refusal("shape " + describe(*shape_), describe(info.shape))
                 : refusal(std::to_string(size_) + " bytes", std::to_string(info.bytes()));
  }
  Bytes bytes;
  if (!shape_) {
    bytes = raw_bytes();
  } else if (from == to) {
    bytes = array_.bytes;
  } else if (!converts(from, to)) {
    const bool quantised = info.kind() == lw::DtypeKind::affine;
    throw refusal(from.name() + " elements", to.name() + (quantised ? ": its stored values, not real ones" : ""));
  } else {
    bytes.resize(info.bytes());
    for (std::size_t i = 0; i * to.size < bytes.size(); ++i) {
      if (!convert(from, &array_.bytes[i * from.size], to, &bytes[i * to.size]))
        throw refusal("a value out of range at element " + std::to_string(i), "values that fit " + to.name());
    }
  }
  if (to.kind == 'b') {
    for (std::byte& truth : bytes) truth = std::byte{truth != std::byte{0}};
  }
  return bytes;
}

Numbers TensorFile::numbers(const lw::Description& info) const {
  if (!shape_) return numbers_of(info, raw_bytes());
  const NumberType from = array_.type;
  if (from != NumberType{'f', 4} && !converts(from, {'f', 4}))
    throw std::runtime_error(path_ + " has " + from.name() + " elements; expected floats, integers or bool");
  return to_numbers(from, array_.bytes);
}

Bytes TensorFile::raw_bytes() const {
  Bytes bytes(static_cast<std::size_t>(size_));
  if (!std::ifstream(path_, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    throw std::runtime_error("cannot read " + path_);
  return bytes;
}

Numbers numbers_of(const lw::Description& info, std::span<const std::byte> bytes) {
  return to_numbers(number_type(info), bytes);
}

std::string npy_contents(const lw::Description& info, std::span<const std::byte> bytes) {
  return npy_header(number_type(info), {info.shape.begin(), info.shape.end()})
      .append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}
