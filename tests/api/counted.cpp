// The one-call forms and typed plans of the operators that count their results, and of those that generate numbers.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/ops/class_nms.hpp"
#include "lanewise/ops/non_zero.hpp"
#include "lanewise/ops/random.hpp"
#include "lanewise/ops/range.hpp"
#include "lanewise/ops/unique.hpp"

namespace test {
namespace {

using Floats = lw::Tensor<lw::F32>;
using Longs = lw::Tensor<lw::I64>;
using Numbers = std::vector<std::int64_t>;

template <class D>
std::vector<typename D::Storage> listed(const lw::Tensor<D>& tensor) {
  return {tensor.values().begin(), tensor.values().end()};
}

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

TEST_CASE("one call: range") {
  CHECK(listed(lw::range<lw::F32>(1, 0.5F, {.count = 3, .offset = -1})) == std::vector{0.5F, 1.0F, 1.5F});
  CHECK(listed(lw::range<lw::I64>(most - 1, 1, {3})) == Numbers{most - 1, most, -most - 1});
  CHECK(listed(lw::range<lw::I64>(0, 1, {1, most})) == Numbers{most});
  CHECK(lw::range<lw::I32>(0, 1, {}).shape() == lw::Shape{0});
}

TEST_CASE("random: both forms agree, whatever the shape") {
  const auto key = Longs::of({2}, {most, 7});
  Floats y({2, 50});
  lw::Random<>(key.info(), y.info(), {.shape = y.shape()}).run(key, y);
  CHECK(listed(y) == listed(lw::random({.shape = {100}}, most, 7)));
  CHECK(listed(y) != listed(lw::random({.shape = {100}}, most - 1, 7)));
  CHECK(*y.data() == listed(lw::random({}, most, 7))[0]);
}

TEST_CASE("one call: non_zero and unique give only the rows in use") {
  const Longs rows = lw::non_zero(lw::Tensor<lw::Bool, lw::NHWC>::of({1, 2, 1, 2}, {0, 1, 1, 0}));
  CHECK(rows.shape() == lw::Shape{2, 4});
  CHECK(listed(rows) == Numbers{0, 0, 0, 1, 0, 1, 0, 0});
  CHECK(lw::non_zero(lw::Tensor<lw::Bool>::of({}, {1})).shape() == lw::Shape{1, 0});
  const lw::UniqueResult found = lw::unique(Longs::of({4}, {most, most - 1, most, 0}));
  CHECK(listed(found.first) == Numbers{3, 1, 0});
  CHECK(listed(found.inverse) == Numbers{2, 1, 2, 0});
  CHECK(listed(found.counts) == Numbers{1, 1, 2});
  CHECK(lw::unique(Floats({0, 2})).first.shape() == lw::Shape{0});
  check_throws([] { lw::unique(Floats({1, 2, 3})); }, "unique: input shape [1, 2, 3] has rank 3");
}

TEST_CASE("class_nms: both forms") {
  const auto boxes = Floats::of({1, 3, 4}, {0, 0, 4, 4, 0, 0, 4, 3, 5, 5, 6, 6});
  const auto scores = Floats::of({1, 2, 3}, {3, 2, 1, 0, 5, 0});
  const lw::ClassNmsResult kept = lw::class_nms(boxes, scores, 0.5F, 0);
  CHECK(listed(kept.indices) == Numbers{0, 0, 0, 0, 0, 2, 0, 1, 1});
  CHECK(listed(kept.scores) == std::vector{3.0F, 1.0F, 5.0F});
  check_throws([&] { lw::class_nms(boxes, Floats({3}), 0.5F, 0); }, "class_nms: scores shape [3] has rank 1");

  const auto limit = Longs::of({}, {1});
  const auto threshold = Floats::of({}, {0.5F});
  Longs indices({4, 3}), count({1});
  Floats best({4});
  const lw::ClassNms<> plan(boxes.info(), scores.info(), limit.info(), threshold.info(), threshold.info(),
                            indices.info(), best.info(), count.info(), {.max_per_class = 2});
  check_throws([&] { plan.run(boxes, scores, limit, threshold, threshold, indices, best, count); },
               "class_nms: workspace has 0 bytes");
  std::vector<std::byte> workspace(plan.workspace_size());
  plan.run(boxes, scores, limit, threshold, threshold, indices, best, count, {.workspace = workspace});
  CHECK(listed(best) == std::vector{3.0F, 5.0F, 0.0F, 0.0F});
  CHECK(listed(count) == Numbers{2});
}

}  // namespace
}  // namespace test
