// Local contrast normalisation of quantised values, in double precision.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "lanewise/core/layout.hpp"
#include "lanewise/core/memory/buffer.hpp"
#include "lanewise/core/room.hpp"
#include "lanewise/kernels/precise/path.hpp"
#include "lanewise/spec/lcn.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

class PreciseLcn {
 public:
  // A local mean sums differences that may cancel. Relative to the divisor, those differences are largest in an image
  // that is a linear ramp, because a ramp differs from its local mean only within a few sigmas of its two ends.
  static double float_error(const Signature& /*tensors*/, const ImageExtents& image, const LcnOptions& options) {
    const double reach = std::clamp(double{options.sigma}, 1.0, std::max(options.size / 4.0, 1.0));
    return (64 + 2 * static_cast<double>(std::max(image.height, image.width)) / reach) * float_rounding;
  }

  PreciseLcn(const Signature& tensors, const ImageExtents& image, const LcnOptions& options)
      : image_(image),
        planar_(tensors.inputs[0].layout == NCHW::name),
        together_(options.region == NormRegion::across_channels ? image.channels : 1),
        threshold_(options.threshold),
        bell_(std::min(to_size(options.size / 2) + 1, std::max(image.height, image.width)), tensors.memory) {
    for (std::size_t away = 0; away < bell_.size(); ++away) {
      const double sigmas = static_cast<double>(away) / double{options.sigma};
      bell_[away] = std::exp(-sigmas * sigmas / 2);
    }
  }

  std::size_t allocated() const { return table_bytes(bell_); }

  // A unit is the channels of one image that are normalised together. Scratch holds four planes.
  Work work() const {
    return {image_.batch * (image_.channels / together_), saturating_product(pixels(), 32 * (together_ + bell_.size())),
            saturating_product(pixels(), 4 * sizeof(double))};
  }

  void run(const PreciseTensors& tensors, Interval units, double* scratch) const {
    for (std::size_t unit = units.first; unit < units.last; ++unit) normalise(tensors, unit * together_, scratch);
  }

 private:
  std::size_t pixels() const { return image_.height * image_.width; }

  // `first` is the unit's first channel, counted as image * channels + channel. Values are in steps and are multiplied
  // by the number of channels normalised together, so that a pixel's mean over them is a whole number. The local mean
  // is measured from the pixel's own mean, and so is exactly 0 in a flat region.
  void normalise(const PreciseTensors& tensors, std::size_t first, double* scratch) const {
    const std::size_t size = pixels(), channels = image_.channels;
    double *const sums = scratch, *const means = sums + size, *const squares = means + size;
    double* const spare = squares + size;
    const auto count = static_cast<double>(together_);
    const auto element = [&](std::size_t c, std::size_t p) {
      return planar_ ? (first + c) * size + p : (first / channels * size + p) * channels + first % channels + c;
    };
    const auto centred = [&](std::size_t c, std::size_t p) {
      return (count * tensors.steps(element(c, p)) - sums[p]) - means[p];
    };
    std::fill_n(scratch, 3 * size, 0.0);
    for (std::size_t p = 0; p < size; ++p) {
      for (std::size_t c = 0; c < together_; ++c) sums[p] += tensors.steps(element(c, p));
    }
    blur(means, spare, sums);
    for (std::size_t p = 0; p < size; ++p) {
      for (std::size_t c = 0; c < together_; ++c) squares[p] += centred(c, p) * centred(c, p) / count;
    }
    blur(squares, spare, nullptr);
    double total = 0;
    for (std::size_t p = 0; p < size; ++p) total += std::sqrt(squares[p]);
    const double least = std::max(total / static_cast<double>(size), count * threshold_ / tensors.input.scale());
    for (std::size_t p = 0; p < size; ++p) {
      const double divisor = std::max(std::sqrt(squares[p]), least);
      for (std::size_t c = 0; c < together_; ++c) tensors.store(element(c, p), centred(c, p) / divisor);
    }
  }

  // Replaces each value by the weighted mean of the values around it. With `origins`, plane[p] stands for
  // plane[p] + origins[p], both before and after the blur.
  void blur(double* plane, double* spare, const double* origins) const {
    blur_along(plane, spare, origins, image_.width, 1);
    blur_along(spare, plane, origins, image_.height, image_.width);
  }

  void blur_along(const double* source, double* target, const double* origins, std::size_t extent,
                  std::size_t stride) const {
    for (std::size_t p = 0; p < pixels(); ++p) {
      const std::size_t centre = p / stride % extent;
      const Interval window = within_radius(centre, bell_.size() - 1, extent);
      double sum = 0, weights = 0;
      for (std::size_t k = window.first; k < window.last; ++k) {
        const std::size_t other = p - centre * stride + k * stride;
        const double weight = bell_[k > centre ? k - centre : centre - k];
        sum += weight * (source[other] + (origins == nullptr ? 0 : origins[other] - origins[p]));
        weights += weight;
      }
      target[p] = sum / weights;
    }
  }

  ImageExtents image_;
  bool planar_;
  std::size_t together_;
  double threshold_;
  Buffer<double> bell_;  // The Gaussian's weight at each distance.
};

}  // namespace lanewise::detail::inline LANEWISE_ISA
