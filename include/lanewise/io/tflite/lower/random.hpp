// The builtins that draw random numbers.
#pragma once

#include <cstdint>

#include "lanewise/graph/drawing.hpp"
#include "lanewise/io/tflite/call.hpp"

namespace lanewise::detail::tflite {

// The operator's two seeds as one.
inline std::uint32_t seed_of(const Call& m) {
  const auto seed = [&](unsigned id) { return m.options.number<std::uint64_t>(id); };
  return static_cast<std::uint32_t>(hashed(seed(schema::Random::seed), seed(schema::Random::seed2)));
}

template <RandomKind Kind>
void lower_random(Call& m) {
  m.out(drawn_numbers(m, {Kind}, m.dims(0, "extents"), seed_of(m)));
}

inline void lower_multinomial(Call& m) {
  const Value logits = m.real_in(0);
  m.index_out(drawn_classes(m, logits, m.dims(1, "counts", 1)[0], seed_of(m)));
}

}  // namespace lanewise::detail::tflite
