// From a folder of .npy samples to a quantised network.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "lanewise/net/quantising/options.hpp"

struct CalibrationFlags {
  std::string folder;
  lanewise::QuantiseOptions options;
  std::string last_option;  // Any other flag that was given, which needs the folder.
};

std::vector<Argument> calibration_arguments(CalibrationFlags& flags);

// A folder's .npy files, or if it has none, its subfolders with a file for each input.
class SampleFolder {
 public:
  explicit SampleFolder(const std::filesystem::path& folder);

  std::size_t size() const { return samples_.size(); }
  std::string name(std::size_t sample) const { return samples_[sample].string(); }

  // One for each of the inputs: the files that have their names, or else all of them in order.
  std::vector<std::string> files(std::size_t sample, const std::vector<std::string>& inputs) const;

 private:
  std::vector<std::filesystem::path> samples_;
};

// It draws a progress bar on standard error, and prints the report.
lanewise::Network calibrate(const lanewise::Network& network, const SampleFolder& folder,
                            lanewise::QuantiseOptions options);
