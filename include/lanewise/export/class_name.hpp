// Checks that a name can be given to an exported class.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "lanewise/export/literals.hpp"
#include "lanewise/export/taken_names.hpp"

namespace lanewise::detail {

// Whether `matches` is true of any word in a list whose words are separated by spaces.
template <class Predicate>
bool any_word(std::string_view list, Predicate matches) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(' ', start), list.size());
    if (matches(list.substr(start, end - start))) return true;
  }
  return false;
}

inline bool has_word(std::string_view list, std::string_view wanted) {
  return any_word(list, [&](std::string_view word) { return word == wanted; });
}

inline bool is_library_name(std::string_view name) {
  const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const auto has_variant = [&](std::string_view function) {
    return name == function || (starts_name(function) && has_word(math_suffixes, name.substr(function.size())));
  };
  return has_word(library_names, name) || any_word(library_prefixes, starts_name) ||
         any_word(math_functions, has_variant);
}

inline Failure check_class_name(const std::string& name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed) ||
      name.find("__") != std::string::npos)
    return error({"the name ", string_literal(name),
                  " cannot be a class's; expected a letter, and then letters, digits and single underscores"});
  const auto taken = [&](const char* reason) {
    return error({"the name '", name, "' is ", reason, "; expected another, such as 'Model'"});
  };
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_port = stem != name && has_word("input_ output_ in_ out_", stem);
  if (is_port || has_word(keywords, name) || has_word(exported_source_names, name))
    return taken("a keyword, or one that the source uses");
  if (is_library_name(name)) return taken("reserved for a macro or a global name of the compiler or its libraries");
  return {};
}

}  // namespace lanewise::detail
