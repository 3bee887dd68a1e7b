// Topological order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace lanewise::detail {

// A node, and how many of its sources have been looked at.
struct Visit {
  std::size_t node, next_input;
};

struct Order {
  std::vector<std::size_t> order;
  std::optional<Visit> cycle;  // A node and its input that close a cycle, if there is one. The order then stops short.
};

// The numbers below `count` in rising order, except that a node's sources are brought in front of it.
// source(node, k) gives the number of its k-th source, or nothing after the last.
template <class Source>
Order sources_first(std::size_t count, Source source) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Mark> marks(count, Mark::unseen);
  std::vector<Visit> path;
  Order result;
  for (std::size_t root = 0; root < count; ++root) {
    if (marks[root] == Mark::unseen) path.push_back({root, 0});
    while (!path.empty()) {
      const Visit visit = path.back();
      const std::optional<std::size_t> next = source(visit.node, path.back().next_input++);
      marks[visit.node] = next ? Mark::open : Mark::done;
      if (!next) {
        result.order.push_back(visit.node);
        path.pop_back();
      } else if (marks[*next] == Mark::open) {
        result.cycle = visit;
        return result;
      } else if (marks[*next] == Mark::unseen) {
        path.push_back({*next, 0});
      }
    }
  }
  return result;
}

}  // namespace lanewise::detail
