// What the source of an exported model includes if its weights are in a file.
#pragma once

#include "lanewise/run/weights_file.hpp"
