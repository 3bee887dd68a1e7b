// Networks: building, compiling and running them, with every operator available as a node.
#pragma once

#include "lanewise/lanewise.hpp"
#include "lanewise/net/compile.hpp"
#include "lanewise/net/network.hpp"
#include "lanewise/net/runner.hpp"
