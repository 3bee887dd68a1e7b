// CompiledNetwork and Runner alone, for a file that only runs a network. It includes no operator and no pass.
#pragma once

#include "lanewise/graph/runner.hpp"
