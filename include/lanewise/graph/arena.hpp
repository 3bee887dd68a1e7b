// Places blocks in one arena, so that blocks which are alive at the same time never share a byte.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/core/memory/buffer.hpp"

namespace lanewise::detail {

struct Block {
  std::size_t size = 0;
  std::size_t first = 0, last = 0;  // The positions of the first and last nodes that need the block.
  std::size_t offset = 0;

  std::size_t end() const { return round_up(offset + size, cache_line); }
};

using Neighbours = std::vector<std::vector<std::size_t>>;

// For each block, the indices of the blocks whose lifetimes overlap its own. Returns nothing if more than `most` pairs
// overlap. The blocks must be sorted by `first`.
inline std::optional<Neighbours> neighbours_of(std::span<Block* const> blocks, std::size_t most) {
  std::size_t pairs = 0;
  const auto later_end = [&](std::size_t i) {
    const auto begins_later = [](std::size_t last, const Block* other) { return last < other->first; };
    return static_cast<std::size_t>(std::upper_bound(blocks.begin(), blocks.end(), blocks[i]->last, begins_later) -
                                    blocks.begin());
  };
  for (std::size_t i = 0; i < blocks.size() && pairs <= most; ++i) pairs += later_end(i) - i - 1;
  if (pairs > most) return std::nullopt;
  Neighbours neighbours(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (std::size_t j = i + 1, end = later_end(i); j < end; ++j) {
      neighbours[i].push_back(j);
      neighbours[j].push_back(i);
    }
  }
  return neighbours;
}

// Places the largest blocks first, each at the lowest cache line where it overlaps no placed neighbour. This packs
// tightly, but takes time for each pair of neighbours.
inline void place_by_size(std::span<Block* const> blocks, const Neighbours& neighbours) {
  std::vector<std::pair<std::size_t, std::size_t>> by_size, taken;
  for (std::size_t i = 0; i < blocks.size(); ++i) by_size.emplace_back(~blocks[i]->size, i);
  std::sort(by_size.begin(), by_size.end());
  std::vector<bool> placed(blocks.size());
  for (const auto& [key, i] : by_size) {
    taken.clear();
    for (const std::size_t other : neighbours[i]) {
      if (placed[other]) taken.emplace_back(blocks[other]->offset, blocks[other]->end());
    }
    std::sort(taken.begin(), taken.end());
    Block& block = *blocks[i];
    for (const auto& [start, end] : taken) {
      if (block.offset + block.size <= start) break;
      block.offset = std::max(block.offset, end);
    }
    placed[i] = true;
  }
}

// The gaps in an arena that grows at its top.
class FreeList {
 public:
  // Returns the offset of `size` bytes, taken from the smallest gap that fits, or else from the top of the arena.
  std::size_t take(std::size_t size) {
    const auto fit = by_size_.lower_bound({size, 0});
    if (fit == by_size_.end()) return std::exchange(top_, top_ + size);
    const auto [room, offset] = *fit;
    remove(offset, room);
    if (room > size) insert(offset + size, room - size);
    return offset;
  }

  // Frees the bytes [start, end), and merges them with any gap on either side.
  void release(std::size_t start, std::size_t end) {
    if (const auto after = by_offset_.find(end); after != by_offset_.end()) end += remove(after->first, after->second);
    if (auto before = by_offset_.lower_bound(start); before != by_offset_.begin()) {
      --before;
      if (before->first + before->second == start) start -= remove(before->first, before->second);
    }
    if (end == top_) top_ = start;
    else insert(start, end - start);
  }

 private:
  void insert(std::size_t offset, std::size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  std::size_t remove(std::size_t offset, std::size_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
    return size;
  }

  std::map<std::size_t, std::size_t> by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
  std::size_t top_ = 0;
};

// Places the blocks in the order of running, as an allocator would. The time taken does not depend on how many blocks
// are alive at once.
inline void place_by_time(std::span<Block* const> blocks) {
  std::vector<std::pair<std::size_t, std::size_t>> by_last;
  by_last.reserve(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) by_last.emplace_back(blocks[i]->last, i);
  std::sort(by_last.begin(), by_last.end());
  FreeList gaps;
  auto ended = by_last.begin();
  for (Block* const block : blocks) {
    for (; ended->first < block->first; ++ended)
      gaps.release(blocks[ended->second]->offset, blocks[ended->second]->end());
    block->offset = gaps.take(round_up(block->size, cache_line));
  }
}

// Sets each block's offset, and returns the size of the arena.
inline std::size_t place_blocks(std::span<Block> all) {
  std::vector<Block*> blocks;
  for (Block& block : all) {
    if (block.size != 0) blocks.push_back(&block);
  }
  std::stable_sort(blocks.begin(), blocks.end(), [](const Block* a, const Block* b) { return a->first < b->first; });
  const std::optional<Neighbours> neighbours = neighbours_of(blocks, 65536 + 32 * blocks.size());
  if (neighbours) place_by_size(blocks, *neighbours);
  else place_by_time(blocks);
  std::size_t total = 0;
  for (const Block* const block : blocks) total = std::max(total, block->offset + block->size);
  return total;
}

}  // namespace lanewise::detail
