// The names of a model's classes, from a text file.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

// One name for each class, empty where the file skips it. The lines may be numbered from 0 or 1, and the first may
// stand for the background. Throws if the file does not fit that many classes, or could be read in two ways.
std::vector<std::string> read_labels(const std::string& path, std::size_t classes);
