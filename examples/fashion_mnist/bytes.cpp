#include "evaluate.hpp"

namespace fashion_mnist {

template Score evaluate<lw::QS8, lw::NCHW>(const TestSet&);
template Score evaluate<lw::QS8, lw::NHWC>(const TestSet&);
template Score evaluate<lw::QASYMM8, lw::NCHW>(const TestSet&);
template Score evaluate<lw::QASYMM8, lw::NHWC>(const TestSet&);
template Score evaluate<lw::QASYMM8_SIGNED, lw::NCHW>(const TestSet&);
template Score evaluate<lw::QASYMM8_SIGNED, lw::NHWC>(const TestSet&);

}  // namespace fashion_mnist
