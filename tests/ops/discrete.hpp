// Data of every dtype, integers and truth values included, and references that are written an element at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include "harness/check.hpp"

namespace test {

inline Dtype any_dtype(Random& random) { return static_cast<Dtype>(random.between(0, 8)); }

inline Desc any_desc(Random& random, const lw::Shape& shape, Dtype dtype) {
  return plain(shape, dtype, random.params(dtype));
}

// Integers are small, or from the whole range. Each is exact as a double. Doubles are often too close for a float to
// tell apart.
inline Data draw(Random& random, const Desc& desc) {
  if (desc.dtype < Dtype::i32) return random.data(desc);
  const int digits = desc.dtype == Dtype::i32 ? 31 : 63;
  const bool large = random.one_in(2);
  std::vector<double> values(desc.shape.elements());
  for (double& value : values) {
    if (desc.dtype == Dtype::boolean) value = random.one_in(large ? 30 : 2) ? 0 : 1;
    else if (desc.dtype == Dtype::f64)
      value = random.between(-16, 16) / 2.0 + std::ldexp(random.between(-2, 2), -random.between(20, 48));
    else if (!large || random.one_in(3)) value = random.between(-4, 4);
    else if (random.one_in(8)) value = -std::ldexp(1, digits);
    else value = std::ldexp(random.between(-1000000, 1000000), random.between(0, digits - 20)) + random.between(0, 9);
  }
  return {desc, values};
}

inline Data any_data(Random& random, const lw::Shape& shape) {
  return draw(random, any_desc(random, shape, any_dtype(random)));
}

inline Expected tabulate(const Desc& desc, const std::function<double(lw::Index)>& real) {
  Expected y(desc);
  for (std::size_t i = 0; i < desc.shape.elements(); ++i) y.add(real(index_of(i, desc.shape)));
  return y.exactly();
}

// The real value at an index, which may have more axes. Extents of 1 are broadcast.
inline double at(const Data& x, const lw::Index& index) {
  lw::Index own;
  for (const std::size_t extent : x.shape)
    own.push_back(extent == 1 ? 0 : index[index.rank() - x.shape.rank() + own.rank()]);
  return x.real(offset_of(own, x.shape));
}

// A shape that broadcasts to `whole`.
inline lw::Shape part_of(Random& random, const lw::Shape& whole) {
  lw::Shape shape;
  for (std::size_t axis = random.one_in(4) ? random.size(0, static_cast<int>(whole.rank())) : 0; axis < whole.rank();
       ++axis)
    shape.push_back(random.one_in(3) ? 1 : whole[axis]);
  return shape;
}

inline lw::Shape joint_shape(const std::vector<Data>& inputs) {
  std::vector<std::size_t> reversed;
  for (const Data& x : inputs) {
    reversed.resize(std::max(reversed.size(), x.shape.rank()), 1);
    for (std::size_t i = 0; i < x.shape.rank(); ++i) {
      if (reversed[i] == 1) reversed[i] = x.shape[x.shape.rank() - 1 - i];
    }
  }
  std::ranges::reverse(reversed);
  return lw::Shape(reversed);
}

// Now and then large enough to be cut into blocks.
inline lw::Shape any_shape(Random& random, int least_rank = 0) {
  if (random.one_in(25)) return random.pick({lw::Shape{2, 9001}, lw::Shape{3001, 3}, lw::Shape{3, 40, 70}});
  return random.shape(random.between(least_rank, 4));
}

inline std::size_t any_axis(Random& random, const lw::Shape& shape) {
  return random.size(0, static_cast<int>(shape.rank()) - 1);
}

// The same axis, counted from either end.
inline int spelled(Random& random, std::size_t axis, const lw::Shape& shape) {
  return static_cast<int>(axis) - random.pick({0, static_cast<int>(shape.rank())});
}

}  // namespace test
