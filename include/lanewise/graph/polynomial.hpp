// Sums of products of atoms, in a normal form, with bounds on their values. An atom is a number that no sum or product
// explains: an extent that the caller gives, a number that the network computes, or a function such as a minimum.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/run/terms.hpp"

namespace lanewise::detail {

// The least and the most that a number can be. Both are included.
struct Bounds {
  std::int64_t least = 0, most = 0;
};

inline constexpr Bounds any_number{-largest_number, largest_number};

inline Bounds hull(const Bounds& a, const Bounds& b) { return {std::min(a.least, b.least), std::max(a.most, b.most)}; }

// The bounds of a function that is monotonic in each of its two operands.
inline Bounds at_corners(TermKind kind, const Bounds& a, const Bounds& b) {
  const auto [least, most] = std::minmax({term_value(kind, a.least, b.least, 0), term_value(kind, a.least, b.most, 0),
                                          term_value(kind, a.most, b.least, 0), term_value(kind, a.most, b.most, 0)});
  return {least, most};
}

// Adds a word to a hash, with the finaliser of SplitMix64. It is the same on every machine, and so are exported terms.
constexpr std::uint64_t hashed(std::uint64_t hash, std::uint64_t word) {
  hash = hash * 0x9e3779b97f4a7c15U + word + 1;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111ebU;
  return hash ^ hash >> 31;
}

struct Atom;

// An atom as a factor. Atoms with equal hashes count as the same.
struct AtomRef {
  friend bool operator==(const AtomRef& a, const AtomRef& b) { return a.hash == b.hash; }
  friend bool operator<(const AtomRef& a, const AtomRef& b) { return a.hash < b.hash; }

  std::uint64_t hash;
  std::shared_ptr<const Atom> atom;
};

struct Monomial {
  std::int64_t coefficient = 0;
  std::vector<AtomRef> factors{};  // Sorted. A square has its atom twice.
};

// Monomials by falling degree, so any constant is last. None has the coefficient 0, and no two have the same factors.
using Polynomial = std::vector<Monomial>;

struct Atom {
  TermKind kind;
  std::vector<Polynomial> operands;
  Bounds bounds;
  std::string name{};        // If the kind is `given`.
  bool measured = false;     // Whether it depends on a number that the network computes.
  std::size_t depth = 0;     // How many atoms lie within one another in its operands.
  std::size_t multiple = 1;  // As VaryingExtent::multiple.
};

inline Polynomial constant_polynomial(std::int64_t value) { return value == 0 ? Polynomial() : Polynomial{{value}}; }

inline std::int64_t constant_part(const Polynomial& sum) {
  return !sum.empty() && sum.back().factors.empty() ? sum.back().coefficient : 0;
}

inline bool is_constant(const Polynomial& sum) { return sum.empty() || sum[0].factors.empty(); }

inline std::uint64_t hash_of(const Polynomial& sum) {
  std::uint64_t hash = 0;
  for (const Monomial& part : sum) {
    hash = hashed(hashed(hash, static_cast<std::uint64_t>(part.coefficient)), part.factors.size());
    for (const AtomRef& factor : part.factors) hash = hashed(hash, factor.hash);
  }
  return hash;
}

// Sorts any list of monomials, and adds up those that have the same factors.
inline Polynomial normalised(Polynomial parts) {
  std::ranges::sort(parts, [](const Monomial& a, const Monomial& b) {
    if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
    return std::lexicographical_compare(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end());
  });
  Polynomial sum;
  for (Monomial& part : parts) {
    if (sum.empty() || sum.back().factors != part.factors) sum.push_back(std::move(part));
    else sum.back().coefficient = clamped_sum(sum.back().coefficient, part.coefficient);
  }
  std::erase_if(sum, [](const Monomial& part) { return part.coefficient == 0; });
  return sum;
}

inline Polynomial sum_of(Polynomial a, const Polynomial& b) {
  a.insert(a.end(), b.begin(), b.end());
  return normalised(std::move(a));
}

inline Polynomial product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial parts;
  for (const Monomial& left : a) {
    for (const Monomial& right : b) {
      Monomial& part = parts.emplace_back(Monomial{clamped_product(left.coefficient, right.coefficient)});
      std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(), right.factors.end(),
                 std::back_inserter(part.factors));
    }
  }
  return normalised(std::move(parts));
}

// By long division. Nothing if there is a remainder.
inline std::optional<Polynomial> quotient_of(Polynomial dividend, const Polynomial& divisor) {
  constexpr std::size_t most_rounds = 1024;
  if (divisor.empty()) return std::nullopt;
  const Monomial& lead = divisor[0];
  Polynomial quotient;
  while (!dividend.empty()) {
    const std::vector<AtomRef>& factors = dividend[0].factors;
    if (dividend[0].coefficient % lead.coefficient != 0 || quotient.size() == most_rounds ||
        !std::includes(factors.begin(), factors.end(), lead.factors.begin(), lead.factors.end()))
      return std::nullopt;
    Monomial part{dividend[0].coefficient / lead.coefficient};
    std::set_difference(factors.begin(), factors.end(), lead.factors.begin(), lead.factors.end(),
                        std::back_inserter(part.factors));
    dividend = sum_of(std::move(dividend), product_of({{-part.coefficient, part.factors}}, divisor));
    quotient.push_back(std::move(part));
  }
  return normalised(std::move(quotient));
}

// Bounds that treat the atoms as independent of one another.
inline Bounds plain_bounds(const Polynomial& sum) {
  Bounds total;
  for (const Monomial& part : sum) {
    Bounds own{part.coefficient, part.coefficient};
    for (const AtomRef& factor : part.factors) own = at_corners(TermKind::multiply, own, factor.atom->bounds);
    total = {clamped_sum(total.least, own.least), clamped_sum(total.most, own.most)};
  }
  return total;
}

// The divisor, if the monomial is a multiple of one atom that is a quotient by a positive constant. Otherwise 0.
inline std::int64_t constant_divisor(const Monomial& part) {
  if (part.factors.size() != 1 || part.factors[0].atom->kind != TermKind::divide) return 0;
  const Polynomial& divisor = part.factors[0].atom->operands[1];
  return is_constant(divisor) ? constant_part(divisor) : 0;
}

// A quotient is not independent of its dividend: n - 7 * (n / 7) is 0 to 6, whatever n is. So the sum is multiplied by
// d, and d * (x / d) becomes x minus a remainder of 0 to d - 1, which lets x cancel.
inline Bounds bounds_of(const Polynomial& sum, int rounds = 4) {
  const Bounds plain = plain_bounds(sum);
  const auto found = std::ranges::find_if(sum, [](const Monomial& part) { return constant_divisor(part) > 0; });
  constexpr std::int64_t safe = std::int64_t{1} << 40;
  if (rounds == 0 || found == sum.end() || sum.size() < 2 || plain.least < -safe || plain.most > safe) return plain;
  const std::int64_t divisor = constant_divisor(*found), times = found->coefficient;
  if (divisor > 1 << 20) return plain;
  const Polynomial others = sum_of(sum, {{-times, found->factors}});
  const Bounds whole = bounds_of(
      sum_of(product_of(others, {{divisor}}), product_of(found->factors[0].atom->operands[0], {{times}})), rounds - 1);
  const Bounds remainder = at_corners(TermKind::multiply, {-times, -times}, {0, divisor - 1});
  return {std::max(plain.least, -floor_quotient(-clamped_sum(whole.least, remainder.least), divisor)),
          std::min(plain.most, floor_quotient(clamped_sum(whole.most, remainder.most), divisor))};
}

}  // namespace lanewise::detail
