// Reading, scaling and drawing on a photograph, through CImg.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lanewise/core/boxes.hpp"

// Rows of red, green and blue bytes.
struct Picture {
  // From a JPEG or a PNG, turned the way that the camera was held.
  static Picture read(const std::string& path);

  Picture stretched(std::size_t new_width, std::size_t new_height) const;

  std::size_t width = 0, height = 0;
  std::vector<std::uint8_t> pixels;
};

// The corners run from 0 to 1.
struct LabelledBox {
  lanewise::BoundingBox box;
  std::string label;
};

void write_png(const std::string& path, const Picture& picture, const std::vector<LabelledBox>& boxes);
