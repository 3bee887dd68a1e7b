// A network that is built once for ranges gives, at each size, what a build for that size gives.
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "varying.hpp"

namespace test {
namespace {

// Writes a random series of layers on an NCHW image. No choice depends on an extent that can vary.
class RandomLayers {
 public:
  RandomLayers(Sketch& sketch, Value image, std::size_t channels)
      : s_(sketch), b_(sketch.builder), random_(sketch.random), x_(std::move(image)), channels_(channels) {}

  lw::Values write(bool bytes) && {
    using Layer = void (RandomLayers::*)();
    using R = RandomLayers;
    // The first ones take bytes too, and give the same bytes by any method.
    constexpr int of_bytes = 11;
    static constexpr Layer layers[] = {
        &R::convolve, &R::convolve, &R::depthwise, &R::pool,     &R::pad,  &R::slice,    &R::fold_rows, &R::turn,
        &R::join,     &R::dense,    &R::resize,    &R::upsample, &R::gate, &R::reduce,   &R::attend,    &R::normalise,
        &R::recur,    &R::along,    &R::place,     &R::product,  &R::meet, &R::rearrange};
    if (bytes) x_ = b_.convert(x_, lw::TensorInfo<lw::QASYMM8_SIGNED>({}, params));
    bytes_ = bytes;
    lw::Values outputs;
    for (int left = random_.between(1, 5); left > 0; --left) {
      if (random_.one_in(4) || !earlier_.known()) earlier_ = x_, earlier_channels_ = channels_;
      (this->*layers[random_.size(0, (bytes ? of_bytes : static_cast<int>(std::size(layers))) - 1)])();
      if (random_.one_in(3)) x_ = s_.apply(bytes ? lw::ActivationKind::relu : lw::ActivationKind::tanh, x_);
      if (left == 1 || random_.one_in(5)) outputs.push_back(b_.convert(x_, lw::TensorInfo<lw::F32>()));
    }
    return outputs;
  }

 private:
  static constexpr lw::Affine params{0.03F, -5};

  Dim extent(std::size_t axis) const { return extent_of(x_, axis); }
  std::size_t spatial_axis() { return random_.size(2, 3); }
  lw::Size2d pair(int most) { return {random_.between(1, most), random_.between(1, most)}; }
  Value reshaped(const Value& x, const Dims& shape) { return lw::detail::reshape_dims(b_, x, shape); }
  lw::NodeTypes types() const { return bytes_ ? lw::NodeTypes{.params = {params}} : lw::NodeTypes(); }
  void image_layer(lw::Operation layer) { x_ = lw::add_planar(b_, std::move(layer), {x_}, types()); }

  // Whether a layer may enlarge the image. Only one does, to keep the tensors small.
  bool grows() { return !std::exchange(grown_, true); }

  lw::Padding padding() {
    const lw::Padding given{random_.between(0, 1), random_.between(0, 1), random_.between(0, 1), random_.between(0, 1)};
    return random_.pick({given, given, lw::Padding::all(1), lw::Padding::same(), lw::Padding::same_lower()});
  }

  lw::Constant filters(const lw::Shape& shape, lw::WeightOrder order) {
    const double size = 2 * std::sqrt(static_cast<double>(shape[0]) / static_cast<double>(shape.elements()));
    return s_.weights(shape, -size, size).as_weights(order);
  }

  void convolve() {
    const std::size_t outputs = random_.pick<std::size_t>({1, 3, 8, 17, 32}),
                      side = random_.pick<std::size_t>({1, 2, 3, 3});
    const bool plain = random_.one_in(2);
    const lw::Conv2dOptions options{plain ? lw::Size2d() : pair(2), plain ? lw::Size2d() : pair(2), padding()};
    const lw::Constant weights = filters({outputs, channels_, side, side}, lw::WeightOrder::oihw);
    image_layer(lw::Operation::of<lw::Conv2dSpec>(options, {weights, s_.weights({outputs})}));
    channels_ = outputs;
  }

