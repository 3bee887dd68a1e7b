// Network, with the operators that programs expect this header to include. For every operator include net.hpp, and for
// none include node_list.hpp.
#pragma once

#include "lanewise/net/node_list.hpp"
#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/batch_norm.hpp"
#include "lanewise/ops/concat.hpp"
#include "lanewise/ops/conv2d.hpp"
#include "lanewise/ops/decode_boxes.hpp"
#include "lanewise/ops/depthwise_conv2d.hpp"
#include "lanewise/ops/detection.hpp"
#include "lanewise/ops/elementwise.hpp"
#include "lanewise/ops/fully_connected.hpp"
#include "lanewise/ops/lcn.hpp"
#include "lanewise/ops/lrn.hpp"
#include "lanewise/ops/lstm.hpp"
#include "lanewise/ops/nms.hpp"
#include "lanewise/ops/reduce.hpp"
#include "lanewise/ops/resize.hpp"
#include "lanewise/ops/softmax.hpp"
#include "lanewise/ops/split.hpp"
