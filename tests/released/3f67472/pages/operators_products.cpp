#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> q({1, 128, 12, 32}), k({1, 128, 12, 32});  // [batch, tokens, heads, depth]
const auto scores = lw::matmul(q, k, {.a_order = {0, 2, 1, 3}, .b_order = {0, 2, 3, 1}});  // [1, 12, 128, 128]
{
const auto a = lw::Tensor<lw::QASYMM8>::of({2}, {130, 120}, {1, 0}), b = lw::Tensor<lw::QASYMM8>::of({2}, {15, 7}, {1, 0});
const auto a_zero = lw::Tensor<lw::QASYMM8>::of({1}, {128}, {1, 0}), b_zero = lw::Tensor<lw::QASYMM8>::of({1}, {10}, {1, 0});
const lw::Tensor<lw::I32> sum = lw::integer_matmul(a, b, a_zero, b_zero);  // 34
}}
