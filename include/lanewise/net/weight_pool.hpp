// The packed weights of all the networks that one model has built, so that each is held once.
//
// Packed weights are matched by their bytes, so it does not matter how a build derived them. If another input shape
// makes a layer pack its weights differently, both versions are kept.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "lanewise/core/growing_buffer.hpp"
#include "lanewise/core/pages.hpp"
#include "lanewise/core/plan_memory.hpp"

namespace lanewise::detail {

class WeightPool final : public BytePool {
 public:
  LANEWISE_COLD SharedBytes allocate(std::size_t size) override {
    const std::lock_guard lock(mutex_);
    const Pages pages = supply_.take(size);
    return {pages.bytes(), pages.owner()};
  }

  LANEWISE_COLD SharedBytes share(SharedBytes filled) override {
    const std::size_t key = sample(filled.bytes);
    const std::lock_guard lock(mutex_);
    std::size_t& newest = buckets_[key % buckets_.size()];
    Known* vacant = nullptr;
    std::size_t candidates = 0;
    for (std::size_t link = newest; link != 0; link = known_[link - 1].older) {
      Known& known = known_[link - 1];
      if (known.key != key) continue;
      ++candidates;
      SharedBytes same{known.bytes, known.owner.lock()};
      if (!same.owner) vacant = &known;
      else if (equal(same.bytes, filled.bytes)) return same;
    }
    if (vacant == nullptr && candidates < most_candidates) {
      vacant = &known_.add();
      vacant->key = key;
      vacant->older = std::exchange(newest, known_.size());
    }
    if (vacant != nullptr) {
      vacant->bytes = filled.bytes;
      vacant->owner = filled.owner;
    }
    return filled;
  }

 private:
  struct Known {
    std::size_t key = 0, older = 0;  // `older` links to the next in the bucket: its index plus 1, or else 0.
    std::span<std::byte> bytes{};
    std::weak_ptr<const void> owner{};
  };

  // The most entries with one key. It keeps the cost linear if many buffers differ only in bytes that `sample` skips.
  static constexpr std::size_t most_candidates = 8;

  static bool equal(std::span<const std::byte> a, std::span<const std::byte> b) {
    return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
  }

  // A hash of the size and of a few hundred evenly spaced bytes. The spacing is odd, so that every lane is sampled.
  static std::size_t sample(std::span<const std::byte> bytes) {
    std::size_t hash = bytes.size();
    for (std::size_t i = 0; i < bytes.size(); i += bytes.size() / 512 | 1)
      hash = hash * 31 + static_cast<std::size_t>(bytes[i]);
    return hash;
  }

  std::mutex mutex_;
  PageSupply supply_;
  // A standard hash table would add a twentieth to the time that an exported model takes to compile.
  std::array<std::size_t, 509> buckets_{};
  GrowingBuffer<Known> known_;
};

}  // namespace lanewise::detail
