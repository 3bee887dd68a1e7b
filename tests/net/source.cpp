// The writer of source, and what exported sources are built on. tests/export compiles and runs them.
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "helpers.hpp"
#include "lanewise/net/schedule.hpp"
#include "lanewise/net/write_source.hpp"

namespace test {
namespace {

TEST_CASE("source: literals keep their values") {
  using lw::detail::literal;
  CHECK(literal(7.038531e-26F) == "7.038531e-26F");  // Read as a double and then rounded, it is another float.
  CHECK(literal(-0.0F) == "-0.0F");
  CHECK(literal(lw::Clamp{.max = 2}) == "{.max = 2.0F}");
  CHECK(literal(-std::numeric_limits<float>::infinity()) == "-std::numeric_limits<float>::infinity()");
  CHECK(literal(lw::Extents{std::numeric_limits<std::ptrdiff_t>::max(), -1}) == "{2147483647, -1}");
  std::string source;
  lw::detail::append_byte_literal(source, std::as_bytes(std::span("\0"
                                                                  "1\0"
                                                                  "8?\?/\"\\\377")));
  CHECK(source == R"("\0001\08\?\?/\"\\\377\0")");
}

TEST_CASE("source: a statement is never broken within a string") {
  const std::string name = lw::detail::string_literal("a, \", (" + std::string(120, 'b') + ", c\\");
  CHECK(lw::detail::wrapped(2, "add(" + name + ", x, y);") == "  add(" + name + ",\n      x, y);\n");
}

struct OwnSoftmaxSpec : lw::SoftmaxSpec {
  static constexpr const char* name = "sharpen";
};

struct OwnDtype : lw::QASYMM8 {
  static constexpr const char* name = "Grey";
};

TEST_CASE("source: an operator or a dtype of the user's own is refused") {
  lw::Network own_operator, own_dtype;
  own_operator.add_input("x", lw::TensorInfo<lw::F32>({4}));
  own_operator.add<OwnSoftmaxSpec, lw::Softmax<lw::F32>::Plan>("mine", {"x"});
  own_operator.add_output("y", "mine");
  check_holds(lw::write_source(own_operator).message(), "node 'mine': its operator, sharpen, is not one of lanewise's");
  own_dtype.add_input("x", lw::TensorInfo<OwnDtype>({4}));
  own_dtype.add_output("y", "x");
  check_holds(lw::write_source(own_dtype).message(), "node 'x': its dtype, Grey, is not one of lanewise's");
}

TEST_CASE("source: a network built by hand names its own operators, and holds equal weights once") {
  Random random(1);
  const auto weights = random_floats({8, 1, 1, 8}, random);
  lw::Network network;
  network.add_input("x", lw::TensorInfo<lw::F32, lw::NCHW>({1, 8, 2, 2}));
  network.add<lw::Conv2d<lw::F32, lw::NCHW>>("a", {"x"}, {{weights, lw::WeightOrder::ohwi}});
  network.add<lw::Conv2d<lw::F32, lw::NCHW>>("b", {"a"}, {{weights, lw::WeightOrder::ohwi}});
  network.add<lw::Convert<lw::F32, lw::QS8, lw::NCHW, lw::NHWC>>("c", {"b"}).with_params(lw::FixedPoint{3});
  network.add_output("y", "c");
  const lw::SourceFiles files = lw::write_source(network, {.weights_path = "w"}).value();
  check_holds(files.source, "add<Conv2d<F32, NCHW>::OnlyDirect>({conv2d_1}, {conv2d_2}, {}, {weights_2_0});");
  check_holds(files.source, "add<Convert<F32, QS8, NCHW, NHWC>>({conv2d_2}, {convert_3});");
  check_holds(files.header, "TensorInfo<lanewise::QS8, lanewise::NHWC> output_0{{1, 2, 2, 8}, {3}};");
  CHECK(files.weights.size() == 64 + 8 * 8 * sizeof(float));
}

constexpr auto scheduled_in = lw::placed<lw::F32>(lw::Place::input(0), {2, 2});
constexpr auto scheduled_out = lw::placed<lw::F32>(lw::Place::output(0), {2, 2});

void add_softmax(lw::Schedule& schedule) {
  schedule.add_input(scheduled_in);
  schedule.add<lw::Softmax<lw::F32>::OnlyRows>({scheduled_in}, {scheduled_out}, {.axis = 1});
  schedule.add_output(scheduled_out);
}

TEST_CASE("schedule: it checks its buffers before it writes") {
  lw::Schedule schedule({.arena = 100}, add_softmax, {.own_arena = false}, {});
  Floats x{1, 1, 2, 2}, y(4, 7);
  std::vector<std::byte> arena(schedule.arena_size());
  const auto run = [&](std::span<float> in, std::span<float> out, std::span<std::byte> memory) {
    return raised_by([&] { schedule.run({std::as_bytes(in)}, {std::as_writable_bytes(out)}, {}, memory); });
  };
  check_holds(run(x, y, {}), "arena has 0 bytes");
  check_holds(run(std::span(x).first(3), y, arena), "input 0 has 3 elements; shape [2, 2] needs 4");
  check_holds(run(y, y, arena), "output 0 overlaps input 0");
  check_holds(run(x, {reinterpret_cast<float*>(arena.data()), 4}, arena), "output 0 overlaps the arena");
  CHECK(y == Floats(4, 7));
  CHECK(run(x, y, arena).empty());
  CHECK(y == Floats(4, 0.5F));
}

constexpr lw::Term row_terms[] = {{lw::TermKind::given}};
constexpr lw::Axes row_shape{lw::fixed_extent, 0};
constexpr auto rows_in = lw::placed<lw::F32>(lw::Place::input(0), {2, 4}).varying(row_shape);
constexpr auto rows_between = lw::placed<lw::F32>(lw::Place::arena(0), {2, 4}).varying(row_shape);
constexpr auto rows_out = lw::placed<lw::F32>(lw::Place::output(0), {2, 4}).varying(row_shape);

void add_varying_softmax(lw::Schedule& schedule) {
  schedule.add_terms({{"length", 2, 4, 2}}, row_terms);
  schedule.add_input(rows_in, "x");
  schedule.add_varying<lw::Softmax<lw::F32>::OnlyRows>({"softmax"}, {rows_in}, {rows_between}, {.axis = 1});
  schedule.add_output(rows_out, "y");
  schedule.add_varying_copy(rows_between, rows_out);
}

TEST_CASE("schedule: it raises what does not suit its extents, and a copy has shapes of its own") {
  lw::Schedule schedule({.arena = 32}, add_varying_softmax, {}, {});
  Floats x(8, 1), y(8, 7);
  const auto run = [&](lw::Schedule& on, std::size_t in, std::size_t out, std::optional<std::size_t> length = {}) {
    return raised_by([&] {
      on.run({std::as_bytes(std::span(x).first(in))}, {std::as_writable_bytes(std::span(y).first(out))}, {}, {},
             {length});
    });
  };
  check_holds(run(schedule, 2, 8), "the extent 'length' is 1; expected 2 to 4");
  check_holds(run(schedule, 6, 8), "the extent 'length' is 3; the stream's strides need a multiple of 2");
  check_holds(run(schedule, 5, 8), "input 'x' has 5 elements; shape [2, 2] needs 4");
  check_holds(run(schedule, 4, 3), "output 'y' has 3 elements; shape [2, 2] needs 4");
  CHECK(y == Floats(8, 7));
  CHECK(run(schedule, 8, 8, 2).empty());
  CHECK(y == Floats{0.5F, 0.5F, 0.5F, 0.5F, 7, 7, 7, 7});

  lw::Schedule copy(schedule);
  CHECK(run(copy, 8, 8).empty());
  CHECK(y == Floats(8, 0.25F));
  CHECK(copy.output_shape(0) == lw::Shape{2, 4});
  CHECK(schedule.output_shape(0) == lw::Shape{2, 2});
}

}  // namespace
}  // namespace test
