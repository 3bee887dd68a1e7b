// A tensor that owns its elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/core/view.hpp"

namespace lanewise {

/// What `values()` gives for a temporary tensor: a span that keeps the elements alive.
template <class Element>
class LANEWISE_OWNER SharedSpan : public std::span<Element> {
 public:
  SharedSpan(std::span<Element> values, std::shared_ptr<const void> owner)
      : std::span<Element>(values), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

/// What `view()` gives for a temporary tensor: a view that keeps the elements alive.
template <DataType D, Layout L>
class LANEWISE_OWNER SharedView : public View<D, L> {
 public:
  SharedView(const TensorInfo<D, L>& info, const SharedSpan<typename D::Storage>& values)
      : View<D, L>(info, values), shared_(values) {}

  SharedSpan<typename D::Storage> values() const noexcept { return shared_; }

 private:
  SharedSpan<typename D::Storage> shared_;
};

/// Views a temporary tensor's elements with another description and keeps them alive, as in
/// `view(flat, f(x).values())`.
template <DataType D, Layout L, std::same_as<typename D::Storage> Element>
SharedView<D, L> view(const TensorInfo<D, L>& info, SharedSpan<Element>&& values) {
  return {info, values};
}

/// A dense tensor on the heap. It converts to a View or a ConstView wherever one is wanted.
template <DataType D, Layout L = Plain>
class LANEWISE_OWNER Tensor : public detail::base::Described<D, L> {
 public:
  using Storage = typename D::Storage;

  /// Every element is stored as 0.
  explicit Tensor(const TensorInfo<D, L>& info) : Tensor::Described(info), values_(checked_size(info)) {}
  explicit Tensor(const Shape& shape, const typename D::Params& params = {})
      : Tensor(TensorInfo<D, L>(shape, params)) {}

  /// A copy of stored values, which are in memory order.
  static Tensor of(const TensorInfo<D, L>& info, std::span<const Storage> values) {
    if (values.size() != checked_size(info)) {
      detail::raise("tensor", {"got ", values.size(), " values; shape ", info.shape, " needs ", info.shape.elements()});
    }
    Tensor tensor(info);
    std::copy(values.begin(), values.end(), tensor.data());
    return tensor;
  }

  static Tensor of(const Shape& shape, std::initializer_list<Storage> values, const typename D::Params& params = {}) {
    return of(TensorInfo<D, L>(shape, params), values);
  }

  std::span<Storage> values() & noexcept { return {values_.data(), values_.size()}; }
  std::span<const Storage> values() const& noexcept LANEWISE_LIFETIME_BOUND { return {values_.data(), values_.size()}; }
  Storage* data() noexcept LANEWISE_LIFETIME_BOUND { return values_.data(); }
  const Storage* data() const noexcept LANEWISE_LIFETIME_BOUND { return values_.data(); }

  /// The element at one index for each axis, in memory order, with bounds checked.
  Storage& at(const Index& index) LANEWISE_LIFETIME_BOUND { return values_[offset(index)]; }
  const Storage& at(const Index& index) const LANEWISE_LIFETIME_BOUND { return values_[offset(index)]; }

  View<D, L> view() & noexcept { return {this->info(), values()}; }
  ConstView<D, L> view() const& noexcept LANEWISE_LIFETIME_BOUND { return {this->info(), values()}; }
  operator View<D, L>() & noexcept { return view(); }
  operator ConstView<D, L>() const& noexcept LANEWISE_LIFETIME_BOUND { return view(); }

  /// A temporary tensor moves its elements into the returned span, so `for (float v : f(x).values())` is safe.
  SharedSpan<Storage> values() && {
    const auto owner = std::make_shared<detail::Buffer<Storage>>(std::move(values_));
    return {{owner->data(), owner->size()}, owner};
  }
  SharedView<D, L> view() && { return {this->info(), std::move(*this).values()}; }

 private:
  static std::size_t checked_size(const TensorInfo<D, L>& info) {
    Checker check("tensor");
    check.tensor("its", info);
    return check.or_raise(info.shape).elements();
  }

  std::size_t offset(const Index& index) const {
    const Shape& shape = this->shape();
    bool inside = index.rank() == shape.rank();
    std::size_t position = 0;
    for (std::size_t axis = 0; axis < index.rank(); ++axis) {
      inside = inside && index[axis] < shape[axis];
      position = position * shape[axis] + index[axis];
    }
    if (!inside) detail::raise("tensor", {"index ", index, " is outside shape ", shape});
    detail::check_not_moved("tensor", position < values_.size());
    return position;
  }

  detail::Buffer<Storage> values_;
};

/// The Tensor with the dtype and layout of a TensorLike.
template <TensorLike T>
using TensorOf = Tensor<typename T::Dtype, typename T::Layout>;

}  // namespace lanewise

// SharedSpan is a borrowed range, like std::span, so that `*std::ranges::max_element(f(x).values())` compiles.
template <class Element>
inline constexpr bool std::ranges::enable_borrowed_range<lanewise::SharedSpan<Element>> = true;