  void depthwise() {
    const std::size_t side = random_.pick<std::size_t>({2, 3, 3, 5});
    const lw::DepthwiseConv2dOptions options{lw::Size2d::square(random_.between(1, 2)), {}, padding()};
    image_layer(lw::Operation::of<lw::DepthwiseConv2dSpec>(
        options, {filters({channels_, 1, side, side}, lw::WeightOrder::oihw)}));
  }

  void upsample() {
    const lw::ConvTranspose2dOptions options{pair(grows() ? 2 : 1), {}, padding()};
    const lw::Constant weights = filters({channels_, 4, random_.size(1, 4), 3}, lw::WeightOrder::iohw);
    image_layer(lw::Operation::of<lw::ConvTranspose2dSpec>(options, {weights}));
    channels_ = 4;
  }

  void pool() {
    const lw::PoolKind kind = bytes_ || random_.one_in(2) ? lw::PoolKind::max : lw::PoolKind::average;
    const lw::Pool2dOptions options{kind, {random_.between(2, 3), 2}, pair(3), padding(), random_.one_in(2)};
    image_layer(lw::Operation::of<lw::Pool2dSpec>(random_.one_in(6) ? lw::Pool2dOptions{.kind = kind, .global = true}
                                                                    : options));
  }

  // By scales, or to the size of an earlier image.
  void resize() {
    lw::ResizeOptions options{
        .kind = bytes_ ? lw::ResizeKind::nearest : static_cast<lw::ResizeKind>(random_.between(0, 2)),
        .coordinates = random_.pick({lw::ResizeCoordinates::half_pixel, lw::ResizeCoordinates::align_corners})};
    const bool scales = random_.one_in(2);
    if (scales) options.scales = {random_.pick({0.5F, 0.7F, 1.0F}), grows() ? random_.pick({1.5F, 2.0F}) : 0.6F};
    lw::Operation layer = lw::Operation::of<lw::ResizeSpec>(options);
    if (!scales) layer.set("size", {extent_of(earlier_, 2), extent_of(earlier_, 3)});
    image_layer(layer);
  }

  // By fixed amounts, of which some crop, or up to a multiple of 4.
  void pad() {
    const Dims before{0, 0, random_.between(-1, 2), random_.between(0, 2)};
    Dims after{0, 0, random_.between(0, 1), random_.between(-1, 1)};
    if (const std::size_t axis = spatial_axis(); random_.one_in(3))
      after[axis] = lw::detail::ceil_divided(extent(axis), 4) * 4 - extent(axis);
    x_ = lw::detail::pad_of(
        b_, x_, before, after, 0,
        random_.pick({lw::PadMode::constant, lw::PadMode::constant, lw::PadMode::reflect, lw::PadMode::edge}));
  }

  void slice() {
    const std::size_t axis = spatial_axis();
    const Dim half = lw::detail::floor_divided(extent(axis), 2);
    Dims start(4, 0), stop(4, 9999), step(4, 1);
    start[axis] = random_.pick<Dim>({0, 0, 1, -3, half});
    stop[axis] = random_.pick<Dim>({9999, 9999, -1, 5, half + 2});
    step[axis] = random_.between(1, 2);
    if (random_.one_in(4)) start[axis] = -1, stop[axis] = -9999, step[axis] = -step[axis];
    x_ = lw::detail::slice_of(b_, x_, start, stop, step);
  }

  // Moves each second row to the channels, by a shape that nodes compute. An odd height does not suit it.
  void fold_rows() {
    const Value extents = b_.vector_of({extent(0), extent(1), extent(2), 2, extent(3)});
    const Value halved = s_.div(extents, b_.vector_of({1, 1, 2, 1, 1}));
    const Value rows = s_.transpose(reshaped(x_, lw::detail::whole_numbers(b_, halved, "a shape")), {0, 3, 1, 2, 4});
    channels_ *= 2;
    x_ = reshaped(rows, {extent(0), channels_, extent_of(rows, 3), extent(3)});
  }

  void turn() { x_ = s_.transpose(x_, {0, 1, 3, 2}); }

  void join() {
    const int axis = grows() ? random_.between(0, 3) : 1;
    x_ = b_.add<lw::ConcatSpec>({x_, s_.apply(lw::ActivationKind::relu, x_)}, {axis});
    channels_ *= axis == 1 ? 2U : 1U;
  }

