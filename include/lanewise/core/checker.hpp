// The checks that every operator's validation is made of.
#pragma once

#include <cstddef>
#include <limits>
#include <variant>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/description.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/core/status.hpp"

namespace lanewise {

/// Keeps the first failure of a series of checks, and never allocates. Each check returns whether all have passed so
/// far. A message is a braced list of text, numbers and shapes.
class Checker {
 public:
  explicit Checker(const char* subject) noexcept : subject_(subject) {}

  explicit operator bool() const noexcept { return status_.ok(); }
  const Status& status() const noexcept { return status_; }

  // Returns `value` if every check has passed, and otherwise raises the first failure.
  template <class T>
  T or_raise(T value) const {
    detail::raise_unless(status_);
    return value;
  }

  LANEWISE_NOINLINE bool that(bool condition, detail::Words otherwise) noexcept {
    if (status_.ok() && !condition) status_ = Status(subject_, otherwise);
    return status_.ok();
  }

  bool at_least(const char* name, long long value, long long least) noexcept {
    return that(value >= least, {name, " is ", value, "; expected at least ", least});
  }

  LANEWISE_NOINLINE bool finite(const char* name, const float& value) noexcept {
    return that(detail::is_finite(value), {name, " is ", value, "; expected a finite number"});
  }

  bool not_negative(const char* name, const float& value) noexcept {
    return that(detail::is_finite(value) && value >= 0, {name, " is ", value, "; expected a finite number, 0 or more"});
  }

  bool positive(const char* name, const float& value) noexcept {
    return that(detail::is_finite(value) && value > 0, {name, " is ", value, "; expected a positive, finite number"});
  }

  // Checks that `value` is a named value of an enumeration whose values run from 0 to `last`.
  template <class Enum>
  bool choice(const char* name, Enum value, Enum last) noexcept {
    return that(static_cast<unsigned>(value) <= static_cast<unsigned>(last),
                {name, " is ", static_cast<int>(value), ", which is none of its named values"});
  }

  LANEWISE_NOINLINE bool addressable(const char* name, const Shape& shape) noexcept {
    return that(detail::is_addressable(shape),
                {name, " shape ", shape, " overflows: the limit is ", detail::max_elements, " elements"});
  }

  LANEWISE_NOINLINE bool rank(const char* name, const Shape& shape, std::size_t expected) noexcept {
    return that(shape.rank() == expected,
                {name, " shape ", shape, " has rank ", shape.rank(), "; expected ", expected});
  }

  LANEWISE_NOINLINE bool shape(const char* name, const Shape& actual, const Shape& expected) noexcept {
    return that(actual == expected, {name, " shape is ", actual, "; expected ", expected});
  }

  LANEWISE_NOINLINE bool axis(int value, const Shape& shape) noexcept {
    const int count = static_cast<int>(shape.rank());
    return that(value >= -count && value < count,
                {"axis is ", value, "; expected at least ", -count, " and below ", count, " for shape ", shape});
  }

  LANEWISE_NOINLINE bool params(const char* name, const Description& info) noexcept {
    if (info.kind() != DtypeKind::affine) return status_.ok();
    const auto* const fixed = std::get_if<FixedPoint>(&info.params);
    if (fixed != nullptr && !fraction_bits(name, fixed->fraction_bits, info.type->digits())) return false;
    return affine(name, info.affine(), info.type->lowest, info.type->highest);
  }

  // Checks that a tensor's shape is addressable and that its parameters are valid.
  bool tensor(const char* name, const Description& info) noexcept {
    return addressable(name, info.shape) && params(name, info);
  }

  // Checks that a tensor holds floating-point or quantised values.
  bool real(const char* name, const Description& info) noexcept {
    return that(info.kind() == DtypeKind::real || info.kind() == DtypeKind::affine,
                {name, " is ", info.dtype, "; expected a dtype of real values"});
  }

  // Checks that a tensor has rank 4 and is in NCHW or NHWC.
  bool image(const char* name, const Description& info) noexcept {
    return rank(name, info.shape, 4) && that(info.is_image(), {name, " is Plain; expected NCHW or NHWC"});
  }

  // Checks a quantisation scale, and that the zero point is in [lowest, highest]. A subnormal scale is refused because
  // its reciprocal may be infinite.
  LANEWISE_NOINLINE bool affine(const char* name, const Affine& value, int lowest, int highest) noexcept {
    that(detail::is_finite(value.scale) && value.scale >= std::numeric_limits<float>::min(),
         {name, " scale is ", value.scale, "; expected a positive, finite number that is not subnormal"});
    return that(value.zero_point >= lowest && value.zero_point <= highest,
                {name, " zero_point is ", value.zero_point, "; expected ", lowest, " to ", highest});
  }

  bool fraction_bits(const char* name, int bits, int most) noexcept {
    return that(bits >= 0 && bits <= most, {name, " fraction_bits is ", bits, "; expected 0 to ", most});
  }

 private:
  const char* subject_;
  Status status_;
};

}  // namespace lanewise
