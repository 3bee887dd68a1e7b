// Precompiled for clang-tidy, which then need not read the library again for each file.
#include "harness/catch.hpp"
#include "lanewise/net/net.hpp"
#include "system.hpp"
