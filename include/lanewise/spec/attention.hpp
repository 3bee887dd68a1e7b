// The options, checks and output shapes of scaled dot-product attention.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "lanewise/spec/matmul.hpp"

namespace lanewise {

/// The axes of the queries, keys, values and output: batch, heads, tokens, and the depth of one head.
enum class AttentionLayout : std::uint8_t {
  bhtd,  ///< As in PyTorch, and in ONNX at rank 4.
  bthd,  ///< The order that a linear projection produces, and ONNX's order at rank 3.
};

constexpr EnumNames names_of(AttentionLayout) { return {"AttentionLayout", "bhtd bthd"}; }

/// How masks are applied, and what happens to a row of scores whose softmax is NaN.
enum class AttentionRule : std::uint8_t {
  /// A key that a mask or `causal` hides has no effect, whatever the key and its value contain. A query for which every
  /// key is hidden gives an output of zeros.
  hiding,
  /// Gives what the separate operators would give. An F32 mask is only added, and every value is multiplied by its
  /// weight. A row of scores gives NaN if it contains NaN or plus infinity, or if every score is minus infinity.
  literal,
  /// As `literal`, but a row whose softmax is NaN gets weights of 0, as after where(isnan(weights), 0, weights).
  nan_to_zero,
};

constexpr EnumNames names_of(AttentionRule) { return {"AttentionRule", "hiding literal nan_to_zero"}; }

struct AttentionOptions {
  AttentionLayout layout = AttentionLayout::bhtd;
  bool causal = false;    ///< Query i sees key j only if j <= i + causal_offset.
  int causal_offset = 0;  ///< The number of keys that come before the first query, such as those from a cache.
  float scale = 0;        ///< Multiplies the scores. 0 stands for 1 / sqrt(depth).
  float softcap = 0;      ///< If not 0, a score becomes softcap * tanh(score / softcap) before it is masked.
  AttentionRule rule = AttentionRule::hiding;
  /// Unless the rule is `hiding`, the score that a Bool mask gives where it is false. The default is minus infinity.
  std::optional<float> fill{};
};

namespace detail {

// The extents and strides of the queries, keys, values or output, in either layout. The `depth` elements of one token
// of one head are adjacent in memory.
struct Heads {
  std::size_t batch = 0, heads = 0, tokens = 0, depth = 0;
  std::size_t head_stride = 0, token_stride = 0;

  static constexpr Heads of(const Shape& s, AttentionLayout layout) {
    if (layout == AttentionLayout::bhtd) return {s[0], s[1], s[2], s[3], s[2] * s[3], s[3]};
    return {s[0], s[2], s[1], s[3], s[3], s[2] * s[3]};
  }

  constexpr std::size_t offset(std::size_t item, std::size_t head, std::size_t token) const {
    return item * heads * tokens * depth + head * head_stride + token * token_stride;
  }
};

}  // namespace detail

/// Inputs: queries, keys, values, and optionally a mask that broadcasts to [batch, heads, queries, keys] in either
/// layout. An F32 mask is added to the scores, and a Bool mask is true where a query sees a key. Keys and values may
/// have fewer heads than the queries. Each key head then serves a group of adjacent query heads: with 8 query heads and
/// 2 key heads, query heads 0 to 3 use key head 0.
struct AttentionSpec {
  using Options = AttentionOptions;
  static constexpr const char* name = "attention";
  static constexpr Traits traits{.inputs = {3, 4}, .input_names = {"query", "key", "value", "mask"}, .data = 0b111};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description query = inputs[0], key = inputs[1], value = inputs[2];
    check.choice("layout", options.layout, AttentionLayout::bthd);
    check.finite("scale", options.scale);
    check.not_negative("softcap", options.softcap);
    check.choice("rule", options.rule, AttentionRule::nan_to_zero);
    const bool hiding = options.rule == AttentionRule::hiding;
    check.that(hiding || !options.causal, {"causal is set; expected the rule hiding with it"});
    check.that(!hiding || !options.fill, {"fill is set; expected the rule literal or nan_to_zero with it"});
    check.that(!options.fill || !detail::is_nan(*options.fill), {"fill is NaN; expected a number"});
    check.that(query.is<F32>() || query.kind() == DtypeKind::affine, {"query is ", query.dtype, "; expected F32"});
    for (std::size_t k = 0; k < 3; ++k) check.rank(traits.input_name(k), inputs[k].shape, 4);
    if (!check) return;
    const auto q = detail::Heads::of(query.shape, options.layout), k = detail::Heads::of(key.shape, options.layout);
    check.that(k.batch == q.batch && k.depth == q.depth,
               {"key shape is ", key.shape, "; expected the batch and depth of query shape ", query.shape});
    check.that(k.heads > 0 && q.heads % k.heads == 0,
               {"key has ", k.heads, " heads; expected a divisor of the query's ", q.heads});
    check.shape("value", value.shape, {key.shape[0], key.shape[1], key.shape[2], value.shape[3]});
    if (inputs.size() > 3) {
      const Description mask = inputs[3];
      const Shape scores{q.batch, q.heads, q.tokens, k.tokens};
      check.that(mask.is<F32>() || mask.is<Bool>(), {"mask is ", mask.dtype, "; expected F32 or Bool"});
      check.that(detail::broadcasts_to(mask.shape, scores),
                 {"mask shape is ", mask.shape, "; expected one that broadcasts to ", scores});
    }
    const Shape output{query.shape[0], query.shape[1], query.shape[2], value.shape[3]};
    check.addressable("output", output);
    outputs.add(query.with_shape(output).with_layout(Plain::name), OutputParams::stated);
  }

  static void fields(auto& options, auto visit) {
    visit("layout", options.layout);
    visit("causal", options.causal);
    visit("causal_offset", options.causal_offset);
    visit("scale", options.scale);
    visit("softcap", options.softcap);
    visit("rule", options.rule);
    visit("fill", options.fill);
  }
};

}  // namespace lanewise
