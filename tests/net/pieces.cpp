// Concats, splits and slices whose pieces lie in the whole's memory.
#include <algorithm>
#include <cstddef>
#include <iterator>

#include "lanewise/spec/slice.hpp"
#include "sketch.hpp"

namespace test {
namespace {

using U = lw::UnaryKind;

constexpr lw::Passes copying{.share_pieces = false};

lw::Values split(Sketch& s, const Value& x, const lw::SplitOptions& options) {
  return s.builder.add(lw::Operation::of<lw::SplitSpec>(options), {x});
}

Value join(Sketch& s, const lw::Values& pieces, int axis = 0) {
  return s.builder.add<lw::ConcatSpec>(pieces, {.axis = axis});
}

std::size_t peak(const Sketch& s, const lw::Passes& passes = {}) {
  return lw::compile(s.network, {.passes = passes}).value().peak_tensor_bytes();
}

TEST_CASE("pieces: contiguous ones take no memory, even in the caller's buffers") {
  for (const int axis : {1, 2}) {
    Sketch s;
    const lw::Values halves = split(s, s.input({1, 4, 6}), {.axis = axis, .parts = 2});
    s.finish({join(s, {s.apply(U::neg, halves[1]), s.apply(U::abs, halves[0])}, axis)});
    CHECK(s.run({}) == s.run(copying));
    CHECK(peak(s, copying) == 96);
    CHECK(peak(s) == (axis == 1 ? 0 : 96));
  }
}

TEST_CASE("pieces: a state is neither a piece nor a whole") {
  Sketch s;
  const Value state = s.builder.state("state", lw::TensorInfo<lw::F32>({4})), x = s.input({2});
  const lw::Values halves = split(s, state, {.parts = 2});
  const Value sum = s.add(halves[0], x);
  s.builder.feed_back("next", join(s, {s.apply(U::neg, halves[1]), sum}), state);
  s.finish({sum, halves[1]});
  lw::Runner shared(lw::compile(s.network).value()), copied(lw::compile(s.network, {.passes = copying}).value());
  for (int run = 0; run < 5; ++run) {
    std::vector<Floats> a(2, Floats(2)), b = a;
    shared.run({s.inputs[0]}, {a[0], a[1]});
    copied.run({s.inputs[0]}, {b[0], b[1]});
    CHECK(a == b);
  }
}

// Rows of two are cut, joined and changed in place, and any tensor may be read again.
TEST_CASE("pieces: sharing changes no bit of a random graph") {
  for (unsigned seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    Sketch s(seed);
    lw::Values values{s.input({4, 2}), s.apply(U::neg, s.input({3, 2}))};
    const auto any = [&] {
      const int last = static_cast<int>(values.size()) - 1;
      return values[s.random.size(s.random.one_in(3) ? 0 : last - 1, last)];
    };
    for (int nodes = s.random.between(2, 12); nodes > 0; --nodes) {
      const Value x = any(), y = any();
      const std::size_t rows = x.shape()[0], cut = s.random.size(0, static_cast<int>(rows) - 1);
      const int choice = rows > 50 ? 0 : s.random.between(0, 5);
      if (choice == 0) values.push_back(s.builder.add<lw::SliceSpec>({x}, {.start = {cut, 0}}));
      else if (choice == 1) values.push_back(join(s, {x, y}));
      else if (choice == 2) values.push_back(s.apply(U::sin, x));
      else if (choice == 3) values.push_back(s.sub(x, y.shape() == x.shape() || y.shape()[0] == 1 ? y : s.number(1)));
      else if (choice == 4) values.push_back(s.reshape(s.reshape(x, {-1}), {-1, 2}));
      else if (cut > 0) std::ranges::copy(split(s, x, {.sizes = {cut, rows - cut}}), std::back_inserter(values));
    }
    s.finish({values.back(), any(), any()});
    const lw::Passes passes{.drop_dead_nodes = seed % 2 == 0, .fuse_chains = seed % 3 == 0};
    CHECK(s.run(passes) == s.run(lw::Passes::none()));
  }
}

}  // namespace
}  // namespace test
