// A value, or the reason that there is none: for what can fail on a file's contents.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "lanewise/core/status.hpp"

namespace lanewise {

/// Why a Result has no value.
struct Error {
  std::string message;
};

/// A T or an Error. Test it, or call `value()` to have an error raised as InvalidArgument.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : message_(std::move(error.message)) {}

  bool ok() const noexcept { return value_.has_value(); }
  explicit operator bool() const noexcept { return ok(); }

  /// Empty on success.
  const std::string& message() const noexcept { return message_; }

  const T& value() const& {
    if (!ok()) detail::raise(message_.c_str());
    return *value_;
  }

  T value() && {
    if (!ok()) detail::raise(message_.c_str());
    return std::move(*value_);
  }

 private:
  std::optional<T> value_;
  std::string message_;
};

namespace detail {

// Empty on success.
using Failure = std::optional<Error>;

// Text, numbers and shapes, joined. Unlike a Status, it has no limit on its length.
LANEWISE_COLD inline std::string text(Words words) {
  std::string message;
  for (const Word& word : words) word.append_to(message);
  return message;
}

inline Error error(Words words) { return {text(words)}; }

}  // namespace detail
}  // namespace lanewise
