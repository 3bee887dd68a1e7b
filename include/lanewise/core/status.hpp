// How errors are reported: a Status that never allocates, and the exception made from it.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "lanewise/core/compiler.hpp"

namespace lanewise {

/// Thrown for a bad argument. Without exceptions, the message is printed and the program aborts.
class InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

namespace detail {

// One piece of a message: text, a number or a list of extents. It is formatted only if the message is needed.
class Word {
 public:
  Word(const char* text) : tag_(tag(Kind::text, terminated)), text_(text) {}
  Word(std::string_view text) : tag_(tag(Kind::text, std::min(text.size(), terminated - 1))), text_(std::data(text)) {}
  Word(const std::string& text) : Word(std::string_view(text)) {}
  Word(double real) : tag_(tag(Kind::real)), real_(real) {}
  template <std::signed_integral T>
  Word(T value) : tag_(tag(Kind::integer)), integer_(value) {}
  template <std::unsigned_integral T>
  Word(T value) : tag_(tag(Kind::natural)), natural_(value) {}
  template <class List>
    requires std::convertible_to<decltype(std::declval<const List&>().data()), const std::size_t*>
  Word(const List& list)
      : tag_(tag(Kind::list, static_cast<std::size_t>(list.end() - list.begin()))), list_(list.data()) {}

  // Writes as much as fits, with a terminator, and returns the room that is left.
  LANEWISE_COLD std::span<char> write(std::span<char> room) const {
    switch (kind()) {
      case Kind::text: return print(room, "%.*s", static_cast<int>(length()), text_);
      case Kind::real: return print(room, "%g", real_);
      case Kind::integer: return print(room, "%lld", integer_);
      case Kind::natural: return print(room, "%llu", natural_);
      case Kind::list: break;
    }
    room = print(room, "%s", "[");
    for (std::size_t i = 0; i < length(); ++i) room = print(room, i == 0 ? "%zu" : ", %zu", list_[i]);
    return print(room, "%s", "]");
  }

  void append_to(std::string& message) const {
    std::array<char, 160> room{};
    if (kind() != Kind::text) write(room);
    if (kind() != Kind::text || length() == terminated) message += kind() == Kind::text ? text_ : room.data();
    else message.append(text_, length());
  }

 private:
  enum class Kind : unsigned char { text, real, integer, natural, list };
  static constexpr std::size_t terminated = 1U << 27;  // A special length that marks text as null-terminated.

  // Packs the kind and the length of a list or text into one integer, so that constructing a Word takes only two
  // stores.
  static constexpr std::size_t tag(Kind kind, std::size_t length = 0) {
    return length * 8 + static_cast<unsigned>(kind);
  }
  Kind kind() const { return static_cast<Kind>(tag_ % 8); }
  std::size_t length() const { return tag_ / 8; }

  template <class... T>
  static std::span<char> print(std::span<char> room, const char* format, T... values) {
    const int written = std::snprintf(room.data(), room.size(), format, values...);
    return room.subspan(std::min(static_cast<std::size_t>(written), room.size() - 1));
  }

  std::size_t tag_;
  union {
    const char* text_;
    double real_;
    long long integer_;
    unsigned long long natural_;
    const std::size_t* list_;
  };
};

using Words = std::initializer_list<Word>;

}  // namespace detail

/// Success, or a message that names the operator, the argument, its value and what was expected.
class [[nodiscard]] Status {
 public:
  /// Success.
  Status() noexcept = default;

  /// A failure that reads "subject: words".
  LANEWISE_COLD Status(const char* subject, detail::Words words) noexcept {
    std::span<char> room = detail::Word(": ").write(detail::Word(subject).write(text_));
    for (const detail::Word& word : words) room = word.write(room);
  }

  bool ok() const noexcept { return text_[0] == '\0'; }
  explicit operator bool() const noexcept { return ok(); }

  /// Empty on success. It points into this Status.
  const char* message() const noexcept { return text_.data(); }

 private:
  std::array<char, 256> text_{};
};

namespace detail {

[[noreturn]] LANEWISE_COLD inline void raise(const char* message) {
#if LANEWISE_EXCEPTIONS
  throw InvalidArgument(message);
#else
  std::fprintf(stderr, "lanewise: %s\n", message);
  std::abort();
#endif
}

[[noreturn]] LANEWISE_COLD inline void raise(const char* subject, Words words) {
  raise(Status(subject, words).message());
}

inline void raise_unless(const Status& status) {
  if (!status) raise(status.message());
}

// `intact` is false once an object's contents have been moved to another.
inline void check_not_moved(const char* subject, bool intact) {
  if (!intact) raise(subject, {"this object has been moved from; use the one that it was moved to"});
}

}  // namespace detail
}  // namespace lanewise
