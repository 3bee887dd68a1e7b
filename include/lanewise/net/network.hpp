// Network alone, for a file that only builds one. Include each operator's header too.
#pragma once

#include "lanewise/graph/network.hpp"
