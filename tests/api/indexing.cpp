// The one-call forms and typed plans of the integer, boolean and indexing operators.
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/lanewise.hpp"

namespace test {
namespace {

using Floats = lw::Tensor<lw::F32>;
using Longs = lw::Tensor<lw::I64>;
using Numbers = std::vector<std::int64_t>;

template <class T>
Numbers numbers(const T& tensor) {
  Numbers result;
  for (const auto value : tensor.values()) result.push_back(static_cast<std::int64_t>(value));
  return result;
}

TEST_CASE("one call: I64 keeps bits that a double would lose") {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const auto x = Longs::of({2}, {most - 1, most}), one = Longs::of({}, {1});
  CHECK(numbers(lw::add(x, one)) == Numbers{most, -most - 1});
  CHECK(numbers(lw::division(x, Longs::of({}, {10}), {lw::DivisionKind::floor_modulo})) == Numbers{6, 7});
  CHECK(numbers(lw::unary(x, {lw::UnaryKind::neg})) == Numbers{1 - most, -most});
  CHECK(numbers(lw::reduce(x, {lw::ReduceKind::min})) == Numbers{most - 1});
  CHECK(numbers(lw::argmax(x)) == Numbers{1});
  CHECK(numbers(lw::top_k(x).values) == Numbers{most});
  CHECK(numbers(lw::top_k(x).indices) == Numbers{1});
  CHECK(numbers(lw::cumulative_sum(x)) == Numbers{most - 1, -3});
  CHECK(numbers(lw::cast<lw::I32>(x)) == Numbers{-2, -1});
  CHECK(numbers(lw::compare(x, Longs::of({}, {most}))) == Numbers{0, 1});
}

TEST_CASE("one call: masks") {
  const auto x = lw::Tensor<lw::F32, lw::NHWC>::of({1, 1, 1, 3}, {-1, 2, 5});
  const auto limit = Floats::of({}, {2});
  const lw::Tensor<lw::Bool, lw::NHWC> low = lw::compare(x, limit, {lw::CompareKind::less});
  const lw::Tensor<lw::F32, lw::NHWC> raised = lw::where(low, limit, x);
  CHECK(numbers(raised) == Numbers{2, 2, 5});
  CHECK(numbers(lw::logic(lw::logical_not(low), lw::classify(x, {lw::ClassifyKind::finite}))) == Numbers{0, 1, 1});
  CHECK(numbers(lw::reduce(low, {lw::ReduceKind::max})) == Numbers{1});
}

TEST_CASE("one call: indexing") {
  const auto x = Floats::of({2, 2}, {1, 2, 3, 4});
  const auto last = Longs::of({1, 1}, {-1});
  CHECK(numbers(lw::gather(x, last, {.axis = 1})) == Numbers{2, 4});
  CHECK(numbers(lw::gather_elements(x, last)) == Numbers{3});
  CHECK(numbers(lw::gather_nd(x, last)) == Numbers{3, 4});
  CHECK(numbers(lw::scatter_elements(x, last, Floats::of({1, 1}, {9}))) == Numbers{1, 2, 9, 4});
  CHECK(numbers(lw::scatter_nd(x, last, Floats::of({1, 2}, {5, 6}), {lw::ScatterReduction::add})) ==
        Numbers{1, 2, 8, 10});
  CHECK(numbers(lw::one_hot(last, {.depth = 3})) == Numbers{0, 0, 1});
  CHECK(numbers(lw::slice(x, {.step = {-1, 2}})) == Numbers{3, 1});
  CHECK(numbers(lw::tile(last, {{2, 1}})) == Numbers{-1, -1});
  CHECK(numbers(lw::broadcast(last, {{3}})) == Numbers{-1, -1, -1});
  CHECK(numbers(lw::triangle(x)) == Numbers{1, 2, 0, 4});
  const auto deep = lw::Tensor<lw::I32, lw::NCHW>::of({1, 4, 1, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  CHECK(numbers(lw::depth_to_space(deep)) == Numbers{1, 3, 2, 4, 5, 7, 6, 8});
  CHECK(numbers(lw::space_to_depth(lw::depth_to_space(deep))) == numbers(deep));
}

TEST_CASE("the caller learns of an index that is out of range") {
  const auto table = Floats::of({2}, {7, 8});
  const auto tokens = Longs::of({2}, {1, 2});
  check_throws([&] { lw::gather(table, tokens); }, "gather: an index is out of range");
  Floats y({2});
  const lw::Gather<lw::F32, lw::I64> plan(table.info(), tokens.info(), y.info());
  CHECK(!plan.run(table, tokens, y));
  CHECK(numbers(y) == Numbers{8, 0});
  CHECK(plan.run(table, Longs::of({2}, {0, -1}), y));
}

}  // namespace
}  // namespace test
