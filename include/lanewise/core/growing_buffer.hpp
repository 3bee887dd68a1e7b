// A list that only grows. Exported models use it in place of std::vector, which takes many times as long to compile.
#pragma once

#include <cstddef>
#include <utility>

#include "lanewise/core/buffer.hpp"

namespace lanewise::detail {

template <class T>
class GrowingBuffer {
 public:
  // Adds a value-initialised element, and returns it.
  LANEWISE_COLD T& add() {
    if (size_ == room_.size()) {
      Buffer<T> larger(2 * size_ + 8);
      for (std::size_t i = 0; i < size_; ++i) larger[i] = std::move(room_[i]);
      room_ = std::move(larger);
    }
    return room_[size_++];
  }

  std::size_t size() const noexcept { return size_; }
  const T* begin() const noexcept { return room_.data(); }
  const T* end() const noexcept { return room_.data() + size_; }
  T& operator[](std::size_t i) noexcept { return room_[i]; }
  const T& operator[](std::size_t i) const noexcept { return room_[i]; }

 private:
  Buffer<T> room_;
  std::size_t size_ = 0;
};

}  // namespace lanewise::detail
