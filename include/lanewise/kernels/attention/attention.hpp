// Attention with a running softmax, so that only a band of queries by a block of keys has scores at any time.
//
// A block of keys and values is packed once, and every band passes over it. Between blocks, a query's output holds the
// mean of the values so far, and scratch memory holds its highest score and the sum of exp(score - highest).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lanewise/kernels/attention/scores.hpp"
#include "lanewise/kernels/matrix/float_product.hpp"
#include "lanewise/spec/attention.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

struct AttentionOperands {
  const float *query, *key, *value;
  const void* mask;
  float* output;
};

enum class MaskKind : std::uint8_t { none, additive, boolean };

struct AttentionShape {
  Heads query, key, value, output;
  MaskKind mask = MaskKind::none;
  Strides mask_strides{};  // By batch, head, query and key.
};

template <class Arch>
class BlockedAttention {
  using F = Floats<Arch>;
  static constexpr std::size_t width = lane_count<Arch>, tile_rows = Native<Arch>::tile_rows;
  static constexpr std::size_t most_queries = 48, most_keys = 320;

 public:
  BlockedAttention(const AttentionShape& shape, const AttentionOptions& options)
      : shape_(shape),
        options_(options),
        bands_(even_chunks(shape.query.tokens, most_queries / tile_rows * tile_rows, tile_rows)),
        blocks_(even_chunks(shape.key.tokens, most_keys, shape.key.tokens <= most_keys ? width : ProductGrid::strip)),
        group_units_(shape.query.heads / shape.key.heads * bands_.count()),
        keys_(scratch_, shape.key.depth, blocks_.chunk),
        values_(scratch_, blocks_.chunk, shape.value.depth),
        scores_(scratch_.add<float>(most_queries, blocks_.chunk)),
        totals_(scratch_.add<float>(bands_.chunk, shape.value.depth)),
        running_(scratch_.add<Running>(group_units_)),
        query_offsets_(row_offsets<most_queries>(shape.query.token_stride)),
        score_offsets_(row_offsets<most_queries>(blocks_.chunk)) {
    if (options.scale == 0)
      options_.scale =
          static_cast<float>(1 / std::sqrt(static_cast<double>(std::max<std::size_t>(shape.key.depth, 1))));
  }

  // A unit is a band of one head's queries.
  Work work() const {
    const std::size_t scores = saturating_product(std::min(bands_.chunk, bands_.length), blocks_.length);
    return {shape_.value.depth == 0 ? 0 : shape_.key.batch * shape_.key.heads * group_units_,
            saturating_product(scores, 2 + (shape_.key.depth + shape_.value.depth) / 8), scratch_.bytes()};
  }

  void run(const AttentionOperands& operands, Interval units, std::byte* scratch) const {
    const FlushSubnormals<Arch> flush;
    for (std::size_t group = units.first / group_units_; group * group_units_ < units.last; ++group) {
      const std::size_t start = group * group_units_;
      run_group(operands, group, {saturating_sub(units.first, start), std::min(units.last - start, group_units_)},
                scratch);
    }
  }

 private:
  // For each query of a band.
  struct Running {
    float peaks[most_queries], sums[most_queries];
  };

  struct Piece {
    std::size_t item, head;
    Interval queries, keys;
  };

  // How many of `keys` a query sees, the mask aside.
  std::size_t visible(std::size_t query, Interval keys) const {
    if (!options_.causal) return keys.size();
    const std::int64_t end = static_cast<std::int64_t>(query) + options_.causal_offset + 1;
    return static_cast<std::size_t>(std::clamp<std::int64_t>(end - static_cast<std::int64_t>(keys.first), 0,
                                                             static_cast<std::int64_t>(keys.size())));
  }

  // Some units of the heads that share one head of keys and values.
  void run_group(const AttentionOperands& operands, std::size_t group, Interval units, std::byte* scratch) const {
    const Heads &key = shape_.key, &value = shape_.value;
    const std::size_t item = group / key.heads, head = group % key.heads, bands = bands_.count();
    for (std::size_t block = 0; block < std::max<std::size_t>(blocks_.count(), 1); ++block) {
      const Interval keys = blocks_[block];
      bool packed = false;
      for (std::size_t unit = units.first; unit < units.last; ++unit) {
        const Interval queries = bands_[unit % bands];
        const std::size_t seen = visible(queries.last - 1, keys);
        if (seen == 0 && block > 0) continue;
        if (seen > 0 && !std::exchange(packed, true)) {
          keys_.pack(operands.key + key.offset(item, head, keys.first), {1, key.token_stride}, key.depth, keys.size(),
                     options_.scale, scratch);
          values_.pack(operands.value + value.offset(item, head, keys.first), {value.token_stride}, keys.size(),
                       value.depth, 1, scratch);
        }
        attend(operands, {item, (head * group_units_ + unit) / bands, queries, {keys.first, keys.first + seen}},
               running_.in(scratch)[unit], scratch);
      }
    }
  }

