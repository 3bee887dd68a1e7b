// What the parts of the full registry share. Each is a header here that defines one function.
//
// They are inline, so including full.hpp is enough. To compile them once and in parallel instead, define
// LANEWISE_COMPILED_REGISTRY everywhere, and give each part a source file that includes it.
#pragma once

#include "lanewise/net/registry.hpp"
#include "lanewise/simd/isa.hpp"

#if defined(LANEWISE_COMPILED_REGISTRY)
#define LANEWISE_REGISTRY_PART
#else
#define LANEWISE_REGISTRY_PART inline
#endif
