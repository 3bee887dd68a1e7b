// --expect: runs a network once, and compares its outputs with those that the model's own framework gave.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "lanewise/passes/compile.hpp"
#include "tensor_file.hpp"

struct ExpectationFlags {
  std::vector<std::string> files;  // One for each output, or none at all.
  std::optional<double> tolerance;
};

std::vector<Argument> expectation_arguments(ExpectationFlags& flags);

// Prints a line for each output if all agree. Otherwise it throws an error that says where they differ, and what to
// try. It does nothing if there are no files. `quantised_weights` is the model's.
void check_expectation(const lanewise::Network& network, std::size_t quantised_weights,
                       const lanewise::CompileOptions& options, const std::vector<TensorFile>& inputs,
                       const ExpectationFlags& flags);
