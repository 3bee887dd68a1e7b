// Descriptions of tensors, and dense views of the caller's memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "lanewise/core/compiler.hpp"
#include "lanewise/core/dtype.hpp"
#include "lanewise/core/layout.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise {

/// All that an operator needs to know about a tensor before it has any data.
template <DataType D, Layout L = Plain>
struct TensorInfo {
  using Dtype = D;
  using Layout = L;

  TensorInfo() = default;
  constexpr explicit TensorInfo(const Shape& extents, const typename D::Params& parameters = {})
      : shape(extents), params(parameters) {}

  friend bool operator==(const TensorInfo&, const TensorInfo&) = default;

  Shape shape;
  typename D::Params params{};
};

// A namespace of its own keeps the rest of `detail` out of argument-dependent lookup.
namespace detail::base {

// The base class of tensors and views, which holds their TensorInfo. On a temporary, the accessors return copies rather
// than references, so that the results do not dangle.
template <DataType D, Layout L>
class Described {
 public:
  using Dtype = D;
  using Layout = L;

  Described() = default;
  explicit Described(const TensorInfo<D, L>& info) : info_(info) {}

  const TensorInfo<D, L>& info() const& noexcept { return info_; }
  TensorInfo<D, L> info() const&& noexcept { return info_; }
  const Shape& shape() const& noexcept { return info_.shape; }
  Shape shape() const&& noexcept { return info_.shape; }
  const typename D::Params& params() const& noexcept { return info_.params; }
  typename D::Params params() const&& noexcept { return info_.params; }

 private:
  TensorInfo<D, L> info_;
};

}  // namespace detail::base

/// A description and the memory that holds its elements. Use the aliases View and ConstView.
/// An operator checks that the two agree in size when it runs.
template <DataType D, Layout L, class Element>
  requires std::same_as<const Element, const typename D::Storage>
class LANEWISE_POINTER BasicView : public detail::base::Described<D, L> {
 public:
  BasicView() = default;
  BasicView(const TensorInfo<D, L>& info, std::span<Element> values LANEWISE_LIFETIME_BOUND)
      : BasicView::Described(info), values_(values) {}

  /// A writable view converts to a read-only one.
  template <class Writable>
    requires std::same_as<const Writable, Element>
  BasicView(const BasicView<D, L, Writable>& other) : BasicView(other.info(), other.values()) {}

  std::span<Element> values() const noexcept { return values_; }
  Element* data() const noexcept { return values_.data(); }

 private:
  std::span<Element> values_;
};

template <DataType D, Layout L = Plain>
using View = BasicView<D, L, typename D::Storage>;

template <DataType D, Layout L = Plain>
using ConstView = BasicView<D, L, const typename D::Storage>;

namespace detail {

template <class Range>
using ElementOf = typename decltype(std::span(std::declval<Range>()))::element_type;

template <DataType D, class Element>
std::span<Element> span_at(Element* first, std::size_t size) {
  static_assert(std::same_as<const Element, const typename D::Storage>,
                "lanewise: view needs a pointer to the dtype's Storage; cast it, or choose the dtype that matches");
  if (first == nullptr && size != 0) raise("view", {"the pointer is null; expected ", size, " elements"});
  if (size > max_elements) raise("view", {"the elements span more memory than can be addressed"});
  return {first, size};
}

}  // namespace detail

/// A contiguous range of D's stored type that is not a temporary container.
template <class Range, class D>
concept StorageFor = std::same_as<const detail::ElementOf<Range>, const typename D::Storage>;

/// A view of any contiguous range, read-only if the range is.
template <DataType D, Layout L, StorageFor<D> Range>
BasicView<D, L, detail::ElementOf<Range>> view(const TensorInfo<D, L>& info, Range&& values) {
  return {info, std::span(std::forward<Range>(values))};
}

/// A view of the elements that start at a pointer. A pointer has no size, so the number of elements cannot be checked.
template <DataType D, Layout L, class Pointer>
  requires std::is_pointer_v<Pointer>
auto view(const TensorInfo<D, L>& info, const Pointer& first) {
  const auto values = detail::span_at<D>(first, info.shape.elements());
  return BasicView<D, L, std::remove_pointer_t<Pointer>>(info, values);
}

/// A Tensor or a dense view.
template <class T>
concept TensorLike = std::convertible_to<const T&, ConstView<typename T::Dtype, typename T::Layout>>;

/// A TensorLike in NCHW or NHWC.
template <class T>
concept ImageLike = TensorLike<T> && ImageLayout<typename T::Layout>;

}  // namespace lanewise
