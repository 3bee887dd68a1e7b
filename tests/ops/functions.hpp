// What the tests of functions of one element share.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "formulas.hpp"
#include "harness/check.hpp"

namespace test {

using RealFunction = std::function<double(double)>;

inline Expected results_of(const RealFunction& exact, const Data& x) {
  Expected y(x);
  for (std::size_t i = 0; i < x.stored.size(); ++i) y.add(exact(x.real(i)));
  return y;
}

// Normal floats of both signs, evenly spaced in their bits, and closer where the functions bend.
inline std::vector<double> floats_of_every_magnitude() {
  std::vector<double> values;
  for (std::uint32_t bits = 0x00800000; bits < 0x7f800000;) {
    const double value = std::bit_cast<float>(bits);
    values.insert(values.end(), {value, -value});
    bits += value > 0.1 && value < 128 ? 65521 : 2097143;
  }
  return values;
}

// Checks the inputs whose results are finite floats. `tolerance` is relative.
inline void check_finite_results(const Planner& plan, const RealFunction& exact, std::vector<double> inputs,
                                 double tolerance) {
  std::erase_if(inputs, [&](double x) { return !std::isfinite(static_cast<float>(exact(x))); });
  const Data x(plain({inputs.size()}), inputs);
  Expected y = results_of(exact, x);
  y.tolerance = tolerance;
  check({plan, {x}, true}, y);
}

// Zeros must have the right sign too. The row fills a vector and has a tail.
inline void check_special_values(const Planner& plan, const RealFunction& exact) {
  std::vector<double> inputs;
  for (const double size :
       {0.0, 0.25, 1.0, 88.5, 89.0, 1e30, double{std::numeric_limits<float>::max()}, infinity, not_a_number})
    inputs.insert(inputs.end(), {static_cast<float>(size), -static_cast<float>(size)});
  const Data x(plain({inputs.size()}), inputs);
  const Expected y = results_of(exact, x);
  check({plan, {x}, true}, y);
  const Data got = run({plan, {x}}, {x})[0];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    CAPTURE(inputs[i]);
    if (y.values[i] == 0) CHECK(std::signbit(got.stored[i]) == std::signbit(y.values[i]));
  }
}

}  // namespace test
