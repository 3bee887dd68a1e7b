// Runner, with the operators that programs count on this header for. net.hpp has them all, and running.hpp none.
#pragma once

#include "lanewise/net/network.hpp"
#include "lanewise/net/running.hpp"
#include "lanewise/ops/pad.hpp"
#include "lanewise/ops/reshape.hpp"
