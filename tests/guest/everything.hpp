#pragma once

#include "lanewise/core/print.hpp"
#include "lanewise/io/model.hpp"
#include "lanewise/lanewise.hpp"
#include "lanewise/net/all_passes.hpp"
#include "lanewise/net/net.hpp"
#include "lanewise/net/print.hpp"
#include "lanewise/net/quantise.hpp"
#include "lanewise/net/schedule.hpp"
#include "lanewise/net/write_source.hpp"

float sum_in_a_network(const lanewise::Tensor<lanewise::F32>& values);
std::string refusal_of_an_empty_model();
