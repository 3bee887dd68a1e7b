#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "harness/layer.hpp"
#include "lanewise/spec/integer_products.hpp"

namespace test {
namespace {

constexpr auto& matmul = planner<lw::MatMulSpec>;
constexpr auto& integer_matmul = planner<lw::IntegerMatMulSpec>;
constexpr auto& integer_fully_connected = planner<lw::IntegerFullyConnectedSpec>;
constexpr auto& integer_conv2d = planner<lw::IntegerConv2dSpec>;

// Element (row, column) of the matrix that goes with `batch`. Axes of extent 1 broadcast.
double element(const Data& x, lw::Index batch, std::size_t row, std::size_t column) {
  batch.push_back(row);
  batch.push_back(column);
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < x.shape.rank(); ++axis)
    offset = offset * x.shape[axis] + batch[axis + batch.rank() - x.shape.rank()] % x.shape[axis];
  return x.real(offset);
}

// NumPy's matmul, for shapes that it accepts.
Expected reference(Data a, Data b, double scale = 1) {
  const bool row = a.shape.rank() == 1, column = b.shape.rank() == 1;
  if (row) a.shape = {1, a.shape[0]};
  if (column) b.shape = {b.shape[0], 1};
  const std::size_t rank = std::max(a.shape.rank(), b.shape.rank());
  const auto back = [](const Data& x, std::size_t i) { return i <= x.shape.rank() ? x.shape[x.shape.rank() - i] : 1; };
  lw::Shape batch;
  for (std::size_t i = rank; i > 2; --i) batch.push_back(back(a, i) == 1 ? back(b, i) : back(a, i));
  Expected y(a.with_shape(batch));
  const std::size_t rows = back(a, 2), depth = back(a, 1), columns = back(b, 1);
  if (!row) y.shape.push_back(rows);
  if (!column) y.shape.push_back(columns);
  std::vector<double> left(rows * depth), right(columns * depth);
  for (std::size_t item = 0; item < batch.elements(); ++item) {
    const lw::Index at = index_of(item, batch);
    for (std::size_t i = 0; i < left.size(); ++i) left[i] = element(a, at, i / depth, i % depth);
    for (std::size_t i = 0; i < right.size(); ++i) right[i] = element(b, at, i % depth, i / depth);
    for (std::size_t i = 0; i < rows * columns; ++i) {
      double sum = 0, size = 0;
      for (std::size_t k = 0; k < depth; ++k) {
        const double term = scale * left[i / columns * depth + k] * right[i % columns * depth + k];
        sum += term;
        size += std::abs(term);
      }
      y.add(sum, size);
    }
  }
  return y;
}

// Shapes whose batches broadcast.
std::pair<lw::Shape, lw::Shape> draw_shapes(Random& random) {
  const std::size_t depth = random.length(), batch[] = {random.size(1, 2), random.size(1, 3)};
  const auto draw = [&](std::size_t rows, std::size_t columns) {
    if (random.one_in(10)) return lw::Shape{depth};
    lw::Shape shape;
    for (std::size_t axis = random.size(0, 2); axis < 2; ++axis) shape.push_back(random.one_in(3) ? 1 : batch[axis]);
    shape.push_back(rows);
    shape.push_back(columns);
    return shape;
  };
  const lw::Shape a = draw(random.one_in(5) ? random.length() : random.size(1, 14), depth);
  return {a, draw(depth, random.length())};
}

lw::Index draw_order(std::size_t rank, Random& random) {
  lw::Index order;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    order.push_back(axis);
    std::swap(order[axis], order[random.size(0, static_cast<int>(axis))]);
  }
  return order;
}

// Stores `x` in another way, and sets the options that undo it.
Data disguised(Data x, bool& transposed, lw::Axes& order, Random& random) {
  const std::size_t rank = x.shape.rank();
  lw::Index axes;
  for (std::size_t axis = 0; axis < rank; ++axis) axes.push_back(axis);
  transposed = random.one_in(3);
  if (transposed && rank > 1) std::swap(axes[rank - 1], axes[rank - 2]);
  x = x.transposed(axes);
  if (!random.one_in(3)) return x;
  order = lw::Axes(draw_order(rank, random));
  for (std::size_t axis = 0; axis < rank; ++axis) axes[static_cast<std::size_t>(order[axis])] = axis;
  return x.transposed(axes);
}

