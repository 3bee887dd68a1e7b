// A tensor that a network owns: a constant node's elements, or an operator's weights.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/core/buffer.hpp"
#include "lanewise/core/pages.hpp"
#include "lanewise/core/weights.hpp"

namespace lanewise {

/// A description and the memory behind it. Copies share that memory, which never changes.
class Constant {
 public:
  /// An absent constant, which stands for missing weights such as an omitted bias.
  Constant() = default;

  /// Shares `bytes`, which `owner` keeps alive. They must be aligned for the dtype.
  Constant(const Description& info, std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
      : info_(info), element_(detail::weights_info(info, order_).type), bytes_(bytes), owner_(std::move(owner)) {}

  /// Takes over `memory`.
  Constant(const Description& info, detail::Buffer<std::byte> memory) : Constant(info, {}, nullptr) {
    bytes_ = {memory.data(), memory.size()};
    owner_ = detail::SharedOwner::of(new detail::Buffer<std::byte>(std::move(memory)));
  }

  Constant(const Description& info, const detail::Pages& memory) : Constant(info, memory.bytes(), memory.owner()) {}

  /// Copies `bytes`, from any alignment.
  Constant(const Description& info, std::span<const std::byte> bytes) : Constant(info, copy_of(bytes)) {}

  template <TensorLike T>
  explicit Constant(const T& tensor)
      : Constant(tensor.info(), std::as_bytes(std::span(tensor.data(), tensor.values().size()))) {}

  explicit Constant(const Weights& weights) {
    const Description info = detail::describe(weights);
    if (weights.type != ElementType::none && weights.type <= ElementType::int64)
      *this = Constant(info, {static_cast<const std::byte*>(weights.data), weights.size * info.element_size});
    *this = as_weights(weights.order, {weights.channel_scales.begin(), weights.channel_scales.end()});
    element_ = weights.type;
  }

  explicit Constant(const Bias& bias) : Constant(bias_as_weights(bias)) {}
  explicit Constant(const ChannelValues& values) : Constant(values.stored) {}

  bool present() const noexcept { return static_cast<bool>(owner_); }
  const Description& info() const noexcept { return info_; }
  const Shape& shape() const noexcept { return info_.shape; }
  std::span<const std::byte> bytes() const noexcept { return bytes_; }

  /// The elements, which must be stored as T.
  template <class T>
  std::span<const T> values() const noexcept {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  /// The same memory under another description of the same size.
  Constant described_as(const Description& info) const { return {info, bytes_, owner_}; }

  /// The same memory as a layer's weights. `scales`, if given, has one for each output channel.
  Constant as_weights(WeightOrder order, std::vector<float> scales = {}) const {
    Constant weights = *this;
    weights.order_ = order;
    weights.scales_ = scales.empty() ? nullptr : std::make_shared<const std::vector<float>>(std::move(scales));
    return weights;
  }

  /// Views in the forms that operators take, which last as long as any copy of this constant.
  LANEWISE_NOINLINE Weights weights() const {
    WeightsInfo info = detail::weights_info(info_, order_);
    info.type = element_;
    if (scales_) info.channel_scales = *scales_;
    return detail::with_data(info, bytes_.data(), bytes_.size() / info_.element_size);
  }

  Bias bias() const {
    return detail::with_data(BiasInfo{element_, shape()}, bytes_.data(), bytes_.size() / info_.element_size);
  }

  ChannelValues channel_values() const {
    ChannelValues values;
    values.stored = weights();
    return values;
  }

 private:
  static detail::Pages copy_of(std::span<const std::byte> bytes) {
    detail::Pages copy = detail::Pages::for_overwrite(bytes.size());
    if (!bytes.empty()) std::memcpy(copy.data(), bytes.data(), bytes.size());
    return copy;
  }

  static Weights bias_as_weights(const Bias& bias) {
    WeightsInfo info;
    info.type = bias.type;
    info.shape = bias.shape;
    return detail::with_data(info, bias.data, bias.size);
  }

  Description info_;
  WeightOrder order_ = WeightOrder::oi;
  ElementType element_ = ElementType::none;  // The element type that `weights()` and `bias()` report.
  std::span<const std::byte> bytes_;
  detail::SharedOwner owner_;
  std::shared_ptr<const std::vector<float>> scales_;
};

}  // namespace lanewise
