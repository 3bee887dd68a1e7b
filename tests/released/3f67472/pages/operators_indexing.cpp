#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> table({30522, 384});
const auto tokens = lw::Tensor<lw::I64>::of({3}, {101, 2054, 102});
const auto embedded = lw::gather(table, tokens);
const auto backwards = lw::slice(embedded, {.step = {-1, 1}});
const auto [values, indices] = lw::top_k(backwards, {.k = 5});
{
const lw::Tensor<lw::F32> table({100, 8});
const auto tokens = lw::Tensor<lw::I64>::of({2}, {7, 100});
lw::Tensor<lw::F32> rows({2, 8});
const lw::Gather<lw::F32, lw::I64> plan(table.info(), tokens.info(), rows.info());
if (!plan.run(table, tokens, rows)) std::puts("a token is not in the vocabulary");
}}
