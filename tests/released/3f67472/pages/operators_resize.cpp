#include <cstdio>
#include <vector>
#include <lanewise/lanewise.hpp>
namespace lw = lanewise;

void page() {
const lw::Tensor<lw::F32, lw::NHWC> x({1, 14, 14, 6});
const auto larger = lw::resize(x, {.size = {28, 28}, .half_pixel_centers = true});
const auto smaller = lw::resize(x, {.kind = lw::ResizeKind::bicubic,
                                    .coordinates = lw::ResizeCoordinates::half_pixel,
                                    .scales = {0.5F, 0.5F},
                                    .antialias = true});
}
