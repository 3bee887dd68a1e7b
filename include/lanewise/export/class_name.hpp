// The names in an exported class that come from the user or from the model: its own, and those of its
// parameters and extents.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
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

inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether the name is one of `stems` followed by a number.
inline bool is_numbered(const std::string& name, std::string_view stems) {
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem != name && has_word(stems, stem);
}

// Whether the language or the exported source has its own use for a name.
inline bool is_used_name(const std::string& name) {
  return is_numbered(name, "input_ output_ in_ out_") || has_word(keywords, name) ||
         has_word(exported_source_names, name);
}

// The same within the struct Extents, whose fields hide nothing that the class needs.
inline bool is_used_field_name(const std::string& name) {
  return is_numbered(name, "extent_") || has_word(keywords, name) || has_word("Extents std", name);
}

// Whether a parameter or a field of this name may meet a macro, or hide a variable or a type. The libraries' names of
// small letters and digits, such as `time`, are functions but for a few, and compilers let those be hidden.
inline bool may_clash(const std::string& name) {
  const bool plain = std::ranges::all_of(name, [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c); });
  return plain ? has_word(plain_macros_and_variables, name) : is_library_name(name);
}

// A name of the model's as a parameter or a field: its letters and digits, with an underscore for each run of anything
// else. One that is used or taken, or may clash, gets a last underscore. If that fails too, the result is
// `otherwise`, which `is_used` must reserve.
inline std::string identifier_for(std::string_view given, const std::string& otherwise,
                                  bool (&is_used)(const std::string&), std::set<std::string>& taken) {
  constexpr std::size_t longest = 48;
  std::string name;
  for (const char c : given) {
    if (is_letter(c) || is_digit(c)) name += c;
    else if (!name.empty() && name.back() != '_') name += '_';
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty() || is_digit(name[0]) || name.size() > longest) return otherwise;
  for (const std::string& each : {name, name + '_'}) {
    if (!is_used(each) && !may_clash(each) && taken.insert(each).second) return each;
  }
  return otherwise;
}

inline Failure check_class_name(const std::string& name) {
  const auto is_allowed = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed) ||
      name.find("__") != std::string::npos)
    return error({"the name ", string_literal(name),
                  " cannot be a class's; expected a letter, and then letters, digits and single underscores"});
  const auto taken = [&](const char* reason) {
    return error({"the name '", name, "' is ", reason, "; expected another, such as 'Model'"});
  };
  if (is_used_name(name)) return taken("a keyword, or one that the source uses");
  if (is_library_name(name)) return taken("reserved for a macro or a global name of the compiler or its libraries");
  return {};
}

}  // namespace lanewise::detail
