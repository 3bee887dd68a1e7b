#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const auto tokens = lw::Tensor<lw::I64>::of({4}, {101, 2054, 102, 0});
const auto used = lw::compare(tokens, lw::Tensor<lw::I64>::of({}, {0}), {lw::CompareKind::not_equal});
const auto positions = lw::cumulative_sum(lw::cast<lw::I32>(used), {.exclusive = true});
const auto scores = lw::where(used, lw::Tensor<lw::F32>({4}), lw::Tensor<lw::F32>::of({}, {-1e9f}));
}
