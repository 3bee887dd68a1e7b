// Large blocks of memory that are returned to the operating system a piece at a time. For example, a model's file is
// released as its layers are packed.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/core/memory/system_pages.hpp"

namespace lanewise::detail {

// A range of bytes, either mapped or on the heap. Copies of a Pages share the same memory. Each granule (64 KiB) of a
// mapping is unmapped as soon as no range covers any part of that granule.
class Pages {
 public:
  Pages() = default;

  // Allocates memory that is aligned to a cache line, for a caller that will write every byte.
  static Pages for_overwrite(std::size_t size) {
    Pages mapped = reserve(size);
    if (mapped.size_ == 0) return from_heap(size);
    mapped.prefault();
    return mapped;
  }

  // Allocates from the heap. The whole allocation stays alive for as long as any part of it is in use.
  static Pages from_heap(std::size_t size) {
    const auto heap = std::make_shared<Buffer<std::byte>>(Buffer<std::byte>::for_overwrite(size));
    return {nullptr, heap->data(), size, heap};
  }

  // Maps addresses that take no memory until they are used. The result is empty if the caller should use the heap
  // instead.
  static Pages reserve(std::size_t size) {
    if (!suits_mapping(size)) return {};
    const auto mapping = std::make_shared<Mapping>(size);
    mapping->start = map_pages(round_up(size, granule));
    return mapping->start == nullptr ? Pages() : leased(mapping, mapping->start, size);
  }

  std::byte* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  std::span<std::byte> bytes() const noexcept { return {data_, size_}; }
  bool is_mapped() const noexcept { return lease_ != nullptr; }

  // Keeps this range alive.
  const std::shared_ptr<const void>& owner() const noexcept { return owner_; }

  Pages part(std::size_t offset, std::size_t size) const {
    std::byte* const start = data_ + offset;
    if (!is_mapped()) return {nullptr, start, size, owner_};
    return leased(lease_->mapping, start, size);
  }

  // A hint that all of a mapped range is about to be written.
  void prefault() const {
    std::byte* const start = lease_->start();
    prefault_pages(start, static_cast<std::size_t>(data_ - start) + size_);
  }

 private:
  using Count = std::atomic<std::uint32_t>;

  struct Mapping {
    explicit Mapping(std::size_t size) : users(divide_up(size, granule)) {}

    Interval granules(const std::byte* first, std::size_t size) const {
      const auto offset = static_cast<std::size_t>(first - start);
      return size == 0 ? Interval{} : Interval{offset / granule, divide_up(offset + size, granule)};
    }

    std::byte* start = nullptr;
    Buffer<Count> users;  // The number of leases that cover each granule.
  };

  // Keeps a range of granules mapped. The destructor unmaps the granules that no other lease covers.
  struct Lease {
    Lease(std::shared_ptr<Mapping> of, Interval range) : mapping(std::move(of)), granules(range) {
      for (std::size_t i = granules.first; i < granules.last; ++i) ++mapping->users[i];
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    ~Lease() {
      std::byte* end = start();
      std::size_t unused = 0;  // The length of the run of bytes just before `end` that no lease covers any more.
      for (std::size_t i = granules.first; i < granules.last; ++i, end += granule) {
        if (--mapping->users[i] == 0) unused += granule;
        else if (const std::size_t size = std::exchange(unused, 0); size != 0) unmap_pages(end - size, size);
      }
      unmap_pages(end - unused, unused);
    }

    std::byte* start() const { return mapping->start + granules.first * granule; }

    std::shared_ptr<Mapping> mapping;
    Interval granules;
  };

  static Pages leased(const std::shared_ptr<Mapping>& mapping, std::byte* start, std::size_t size) {
    const auto lease = std::make_shared<const Lease>(mapping, mapping->granules(start, size));
    return {lease.get(), start, size, lease};
  }

  Pages(const Lease* lease, std::byte* data, std::size_t size, std::shared_ptr<const void> owner)
      : lease_(lease), owner_(std::move(owner)), data_(data), size_(size) {}

  const Lease* lease_ = nullptr;  // The lease that `owner_` keeps alive, or null if the memory is on the heap.
  std::shared_ptr<const void> owner_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

// Cuts many ranges from a few mappings, so that they share huge pages.
class PageSupply {
 public:
  // Like Pages::for_overwrite, allocates memory that is aligned to a cache line and that the caller will write in full.
  Pages take(std::size_t size) {
    // Requests go to the heap until they add up to a huge page, because a small model would not fill one. Small
    // requests always go to the heap, because a small range could keep a whole granule mapped.
    taken_ = std::min(taken_ + std::min(size, huge_page), huge_page);
    if (taken_ < huge_page || size < granule / 8) return Pages::from_heap(size);
    if (size > rest_.size()) rest_ = Pages::reserve(std::max(size, 16 * huge_page));
    if (size > rest_.size()) return Pages::from_heap(size);
    Pages range = rest_.part(0, size);
    const std::size_t used = std::min(round_up(size, cache_line), rest_.size());
    rest_ = rest_.part(used, rest_.size() - used);
    range.prefault();
    return range;
  }

 private:
  Pages rest_;
  std::size_t taken_ = 0;  // The total bytes requested so far, capped at the size of a huge page.
};

}  // namespace lanewise::detail
