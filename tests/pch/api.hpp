// Precompiled for the tests of the typed API.
#include "harness/check.hpp"
#include "lanewise/lanewise.hpp"
