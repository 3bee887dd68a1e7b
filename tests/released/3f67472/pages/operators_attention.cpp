#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> q({1, 8, 100, 64}), k({1, 2, 100, 64}), v({1, 2, 100, 64});
const auto y = lw::attention(q, k, v, {.causal = true});  // [1, 8, 100, 64]
}
