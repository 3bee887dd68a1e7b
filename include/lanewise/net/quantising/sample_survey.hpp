// Finds sets of samples that cannot be typical inputs: ones that hold no signal, and ones with a sample that was
// prepared differently from the rest, such as an image that was not divided by 255.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lanewise/net/quantising/ranges.hpp"
#include "lanewise/net/quantising/sample_run.hpp"

namespace lanewise::detail {

class SampleSurvey {
 public:
  explicit SampleSurvey(const CompiledNetwork& network) : network_(network), sizes_(network.input_count()) {}

  // The sample must suit the network's inputs.
  void add(const Sample& sample) {
    if (names_.empty()) {
      for (const Constant& input : sample.inputs) first_.push_back(input.shape().elements() == 1 ? input : Constant());
    }
    for (std::size_t k = 0; k < sample.inputs.size(); ++k) {
      const Constant& input = sample.inputs[k];
      if (!varies(input, first_[k])) continue;
      any_varies_ = true;
      if (input.info().is<F32>()) add_size(sizes_[k], input.values<float>());
    }
    names_.push_back(sample.name);
  }

  Failure verdict() {
    if (!any_varies_ && !sizes_.empty())
      return error({"quantise: every sample is constant, so they give no ranges; expected typical inputs"});
    for (std::size_t k = 0; k < sizes_.size(); ++k) {
      std::vector<Size>& sizes = sizes_[k];
      if (sizes.size() < 3) continue;
      std::ranges::sort(sizes, {}, &Size::magnitude);
      const Size &largest = sizes.back(), &next = sizes[sizes.size() - 2];
      if (largest.magnitude > most_ratio * next.magnitude) return outlier(k, largest, "at most", next);
      // A few numbers can all be near 0 by chance.
      const bool many = network_.input(k).outputs[0].shape.elements() >= 4;
      if (many && sizes[1].magnitude > most_ratio * sizes[0].magnitude)
        return outlier(k, sizes[0], "at least", sizes[1]);
    }
    return {};
  }

 private:
  static constexpr float most_ratio = 50;

  // The largest magnitude in one input of one sample.
  struct Size {
    float magnitude;
    std::size_t sample;
  };

  // Whether its elements differ from each other. A single element is compared with that of the first sample.
  static bool varies(const Constant& input, const Constant& first) {
    const std::span<const std::byte> bytes = input.bytes();
    if (first.present()) return !std::ranges::equal(bytes, first.bytes());
    if (input.info().is<F32>())  // 0 and -0 have different bytes.
      return std::ranges::adjacent_find(input.values<float>(), std::not_equal_to()) != input.values<float>().end();
    const std::size_t size = input.info().element_size;
    return !bytes.empty() && std::memcmp(bytes.data(), bytes.data() + size, bytes.size() - size) != 0;
  }

  // Masks are left out, since they have no scale.
  void add_size(std::vector<Size>& sizes, std::span<const float> values) const {
    const auto [least, greatest] = std::ranges::minmax(values);
    const ValueRange range{std::min(least, 0.0F), std::max(greatest, 0.0F)};
    if (range.magnitude() > 0 && !range.holds_mask()) sizes.push_back({range.magnitude(), names_.size()});
  }

  Error outlier(std::size_t input, const Size& own, const char* bound, const Size& nearest) const {
    return sample_error(
        names_[own.sample],
        {"its scale is far from the other samples': input '", network_.input(input).name, "' reaches ", own.magnitude,
         ", and theirs reach ", bound, " ", nearest.magnitude, "; prepare it as they were prepared, or leave it out"});
  }

  const CompiledNetwork& network_;
  std::vector<std::vector<Size>> sizes_;  // For each input.
  std::vector<std::string> names_;
  std::vector<Constant> first_;  // The first sample's inputs that have one element.
  bool any_varies_ = false;
};

}  // namespace lanewise::detail
