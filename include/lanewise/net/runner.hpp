// Runner, with the operators that programs expect this header to include. For every operator include net.hpp, and for
// none include running.hpp.
#pragma once

#include "lanewise/net/network.hpp"
#include "lanewise/net/running.hpp"
#include "lanewise/ops/pad.hpp"
#include "lanewise/ops/reshape.hpp"
