// The packed weights of all the networks that one model has built, so that each is held once.
//
// They are matched by their bytes. So it does not matter how a build derived them, and a layer that another shape
// packs another way just keeps its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "lanewise/core/plan_memory.hpp"

namespace lanewise::detail {

class WeightPool final : public BytePool {
 public:
  SharedBytes share(Buffer<std::byte> bytes) override {
    const std::size_t key = sample(bytes);
    const std::lock_guard lock(mutex_);
    std::weak_ptr<const Buffer<std::byte>>* vacant = nullptr;
    std::size_t candidates = 0;
    for (auto [at, end] = buffers_.equal_range(key); at != end; ++at, ++candidates) {
      SharedBytes known = at->second.lock();
      if (!known) vacant = &at->second;
      else if (std::equal(bytes.begin(), bytes.end(), known->begin(), known->end())) return known;
    }
    SharedBytes kept = std::make_shared<const Buffer<std::byte>>(std::move(bytes));
    if (vacant != nullptr) *vacant = kept;
    else if (candidates < most_candidates) buffers_.emplace(key, kept);
    return kept;
  }

 private:
  // Keeps the cost linear if many buffers differ only where they are not sampled.
  static constexpr std::size_t most_candidates = 8;

  // A hash of the size and of a few hundred bytes. Their distance is odd, so that they come from every lane.
  static std::size_t sample(const Buffer<std::byte>& bytes) {
    std::size_t hash = bytes.size();
    for (std::size_t i = 0; i < bytes.size(); i += bytes.size() / 512 | 1)
      hash = hash * 31 + static_cast<std::size_t>(bytes[i]);
    return hash;
  }

  std::mutex mutex_;
  std::unordered_multimap<std::size_t, std::weak_ptr<const Buffer<std::byte>>> buffers_;
};

}  // namespace lanewise::detail
