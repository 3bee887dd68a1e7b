// A whole number that may vary from run to run, such as an extent, and a shape of them.
//
// Two Dims are equal only if they are equal in every run, which is all that a pass may rely on. So `a != b` means only
// that they are not known to be equal. A Dim does not convert to an integer, so that the compiler finds each place
// where a varying number would be taken for a fixed one.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/core/shape.hpp"
#include "lanewise/graph/polynomial.hpp"

namespace lanewise::detail {

class Dim {
 public:
  Dim() = default;

  template <std::integral T>
  Dim(T value)
      : fixed_(std::cmp_greater(value, largest_number) ? largest_number
                                                       : std::max(static_cast<std::int64_t>(value), -largest_number)) {}

  // A sum that can have only one value is fixed.
  LANEWISE_COLD explicit Dim(Polynomial sum) {
    const Bounds bounds = bounds_of(sum);
    if (bounds.least == bounds.most) fixed_ = bounds.least;
    else varying_ = std::make_shared<const Varying>(Varying{hash_of(sum), bounds, std::move(sum)});
  }

  // An extent that the caller gives, or with `measured`, a number that the network computes. Equal names give equal
  // Dims.
  static Dim given(const std::string& name, const Bounds& bounds, bool measured = false, std::size_t multiple = 1) {
    std::uint64_t hash = measured ? 1 : 2;
    for (const char letter : name) hash = hashed(hash, static_cast<unsigned char>(letter));
    return Dim(Polynomial{
        {1, {{hash, std::make_shared<const Atom>(Atom{TermKind::given, {}, bounds, name, measured, 0, multiple})}}}});
  }

  // A function of other numbers, whose value lies within `bounds`.
  LANEWISE_COLD static Dim atom(TermKind kind, std::initializer_list<Dim> operands, const Bounds& bounds) {
    Atom made{kind, {}, bounds};
    auto hash = static_cast<std::uint64_t>(kind);
    for (const Dim& operand : operands) {
      made.operands.push_back(operand.polynomial());
      made.measured = made.measured || operand.is_measured();
      made.depth = std::max(made.depth, operand.depth() + 1);
      hash = hashed(hash, operand.hash());
    }
    return Dim(Polynomial{{1, {{hash, std::make_shared<const Atom>(std::move(made))}}}});
  }

  bool is_fixed() const { return varying_ == nullptr; }
  Bounds bounds() const { return is_fixed() ? Bounds{fixed_, fixed_} : varying_->bounds; }
  std::int64_t least() const { return bounds().least; }
  std::int64_t most() const { return bounds().most; }

  // The most that it can be as an extent.
  std::size_t largest() const {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(most(), 0, std::int64_t{max_elements} + 1));
  }

  Polynomial polynomial() const { return is_fixed() ? constant_polynomial(fixed_) : varying_->sum; }
  std::uint64_t hash() const { return is_fixed() ? hashed(0, static_cast<std::uint64_t>(fixed_)) : varying_->hash; }

  // The atom, if that is all that the number is.
  const Atom* as_atom() const {
    if (is_fixed() || varying_->sum.size() != 1) return nullptr;
    const Monomial& part = varying_->sum[0];
    return part.coefficient == 1 && part.factors.size() == 1 ? part.factors[0].atom.get() : nullptr;
  }

  // Whether it depends on a number that the network computes.
  bool is_measured() const {
    bool measured = false;
    for_each_atom([&](const Atom& each) { measured = measured || each.measured; });
    return measured;
  }

  std::size_t depth() const {
    std::size_t deepest = 0;
    for_each_atom([&](const Atom& each) { deepest = std::max(deepest, each.depth); });
    return deepest;
  }

  friend bool operator==(const Dim& a, const Dim& b) {
    return a.is_fixed() || b.is_fixed() ? a.varying_ == b.varying_ && a.fixed_ == b.fixed_ : a.hash() == b.hash();
  }

  friend Dim operator+(const Dim& a, const Dim& b) {
    return a.is_fixed() && b.is_fixed() ? Dim(clamped_sum(a.fixed_, b.fixed_)) : combined(TermKind::add, a, b);
  }

  friend Dim operator*(const Dim& a, const Dim& b) {
    return a.is_fixed() && b.is_fixed() ? Dim(clamped_product(a.fixed_, b.fixed_)) : combined(TermKind::multiply, a, b);
  }

  friend Dim operator-(const Dim& a) { return a * -1; }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

 private:
  struct Varying {
    std::uint64_t hash;
    Bounds bounds;
    Polynomial sum;
  };

  template <class Visit>
  void for_each_atom(Visit visit) const {
    for (std::size_t k = 0; !is_fixed() && k < varying_->sum.size(); ++k) {
      for (const AtomRef& factor : varying_->sum[k].factors) visit(*factor.atom);
    }
  }

  // A sum or a product that would be very long becomes an atom instead, so that no file can make one grow without end.
  LANEWISE_COLD static Dim combined(TermKind kind, const Dim& a, const Dim& b) {
    constexpr std::size_t most_monomials = 512, most_factors = 12;
    const Polynomial left = a.polynomial(), right = b.polynomial();
    if (left.empty() || right.empty()) return kind == TermKind::multiply ? Dim() : left.empty() ? b : a;
    if (kind == TermKind::add && left.size() + right.size() <= most_monomials) return Dim(sum_of(left, right));
    if (kind == TermKind::multiply && left.size() * right.size() <= most_monomials &&
        left[0].factors.size() + right[0].factors.size() <= most_factors)
      return Dim(product_of(left, right));
    return atom(kind, {a, b}, at_corners(kind, a.bounds(), b.bounds()));
  }

  std::int64_t fixed_ = 0;
  std::shared_ptr<const Varying> varying_;
};

// A shape, or another short list of numbers.
class Dims : public std::vector<Dim> {
 public:
  using vector::vector;
  Dims(const Shape& shape) : vector(shape.begin(), shape.end()) {}
  Dims(const std::vector<std::int64_t>& numbers) : vector(numbers.begin(), numbers.end()) {}

  std::size_t rank() const { return size(); }
  bool is_fixed() const { return std::ranges::all_of(*this, &Dim::is_fixed); }

  // The product of the extents of axes [first, last).
  Dim product(std::size_t first, std::size_t last) const {
    Dim count = 1;
    for (std::size_t axis = first; axis < std::min(last, size()); ++axis) count = count * (*this)[axis];
    return count;
  }

  Dim elements() const { return product(0, size()); }

  // The extents of axes [first, last).
  Dims part(std::size_t first, std::size_t last = ~std::size_t{0}) const {
    last = std::min(last, size());
    return {begin() + static_cast<std::ptrdiff_t>(std::min(first, last)), begin() + static_cast<std::ptrdiff_t>(last)};
  }

  // These extents, and then `more`.
  Dims then(const Dims& more) const {
    Dims all = *this;
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  // The most that each extent can be. The rank must be at most `max_rank`.
  Shape largest() const {
    Shape shape;
    for (const Dim& extent : *this) shape.push_back(extent.largest());
    return shape;
  }
};

}  // namespace lanewise::detail
