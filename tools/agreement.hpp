// Whether an output is close enough to the one that is expected. docs/tools.md states the rules.
#pragma once

#include <cstddef>
#include <optional>

#include "tensor_file.hpp"

// How far an output may be from the expected one.
struct Allowance {
  double share = 0;         // Of an element's size, or of the output's usual size if that is larger.
  double absolute = 0;      // Added to that.
  bool of_largest = false;  // Whether the usual size is that of the largest element, as in a quantised tensor.
  bool one_scale = false;   // Whether all its elements were rounded to the same steps.
  double wrong_share = 0;   // The share of the elements that may be beyond it.
};

struct Disagreement {
  std::size_t count = 0;  // Of the elements that are beyond their limits.
  std::size_t worst = 0;  // The position of the one that is furthest beyond.
  long double limit = 0;  // That one's.
};

// Empty if they agree. NaN and each infinity agree only with themselves.
std::optional<Disagreement> disagreement(const Numbers& actual, const Numbers& expected, const lanewise::Shape& shape,
                                         const Allowance& allowance);
