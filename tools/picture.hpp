// Reading, scaling and drawing on a photograph, through libvips.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace vips {
class VImage;
}

// The corners run from 0 to 1.
struct LabelledBox {
  float ymin = 0, xmin = 0, ymax = 0, xmax = 0;
  std::string label;
};

class Picture {
 public:
  static constexpr std::int64_t max_pixels = 128'000'000;

  // From a JPEG or a PNG, turned the way that the camera was held. Throws if the file is damaged or too large.
  explicit Picture(const std::string& path);

  // Rows of red, green and blue bytes.
  std::vector<std::uint8_t> stretched(std::size_t width, std::size_t height) const;

  void write_png(const std::string& path, const std::vector<LabelledBox>& boxes) const;

 private:
  std::shared_ptr<const vips::VImage> image_;
};
