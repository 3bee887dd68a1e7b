// The memory that a plan needs in order to be shaped again, for tensors no larger than those that it was made for.
#pragma once

#include <concepts>
#include <cstddef>

#include "lanewise/core/plan.hpp"
#include "lanewise/core/weights_view.hpp"

namespace lanewise {

/// Upper bounds, in bytes, over every valid signature whose extents are each at most those of the largest one. A
/// smaller shape can need more than the largest does, for example because it is cut into other bands.
struct Room {
  std::size_t tables = 0;     ///< What the shape stage allocates from `Signature::memory`, with padding to cache lines.
  std::size_t workspace = 0;  ///< What `workspace_size` gives.
};

namespace detail {

// `largest` is the plan for the largest shape. One that has no member `room` allocates nothing in its shape stage, and
// needs its largest workspace for its largest shape.
template <class P>
Room room_of(const P& largest, std::size_t threads) {
  if constexpr (requires { largest.room(threads); }) return largest.room(threads);
  else return {0, workspace_of(largest, threads)};
}

// The arguments with only the descriptions of their weights, which is all that `infer` and the shape stage read. The
// result refers to no memory of the caller's.
template <class S, class Arguments>
Arguments without_elements(Arguments arguments) {
  if constexpr (!std::same_as<Arguments, typename S::Options>) {
    S::weights(arguments, [](const char*, auto& weights) {
      WeightsView described = weights;
      described.data = nullptr;
      described.channel_scales = {};
      described.assign_to(weights);
    });
  }
  return arguments;
}

}  // namespace detail
}  // namespace lanewise
