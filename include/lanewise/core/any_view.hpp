// Read-only tensors whose dtype is a run-time value, for operators that take several inputs of unrelated dtypes.
#pragma once

#include <cstddef>

#include "lanewise/core/view_checks.hpp"
#include "lanewise/core/weights_view.hpp"

namespace lanewise {

/// A TensorInfo of any built-in dtype.
struct AnyInfo {
  AnyInfo() = default;

  template <BuiltInDataType D, Layout L>
  AnyInfo(const TensorInfo<D, L>& info) : stored(info, WeightOrder::oi) {}

  explicit AnyInfo(const WeightsInfo& description) : stored(description) {}

  const Shape& shape() const noexcept { return stored.shape; }

  WeightsInfo stored;
};

/// A Tensor or dense view of any built-in dtype.
struct AnyView {
  AnyView() = default;

  template <TensorLike T>
    requires BuiltInDataType<typename T::Dtype>
  AnyView(const T& tensor) : stored(tensor, WeightOrder::oi) {}

  template <TensorLike T>
    requires BuiltInDataType<typename T::Dtype> && detail::TemporaryOwner<T>
  AnyView(T&& tensor) : stored(std::forward<T>(tensor), WeightOrder::oi) {}

  AnyInfo info() const noexcept { return AnyInfo(stored); }

  Weights stored;
};

namespace detail {

// Only F32 and quantised dtypes give an element type that `check_weights` accepts, so validation refuses the others.
inline AnyInfo any_info(const Description& info) { return AnyInfo(weights_info(info, WeightOrder::oi)); }

inline Description describe(const AnyInfo& info) { return describe(info.stored); }

inline AnyView any_view(const AnyInfo& info, const void* data) {
  AnyView view;
  view.stored = WeightsView(info.stored, data, info.shape().elements()).as<Weights>();
  return view;
}

inline const void* data_of(const AnyView& view) { return view.stored.data; }

inline Footprint check_view(ViewCheck& check, const char* argument, const AnyView& view, const AnyInfo& planned) {
  const char* const name = check.name;
  const WeightsView actual = view.stored;
  if (actual.type != planned.stored.type) {
    raise(name,
          {argument, " elements are ", name_of(actual.type), "; the plan was made for ", name_of(planned.stored.type)});
  }
  check_shape(check, argument, actual.shape, planned.shape());
  check_params<QASYMM8>(name, argument, actual.affine, planned.stored.affine);
  check_size(name, argument, actual.size, actual.shape);
  return actual.with_elements([&](const auto* data) { return std::as_bytes(std::span(data, actual.size)); });
}

// The real value of one element, rounded to float.
inline float real_at(const AnyView& view, std::size_t index) {
  const Affine affine = view.stored.affine;
  return WeightsView(view.stored).with_elements([&]<class T>(const T* data) {
    if constexpr (std::integral<T>) return static_cast<float>(data[index] - affine.zero_point) * affine.scale;
    else return data[index];
  });
}

}  // namespace detail
}  // namespace lanewise
