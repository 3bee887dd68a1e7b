#include "picture.hpp"

#include <algorithm>
#include <stdexcept>

#include <vips/vips8>

namespace {

using vips::VImage;

// The first line of libvips' message is the cause.
std::runtime_error failure(const std::string& what, const vips::VError& error) {
  const std::string message = error.what();
  return std::runtime_error(what + ": " + message.substr(0, message.find('\n')));
}

// Reads the header alone. A JPEG's missing data is only a warning to its decoder, which fills the gap with grey.
VImage open_image(const std::string& path) {
  const auto options = [](VipsFailOn level) {
    return VImage::option()->set("access", VIPS_ACCESS_SEQUENTIAL)->set("fail_on", level);
  };
  if (vips_foreign_is_a("jpegload", path.c_str())) return VImage::jpegload(path.c_str(), options(VIPS_FAIL_ON_WARNING));
  if (vips_foreign_is_a("pngload", path.c_str())) return VImage::pngload(path.c_str(), options(VIPS_FAIL_ON_ERROR));
  throw std::runtime_error(path + " is not a JPEG or a PNG");
}

// Transparent parts show white.
VImage rgb_bytes(const VImage& image) {
  if (image.interpretation() == VIPS_INTERPRETATION_CMYK) {
    const VImage light = image.invert();
    return (light.extract_band(0, VImage::option()->set("n", 3)) * light[3] / 255)
        .cast(VIPS_FORMAT_UCHAR)
        .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_sRGB));
  }
  const VImage colour = image.colourspace(VIPS_INTERPRETATION_sRGB);
  return colour.has_alpha() ? colour.flatten(VImage::option()->set("background", std::vector<double>{255})) : colour;
}

VImage lettering(const std::string& text, int size) {
  using Text = std::unique_ptr<char, void (*)(void*)>;
  const Text valid(g_utf8_make_valid(text.c_str(), -1), g_free), markup(g_markup_escape_text(valid.get(), -1), g_free);
  return VImage::text(markup.get(), VImage::option()->set("font", ("sans " + std::to_string(size)).c_str()));
}

void draw(const VImage& canvas, const LabelledBox& box) {
  const std::vector<double> yellow = {255, 220, 0}, black = {0, 0, 0};
  const int pen = std::max(std::max(canvas.width(), canvas.height()) / 250, 2);
  const auto pixel = [](float at, int extent) {
    return static_cast<int>((at > 0 ? std::min(at, 1.0F) : 0) * static_cast<float>(extent - 1));
  };
  const int left = pixel(box.xmin, canvas.width()), width = pixel(box.xmax, canvas.width()) - left + 1;
  const int top = pixel(box.ymin, canvas.height()), height = pixel(box.ymax, canvas.height()) - top + 1;
  for (int i = 0; i < pen && 2 * i < std::min(width, height); ++i) {
    canvas.draw_rect(yellow, left + i, top + i, width - 2 * i, height - 2 * i);
  }
  const VImage text = lettering(box.label, 8 * pen);
  canvas.draw_rect(yellow, left, top, text.width() + 4 * pen, text.height() + 4 * pen,
                   VImage::option()->set("fill", true));
  canvas.draw_mask(black, text, left + 2 * pen, top + 2 * pen);
}

}  // namespace

Picture::Picture(const std::string& path) try {
  if (VIPS_INIT("detect") != 0) throw std::runtime_error(vips_error_buffer());
  // Its warnings only repeat the error that follows them.
  g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {}, nullptr);
  const VImage image = open_image(path);
  if (std::int64_t{image.width()} * image.height() > max_pixels) {
    throw std::runtime_error(path + " is " + std::to_string(image.width()) + " by " + std::to_string(image.height()) +
                             " pixels; the limit is " + std::to_string(max_pixels / 1'000'000) + " million pixels");
  }
  image_ = std::make_shared<VImage>(rgb_bytes(image).copy_memory().autorot());
} catch (const vips::VError& error) {
  throw failure(path + " is damaged or cut short", error);
}

// A gap of 1 averages whole blocks of pixels first, which keeps fine detail from turning into noise.
std::vector<std::uint8_t> Picture::stretched(std::size_t width, std::size_t height) const {
  const double across = static_cast<double>(width) / image_->width();
  const double down = static_cast<double>(height) / image_->height();
  const VImage scaled =
      image_->resize(across, VImage::option()->set("vscale", down)->set("kernel", VIPS_KERNEL_LINEAR)->set("gap", 1.0))
          .embed(0, 0, static_cast<int>(width), static_cast<int>(height),
                 VImage::option()->set("extend", VIPS_EXTEND_COPY))
          .copy_memory();
  const auto* const pixels = static_cast<const std::uint8_t*>(scaled.data());
  return {pixels, pixels + 3 * width * height};
}

void Picture::write_png(const std::string& path, const std::vector<LabelledBox>& boxes) const try {
  const VImage canvas = image_->copy().copy_memory();
  for (auto box = boxes.rbegin(); box != boxes.rend(); ++box) draw(canvas, *box);
  canvas.pngsave(path.c_str());
} catch (const vips::VError& error) {
  throw failure("cannot write " + path, error);
}
