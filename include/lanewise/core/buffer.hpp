// Owned, cache-line-aligned memory from a memory resource.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <utility>

#include "lanewise/core/arithmetic.hpp"

namespace lanewise::detail {

inline constexpr std::size_t cache_line = 64;

// A fixed-size array of value-initialised elements. A null resource means the default one.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  explicit Buffer(std::size_t size, std::pmr::memory_resource* memory = nullptr) {
    allocate(size, memory);
    std::uninitialized_value_construct_n(data_, size);
  }

  // Default-initialised instead, for a caller that writes every element.
  static Buffer for_overwrite(std::size_t size, std::pmr::memory_resource* memory = nullptr) {
    Buffer buffer;
    buffer.allocate(size, memory);
    std::uninitialized_default_construct_n(buffer.data_, size);
    return buffer;
  }

  Buffer(const Buffer& other) : Buffer(other.size_, other.memory_) { std::copy_n(other.data_, size_, data_); }

  Buffer(Buffer&& other) noexcept
      : memory_(other.memory_), size_(std::exchange(other.size_, 0)), data_(std::exchange(other.data_, nullptr)) {}

  Buffer& operator=(Buffer other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
    return *this;
  }

  ~Buffer() {
    if (data_ == nullptr) return;
    std::destroy_n(data_, size_);
    memory_->deallocate(data_, bytes(), cache_line);
  }

  std::size_t size() const noexcept { return size_; }
  T* data() noexcept { return data_; }
  const T* data() const noexcept { return data_; }
  T* begin() noexcept { return data_; }
  const T* begin() const noexcept { return data_; }
  T* end() noexcept { return data_ + size_; }
  const T* end() const noexcept { return data_ + size_; }
  T& operator[](std::size_t i) noexcept { return data_[i]; }
  const T& operator[](std::size_t i) const noexcept { return data_[i]; }

 private:
  void allocate(std::size_t size, std::pmr::memory_resource* memory) {
    memory_ = memory != nullptr ? memory : std::pmr::get_default_resource();
    size_ = size;
    if (size != 0) data_ = static_cast<T*>(memory_->allocate(bytes(), cache_line));
  }

  // An impossible size stays impossible when the allocator rounds it up to the alignment.
  std::size_t bytes() const noexcept { return std::min(saturating_product(size_, sizeof(T)), ~std::size_t{0} / 2); }

  std::pmr::memory_resource* memory_ = nullptr;
  std::size_t size_ = 0;
  T* data_ = nullptr;
};

}  // namespace lanewise::detail
