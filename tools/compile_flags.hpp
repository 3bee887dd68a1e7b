// The flags that turn passes off and set the size limits.
#pragma once

#include <vector>

#include "command_line.hpp"
#include "lanewise/passes/compile.hpp"

std::vector<Argument> compile_arguments(lanewise::CompileOptions& options);
