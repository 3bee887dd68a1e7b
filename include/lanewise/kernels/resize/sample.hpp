// What one position of a resized axis is made of.
#pragma once

#include <cstddef>

namespace lanewise::detail {

// The sum of weights[k] * input[pixels[k]]. The nearest neighbour is pixels[0].
struct Sample {
  std::size_t pixels[2];
  float weights[2];
};

}  // namespace lanewise::detail
