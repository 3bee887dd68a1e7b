// Where a plan keeps what it makes, and how plans share packed weights that are the same.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <utility>

#include "lanewise/core/buffer.hpp"
#include "lanewise/core/shared_owner.hpp"

namespace lanewise {
namespace detail {

// Memory that its copies keep alive.
struct SharedBytes {
  std::span<std::byte> bytes;
  SharedOwner owner;
};

class BytePool {
 public:
  virtual ~BytePool() = default;
  // Aligned to a cache line, and to be written in full.
  virtual SharedBytes allocate(std::size_t size) = 0;
  // Equal bytes that are still in use, or else these.
  virtual SharedBytes share(SharedBytes filled) = 0;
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

// An array that is written once and in full, and may then be exchanged for an equal one.
template <class T>
class PackedBuffer {
 public:
  PackedBuffer() = default;

  LANEWISE_COLD PackedBuffer(std::size_t size, PlanMemory memory) {
    const std::size_t bytes = saturating_product(size, sizeof(T));
    if (memory.pool != nullptr) shared_ = memory.pool->allocate(bytes);
    else own_ = Buffer<std::byte>::for_overwrite(bytes, memory);
  }

  // Until it is shared.
  T* writable() { return const_cast<T*>(data()); }

  LANEWISE_COLD void share(PlanMemory memory) {
    if (memory.pool != nullptr) shared_ = memory.pool->share(std::move(shared_));
  }

  const T* data() const { return reinterpret_cast<const T*>(shared_.owner ? shared_.bytes.data() : own_.data()); }

 private:
  Buffer<std::byte> own_;
  SharedBytes shared_;
};

}  // namespace detail
}  // namespace lanewise
