// Two uses of the options that a spec's `fields` visits: writing them as text, and rewriting them for transposed data.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lanewise/core/clamp.hpp"
#include "lanewise/spec/spec.hpp"
#include "lanewise/spec/window.hpp"

namespace lanewise {

/// One option, with its value written as a C++ initialiser would have it.
struct Field {
  std::string_view name;
  std::string text;
  friend bool operator==(const Field&, const Field&) = default;
};

namespace detail {

inline std::string enumerator_text(EnumNames names, unsigned value) {
  std::string_view rest = names.values;
  for (unsigned i = 0; i < value && !rest.empty(); ++i)
    rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
  if (rest.empty()) return std::to_string(value);
  return std::string(names.type).append("::").append(rest.substr(0, rest.find(' ')));
}

// The default style. Another style can override how a type is written, with a static function `text(value)`.
struct BriefStyle {};

template <class Style = BriefStyle, class T>
std::string field_text(const T& value);

template <class Style, class... T>
std::string braced(const T&... items) {
  std::string text;
  (text.append(text.empty() ? "{" : ", ").append(field_text<Style>(items)), ...);
  return text + "}";
}

// A designated initialiser, such as "{.axis = 1}", of the fields that fields(options, visit) visits. Fields at their
// default values are left out.
template <class Style, class T, class Fields>
std::string designated(T value, Fields fields) {  // NOLINT(performance-unnecessary-value-param): visitors take T&.
  std::vector<std::string> defaults;
  T usual{};
  fields(usual, [&](const char*, const auto& field, FieldRole = {}) { defaults.push_back(field_text<Style>(field)); });
  std::string text = "{";
  std::size_t index = 0;
  fields(value, [&](const char* name, const auto& field, FieldRole = {}) {
    const std::string given = field_text<Style>(field);
    if (given != defaults[index++])
      text.append(text.size() == 1 ? "." : ", .").append(name).append(" = ").append(given);
  });
  return text + "}";
}

// Options inside options have a function `fields_of(options, visit)`.
template <class T>
concept NestedOptions = requires(const T& options) { fields_of(options, nullptr); };

template <class Style, class T>
LANEWISE_COLD std::string field_text(const T& value) {
  if constexpr (requires { Style::text(value); }) {
    return Style::text(value);
  } else if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  } else if constexpr (requires { names_of(value); }) {
    return enumerator_text(names_of(value), static_cast<unsigned>(value));
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<long long>(value));
  } else if constexpr (std::same_as<T, Size2d>) {
    return braced<Style>(value.height, value.width);
  } else if constexpr (std::same_as<T, Padding>) {
    if (value.automatic) return value.lower ? "Padding::same_lower()" : "Padding::same()";
    return braced<Style>(value.top, value.bottom, value.left, value.right);
  } else if constexpr (std::same_as<T, Padding1d>) {
    if (value.rule == Padding1d::Rule::given) return braced<Style>(value.before, value.after);
    return enumerator_text({"Padding1d", "given same same_lower causal"}, static_cast<unsigned>(value.rule)) + "()";
  } else if constexpr (std::same_as<T, Clamp>) {
    return is_open(value) ? "{}" : braced<Style>(value.min, value.max);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? field_text<Style>(*value) : "{}";
  } else if constexpr (std::same_as<T, Box>) {
    return braced<Style>(value.origin, value.shape);
  } else if constexpr (std::same_as<T, Affine>) {
    return braced<Style>(value.scale, value.zero_point);
  } else if constexpr (NestedOptions<T>) {
    return designated<Style>(value, [](const T& options, auto visit) { fields_of(options, visit); });
  } else {
    static_assert(requires { value.begin(); }, "lanewise: `fields` must visit numbers, enumerations or lists of them");
    std::string text = "{";
    for (const auto& item : value) text.append(text.size() == 1 ? "" : ", ").append(field_text<Style>(item));
    return text + "}";
  }
}

template <class T>
void append(std::vector<Field>& fields, const char* name, const T& value) {
  fields.push_back({name, field_text(value)});
}

// Rewrites options for data whose axes are in another order: what was axis i is now axis order[i].
class AxisMover {
 public:
  explicit AxisMover(const Axes& order) : order_(order) {}

  template <class T>
  void operator()(T& field, FieldRole role) {
    if (role == FieldRole::axis) renumber(field);
    else if (role == FieldRole::per_axis) rearrange(field);
  }

  unsigned named = 0;  // Bit i is set if an option referred to axis i, as numbered before the move.
  bool moved = true;   // Whether every option could be rewritten.

 private:
  template <class T>
  void renumber(T& field) {
    if constexpr (std::same_as<T, int>) {
      const std::size_t axis = resolve_axis(field, order_.size());
      named |= 1U << axis;
      field = order_[axis];
    } else if constexpr (std::same_as<T, Axes>) {
      for (std::size_t i = 0; i < field.size(); ++i) renumber(field[i]);
    } else {
      moved = false;
    }
  }

  // Moves the value for axis i to position order[i]. An empty list means the same value on every axis, and stays empty.
  template <class T>
  void rearrange(T& field) {
    if constexpr (std::same_as<T, Box>) {
      rearrange(field.origin);
      rearrange(field.shape);
    } else if constexpr (requires { field[0] + 1; }) {
      const T old = field;
      const auto size = static_cast<std::size_t>(old.end() - old.begin());
      if (size != 0 && size != order_.size()) moved = false;
      for (std::size_t axis = 0; moved && axis < size; ++axis) field[to_size(order_[axis])] = old[axis];
    } else if constexpr (requires { field.begin(); }) {
      for (auto& item : field) rearrange(item);
    } else {
      moved = false;
    }
  }

  Axes order_;
};

}  // namespace detail
}  // namespace lanewise
