#include "evaluate.hpp"

namespace fashion_mnist {

template Score evaluate<lw::F32, lw::NCHW>(const TestSet&);
template Score evaluate<lw::F32, lw::NHWC>(const TestSet&);
template Score evaluate<lw::QS16, lw::NCHW>(const TestSet&);
template Score evaluate<lw::QS16, lw::NHWC>(const TestSet&);

}  // namespace fashion_mnist
