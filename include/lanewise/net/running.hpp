// Building, compiling and running networks, with no operator. Include each operator's header too.
#pragma once

#include "lanewise/graph/runner.hpp"
#include "lanewise/passes/compile.hpp"
