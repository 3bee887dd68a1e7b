// A tensor's description with its dtype and layout as run-time values. Specs, plans and networks all work on these.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>
#include <variant>

#include "lanewise/core/view.hpp"

namespace lanewise {

/// The parameters of a tensor of any dtype.
using AnyParams = std::variant<NoParams, FixedPoint, Affine>;

/// A dtype as a run-time value. Get one from `dtype_info<D>`.
struct DtypeInfo {
  /// The number of bits in the highest stored value: 7 for int8, and 8 for uint8.
  constexpr int digits() const { return std::popcount(static_cast<unsigned>(highest)); }

  std::string_view name;
  DtypeKind kind;
  ElementType element;
  std::size_t size;
  int lowest = 0, highest = 0;  ///< The range of stored values, if the kind is affine.
  AnyParams params{};           ///< The dtype's default parameters.
  Affine (*affine)(const AnyParams&) = nullptr;
  bool (*same_own_params)(const void*, const void*) = nullptr;  ///< See Description::own_params.
};

namespace detail {

template <class Params>
concept StandardParams =
    std::same_as<Params, NoParams> || std::same_as<Params, FixedPoint> || std::same_as<Params, Affine>;

// Converts a dtype's parameters to AnyParams. Parameters of a custom type become the equivalent scale and zero point if
// the dtype is quantised, and NoParams otherwise.
template <DataType D>
constexpr AnyParams any_params(const typename D::Params& params) {
  if constexpr (StandardParams<typename D::Params>) return params;
  else if constexpr (Quantised<D>) return D::affine(params);
  else return {};
}

template <DataType D>
Affine affine_from(const AnyParams& params) {
  if constexpr (Quantised<D> && StandardParams<typename D::Params>) {
    if (const auto* own = std::get_if<typename D::Params>(&params)) return D::affine(*own);
  }
  const auto* const affine = std::get_if<Affine>(&params);
  return affine != nullptr ? *affine : Affine{};
}

}  // namespace detail

template <DataType D>
inline constexpr DtypeInfo dtype_info = [] {
  using Storage = typename D::Storage;
  DtypeInfo info{D::name, kind_of<D>, detail::element_type<Storage>, sizeof(Storage)};
  if constexpr (Quantised<D>) {
    info.lowest = +std::numeric_limits<Storage>::min();
    info.highest = std::numeric_limits<Storage>::max();
  }
  if constexpr (detail::StandardParams<typename D::Params>) info.params = AnyParams(typename D::Params{});
  info.affine = detail::affine_from<D>;
  info.same_own_params = [](const void* a, const void* b) {
    return a == nullptr || b == nullptr ||
           *static_cast<const typename D::Params*>(a) == *static_cast<const typename D::Params*>(b);
  };
  return info;
}();

/// A TensorInfo whose dtype and layout are known at run time.
struct Description {
  Description() = default;

  /// Only a tensor of rank 4 keeps an image layout.
  template <DataType D, Layout L>
  Description(const TensorInfo<D, L>& info)
      : Description(dtype_info<D>, info.shape, detail::any_params<D>(info.params),
                    info.shape.rank() == 4 ? L::name : Plain::name) {
    if constexpr (!detail::StandardParams<typename D::Params>) own_params = &info.params;
  }

  Description(const DtypeInfo& of, const Shape& extents, const AnyParams& parameters,
              std::string_view axis_order = Plain::name)
      : dtype(of.name),
        layout(axis_order),
        element(of.element),
        element_size(of.size),
        shape(extents),
        params(parameters),
        type(&of) {}

  template <DataType D>
  bool is() const {
    return dtype == D::name;
  }
  DtypeKind kind() const { return type->kind; }
  std::size_t rank() const { return shape.rank(); }
  std::size_t bytes() const { return shape.elements() * element_size; }

  /// The scale and zero point, which are 1 and 0 unless the kind is affine. The parameters must be valid.
  Affine affine() const { return type->affine(params); }

  bool is_image() const { return layout != Plain::name; }
  /// The positions of an image's batch, channel, height and width axes.
  ImageAxes axes() const { return layout == NCHW::name ? NCHW::axes : NHWC::axes; }

  /// Each of these functions returns a copy with one property changed. Changing the dtype with `as` also resets the
  /// parameters to the new dtype's defaults.
  Description with_shape(const Shape& other) const { return with(&Description::shape, other); }
  Description with_layout(std::string_view other) const { return with(&Description::layout, other); }
  Description with_params(const AnyParams& other) const { return with(&Description::params, other); }
  Description as(const DtypeInfo& other) const {
    return other.name == dtype ? *this : Description(other, shape, other.params, layout);
  }
  template <DataType D>
  Description as() const {
    return as(dtype_info<D>);
  }

  friend bool operator==(const Description& a, const Description& b) {
    return a.dtype == b.dtype && a.layout == b.layout && a.shape == b.shape && a.params == b.params;
  }

  std::string_view dtype = F32::name;
  std::string_view layout = Plain::name;
  ElementType element = ElementType::float32;
  std::size_t element_size = sizeof(float);
  Shape shape;
  AnyParams params;
  const DtypeInfo* type = &dtype_info<F32>;
  /// Points to the parameters in the original TensorInfo, if AnyParams cannot hold their type. The pointer owns
  /// nothing, so a plan must copy those parameters in its constructor.
  const void* own_params = nullptr;

 private:
  template <class T>
  Description with(T Description::* field, const T& value) const {
    Description copy = *this;
    copy.*field = value;
    return copy;
  }
};

/// What a network calls the description of one of a node's outputs.
using PortInfo = Description;

namespace detail {

// Describes a tensor for an operator. Unlike Description's constructor, this keeps the layout at every rank.
template <DataType D, Layout L>
Description describe(const TensorInfo<D, L>& info) {
  return Description(info).with_layout(L::name);
}

template <DataType D, Layout L, class Element>
Description describe(const BasicView<D, L, Element>& view) {
  return describe(view.info());
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers copy it at once.
inline const Description& describe(const Description& info) { return info; }

template <DataType D>
typename D::Params params_of(const Description& info) {
  using Params = typename D::Params;
  const Params* params = static_cast<const Params*>(info.own_params);
  if constexpr (StandardParams<Params>) params = std::get_if<Params>(&info.params);
  return params != nullptr ? *params : Params{};
}

}  // namespace detail

/// A view of a contiguous list of Descriptions, TensorInfos or views. Each is converted as it is read, so that a list
/// of any length can be validated without allocating.
class Descriptions {
 public:
  struct Iterator {
    Description operator*() const { return (*list)[index]; }
    void operator++() { ++index; }
    friend bool operator==(const Iterator&, const Iterator&) = default;

    const Descriptions* list;
    std::size_t index;
  };

  Descriptions() = default;

  template <class Range, class T = detail::ElementOf<const Range&>>
  Descriptions(const Range& items)
      : items_(std::data(items)), size_(std::size(items)), at_([](const void* list, std::size_t i) -> Description {
          return detail::describe(static_cast<const T*>(list)[i]);
        }) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Description operator[](std::size_t i) const { return at_(items_, i); }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

 private:
  const void* items_ = nullptr;
  std::size_t size_ = 0;
  Description (*at_)(const void*, std::size_t) = nullptr;
};

}  // namespace lanewise
