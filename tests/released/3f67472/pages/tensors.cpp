#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32, lw::NHWC> image({1, 55, 55, 96});
const auto normalised = lw::lrn(image, {.size = 5, .alpha = 1e-4f, .beta = 0.75f});
{
using Lrn = lw::Lrn<lw::QS8, lw::NCHW>;
const Lrn::Info info({1, 64, 56, 56}, {.fraction_bits = 3});
if (const lw::Status status = Lrn::validate(info, info, {.size = 3}); !status) std::puts(status.message());

const Lrn plan(info, info, {.size = 3});
std::vector<std::int8_t> input(info.shape.elements()), output(input.size());
std::vector<std::byte> workspace(plan.workspace_size());
plan.run(lw::view(info, input), lw::view(info, output), {.workspace = workspace});
}}
