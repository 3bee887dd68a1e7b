// Views with gaps: padded rows, crops and the pieces of a larger tensor.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <span>
#include <utility>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/view.hpp"

namespace lanewise {
namespace detail {

// The number of elements from a strided view's first to its last, gaps included. For example, shape [2, 3] with strides
// [10, 1] reaches 13. The result is above max_elements if the count overflows.
constexpr std::size_t reach(const Shape& shape, const Strides& strides) {
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) return 0;
    last += std::min(saturating_product(shape[axis] - 1, strides[axis]), max_elements);
  }
  return last + 1;
}

constexpr std::size_t offset_of(const Index& index, const Strides& strides) {
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < index.rank(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

// Checks that a box of shape `piece` at `origin` lies inside `whole`.
inline bool check_box(Checker& check, const Index& origin, const Shape& piece, const Shape& whole) {
  check.that(origin.rank() == whole.rank(),
             {"origin ", origin, " has ", origin.rank(), " coordinates; expected ", whole.rank()});
  check.rank("piece", piece, whole.rank());
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) {
    check.that(origin[axis] <= whole[axis] && piece[axis] <= whole[axis] - origin[axis],
               {"piece ", piece, " at origin ", origin, " runs past shape ", whole, " on axis ", axis});
  }
  return static_cast<bool>(check);
}

}  // namespace detail

/// Element `i` is `values[sum of i[axis] * strides[axis]]`. Use the aliases StridedView and ConstStridedView.
template <DataType D, Layout L, class Element>
  requires std::same_as<const Element, const typename D::Storage>
class LANEWISE_POINTER BasicStridedView : public detail::base::Described<D, L> {
 public:
  /// Strides are in elements. `values` must hold every element that they reach, and may hold more.
  BasicStridedView(const TensorInfo<D, L>& info, std::span<Element> values LANEWISE_LIFETIME_BOUND,
                   const Strides& strides)
      : BasicStridedView::Described(info), values_(values), strides_(strides) {}

  /// From a Tensor or a dense view.
  template <class Dense>
    requires std::convertible_to<Dense, BasicView<D, L, Element>>
  BasicStridedView(Dense&& dense)
      : BasicStridedView::Described(dense.info()),
        values_(dense.data(), dense.values().size()),
        strides_(detail::dense_strides(dense.shape())),
        dense_(true) {}

  /// A writable view converts to a read-only one.
  template <class Writable>
    requires std::same_as<const Writable, Element>
  BasicStridedView(const BasicStridedView<D, L, Writable>& other)
      : BasicStridedView::Described(other.info()),
        values_(other.values()),
        strides_(other.strides()),
        dense_(other.is_dense()) {}

  const Strides& strides() const& noexcept { return strides_; }
  Strides strides() const&& noexcept { return strides_; }
  std::span<Element> values() const noexcept { return values_; }
  Element* data() const noexcept { return values_.data(); }

  /// Whether it was made from a dense view, whose memory must be exactly the size of its shape.
  bool is_dense() const noexcept { return dense_; }

  /// The box of shape `extents` that starts at `origin`.
  BasicStridedView crop(const Index& origin, const Shape& extents) const {
    Checker check("crop");
    detail::check_box(check, origin, extents, this->shape());
    const std::size_t offset = std::min(detail::offset_of(check.or_raise(origin), strides_), values_.size());
    return {TensorInfo<D, L>(extents, this->params()), values_.subspan(offset), strides_};
  }

 private:
  std::span<Element> values_;
  Strides strides_;
  bool dense_ = false;
};

template <DataType D, Layout L = Plain>
using StridedView = BasicStridedView<D, L, typename D::Storage>;

template <DataType D, Layout L = Plain>
using ConstStridedView = BasicStridedView<D, L, const typename D::Storage>;

/// A strided view of any contiguous range, read-only if the range is.
template <DataType D, Layout L, StorageFor<D> Range>
BasicStridedView<D, L, detail::ElementOf<Range>> view(const TensorInfo<D, L>& info, Range&& values,
                                                      const Strides& strides) {
  return {info, std::span(std::forward<Range>(values)), strides};
}

/// A strided view of the elements that start at a pointer.
template <DataType D, Layout L, class Pointer>
  requires std::is_pointer_v<Pointer>
auto view(const TensorInfo<D, L>& info, const Pointer& first, const Strides& strides) {
  const auto values = detail::span_at<D>(first, detail::reach(info.shape, strides));
  return BasicStridedView<D, L, std::remove_pointer_t<Pointer>>(info, values, strides);
}

/// A Tensor, a dense view or a strided view.
template <class T>
concept StridedLike = std::convertible_to<const T&, ConstStridedView<typename T::Dtype, typename T::Layout>>;

}  // namespace lanewise
