// A std::vector, an Eigen matrix and an mdspan as operands, with no copy.
#include <cstddef>
#include <cstdio>
#include <iostream>
#include <span>
#include <vector>

#include <Eigen/Core>
#include <experimental/mdspan>  // <mdspan> from C++23.

#include "lanewise/ops/copy.hpp"
#include "lanewise/ops/softmax.hpp"

namespace lw = lanewise;
namespace md = std::experimental;

int main() try {
  const lw::TensorInfo<lw::F32> info({2, 3});
  const std::vector<float> logits{1, 2, 3, 0, 0, 0};

  // Dense views are row-major. Eigen's default is not, so say so.
  Eigen::Matrix<float, 2, 3, Eigen::RowMajor> shares;
  const auto eigen_view = lw::view(info, std::span(shares.data(), static_cast<std::size_t>(shares.size())));
  lw::Softmax<lw::F32>(info, info).run(lw::view(info, logits), eigen_view);
  std::cout << shares << '\n';

  // Any other order is a strided view.
  std::vector<float> storage(6);
  const md::mdspan<float, md::dextents<std::size_t, 2>, md::layout_left> columns(storage.data(), 2, 3);
  const std::span values(columns.data_handle(), columns.mapping().required_span_size());
  lw::Copy<lw::F32>(info, info).run(eigen_view, lw::view(info, values, {columns.stride(0), columns.stride(1)}));
  return storage[4] == shares(0, 2) ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
