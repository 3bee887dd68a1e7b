// Owned, cache-line-aligned memory from a memory resource.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory_resource>
#include <new>
#include <type_traits>
#include <utility>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/compiler.hpp"

namespace lanewise::detail {

inline constexpr std::size_t cache_line = 64;

// The memory that a Buffer owns. This class is not a template and its larger functions are not inlined, because every
// plan creates, moves and frees several buffers.
class Allocation {
 public:
  Allocation() = default;

  // The byte count is capped at half the range of size_t. An impossibly large request therefore still fails, and cannot
  // wrap to a small one when the allocator rounds it up to the alignment.
  LANEWISE_NOINLINE Allocation(std::size_t count, std::size_t size, std::pmr::memory_resource* memory, bool zeroed)
      : memory_(memory != nullptr ? memory : std::pmr::get_default_resource()),
        count_(count),
        bytes_(std::min(saturating_product(count, size), ~std::size_t{0} / 2)),
        data_(count == 0 ? nullptr : memory_->allocate(bytes_, cache_line)) {
    if (zeroed && data_ != nullptr) std::memset(data_, 0, bytes_);
  }

  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&&) = delete;

  LANEWISE_NOINLINE ~Allocation() {
    if (data_ != nullptr) memory_->deallocate(data_, bytes_, cache_line);
  }

  LANEWISE_NOINLINE void swap(Allocation& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(count_, other.count_);
    std::swap(bytes_, other.bytes_);
    std::swap(data_, other.data_);
  }

  void* data() const noexcept { return data_; }
  std::size_t count() const noexcept { return count_; }
  std::pmr::memory_resource* memory() const noexcept { return memory_; }

 private:
  std::pmr::memory_resource* memory_ = nullptr;
  std::size_t count_ = 0, bytes_ = 0;
  void* data_ = nullptr;
};

// A fixed-size array of value-initialised elements. A null resource means the default one.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  explicit Buffer(std::size_t size, std::pmr::memory_resource* memory = nullptr)
      : allocation_(size, sizeof(T), memory, std::is_scalar_v<T>) {
    if constexpr (!std::is_scalar_v<T>) {
      // A value-initialised T must own no resources: if one constructor throws, the earlier elements are not destroyed.
      for (T& element : *this) ::new (&element) T();
    }
  }

  // A buffer whose elements are not initialised, for a caller that will write every element.
  static Buffer for_overwrite(std::size_t size, std::pmr::memory_resource* memory = nullptr) {
    static_assert(std::is_trivially_copyable_v<T>);
    return Buffer(Allocation(size, sizeof(T), memory, false));
  }

  Buffer(const Buffer& other) : Buffer(other.size(), other.allocation_.memory()) {
    if constexpr (!std::is_trivially_copyable_v<T>) std::copy_n(other.data(), size(), data());
    else if (size() != 0) std::memcpy(data(), other.data(), size() * sizeof(T));
  }

  Buffer(Buffer&&) noexcept = default;

  Buffer& operator=(Buffer other) noexcept {
    allocation_.swap(other.allocation_);
    return *this;
  }

  ~Buffer() {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (T& element : *this) element.~T();
    }
  }

  std::size_t size() const noexcept { return allocation_.count(); }
  T* data() noexcept { return static_cast<T*>(allocation_.data()); }
  const T* data() const noexcept { return static_cast<const T*>(allocation_.data()); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t i) noexcept { return data()[i]; }
  const T& operator[](std::size_t i) const noexcept { return data()[i]; }

 private:
  explicit Buffer(Allocation allocation) : allocation_(std::move(allocation)) {}

  Allocation allocation_;
};

}  // namespace lanewise::detail
