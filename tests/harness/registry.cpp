// This is compiled for each instruction set, with the parts of the registry.
#include "harness/plan.hpp"
#include "lanewise/net/registry/full.hpp"

const lanewise::Registry& test::registry() { return lanewise::full_registry(); }