  Value dense_layer(const Value& x, std::size_t outputs) {
    const lw::Constant weights = filters({outputs, channels_}, lw::WeightOrder::oi);
    return b_.add(lw::Operation::of<lw::FullyConnectedSpec>({.last_axis = true}, {weights}), {x}, types())[0];
  }

  // With a residual sum.
  void dense() {
    const Value pixels = s_.transpose(x_, {0, 2, 3, 1});
    x_ = s_.transpose(b_.add<lw::ElementwiseSpec>({dense_layer(pixels, channels_), pixels}, {}, types()), {0, 3, 1, 2});
  }

  void gate() {
    const Value gates = s_.mean(x_, random_.pick<lw::Axes>({{0}, {1}, {2}, {3}, {2, 3}}));
    x_ = s_.mul(x_, s_.apply(lw::ActivationKind::sigmoid, gates));
    x_ = s_.add(x_, s_.constant({channels_, 1, 1}));
  }

  void reduce() {
    const lw::ReduceKind kind = random_.pick({lw::ReduceKind::sum, lw::ReduceKind::l2});
    x_ = b_.add<lw::ReduceSpec>({x_}, {kind, random_.pick<lw::Axes>({{0}, {2}, {3}, {0, 3}}), true});
  }

  // Along each row, spelt out or as one node.
  void attend() {
    const Value tokens = s_.transpose(s_.apply(lw::ActivationKind::tanh, x_), {0, 2, 3, 1});
    const Value queries = dense_layer(tokens, channels_);
    Value scores = s_.mul(s_.matmul(queries, s_.transpose(tokens, {0, 1, 3, 2})), s_.number(0.25));
    if (random_.one_in(2)) scores = s_.add(scores, s_.mean(x_, {1, 2}));
    const Value y = random_.one_in(3) ? b_.add<lw::AttentionSpec>({queries, tokens, tokens}, {.causal = true})
                                      : s_.matmul(b_.add<lw::SoftmaxSpec>({scores}), tokens);
    x_ = s_.transpose(y, {0, 3, 1, 2});
  }

  // The epsilon is large, so that a small spread does not magnify roundings.
  void normalise() {
    if (random_.one_in(3))
      return image_layer(lw::Operation::of<lw::GroupNormSpec>({channels_ % 2 == 0 ? 2 : 1, 0.5F}, {}));
    if (random_.one_in(3))
      return image_layer(
          lw::Operation::of<lw::BatchNormSpec>({}, {s_.weights({channels_}), s_.weights({channels_}, 1, 2)}));
    const auto axes = random_.pick<lw::Axes>({{1}, {3}, {2, 3}, {1, 2, 3}});
    const Value centred = s_.sub(x_, s_.mean(x_, axes));
    const Value variance = s_.mean(s_.apply(lw::UnaryKind::square, centred), axes);
    x_ = s_.div(centred, s_.apply(lw::UnaryKind::sqrt, s_.add(variance, s_.number(0.5))));
  }

  // Applies a layer to the rows, as sequences [batch * height, width, channels].
  void on_rows(const lw::Operation& layer, std::size_t outputs) {
    const Value rows = reshaped(s_.transpose(x_, {0, 2, 3, 1}), {extent(0) * extent(2), extent(3), channels_});
    const Value y = b_.add(layer, {rows})[0];
    x_ = s_.transpose(reshaped(y, {extent(0), extent(2), extent_of(y, 1), outputs}), {0, 3, 1, 2});
    channels_ = outputs;
  }

  void recur() {
    const std::size_t gates = random_.pick<std::size_t>({1, 3, 4}), directions = random_.size(1, 2), hidden = 5;
    const lw::Direction direction = directions == 2 ? lw::Direction::both : lw::Direction::reverse;
    const std::vector weights{s_.weights({directions, gates * hidden, channels_}, -0.3, 0.3),
                              s_.weights({directions, gates * hidden, hidden}, -0.3, 0.3)};
    on_rows(gates == 1   ? lw::Operation::of<lw::RnnSpec>({direction}, weights)
            : gates == 3 ? lw::Operation::of<lw::GruSpec>({direction}, weights)
                         : lw::Operation::of<lw::SequenceLstmSpec>({direction}, weights),
            directions * hidden);
  }

