// Writes several files that belong together, and never over one that would be a loss.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

using Paths = std::vector<std::filesystem::path>;

struct NewFile {
  std::filesystem::path path;
  std::span<const std::byte> bytes;
  bool replaceable = false;  // Whether the file now at that path, if any, was written by an earlier run.
};

// False if the file cannot be read.
bool file_starts_with(const std::filesystem::path& path, std::string_view mark);

// Throws if `path` is one of the files that the program read, by any spelling, symbolic link or hard link.
void check_not_read(const std::filesystem::path& path, const Paths& read);

// Replaces none until all have been written in full beside their targets, and makes any folder that is missing. It
// refuses a target that is among `read`, or that has contents and is not replaceable.
void replace_files(const std::vector<NewFile>& files, const Paths& read);
