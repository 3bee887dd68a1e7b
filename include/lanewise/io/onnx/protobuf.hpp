// Protocol Buffers' wire format, read in place. Nothing here reads outside its bytes, allocates or raises.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

namespace lanewise::detail::onnx {

using Bytes = std::span<const std::byte>;

enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

// One value of a field: a number, a string or a message. An absent field reads as a default-constructed Proto. A
// malformed value sets the `damaged` flag, which all the values of a file share, and then reads as absent too.
class Proto {
 public:
  Proto() = default;
  Proto(Bytes message, bool& damaged) : bytes_(message), damaged_(&damaged) {}

  explicit operator bool() const { return damaged_ != nullptr; }

  std::int64_t integer() const { return is(Wire::varint) ? static_cast<std::int64_t>(bits_) : 0; }
  float real() const { return is(Wire::fixed32) ? std::bit_cast<float>(static_cast<std::uint32_t>(bits_)) : 0; }
  Bytes bytes() const { return is(Wire::delimited) ? bytes_ : Bytes(); }
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes().data()), bytes().size()}; }

  // The values of a repeated field, as a range.
  class Repeated;
  Repeated all(std::uint32_t number) const;

  // The last value of a field.
  Proto operator[](std::uint32_t number) const;

  // Calls visit(bits) for each value of a repeated field of numbers, packed or not.
  template <class Visit>
  void numbers(std::uint32_t number, Wire wire, Visit visit) const;

 private:
  bool is(Wire wire) const {
    if (damaged_ != nullptr && wire != wire_) *damaged_ = true;
    return wire == wire_;
  }

  // Takes a number off the front of the bytes.
  std::uint64_t take(Wire wire) {
    const std::size_t most = wire == Wire::varint ? 10 : wire == Wire::fixed64 ? 8 : wire == Wire::fixed32 ? 4 : 0;
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < most && i < bytes_.size(); ++i) {
      const auto byte = std::to_integer<std::uint64_t>(bytes_[i]);
      bits |= wire == Wire::varint ? (byte & 0x7f) << 7 * i : byte << 8 * i;
      if (wire == Wire::varint ? byte >= 0x80 : i + 1 < most) continue;
      bytes_ = bytes_.subspan(i + 1);
      return bits;
    }
    fail();
    return 0;
  }

  // Takes fields off the front of the bytes until it finds one with this number, and returns that field's value.
  Proto take_field(std::uint32_t number) {
    while (!bytes_.empty()) {
      const std::uint64_t key = take(Wire::varint);
      Proto value({}, *damaged_);
      value.wire_ = static_cast<Wire>(key & 7);
      value.bits_ = take(value.wire_ == Wire::delimited ? Wire::varint : value.wire_);
      const std::uint64_t length = value.wire_ == Wire::delimited ? value.bits_ : 0;
      if (key >> 3 == 0 || length > bytes_.size()) fail();
      if (*damaged_) break;
      value.bytes_ = bytes_.first(static_cast<std::size_t>(length));
      bytes_ = bytes_.subspan(value.bytes_.size());
      if (key >> 3 == number) return value;
    }
    return {};
  }

  void fail() {
    *damaged_ = true;
    bytes_ = {};
  }

  Wire wire_ = Wire::delimited;
  std::uint64_t bits_ = 0;
  Bytes bytes_;
  bool* damaged_ = nullptr;
};

class Proto::Repeated {
 public:
  Repeated(const Proto& message, std::uint32_t number) : rest_(message), number_(number) { ++*this; }

  Repeated begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  const Proto& operator*() const { return value_; }
  void operator++() { value_ = rest_.take_field(number_); }
  bool operator==(std::default_sentinel_t /*end*/) const { return !value_; }

 private:
  Proto rest_, value_;
  std::uint32_t number_;
};

inline Proto::Repeated Proto::all(std::uint32_t number) const {
  return {is(Wire::delimited) ? *this : Proto(), number};
}

inline Proto Proto::operator[](std::uint32_t number) const {
  Proto last;
  for (const Proto& value : all(number)) last = value;
  return last;
}

template <class Visit>
void Proto::numbers(std::uint32_t number, Wire wire, Visit visit) const {
  for (Proto value : all(number)) {
    if (value.wire_ != Wire::delimited && value.is(wire)) visit(value.bits_);
    while (!value.bytes_.empty()) visit(value.take(wire));
  }
}

}  // namespace lanewise::detail::onnx
