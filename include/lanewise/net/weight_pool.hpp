// The packed weights of all the networks that one model has built, so that each is held once.
//
// They are matched by their bytes. So it does not matter how a build derived them, and a layer that another shape
// packs another way just keeps its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <utility>

#include "lanewise/core/pages.hpp"
#include "lanewise/core/plan_memory.hpp"

namespace lanewise::detail {

class WeightPool final : public BytePool {
 public:
  SharedBytes allocate(std::size_t size) override {
    const std::lock_guard lock(mutex_);
    const Pages pages = supply_.take(size);
    return {pages.bytes(), pages.owner()};
  }

  SharedBytes share(SharedBytes filled) override {
    const std::size_t key = sample(filled.bytes);
    const std::lock_guard lock(mutex_);
    Known* vacant = nullptr;
    std::size_t candidates = 0;
    for (auto [at, end] = buffers_.equal_range(key); at != end; ++at, ++candidates) {
      SharedBytes known{at->second.bytes, at->second.owner.lock()};
      if (!known.owner) vacant = &at->second;
      else if (std::equal(filled.bytes.begin(), filled.bytes.end(), known.bytes.begin(), known.bytes.end()))
        return known;
    }
    if (vacant != nullptr) *vacant = {filled.bytes, filled.owner};
    else if (candidates < most_candidates) buffers_.emplace(key, Known{filled.bytes, filled.owner});
    return filled;
  }

 private:
  struct Known {
    std::span<std::byte> bytes;
    std::weak_ptr<const void> owner;
  };

  // Keeps the cost linear if many buffers differ only where they are not sampled.
  static constexpr std::size_t most_candidates = 8;

  // A hash of the size and of a few hundred bytes. Their distance is odd, so that they come from every lane.
  static std::size_t sample(std::span<const std::byte> bytes) {
    std::size_t hash = bytes.size();
    for (std::size_t i = 0; i < bytes.size(); i += bytes.size() / 512 | 1)
      hash = hash * 31 + static_cast<std::size_t>(bytes[i]);
    return hash;
  }

  std::mutex mutex_;
  PageSupply supply_;
  std::unordered_multimap<std::size_t, Known> buffers_;
};

}  // namespace lanewise::detail
