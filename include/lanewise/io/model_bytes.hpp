// A model's bytes, for a reader to use in place.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace lanewise {

/// Bytes that a reader uses in place, whereas it copies a plain span. The bytes must not change while the model or any
/// of its networks, compiled or not, is in use. A TFLite model that is not aligned to 8 bytes is still copied whole,
/// and individual tensors may be copied if they are misaligned or small.
class ModelBytes {
 public:
  /// `owner`, if given, is kept for as long as the bytes are needed. Otherwise the caller keeps them alive.
  static ModelBytes borrow(std::span<const std::byte> bytes, const std::shared_ptr<const void>& owner = {}) {
    ModelBytes borrowed;
    borrowed.data_ = {owner, bytes.data()};
    borrowed.size_ = bytes.size();
    return borrowed;
  }

  static ModelBytes take(std::vector<std::byte>&& bytes) {
    const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    return borrow(*owner, owner);
  }

  std::span<const std::byte> bytes() const noexcept { return {data_.get(), size_}; }
  std::shared_ptr<const void> owner() const noexcept { return data_; }

 private:
  ModelBytes() = default;

  std::shared_ptr<const std::byte> data_;
  std::size_t size_ = 0;
};

}  // namespace lanewise