  LANEWISE_NOINLINE void attend(const AttentionOperands& operands, const Piece piece, Running& running,
                                std::byte* scratch) const {
    const std::size_t rows = piece.queries.size(), keys = piece.keys.size(), stride = blocks_.chunk;
    float* const scores = scores_.in(scratch);
    const float* const queries = operands.query + shape_.query.offset(piece.item, piece.head, piece.queries.first);
    keys_.multiply({queries, query_offsets_.data(), rows, nullptr}, shape_.key.depth, keys, {scores, stride}, scratch);
    if (shape_.mask != MaskKind::none || options_.softcap != 0) adjust(operands.mask, piece, scores);

    if (piece.keys.first == 0) {
      // Starting above hidden scores gives them no weight, even in a row that has no others.
      std::fill_n(running.peaks, most_queries, shape_.mask == MaskKind::boolean ? hidden_score / 2 : hidden_score);
      std::fill_n(running.sums, most_queries, 0.0F);
    }
    Running block = running;
    const auto length = [&](std::size_t r) { return visible(piece.queries.first + r, piece.keys); };
    // Each peak is found a row early, so that the exponentials never wait for it.
    for (std::size_t r = 0; r <= rows; ++r) {
      if (r < rows) block.peaks[r] = highest_score<Arch>(scores + r * stride, length(r), running.peaks[r]);
      if (r > 0)
        block.sums[r - 1] = weigh_scores<Arch>(scores + (r - 1) * stride, length(r - 1), keys, block.peaks[r - 1]);
    }

    // The first block's totals go straight to the output.
    float* const output = operands.output + shape_.output.offset(piece.item, piece.head, piece.queries.first);
    const std::size_t depth = shape_.value.depth;
    const OutputRows<float> totals = piece.keys.first == 0 ? OutputRows<float>{output, shape_.output.token_stride}
                                                           : OutputRows<float>{totals_.in(scratch), depth};
    values_.multiply({scores, score_offsets_.data(), rows, nullptr}, keys, depth, totals, scratch);
    merge(running, block, totals, piece, output);
  }

  LANEWISE_NOINLINE void adjust(const void* mask, const Piece& piece, float* scores) const {
    const Strides& strides = shape_.mask_strides;
    const std::size_t keys = piece.keys.size();
    for (std::size_t query = piece.queries.first; keys > 0 && query < piece.queries.last; ++query) {
      float* const row = scores + (query - piece.queries.first) * blocks_.chunk;
      if (options_.softcap != 0) cap_scores<Arch>(row, keys, options_.softcap);
      const std::size_t at =
          piece.item * strides[0] + piece.head * strides[1] + query * strides[2] + piece.keys.first * strides[3];
      if (shape_.mask == MaskKind::additive)
        mask_scores<Arch>(row, keys, static_cast<const float*>(mask) + at, strides[3]);
      else if (shape_.mask == MaskKind::boolean)
        mask_scores<Arch>(row, keys, static_cast<const std::uint8_t*>(mask) + at, strides[3]);
    }
  }

  // Brings one block's weighted totals of values into the outputs. A query that has seen no key gets zeros.
  void merge(Running& running, const Running& block, OutputRows<float> totals, const Piece& piece,
             float* output) const {
    const std::size_t rows = piece.queries.size(), depth = shape_.value.depth, stride = shape_.output.token_stride;
    float old_shares[most_queries], new_shares[most_queries];
    for (std::size_t r = 0; r < rows; r += width) {
      const F peak = load<Arch>(block.peaks + r);
      const F old = load<Arch>(running.sums + r) * exp_of_nonpositive(load<Arch>(running.peaks + r) - peak);
      const F sum = old + load<Arch>(block.sums + r);
      // The highest score alone has a weight of 1.
      const F inverse = divide(F(1.0F), xsimd::max(sum, F(0.5F)));
      detail::store(running.peaks + r, peak);
      detail::store(running.sums + r, fill_unused(sum, rows - r, F(0.0F)));
      detail::store(old_shares + r, old * inverse);
      detail::store(new_shares + r, inverse);
    }
    const bool first = piece.keys.first == 0;
    for (std::size_t r = 0; r < rows; ++r) {
      const F old_share(old_shares[r]), new_share(new_shares[r]);
      for_each_vector<width>(depth, [&](std::size_t i, auto count) LANEWISE_INLINE_LAMBDA {
        float* const mean = output + r * stride + i;
        const F added = load<Arch>(totals.output + r * totals.stride + i, count) * new_share;
        detail::store(mean, first ? added : multiply_add(load<Arch>(mean, count), old_share, added), count);
      });
    }
  }

  AttentionShape shape_;
  AttentionOptions options_;
  Chunks bands_, blocks_;
  std::size_t group_units_;
  ScratchLayout scratch_;
  FloatPanels<Arch> keys_, values_;
  ScratchLayout::Array<float> scores_, totals_;
  ScratchLayout::Array<Running> running_;
  std::array<std::size_t, most_queries> query_offsets_, score_offsets_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
