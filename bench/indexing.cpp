// Indexing, comparing and choosing. The limit is a memcpy of the output, or of an input if that is larger.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "lanewise/ops/compare.hpp"
#include "lanewise/ops/gather.hpp"
#include "lanewise/ops/pad.hpp"
#include "lanewise/ops/slice.hpp"
#include "lanewise/ops/tile.hpp"
#include "lanewise/ops/where.hpp"
#include "race.hpp"

namespace bench {
namespace {

using lw::F32;
using lw::Plain;

template <class Op>
void add_mover(const std::string& label, const lw::Shape& shape, const typename Op::Options& options) {
  add(name_of<F32, Plain>(Op::name, label), [=] {
    const auto x = random_tensor<F32>(shape), y = random_tensor<F32>(Op::output_shape(x->info(), options));
    return Race{job_of(Op(x->info(), y->info(), options), x, y), {}, copy_limit(y->values().size_bytes())};
  });
}

void add_gather(std::size_t rows, std::size_t width, std::size_t count) {
  add(name_of<F32, Plain>("gather", std::to_string(count) + "_rows_of_" + std::to_string(width)), [=] {
    const auto table = random_tensor<F32>({rows, width}), y = random_tensor<F32>({count, width});
    const auto tokens = random_tensor<lw::I64>({count});
    for (std::int64_t& token : tokens->values()) token = std::abs(token % static_cast<std::int64_t>(rows));
    const lw::Gather<F32, lw::I64> plan(table->info(), tokens->info(), y->info());
    return Race{job_of(plan, table, tokens, y), {}, copy_limit(y->values().size_bytes())};
  });
}

void add_masks(const std::string& label, const lw::Shape& shape, const lw::Shape& mask_shape) {
  add(name_of<F32, Plain>("compare", label), [=] {
    const auto x = random_tensor<F32>(shape), limit = random_tensor<F32>(mask_shape);
    const auto y = random_tensor<lw::Bool>(shape);
    const lw::Compare<F32> plan(x->info(), limit->info(), y->info(), {lw::CompareKind::less});
    return Race{job_of(plan, x, limit, y), {}, copy_limit(x->values().size_bytes())};
  });
  add(name_of<F32, Plain>("where", label), [=] {
    const auto x = random_tensor<F32>(shape), filler = random_tensor<F32>({}), y = random_tensor<F32>(shape);
    const auto mask = random_tensor<lw::Bool>(mask_shape);
    for (std::uint8_t& truth : mask->values()) truth &= 1U;
    const lw::Where<F32> plan(mask->info(), x->info(), filler->info(), y->info());
    return Race{job_of(plan, mask, x, filler, y), {}, copy_limit(y->values().size_bytes())};
  });
}

const Suite suite([] {
  using Slice = lw::Slice<F32>;
  using Tile = lw::Tile<F32>;
  using Pad = lw::Pad<F32>;
  add_gather(30522, 384, 256);
  add_gather(8000, 64, 2048);
  add_gather(4096, 16, 8192);
  add_mover<Slice>("third_of_qkv", {257, 1152}, {.start = {0, 384}, .stop = {257, 768}});
  add_mover<Slice>("half_of_heads", {12, 257, 64}, {.start = {0, 0, 32}});
  add_mover<Slice>("every_other_pixel", {112, 112, 32}, {.step = {2, 2, 1}});
  add_mover<Slice>("every_other_column", {3, 224, 224}, {.step = {1, 1, 2}});
  add_mover<Slice>("mirror", {3, 224, 224}, {.step = {1, 1, -1}});
  add_mover<Tile>("heads", {2, 1, 257, 64}, {{1, 4, 1, 1}});
  add_mover<Tile>("rows", {1500, 32}, {{1, 2}});
  add_mover<Tile>("columns", {1500, 1}, {{1, 64}});
  for (const auto& [label, mode] :
       {std::pair{"reflect", lw::PadMode::reflect}, {"edge", lw::PadMode::edge}, {"wrap", lw::PadMode::wrap}}) {
    add_mover<Pad>(label + std::string("_pixels"), {56, 56, 64}, {{1, 1, 0}, {1, 1, 0}, 0, mode});
    add_mover<Pad>(label + std::string("_planes"), {3, 224, 224}, {{0, 3, 3}, {0, 3, 3}, 0, mode});
    add_mover<Pad>(label + std::string("_signal"), {160000}, {{200}, {200}, 0, mode});
  }
  add_masks("by_key", {12, 128, 128}, {128});
  add_masks("by_query_and_key", {12, 128, 128}, {128, 128});
});

}  // namespace
}  // namespace bench
