// Keeps memory alive for as long as any copy lasts.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include "lanewise/core/compiler.hpp"

namespace lanewise::detail {

// A shared pointer whose copying and destruction are not inlined. If they were, reference counting would make up much
// of a plan's code.
struct SharedOwner : std::shared_ptr<const void> {
  SharedOwner() = default;

  template <class Pointer>
    requires std::convertible_to<Pointer, shared_ptr>
  SharedOwner(Pointer owner) noexcept : shared_ptr(std::move(owner)) {}

  // Takes over an object that `new` made. Unlike make_shared, it instantiates next to nothing for each type.
  template <class T>
  static SharedOwner of(const T* object) {
    return with_deleter(object, [](const void* erased) { delete static_cast<const T*>(erased); });
  }

  LANEWISE_NOINLINE SharedOwner(const SharedOwner&) = default;
  SharedOwner(SharedOwner&&) noexcept = default;
  LANEWISE_NOINLINE SharedOwner& operator=(const SharedOwner&) = default;
  LANEWISE_NOINLINE SharedOwner& operator=(SharedOwner&&) noexcept = default;
  LANEWISE_NOINLINE ~SharedOwner() = default;

 private:
  LANEWISE_NOINLINE static SharedOwner with_deleter(const void* object, void (*deleter)(const void*)) {
    return shared_ptr(object, deleter);
  }
};

}  // namespace lanewise::detail