void check_matmul(const lw::Shape& first, const lw::Shape& second, Dtype dtype, Random& random) {
  const Data a = random.data(first, Layout::plain, dtype), b = random.data(second, Layout::plain, dtype);
  lw::MatMulOptions options{.scale = random.pick({1.0F, 1.0F, 0.125F, -3.0F})};
  if (random.one_in(4)) options.clamp = lw::Clamp::relu();
  Expected y = reference(a, b, options.scale).clamp(options.clamp.min, options.clamp.max);
  if (random.one_in(3)) {
    const lw::Index order = draw_order(y.shape.rank(), random);
    options.output_order = lw::Axes(order);
    const Data values = Data(plain(y.shape), y.values).transposed(order);
    y.sizes = Data(plain(y.shape), y.sizes).transposed(order).stored;
    y.values = values.stored;
    y.shape = values.shape;
  }
  const std::vector inputs{disguised(a, options.transpose_a, options.a_order, random),
                           disguised(b, options.transpose_b, options.b_order, random)};
  check_fitted({matmul(options), inputs}, y, random);
}

TEST_CASE("matmul: known values") {
  const Data a(plain({2, 2}), {1, 2, 3, 4}), b(plain({2, 2}), {5, 6, 7, 8}), v(plain({2}), {1, 10});
  check({matmul({}), {a, b}}, Expected(a, {19, 22, 43, 50}));
  check({matmul({.transpose_b = true, .scale = 2}), {a, b}}, Expected(a, {34, 46, 78, 106}));
  check({matmul({.a_order = {-1, -2}, .output_order = {-1, 0}}), {a, b}}, Expected(a, {26, 38, 30, 44}));
  check({matmul({}), {v, a}}, Expected(v, {31, 42}));
  check({matmul({}), {a, v}}, Expected(v, {21, 43}));
  check({matmul({}), {v, v}}, Expected(plain({}), {101}));
}

TEST_CASE("matmul: sweep") {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const auto [a, b] = draw_shapes(random);
    check_matmul(a, b, random.pick({Dtype::f32, Dtype::f32, Dtype::qasymm8, Dtype::qasymm8_signed, Dtype::qs8}),
                 random);
  }
}

TEST_CASE("matmul: several bands and blocks, and an empty batch") {
  Random random(2);
  for (const Dtype dtype : {Dtype::f32, Dtype::qasymm8, Dtype::f32, Dtype::qasymm8_signed}) {
    check_matmul({2, 125, 5}, {5, 261}, dtype, random);
    check_matmul({3, 900}, {2, 900, 70}, dtype, random);
    check_matmul({0, 3, 4}, {4, 5}, dtype, random);
  }
}

TEST_CASE("matmul: a deep sum of equal terms keeps to the bound for its depth") {
  for (const std::size_t depth : {160U, 1000U, 25088U, 65536U}) {
    const Data a(plain({2, depth}), std::vector(2 * depth, double{0.1F}));
    const Data b(plain({depth, 3}), std::vector(3 * depth, double{0.3F}));
    Expected y = reference(a, b);
    y.tolerance = product_tolerance(depth);
    check({matmul({}), {a, b}}, y);
  }
}

TEST_CASE("matmul: bad arguments") {
  const Descs y{plain({2, 2})};
  check_refused(matmul({}), {plain({2, 3}), plain({4, 2})}, y, "has 3 columns, and b of shape [4, 2] has 4 rows");
  check_refused(matmul({}), {plain({2, 2, 2}), plain({3, 2, 2})}, y, "do not broadcast");
  check_refused(matmul({}), {plain({}), y[0]}, y, "a is a scalar");
  check_refused(matmul({.b_order = {0, 0}}), {y[0], y[0]}, y, "order has axis 0 twice");
  check_refused(matmul({.output_order = {0}}), {y[0], y[0]}, y, "order has 1 axes");
  check_refused(matmul({}), {plain({2, 2}, Dtype::i32), plain({2, 2}, Dtype::i32)}, y, "a is I32");
  const Desc deep = plain({33026}, Dtype::qasymm8);
  check_refused(matmul({}), {deep, deep}, {plain({}, Dtype::qasymm8)}, "expected at most 33025");
}

