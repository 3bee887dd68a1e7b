// A tensor of a whole signal as a stream holds it, and the state that carries its past from block to block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "lanewise/graph/sizing.hpp"

namespace lanewise::detail {

// Along its axis, the whole tensor is `lead`, then the blocks in their order, and perhaps then steps that no block
// gives, such as padding at the end. The lead comes from padding at the start, and so is known before any block.
struct Streamed {
  std::size_t lead_steps() const { return lead.known() ? extent_of(lead, *axis).largest() : 0; }

  Value block{};
  std::optional<std::size_t> axis{};  // Empty if the tensor has no steps. `block` is then all of it.
  Value lead{};                       // A constant, or unknown if there is none.

  // For a signal of `whole_signal` steps: how many steps the blocks have in all, and how many of the whole tensor's
  // first steps the lead and the blocks give.
  std::size_t steps = 0, given = 0;

  bool sums_up = false;  // Whether it has no steps but depends on all so far, as a recurrent layer's last state does.
};

// A tensor of the dtype and the quantisation parameters of `info`, all of whose elements have this real value.
inline Value filled_with(Builder& builder, const Description& info, const Dims& shape, float value) {
  const Value number = scalar(builder, value);
  const bool real = info.kind() == DtypeKind::affine || info.is<F32>();
  return broadcast_of(
      builder, real ? builder.convert(number, info) : builder.add<CastSpec>({number}, {}, {.to = info.type}), shape);
}

// The functions that add to a stream's network. Each is for the builder's current part.
class StreamWriter {
 public:
  explicit StreamWriter(Builder& builder) : builder_(builder) {}

  // A state that starts as the constant `first`. `role` ends its name.
  Value state(const std::string& name, const char* role, const Value& first) {
    if (!builder_.supports(!first.varies(), {"another extent that varies, which its state would have"})) return {};
    const Constant& initial = builder_.constant_of(first, "a first state");
    const bool zero = initial.info().affine().zero_point == 0 &&
                      std::ranges::count(initial.bytes(), std::byte{0}) == std::ssize(initial.bytes());
    return builder_.state(builder_.claim_name(name + role), first.info(), {}, zero ? Constant() : initial);
  }

  void feed_back(const std::string& name, const Value& next, const Value& state) {
    builder_.feed_back(builder_.claim_name(name + "/next"), next, state);
  }

  // A constant like x, but with `steps` steps along the axis, all of this real value.
  Value filled(const Value& x, std::size_t axis, std::size_t steps, float value) {
    Dims shape = x.dims();
    shape[axis] = steps;
    return filled_with(builder_, x.info(), shape, value);
  }

  Value joined(const Value& first, const Value& second, std::size_t axis) {
    if (!first.known() || !second.known()) return first.known() ? first : second;
    return builder_.add<ConcatSpec>({first, second}, {static_cast<int>(axis)}, {.layout = second.info().layout});
  }

  // Steps [first, last) of the lead, or an unknown value if there are none.
  Value lead_part(const Streamed& x, std::size_t first, std::size_t last) {
    return first < last ? slice_of(builder_, x.lead, *x.axis, first, last) : Value();
  }

  // The block, after the `count` steps that came before it. For the first block, those are the end of the lead.
  Value with_history(const std::string& name, const Streamed& x, std::size_t count) {
    if (count == 0) return x.block;
    const Value history = state(name, "/history", lead_part(x, x.lead_steps() - count, x.lead_steps()));
    if (!builder_.ok()) return {};
    const Value all = joined(history, x.block, *x.axis);
    const Dim length = extent_of(x.block, *x.axis);
    feed_back(name, slice_of(builder_, all, *x.axis, length, length + count), history);
    return all;
  }

  // The same tensor with only `kept` steps of lead. The blocks are delayed, so that they start with the rest of it.
  Streamed delayed(const std::string& name, Streamed x, std::size_t kept = 0) {
    if (!x.axis || x.lead_steps() == kept) return x;
    x.block = slice_of(builder_, with_history(name, x, x.lead_steps() - kept), *x.axis, 0, extent_of(x.block, *x.axis));
    x.lead = lead_part(x, 0, kept);
    x.given = std::min(x.given, kept + x.steps);
    return x;
  }

 private:
  Builder& builder_;
};

}  // namespace lanewise::detail
