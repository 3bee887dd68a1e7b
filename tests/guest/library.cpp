// With program.cpp: two source files that include everything, for each compiler that .ci/guest tries.
#include "everything.hpp"

namespace lw = lanewise;

// The registry instantiates the rest.
template class lw::BatchNorm<lw::QS8, lw::NCHW>;
template class lw::Conv2d<lw::QS16, lw::NCHW>;
template class lw::DepthwiseConv2d<lw::QS16, lw::NCHW>;
template class lw::Lcn<lw::QS16, lw::NHWC>;
template class lw::Copy<lw::F32>;
template class lw::DecodeBoxes<>;
template class lw::Nms<>;
template class lw::Broadcast<lw::Bool>;
template class lw::Cast<lw::F32, lw::I64>;
template class lw::Gather<lw::F32, lw::I64>;
template class lw::GatherElements<lw::QS8>;
template class lw::GatherNd<lw::I32>;
template class lw::IntegerMatMul<lw::QASYMM8>;
template class lw::OneHot<lw::F32>;
template class lw::Slice<lw::QS16>;
template class lw::Tile<lw::I64>;
template class lw::Triangle<lw::F32>;
template class lw::ClassNms<>;
template class lw::NonZero<lw::NHWC>;
template class lw::Random<>;
template class lw::Range<lw::F64>;
template class lw::Unique<lw::QASYMM8>;
template void lw::Schedule::add<lw::Softmax<lw::F32>::OnlyRows>(TensorList, TensorList, const lw::SoftmaxOptions&,
                                                                WeightsList);

float sum_in_a_network(const lw::Tensor<lw::F32>& values) {
  lw::Network network;
  network.add_input("values", values.info());
  network.add<lw::Reduce<lw::F32>>("sum", {"values"});
  network.add_output("total", "sum");
  float total[1] = {};
  lw::Runner(lw::compile(network).value()).run({values}, {total});
  return total[0];
}

std::string refusal_of_an_empty_model() { return lw::read_model(std::span<const std::byte>()).message(); }
