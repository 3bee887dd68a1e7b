// Finds sets of samples that cannot be typical inputs: ones that hold no signal, and ones with a sample that was
// prepared differently from the rest, such as an image that was not divided by 255.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/quantise/ranges.hpp"
#include "lanewise/quantise/sample_run.hpp"

namespace lanewise::detail {

class SampleSurvey {
 public:
  explicit SampleSurvey(const CompiledNetwork& network) : network_(network), sizes_(network.input_count()) {}

  // The sample must suit the network's inputs.
  void add(const Sample& sample) {
    for (std::size_t k = 0; k < sample.inputs.size(); ++k) {
      const Constant& input = sample.inputs[k];
      const std::size_t hash = std::hash<std::string_view>()(text_of(input));
      if (names_.empty()) first_hashes_.push_back(hash);
      // A normalised blank image has one value for each channel, so a few distinct values do not prove a signal. A mask
      // also has few values, but unlike a blank image it differs from one sample to the next.
      const std::size_t elements = input.shape().elements(), values = distinct_values(input);
      const bool differs = hash != first_hashes_[k];
      has_signal_ =
          has_signal_ || values > std::min(few_values, elements / 4 + 1) || (differs && (values > 1 || elements == 1));
      if (input.info().is<F32>() && (values > 1 || elements == 1)) add_size(sizes_[k], input.values<float>());
    }
    names_.push_back(sample.name);
  }

  Failure verdict() {
    if (!has_signal_ && !sizes_.empty())
      return error({"quantise: every sample is constant, so they give no ranges; expected typical inputs"});
    for (std::size_t k = 0; k < sizes_.size(); ++k) {
      std::vector<Size>& sizes = sizes_[k];
      if (sizes.size() < 3) continue;
      std::ranges::sort(sizes, {}, &Size::magnitude);
      // The largest sample, or the largest few up to an eighth of all, are outliers if a wide gap parts them from the
      // rest.
      for (std::size_t count = 1; count <= std::max<std::size_t>(sizes.size() / 8, 1); ++count) {
        const Size &above = sizes[sizes.size() - count], &below = sizes[sizes.size() - count - 1];
        if (above.magnitude > most_ratio * below.magnitude) return outlier(k, above, "at most", below);
      }
      // A very small sample is an outlier only if it has several elements, since a few can all be near 0 by chance.
      if (sizes[0].elements >= 4 && sizes[1].magnitude > most_ratio * sizes[0].magnitude)
        return outlier(k, sizes[0], "at least", sizes[1]);
    }
    return {};
  }

 private:
  static constexpr float most_ratio = 50;
  static constexpr std::size_t few_values = 4;

  // The largest magnitude in one input of one sample.
  struct Size {
    float magnitude;
    std::size_t sample, elements;
  };

  static std::string_view text_of(const Constant& input) {
    return {reinterpret_cast<const char*>(input.bytes().data()), input.bytes().size()};
  }

  // How many different values it holds. The count stops once it is past `few_values`.
  static std::size_t distinct_values(const Constant& input) {
    const std::size_t size = input.info().element_size;
    std::set<std::string_view> seen;
    for (std::size_t i = 0; i < input.shape().elements() && seen.size() <= few_values; ++i) {
      const bool is_zero = input.info().is<F32>() && input.values<float>()[i] == 0;  // 0 and -0 have different bytes.
      seen.insert(is_zero ? std::string_view() : text_of(input).substr(i * size, size));
    }
    return seen.size();
  }

  // Records the sample's largest magnitude. Masks and inputs of zeros are left out, since their magnitudes say nothing
  // about how the sample was prepared.
  void add_size(std::vector<Size>& sizes, std::span<const float> values) const {
    const auto [least, greatest] = std::ranges::minmax(values);
    const ValueRange range{std::min(least, 0.0F), std::max(greatest, 0.0F)};
    if (range.magnitude() > 0 && !range.holds_mask())
      sizes.push_back({range.magnitude(), names_.size(), values.size()});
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
  std::vector<std::size_t> first_hashes_;  // Of the first sample's inputs.
  bool has_signal_ = false;
};

}  // namespace lanewise::detail
