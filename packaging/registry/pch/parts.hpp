// Precompiled for the parts of the registry.
#include "lanewise/net/registry/part.hpp"
#include "lanewise/ops/copy.hpp"
