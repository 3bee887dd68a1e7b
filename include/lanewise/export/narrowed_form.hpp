// The narrowed form of an operator, such as `Pool2d<...>::Only<PoolKind::max>`, as a spec's `narrow` describes it.
#pragma once

#include <set>
#include <string>

#include "lanewise/export/literals.hpp"

namespace lanewise::detail {

// If none of the first three functions is called, the operator is not narrowed.
class NarrowedForm {
 public:
  // The form `Only<arguments...>`.
  void only(const auto&... arguments) { (append_item(arguments_, literal(arguments)), ...); }

  // Adds an enumerator after the other arguments of `Only`. The enumerators are sorted and each is given once, so that
  // more nodes share a type.
  void with_kind(auto kind) { kinds_.insert(literal(kind)); }

  // A form that has another name than `Only`.
  void named(const char* name) { name_ = name; }

  bool empty() const { return name_.empty() && arguments_.empty() && kinds_.empty(); }

  // What follows the operator's type in source.
  std::string suffix() const {
    std::string list = arguments_;
    for (const std::string& kind : kinds_) append_item(list, kind);
    if (empty()) return "";
    return "::" + (name_.empty() ? "Only" : name_) + (list.empty() ? "" : "<" + list + ">");
  }

 private:
  std::string name_, arguments_;
  std::set<std::string> kinds_;
};

}  // namespace lanewise::detail
