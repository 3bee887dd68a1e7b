// The one-call forms and typed plans of the element-wise, shape and reducing operators.
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/ops/arg_reduce.hpp"
#include "lanewise/ops/concat.hpp"
#include "lanewise/ops/copy.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/pad.hpp"
#include "lanewise/ops/reduce.hpp"
#include "lanewise/ops/reshape.hpp"
#include "lanewise/ops/resize.hpp"
#include "lanewise/ops/split.hpp"
#include "lanewise/ops/transpose.hpp"

namespace test {
namespace {

using Floats = lw::Tensor<lw::F32>;
using Bytes = lw::Tensor<lw::QASYMM8>;
using Image = lw::Tensor<lw::F32, lw::NHWC>;
using Info = lw::TensorInfo<lw::F32>;

template <class T>
void check_tensor(const T& tensor, const lw::Shape& shape, const std::vector<double>& stored) {
  CHECK(plain(tensor.shape()).describe() == plain(shape).describe());
  CHECK(std::vector<double>(tensor.values().begin(), tensor.values().end()) == stored);
}

template <class... Inputs>
concept Adds = requires(Inputs... inputs) { lw::add(inputs...); };
template <class... Infos>
concept Validates = requires(Infos... infos) { lw::Elementwise<lw::F32>::validate(infos...); };
template <class T>
concept Reshapes = requires { lw::reshape(std::declval<T>(), {-1}); };

// V11 to V13: one input is too few, and three are too many.
static_assert(!Adds<Floats> && Adds<Floats, Floats> && !Adds<Floats, Floats, Floats>);
static_assert(!Validates<Info, Info> && Validates<Info, Info, Info> && !Validates<Info, Info, Info, Info>);
static_assert(!Adds<Floats, Bytes> && !Adds<Image, lw::Tensor<lw::F32, lw::NCHW>>);
static_assert(Reshapes<Floats&> && Reshapes<lw::View<lw::F32>> && !Reshapes<Floats>);
static_assert(std::is_trivially_copyable_v<lw::ReduceOptions> && std::is_trivially_copyable_v<lw::ReshapeOptions>);

TEST_CASE("one call: element-wise") {
  const auto a = Floats::of({2, 2}, {-4, 2, 6, -8}), b = Floats::of({2}, {2, 4});
  check_tensor(lw::add(a, b), {2, 2}, {-2, 6, 8, -4});
  check_tensor(lw::subtract(b, a), {2, 2}, {6, 2, -4, 12});
  check_tensor(lw::multiply(a, b.view()), {2, 2}, {-8, 8, 12, -32});
  check_tensor(lw::divide(a, Floats::of({}, {1})), {2, 2}, {-4, 2, 6, -8});
  check_tensor(lw::minimum(a, b), {2, 2}, {-4, 2, 2, -8});
  check_tensor(lw::maximum(a, b), {2, 2}, {2, 4, 6, 4});
  check_tensor(lw::prelu(a, b), {2, 2}, {-8, 2, 6, -32});
  check_tensor(lw::elementwise(a, b, {.clamp = lw::Clamp::relu6()}), {2, 2}, {0, 6, 6, 0});
  const Image shifted = lw::add(b, Image::of({1, 1, 2, 2}, {1, 2, 3, 4}));
  check_tensor(shifted, {1, 1, 2, 2}, {3, 6, 5, 8});
  check_tensor(lw::add(Bytes::of({1}, {14}, {0.5F, 10}), Bytes::of({1}, {3}, {2, 0}), {0.25F, 1}), {1}, {33});
}

TEST_CASE("element-wise runs in place over either input, but not over one that repeats") {
  auto a = Floats::of({2}, {10, 20}), b = Floats::of({2}, {1, 2});
  lw::Elementwise<lw::F32>(a.info(), b.info(), b.info(), {.kind = lw::ElementwiseKind::subtract}).run(a, b, b);
  check_tensor(b, {2}, {9, 18});
  const auto first = lw::view(Info({1}), b.values().first(1));
  check_throws([&] { lw::Elementwise<lw::F32>(a.info(), first.info(), b.info()).run(a, first, b); }, "overlaps");
}

TEST_CASE("one call: reshape is a view") {
  auto x = Floats::of({2, 3}, {1, 2, 3, 4, 5, 6});
  const lw::View<lw::F32> flat = lw::reshape(x, {-1, x.shape()[0]});
  CHECK(flat.data() == x.data());
  check_tensor(flat, {3, 2}, {1, 2, 3, 4, 5, 6});
  const lw::ConstView<lw::F32, lw::NHWC> pixels = lw::reshape<lw::NHWC>(std::as_const(x), {1, 1, 2, 3});
  CHECK(pixels.data() == x.data());
  check_throws([&] { lw::reshape(x, {4, -1}); }, "expected a divisor");
}

TEST_CASE("one call: copy, transpose, pad and resize") {
  const auto x = Floats::of({2, 3}, {1, 2, 3, 4, 5, 6});
  check_tensor(lw::copy(lw::ConstStridedView<lw::F32>(x).crop({0, 1}, {2, 2})), {2, 2}, {2, 3, 5, 6});
  check_tensor(lw::transpose(x), {3, 2}, {1, 4, 2, 5, 3, 6});
  check_tensor(lw::pad(x, {.before = {0, 1}, .value = 9}), {2, 4}, {9, 1, 2, 3, 9, 4, 5, 6});
  check_tensor(lw::resize(Image::of({1, 1, 2, 1}, {0, 4}), {.size = {1, 4}, .half_pixel_centers = true}), {1, 1, 4, 1},
               {0, 1, 3, 4});
}

TEST_CASE("one call: concat and split") {
  const auto a = Floats::of({2, 1}, {1, 4}), b = Floats::of({2, 2}, {2, 3, 5, 6});
  const Floats whole = lw::concat({a.view(), b.view()}, {.axis = -1});
  check_tensor(whole, {2, 3}, {1, 2, 3, 4, 5, 6});
  const std::vector<Floats> pieces = lw::split(whole, {.axis = 1, .sizes = {1, 2}});
  check_tensor(pieces.at(1), {2, 2}, {2, 3, 5, 6});
  check_tensor(lw::concat(pieces, {.origins = {{0, 2}, {0, 0}}}), {2, 3}, {2, 3, 1, 5, 6, 4});
  const std::array mixed{Bytes::of({1}, {4}, {1, 0}), Bytes::of({1}, {4}, {2, 0})};
  check_tensor(lw::concat(mixed, {}, lw::Affine{1, 1}), {2}, {5, 9});
  check_throws([&] { lw::concat(mixed); }, "different parameters");
  check_throws([] { lw::concat(std::vector<Floats>{}); }, "no inputs");
}

TEST_CASE("concat and split check every view before they write") {
  auto whole = Floats::of({2}, {1, 2}), a = Floats::of({1}, {7});
  const lw::Concat<lw::F32> concat({a.info(), a.info()}, whole.info());
  check_throws([&] { concat.run({a}, whole); }, "got 1 inputs; the plan was made for 2");
  check_throws([&] { concat.run({a, whole}, whole); }, "input shape is [2]");
  check_throws([&] { concat.run({a, lw::view(a.info(), whole.values().first(1))}, whole); }, "overlaps");
  const lw::Split<lw::F32> split(whole.info(), {a.info(), a.info()}, {.parts = 2});
  check_throws([&] { split.run(whole, {a}); }, "got 1 outputs; the plan was made for 2");
  check_throws([&] { split.run(whole, {a, a}); }, "overlaps");
  check_tensor(whole, {2}, {1, 2});
  check_tensor(a, {1}, {7});
}

TEST_CASE("one call: reduce, argmax and argmin") {
  const auto x = Floats::of({2, 3}, {1, 8, 3, 4, 5, 6});
  check_tensor(lw::reduce(x), {}, {27});
  check_tensor(lw::reduce(x, {.kind = lw::ReduceKind::max, .axes = {0}, .keep_dims = true}), {1, 3}, {4, 8, 6});
  const auto bytes = Bytes::of({2}, {200, 100});
  check_tensor(lw::reduce(bytes, {.kind = lw::ReduceKind::mean}), {}, {150});
  check_tensor(lw::reduce(bytes, {}, lw::Affine{2, 0}), {}, {150});
  check_throws([&] { lw::reduce(bytes); }, "a quantised output needs its parameters");
  check_tensor(lw::argmax(x), {2}, {1, 2});
  check_tensor(lw::argmin(x, 0), {3}, {0, 1, 0});
  const auto large = lw::Tensor<lw::I32>::of({2, 2}, {1, 2147483647, -16777217, 4});
  check_tensor(lw::transpose(large), {2, 2}, {1, -16777217, 2147483647, 4});
  check_throws([] { static_cast<void>(lw::Axes{0, 1, 2, 3, 4, 5, 6}); }, "above the limit of 6");
}

}  // namespace
}  // namespace test
