// Owned, cache-line-aligned memory from a memory resource.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <type_traits>
#include <utility>

#include "lanewise/core/arithmetic.hpp"
#include "lanewise/core/compiler.hpp"

namespace lanewise::detail {

inline constexpr std::size_t cache_line = 64;

inline std::pmr::memory_resource* resource_or_default(std::pmr::memory_resource* memory) {
  return memory != nullptr ? memory : std::pmr::get_default_resource();
}

// Allocates `count` elements of `size` bytes each. The byte count is capped at half the range of size_t. An impossibly
// large request therefore still fails, and cannot wrap to a small one when the allocator rounds it up to the alignment.
LANEWISE_NOINLINE inline void* allocate_aligned(std::size_t count, std::size_t size,
                                                std::pmr::memory_resource* memory) {
  const std::size_t bytes = std::min(saturating_product(count, size), ~std::size_t{0} / 2);
  return count == 0 ? nullptr : resource_or_default(memory)->allocate(bytes, cache_line);
}

LANEWISE_NOINLINE inline void free_aligned(void* data, std::size_t bytes, std::pmr::memory_resource* memory) {
  if (data != nullptr) memory->deallocate(data, bytes, cache_line);
}

// A fixed-size array of value-initialised elements. A null resource means the default one. Unlike a std::pmr::vector,
// it starts on a cache line, as kernels' tables and packed weights should, and it can be left uninitialised.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  // A value-initialised T must own no resources: if one constructor throws, the earlier elements are not destroyed.
  explicit Buffer(std::size_t size, std::pmr::memory_resource* memory = nullptr)
      : data_(static_cast<T*>(allocate_aligned(size, sizeof(T), memory))),
        size_(size),
        memory_(resource_or_default(memory)) {
    std::uninitialized_value_construct_n(data_, size_);
  }

  // A buffer whose elements are not initialised, for a caller that will write every element.
  static Buffer for_overwrite(std::size_t size, std::pmr::memory_resource* memory = nullptr) {
    static_assert(std::is_trivially_copyable_v<T>);
    Buffer buffer;
    buffer.data_ = static_cast<T*>(allocate_aligned(size, sizeof(T), memory));
    buffer.size_ = size;
    buffer.memory_ = resource_or_default(memory);
    return buffer;
  }

  Buffer(const Buffer& other) : Buffer(other.size_, other.memory_) { std::copy_n(other.data_, size_, data_); }
  Buffer(Buffer&& other) noexcept { swap(other); }

  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }

  ~Buffer() {
    std::destroy_n(data_, size_);
    free_aligned(static_cast<void*>(data_), size_ * sizeof(T), memory_);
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
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(memory_, other.memory_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::pmr::memory_resource* memory_ = nullptr;
};

}  // namespace lanewise::detail
