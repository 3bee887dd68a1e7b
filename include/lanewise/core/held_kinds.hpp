// Lists the kinds of an operator, such as relu or gelu, that a plan has kernels for. A program compiles the kernels of
// the listed kinds only.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <utility>

#include "lanewise/core/status.hpp"

namespace lanewise::detail {

// The listed kinds may come from several enumerations, such as ActivationKind::gelu and ElementwiseKind::add. An empty
// list stands for every kind.
template <auto... Listed>
class HeldKinds {
 public:
  template <class Kind>
  static constexpr bool has([[maybe_unused]] Kind kind) {
    return ((sizeof...(Listed) == 0) || ... || is(Listed, kind));
  }

  template <class Kind>
  static void require(Kind wanted) {
    if (!has(wanted)) raise("plan", {"this narrowed form has no kernel for these options"});
  }

  // Returns Entry::of<wanted> for a kind that is known only at run time, and raises an error if the list leaves that
  // kind out. The result is an Entry::Type, such as a pointer to a kernel. The enumeration's values must run from 0 to
  // `Last`.
  template <class Entry, auto Last>
  static auto choose(decltype(Last) wanted) {
    using Kind = decltype(Last);
    constexpr auto entries = []<std::size_t... K>(std::index_sequence<K...>) {
      return std::array{entry<Entry, static_cast<Kind>(K)>()...};
    }(std::make_index_sequence<static_cast<std::size_t>(Last) + 1>());
    require(wanted);
    return entries[static_cast<std::size_t>(wanted)];
  }

 private:
  template <class Entry, auto Kind>
  static constexpr typename Entry::Type entry() {
    if constexpr (has(Kind)) return Entry::template of<Kind>;
    else return {};
  }

  template <class A, class B>
  static constexpr bool is([[maybe_unused]] A a, [[maybe_unused]] B b) {
    if constexpr (std::same_as<A, B>) return a == b;
    else return false;
  }
};

}  // namespace lanewise::detail