// Bytes of either sign. Their parameters are random, and must be ignored.
Data draw_bytes(const lw::Shape& shape, Random& random, Layout layout = Layout::plain) {
  return random.data(shape, layout, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
}

Data draw_weights(const lw::Shape& shape, Random& random) {
  return random.weights(shape, random.pick({Dtype::qasymm8, Dtype::qasymm8_signed}));
}

// Stored values less their zero points, which broadcast.
Data less(Data x, const Data& zeros) {
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    const lw::Index at = index_of(i, x.shape);
    std::size_t offset = 0;
    for (std::size_t axis = 0; axis < zeros.shape.rank(); ++axis)
      offset = offset * zeros.shape[axis] + at[axis + at.rank() - zeros.shape.rank()] % zeros.shape[axis];
    x.stored[i] -= zeros.stored[offset];
  }
  return {{x.shape, x.layout}, x.stored};
}

// Zero points for the operand whose depth is on axis `depth`: one, or one for each row or column of each matrix or all.
Data draw_zeros(const Data& x, std::size_t depth, Random& random) {
  lw::Shape shape;
  const std::size_t rank = x.shape.rank(), first = rank < 2 ? rank : random.pick({rank, rank - 2, std::size_t{0}});
  for (std::size_t axis = first; axis < rank; ++axis) shape.push_back(axis == depth ? 1 : x.shape[axis]);
  return random.data(plain(shape, x.dtype));
}

// One that was left out.
Data no_zero_point() { return {plain({}), {0}}; }

Expected as_sums(Expected y) {
  y.dtype = Dtype::i32;
  return y.exactly();
}

TEST_CASE("integer_matmul: sweep, with b as an input and as weights") {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    CAPTURE(trial);
    const auto [first, second] = trial < 8 ? std::pair<lw::Shape, lw::Shape>({125, 6}, {6, 270}) : draw_shapes(random);
    const Data a = draw_bytes(first, random), b = draw_weights(second, random);
    std::vector inputs{a, b, draw_zeros(a, first.rank() - 1, random), draw_zeros(b, second.rank() - 2, random)};
    const std::size_t given = random.pick({2, 3, 4, 4, 4});
    const Expected y = as_sums(
        reference(less(a, given > 2 ? inputs[2] : no_zero_point()), less(b, given > 3 ? inputs[3] : no_zero_point())));
    for (Data* zeros : {&inputs[2], &inputs[3]}) {
      if (zeros->shape.rank() == 2 && random.one_in(2)) zeros->shape = {zeros->stored.size()};
    }
    inputs.resize(given);
    check({integer_matmul({}), inputs}, y);
    if (second.rank() != 2) continue;
    inputs.erase(inputs.begin() + 1);
    const bool io = random.one_in(2);
    const Constant weights(io ? b : b.transposed({1, 0}));
    check({integer_fully_connected({weights.weights(io ? lw::WeightOrder::io : lw::WeightOrder::oi)}), inputs}, y);
  }
}

TEST_CASE("integer_matmul: the deepest sums neither saturate nor wrap") {
  for (const Dtype dtype : {Dtype::qasymm8, Dtype::qasymm8_signed}) {
    const Desc line = plain({33025}, dtype), one = plain({}, dtype);
    const Data high(line, std::vector<double>(33025, line.highest())),
        low(line, std::vector<double>(33025, line.lowest()));
    const Data top(one, {high.stored[0]}), bottom(one, {low.stored[0]});
    check({integer_matmul({}), {high, high, bottom, bottom}}, as_sums({plain({}), {2147450625}}));
    check({integer_matmul({}), {low, high, top, bottom}}, as_sums({plain({}), {-2147450625}}));
    check({integer_matmul({}), {low, low, top, top}}, as_sums({plain({}), {2147450625}}));
  }
}

