// Networks: building, compiling and running them, with every operator available as a node.
#pragma once

#include "lanewise/lanewise.hpp"
#include "lanewise/net/running.hpp"
