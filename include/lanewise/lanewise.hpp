// Every operator. Each header under ops/ may be included alone instead.
#pragma once

#include "lanewise/catalogue/operators.hpp"
#include "lanewise/core/quantisation.hpp"
#include "lanewise/version.hpp"
