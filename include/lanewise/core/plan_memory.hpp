// Where a plan allocates its memory, and how plans share identical packed weights.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <utility>

#include "lanewise/core/buffer.hpp"
#include "lanewise/core/shared_owner.hpp"

namespace lanewise {
namespace detail {

// A span of bytes that stays alive for as long as any copy of this struct exists.
struct SharedBytes {
  std::span<std::byte> bytes;
  SharedOwner owner;
};

class BytePool {
 public:
  virtual ~BytePool() = default;
  // Allocates memory that is aligned to a cache line, for a caller that will write every byte.
  virtual SharedBytes allocate(std::size_t size) = 0;
  // Returns an earlier block with the same contents as `filled`, if the pool finds one that is still in use. Otherwise
  // returns `filled`.
  virtual SharedBytes share(SharedBytes filled) = 0;
};

}  // namespace detail

/// Where a plan allocates. It converts to and from a pointer to a memory resource, where null means the default
/// resource.
struct PlanMemory {
  PlanMemory(std::pmr::memory_resource* memory = nullptr) : resource(memory) {}
  operator std::pmr::memory_resource*() const { return resource; }

  std::pmr::memory_resource* resource;
  detail::BytePool* pool = nullptr;
};

namespace detail {

// An array that is written once and in full. `share` may then replace it with an identical array from the pool.
template <class T>
class PackedBuffer {
 public:
  PackedBuffer() = default;

  LANEWISE_COLD PackedBuffer(std::size_t size, PlanMemory memory) {
    const std::size_t bytes = saturating_product(size, sizeof(T));
    if (memory.pool != nullptr) shared_ = memory.pool->allocate(bytes);
    else own_ = Buffer<std::byte>::for_overwrite(bytes, memory);
  }

  // The array may be written only before `share` is called.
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