  void along() {
    const lw::Conv1dOptions options{
        random_.between(1, 2), random_.between(1, 3),
        random_.pick({lw::Padding1d::causal(), lw::Padding1d::same(), lw::Padding1d::all(1)})};
    on_rows(lw::Operation::of<lw::Conv1dSpec>(options, {filters({6, channels_, 3}, lw::WeightOrder::oiw)}), 6);
  }

  // Adds a function of each column's number.
  void place() {
    const Value columns =
        lw::detail::progression_of(b_, b_.vector_of({0}), b_.vector_of({extent(3)}), b_.vector_of({1}));
    const Value waves = s_.apply(lw::UnaryKind::sin, as_floats(s_, columns));
    x_ = s_.add(x_, random_.one_in(2) ? waves : lw::detail::broadcast_of(b_, waves, x_.dims()));
  }

  void product() {
    const Value small = s_.apply(lw::ActivationKind::tanh, x_);
    x_ = s_.mul(s_.matmul(s_.transpose(small, {0, 1, 3, 2}), small), s_.number(0.125));
  }

  // With an earlier image, whose size may be another or may be broadcast.
  void meet() {
    if (random_.one_in(2)) {
      x_ = s_.add(x_, s_.mean(earlier_, {1}));
    } else {
      x_ = b_.add<lw::ConcatSpec>({x_, earlier_}, {1});
      channels_ += earlier_channels_;
    }
  }

  void rearrange() {
    const std::size_t axis = spatial_axis();
    switch (random_.between(0, 3)) {
      case 0: x_ = b_.add<lw::CumulativeSumSpec>({x_}, {static_cast<int>(axis)}); break;
      case 1: x_ = b_.add<lw::GatherSpec>({x_, b_.vector_of({0, -1, 0})}, {1}), channels_ = 3; break;
      case 2: x_ = lw::detail::tile_of(b_, x_, {1, 1, grows() ? 2 : 1, 1}); break;
      default:
        x_ = lw::detail::top_k_of(b_, x_, lw::detail::ceil_divided(extent(axis), 2),
                                  {.axis = static_cast<int>(axis)})[0];
    }
  }

  Sketch& s_;
  lw::Builder& b_;
  Random& random_;
  Value x_, earlier_;
  std::size_t channels_, earlier_channels_ = 0;
  bool bytes_ = false, grown_ = false;
};

TEST_CASE("random networks at random sizes match a build for each size") {
  std::size_t taken = 0, refused = 0;
  for (unsigned seed = 0; seed < 250; ++seed) {
    CAPTURE(seed);
    Random random(seed + 1'000'000);
    const std::size_t channels = random.pick<std::size_t>({1, 3, 8, 16});
    const RangedShape shape{
        random.one_in(3) ? just(1) : lw::VaryingExtent{"batch", random.size(0, 1), 3},
        just(channels),
        random.one_in(6) ? just(6) : lw::VaryingExtent{"height", random.size(0, 2), random.size(5, 24)},
        {"width", random.size(1, 3), random.size(5, 24)}};
    lw::CompileOptions options{.threads = random.size(1, 3)};
    const bool all_passes = random.one_in(2), bytes = random.one_in(5);
    for (const lw::PassSwitch& each : lw::pass_switches) {
      if (!all_passes) options.passes.*each.on = !random.one_in(3);
    }
    const auto write = [&](Sketch& s, const lw::Values& in) { return RandomLayers(s, in[0], channels).write(bytes); };
    RangedTrial trial({shape}, write, options, seed);
    ExtentValues extents;
    for (int run = 0; run < 5; ++run) {
      // An extent often stays, so that only some nodes are shaped again, or none.
      for (const auto& [name, least, most, multiple] : shape) {
        if (name.empty() || (run != 0 && random.one_in(4))) continue;
        const std::size_t any = random.size(static_cast<int>(least), static_cast<int>(most));
        extents[name] = random.pick({least, most, any, any, any, any});
      }
      ++(trial.check(extents) ? taken : refused);
    }
  }
  CHECK(taken > 3 * refused);
  CHECK(refused > 50);
}

}  // namespace
}  // namespace test
