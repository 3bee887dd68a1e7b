// What the header of an exported model includes. It has no kernel, and no xsimd.
#pragma once

#include "lanewise/run/exported.hpp"
