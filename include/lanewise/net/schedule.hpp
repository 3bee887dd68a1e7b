// What the source of an exported model includes, beside its operators.
#pragma once

#include "lanewise/run/schedule.hpp"
