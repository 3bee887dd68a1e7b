#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32> x({4, 64});
const auto grown = lw::unary(x, {lw::UnaryKind::exp});
const auto powers = lw::pow(grown, x);
}
