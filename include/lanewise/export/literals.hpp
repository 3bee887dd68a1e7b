// Values, names and bytes as C++ source.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "lanewise/core/result.hpp"
#include "lanewise/graph/fields.hpp"

namespace lanewise::detail {

inline constexpr std::size_t source_width = 120;

// Literals that have the very same value under any compiler, and raise no warning.
struct SourceStyle {
  template <std::same_as<float> T>
  static std::string text(T value) {
    if (is_nan(value)) return "std::numeric_limits<float>::quiet_NaN()";
    if (!is_finite(value))
      return std::string(std::signbit(value) ? "-" : "") + "std::numeric_limits<float>::infinity()";
    const std::string digits = field_text(value);
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
  }

  template <std::same_as<std::int64_t> T>
  static std::string text(T value) {
    return value == std::numeric_limits<T>::min() ? "INT64_MIN" : std::to_string(value);
  }

  template <std::same_as<Clamp> T>
  static std::string text(const T& clamp) {
    if (clamp == Clamp::relu()) return "Clamp::relu()";
    if (clamp == Clamp::relu6()) return "Clamp::relu6()";
    return designated<SourceStyle>(clamp, [](Clamp& limits, auto visit) {
      visit("min", limits.min);
      visit("max", limits.max);
    });
  }

  // Clamps each item to 32 bits, so that a slice's bound beyond the end of its axis compiles for a 32-bit processor
  // too. The slice is unchanged, because no exported extent is that large.
  template <std::same_as<Extents> T>
  static std::string text(const T& list) {
    constexpr std::ptrdiff_t most = std::numeric_limits<std::int32_t>::max();
    Axes narrow;
    for (const std::ptrdiff_t item : list) narrow.push_back(std::clamp(item, -most, most));
    return field_text(narrow);
  }
};

template <class T>
std::string literal(const T& value) {
  return field_text<SourceStyle>(value);
}

// Appends one byte of a string literal, in ASCII. A question mark is escaped, since two could start a trigraph. An
// octal escape has all three digits if `next` is an octal digit, which would otherwise extend it.
inline void append_escaped(std::string& source, unsigned char code, unsigned char next) {
  if (code == '"' || code == '\\' || code == '?') source += '\\';
  if (code >= ' ' && code <= '~') return source.push_back(static_cast<char>(code));
  const bool in_full = next >= '0' && next <= '7';
  source += '\\';
  if (in_full || code >= 64) source += static_cast<char>('0' + code / 64);
  if (in_full || code >= 8) source += static_cast<char>('0' + code / 8 % 8);
  source += static_cast<char>('0' + code % 8);
}

// The name as a quoted literal. It is safe in a line comment too, since it ends in a quote and never in a backslash.
inline std::string string_literal(std::string_view name) {
  std::string source = "\"";
  for (const char letter : name) append_escaped(source, static_cast<unsigned char>(letter), '0');
  return source + '"';
}

// The name as a literal for a comment, cut short if it is long. TFLite joins the names of all the nodes that it has
// fused.
inline std::string brief_name(std::string_view name) {
  constexpr std::size_t most = 72;
  return string_literal(name.substr(0, most)) + (name.size() > most ? "..." : "");
}

// Lines of one string literal, which compilers read tens of times faster than a list of numbers.
inline void append_byte_literal(std::string& source, std::span<const std::byte> bytes) {
  source.reserve(source.size() + 3 * bytes.size());
  std::size_t line = source.size();
  source += '"';
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (source.size() - line > source_width - 6) {
      source += "\"\n\"";
      line = source.size() - 1;
    }
    append_escaped(source, static_cast<unsigned char>(bytes[i]),
                   i + 1 < bytes.size() ? static_cast<unsigned char>(bytes[i + 1]) : 0);
  }
  source += '"';
}

// The position of the comma after which to break a statement, or npos if the statement fits in `room` columns or has no
// comma outside its strings. Of the commas that leave the line neither too long nor very short, this picks the last of
// the least deeply nested. If every comma leaves it too long, this picks the first.
inline std::size_t line_break(std::string_view statement, std::size_t room) {
  constexpr std::size_t none = std::string_view::npos;
  if (statement.size() <= room) return none;
  std::size_t best = none;
  int depth = 0, best_depth = std::numeric_limits<int>::max();
  bool quoted = false;
  for (std::size_t at = 0; at < statement.size() && (at < room || best == none); ++at) {
    const char letter = statement[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (std::string_view("({<").find(letter) != none) ++depth;
    if (std::string_view(")}>").find(letter) != none) --depth;
    if (letter == ',' && (depth <= best_depth || best < room / 3)) best = at, best_depth = depth;
  }
  return best;
}

// A statement, broken after commas into lines of the source's width.
inline std::string wrapped(std::size_t indent, std::string_view statement) {
  std::string lines;
  for (std::size_t margin = indent;; margin = indent + 4) {
    const std::size_t comma = line_break(statement, source_width - margin);
    lines.append(margin, ' ').append(statement.substr(0, comma == std::string_view::npos ? comma : comma + 1)) += '\n';
    if (comma == std::string_view::npos) return lines;
    statement.remove_prefix(comma + 2);
  }
}

// Appends an item to a comma-separated list.
inline void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

}  // namespace lanewise::detail
