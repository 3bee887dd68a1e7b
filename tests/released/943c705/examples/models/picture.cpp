#include "picture.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string_view>

#define cimg_display 0
#define cimg_verbosity 0
#define cimg_use_jpeg
#define cimg_use_png
#include <CImg.h>

namespace {

using Planes = cimg_library::CImg<float>;
using Bytes = cimg_library::CImg<std::uint8_t>;

// CImg's four axes are x, y, z and channel, innermost first.
Bytes planes_of(const Picture& picture) {
  return Bytes(picture.pixels.data(), 3, static_cast<unsigned>(picture.width), static_cast<unsigned>(picture.height))
      .permute_axes("yzcx");
}

Picture picture_of(const Planes& planes) {
  const Bytes bytes = Bytes(planes.get_round()).permute_axes("cxyz");
  return {static_cast<std::size_t>(planes.width()),
          static_cast<std::size_t>(planes.height()),
          {bytes.begin(), bytes.end()}};
}

// Transparent parts show white.
Planes read_png(const std::string& path) {
  unsigned bits = 8;
  Planes planes = Planes::get_load_png(path.c_str(), &bits);
  if (bits == 16) planes /= 257;
  if (const int last = planes.spectrum() - 1; last % 2 == 1)
    planes = (planes.get_channels(0, last - 1) - 255).mul(planes.get_channel(last) / 255) + 255;
  return planes;
}

Planes read_jpeg(const std::string& path) {
  Planes planes = Planes::get_load_jpeg(path.c_str());
  if (planes.spectrum() == 4) planes = planes.get_channels(0, 2).mul(planes.get_channel(3) / 255);  // Inverted CMYK.

  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_data_new_from_file(path.c_str()), exif_data_unref);
  const ExifEntry* const entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return planes;
  const int turn = (exif_get_short(entry->data, exif_data_get_byte_order(exif.get())) - 1) & 7;
  if (turn >= 4) planes.permute_axes("yxzc");
  constexpr const char* mirrors[] = {"", "x", "xy", "y"};
  return planes.mirror(mirrors[turn % 4]);
}

}  // namespace

Picture Picture::read(const std::string& path) {
  const char* const found = cimg_library::cimg::ftype(nullptr, path.c_str());
  const std::string_view type = found != nullptr ? found : "";
  if (type != "png" && type != "jpg") throw std::runtime_error(path + " is not a JPEG or a PNG");
  Planes planes = type == "png" ? read_png(path) : read_jpeg(path);
  return picture_of(planes.resize(-100, -100, 1, 3));
}

// Averaging when it shrinks keeps fine detail from turning into noise.
Picture Picture::stretched(std::size_t new_width, std::size_t new_height) const {
  constexpr int average = 2, linear = 3;
  return picture_of(Planes(planes_of(*this))
                        .resize(static_cast<int>(new_width), -100, 1, 3, new_width < width ? average : linear)
                        .resize(-100, static_cast<int>(new_height), 1, 3, new_height < height ? average : linear));
}

void write_png(const std::string& path, const Picture& picture, const std::vector<LabelledBox>& boxes) {
  constexpr std::uint8_t yellow[] = {255, 220, 0}, black[] = {0, 0, 0};
  Bytes canvas = planes_of(picture);
  const int pen = std::max(std::max(canvas.width(), canvas.height()) / 250, 2);
  const auto pixel = [](float at, int extent) {
    return static_cast<int>((at > 0 ? std::min(at, 1.0F) : 0) * static_cast<float>(extent - 1));
  };
  for (auto item = boxes.rbegin(); item != boxes.rend(); ++item) {
    const int left = pixel(item->box.xmin, canvas.width()), right = pixel(item->box.xmax, canvas.width());
    const int top = pixel(item->box.ymin, canvas.height()), bottom = pixel(item->box.ymax, canvas.height());
    for (int i = 0; i < pen; ++i) canvas.draw_rectangle(left + i, top + i, right - i, bottom - i, yellow, 1, ~0U);
    canvas.draw_text(left, top, " %s ", black, yellow, 1, static_cast<unsigned>(11 * pen), item->label.c_str());
  }
  canvas.save_png(path.c_str());
}
