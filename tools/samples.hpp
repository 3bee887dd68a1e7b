// The .npy files of --calibrate, and which input of the model each one feeds.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "lanewise/io/model_port.hpp"
#include "lanewise/quantise/options.hpp"

// A folder with a file for each sample, or with a subfolder for each that has a file for each input. A file may also
// stack several samples along its first axis.
class SampleFolder {
 public:
  using Inputs = std::vector<lanewise::ModelPort>;

  // The path may also be that of one file.
  explicit SampleFolder(const std::filesystem::path& path);

  std::vector<std::filesystem::path> all_files() const;

  // The shape that the first sample gives each input, without any axis of stacking and with any missing batch axis.
  // `known` are the extents that the user has given.
  std::vector<lanewise::Shape> shapes(const Inputs& inputs, const lanewise::NamedExtents& known) const;

  // The files of the first sample, one for each input.
  std::vector<std::string> first_files(const Inputs& inputs) const { return files(entries(inputs)[0], inputs); }

  // Each file gives the inputs' open extents values of its own. The inputs' shapes have the most that those can be.
  lanewise::Samples samples(const Inputs& inputs) const;

 private:
  // A file or a folder for each sample, or for each stack of them.
  std::vector<std::filesystem::path> entries(const Inputs& inputs) const;
  static std::vector<std::string> files(const std::filesystem::path& entry, const Inputs& inputs);

  std::filesystem::path path_;
  std::vector<std::filesystem::path> listed_;
};
