// Writes several files that belong together.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

struct NewFile {
  std::filesystem::path path;
  std::span<const std::byte> bytes;
};

// Replaces none until all have been written in full beside their targets, and makes any folder that is missing. None
// may be `source`, which they were made from.
void replace_files(const std::vector<NewFile>& files, const std::filesystem::path& source);
