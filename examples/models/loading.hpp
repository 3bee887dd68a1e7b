// From the flags that run_model and export_model share to the network that they describe.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "calibration.hpp"
#include "command_line.hpp"
#include "inputs.hpp"
#include "lanewise/net/node_list.hpp"

struct ModelFlags {
  std::string path;
  InputFlags inputs;
  CalibrationFlags calibration;
};

// The model, which is a positional argument, and its flags, followed by the program's own.
std::vector<Argument> model_arguments(ModelFlags& flags, const std::vector<Argument>& others);

struct LoadedNetwork {
  lanewise::Network network;
  std::vector<TensorFile> files;             // Of --input: one for each input of the network, or none at all.
  std::chrono::steady_clock::duration time;  // To read the model and build the network, but not to calibrate it.
};

LoadedNetwork load_network(const ModelFlags& flags);
