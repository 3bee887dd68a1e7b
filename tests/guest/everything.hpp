#pragma once

#include "lanewise/core/print.hpp"
#include "lanewise/io/tflite.hpp"
#include "lanewise/lanewise.hpp"
#include "lanewise/net/net.hpp"
#include "lanewise/net/registry/full.hpp"

float sum_in_a_network(const lanewise::Tensor<lanewise::F32>& values);
