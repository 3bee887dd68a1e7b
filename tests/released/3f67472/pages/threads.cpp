#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;
#include <lanewise/core/openmp.hpp>  // Build with -fopenmp.
void page() {


lw::Tensor<lw::F32, lw::NHWC> x({1, 55, 55, 96}), y(x.info());
const lw::Lrn<lw::F32, lw::NHWC> plan(x.info(), y.info());

lw::OpenMpPool pool(4);
std::vector<std::byte> workspace(plan.workspace_size(pool.threads()));
plan.run(x, y, {.executor = pool, .workspace = workspace});
}
