// Where a plan keeps what it makes, and how plans share packed weights that are the same.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <utility>

#include "lanewise/core/buffer.hpp"

namespace lanewise {
namespace detail {

using SharedBytes = std::shared_ptr<const Buffer<std::byte>>;

class BytePool {
 public:
  virtual ~BytePool() = default;
  // A buffer with the same bytes that is still in use, or else this one.
  virtual SharedBytes share(Buffer<std::byte> bytes) = 0;
};

}  // namespace detail

/// Converts to and from a memory resource. Null means the default one.
struct PlanMemory {
  PlanMemory(std::pmr::memory_resource* memory = nullptr) : resource(memory) {}
  operator std::pmr::memory_resource*() const { return resource; }

  std::pmr::memory_resource* resource;
  detail::BytePool* pool = nullptr;
};

namespace detail {

// An array that starts as zeros, is filled once, and may then be exchanged for an equal one.
template <class T>
class PackedBuffer {
 public:
  PackedBuffer() = default;
  PackedBuffer(std::size_t size, PlanMemory memory) : own_(saturating_product(size, sizeof(T)), memory) {}

  // Until it is shared.
  T* writable() { return reinterpret_cast<T*>(own_.data()); }

  void share(PlanMemory memory) {
    if (memory.pool != nullptr) shared_ = memory.pool->share(std::move(own_));
  }

  const T* data() const { return reinterpret_cast<const T*>(shared_ ? shared_->data() : own_.data()); }

 private:
  Buffer<std::byte> own_;
  SharedBytes shared_;
};

}  // namespace detail
}  // namespace lanewise