TEST_CASE("integer_matmul: no run of large weights saturates a 16-bit sum, wherever it lies") {
  Random random(5);
  constexpr std::size_t depth = 141, outputs = 75;
  const std::vector<std::vector<double>> runs{{127, 1},
                                              {127, 2},
                                              {-128, -1},
                                              {-128, -128},
                                              {127, 127, 127, 127},
                                              {64, 64, 0, 0, 1},
                                              {-33, -32, 0, 0, -32, -32}};
  for (const std::size_t rows : {1U, 2U, 9U}) {
    // Small weights are joined, middling ones are not, and for one row, large ones take their inputs in nibbles.
    for (const int spread : {0, 60, 127}) {
      Data w = random.data(plain({outputs, depth}, Dtype::qasymm8_signed), -spread, spread);
      for (std::size_t output = 0; output < outputs; ++output) {
        const std::vector<double>& run = runs[output % runs.size()];
        std::ranges::copy(run, &w.stored[output * depth + std::min(2 * output + output % 3, depth - run.size())]);
      }
      // The last output has the largest sums that there are.
      if (spread == 127) std::fill_n(&w.stored[(outputs - 1) * depth], depth, -128);
      const Constant weights(w);
      for (const double least : {255, 0}) {
        const Data x = random.data(plain({rows, depth}, Dtype::qasymm8), least, 255);
        CAPTURE(rows, spread, least);
        check({integer_fully_connected({weights.weights(lw::WeightOrder::oi)}), {x}},
              as_sums(reference(less(x, no_zero_point()), less(w.transposed({1, 0}), no_zero_point()))));
      }
    }
  }
}

TEST_CASE("integer_matmul: bad arguments") {
  const Desc a = plain({2, 3}, Dtype::qasymm8), b = plain({3, 4}, Dtype::qasymm8_signed);
  const Descs y{plain({2, 4}, Dtype::i32)};
  check_refused(integer_matmul({}), {a, plain({3, 4})}, y, "b is F32; expected an 8-bit");
  check_refused(integer_matmul({}), {a, b, a.with_shape({3})}, y, "a_zero_point shape is [3]");
  check_refused(integer_matmul({}), {a, b, a.with_shape({}), a.with_shape({})}, y,
                "b_zero_point is uint8; expected int8");
  const Constant floats(Data(plain({3, 4}), std::vector(12, 0.0)));
  check_refused(integer_fully_connected({floats.weights(lw::WeightOrder::io)}), {a}, y, "weights are not 8-bit");
}

TEST_CASE("integer_conv2d: sweep") {
  Random random(4);
  int accepted = 0;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    Sliding sliding = draw_sliding(random);
    sliding.clamp = {};
    sliding.groups = random.pick({1, 1, 2, 3});
    const auto groups = static_cast<std::size_t>(sliding.groups);
    const std::size_t depth = random.pick({1, 3, 4, 17}), outputs = groups * random.pick({1, 2, 5, 17, 70});
    const std::size_t side = trial % 25 == 0 && depth * outputs < 60 ? 45 : random.size(1, 7);
    const Data x =
        draw_bytes({random.size(1, 2), groups * depth, side, side + random.size(0, 2)}, random, Layout::nchw);
    const Data w = draw_weights({outputs, depth, random.size(1, 3), random.size(1, 3)}, random);
    std::vector inputs{x, random.data(plain({}, x.dtype)),
                       random.data(plain({random.one_in(2) ? outputs : 1}, w.dtype))};
    const std::size_t given = random.pick({1, 2, 3, 3, 3});
    const Data w_zeros(plain({inputs[2].shape[0], 1, 1, 1}), inputs[2].stored);
    const auto y = convolve(less(x, given > 1 ? inputs[1] : no_zero_point()),
                            Layer(less(w, given > 2 ? w_zeros : no_zero_point())), sliding);
    inputs.resize(given);
    const Constant weights(w);
    const Planner plan = integer_conv2d(
        {weights.weights(lw::WeightOrder::oihw), {sliding.stride, sliding.dilation, sliding.padding, sliding.groups}});
    accepted += check_or_refused({plan, inputs}, y ? std::optional(as_sums(*y)) : std::nullopt, random);
  }
  CHECK(accepted > 75);
}

}  // namespace
}  // namespace test
