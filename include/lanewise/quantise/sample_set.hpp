// Divides the samples into those that give ranges and those that judge the result, and goes through them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lanewise/quantise/options.hpp"

namespace lanewise::detail {

class SampleSet {
 public:
  using Numbers = std::vector<std::size_t>;
  using Use = std::function<Failure(std::size_t number, const Sample&)>;

  // With eight samples or more, a quarter of them, up to 32, are held out for judging. They are spread over the whole
  // set. If the network has a state, the samples form a sequence, so the last ones are held out instead.
  SampleSet(const Samples& samples, bool has_state, const QuantiseOptions& options)
      : all(samples.count), in_sequence(has_state), samples_(samples), options_(options) {
    std::iota(all.begin(), all.end(), std::size_t{0});
    const std::size_t count = all.size() < 8 ? 0 : std::min<std::size_t>(all.size() / 4, 32);
    for (std::size_t k = 0; k < count; ++k)
      held_out.push_back(has_state ? all.size() - count + k : (2 * k + 1) * all.size() / (2 * count));
    std::ranges::set_difference(all, held_out, std::back_inserter(ranging));
  }

  const Numbers& judging() const { return held_out.empty() ? all : held_out; }

  // The samples that must be run for judging. With a state that is all of them, since the earlier ones set the state.
  const Numbers& judging_run() const { return in_sequence ? all : judging(); }

  // Adds to the total that the progress callback is given.
  void expect(std::size_t runs) { total_ += runs; }

  Failure for_each(std::span<const std::size_t> numbers, const Use& use) {
    total_ = std::max(total_, done_ + numbers.size());
    for (const std::size_t k : numbers) {
      Result<Sample> read = samples_.read(k);
      if (!read) return error({"sample ", k, ": ", read.message()});
      Sample sample = std::move(read).value();
      sample.name = sample.name.empty() ? text({k}) : text({"'", sample.name, "'"});
      if (Failure failure = use(k, sample)) return failure;
      if (options_.on_progress) options_.on_progress(++done_, total_ + 1);
    }
    return {};
  }

  // Reports the last step of progress, which stands for the work after the last run.
  void finish() const {
    if (options_.on_progress) options_.on_progress(total_ + 1, total_ + 1);
  }

  Numbers all, ranging, held_out;  // Each is in order.
  bool in_sequence;

 private:
  const Samples& samples_;
  const QuantiseOptions& options_;
  std::size_t done_ = 0, total_ = 0;
};

}  // namespace lanewise::detail
