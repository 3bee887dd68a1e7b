// The advice that both readers add when they refuse a model: where the model could be cut so that its first part runs,
// and that the user may supply the missing operator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/graph/builder.hpp"

namespace lanewise::detail {

// An operator of the main graph that the wanted outputs depend on. Its tensors are given by number.
struct LoweredOperator {
  std::vector<std::size_t> reads, writes;
  bool failed = false;
};

// Finds where a model with failed operators could be cut. An operator can run if it has not failed and depends on no
// operator that has. Cut n comes after the first n such operators, and consists of the tensors that they have written
// and that a later operator reads or the caller wants. Operators that only make constants are not counted.
class Cuts {
 public:
  // The operators are in the order of running. `varies` says for each tensor whether it is computed at run time.
  Cuts(std::span<const LoweredOperator> operators, const std::vector<bool>& varies,
       std::span<const std::size_t> wanted) {
    std::vector<bool> lost(varies.size());
    std::vector<std::size_t> last_reader(varies.size());
    for (const LoweredOperator& op : operators) {
      const bool follows =
          op.failed || std::ranges::any_of(op.reads, [&](std::size_t tensor) -> bool { return lost[tensor]; });
      if (!follows && std::ranges::none_of(op.writes, [&](std::size_t tensor) { return varies[tensor]; })) continue;
      runnable_ += follows ? 0 : 1;
      for (const std::size_t tensor : op.reads)
        last_reader[tensor] = std::max(last_reader[tensor], follows ? never : runnable_);
      for (const std::size_t tensor : op.writes) {
        lost[tensor] = follows;
        if (!follows && varies[tensor]) lives_.push_back({tensor, runnable_});
      }
    }
    for (const std::size_t tensor : wanted) last_reader[tensor] = never;
    for (Life& life : lives_) life.end = std::clamp(last_reader[life.tensor], life.first, runnable_ + 1);
  }

  std::size_t runnable() const { return runnable_; }

  // The values of n for the best cuts, latest first. The last cut keeps every operator that can run, so it is the only
  // one returned if it has at most `few` tensors. Otherwise up to three are returned: the latest cut with at most `few`
  // tensors, and then, each time, the latest with at most half as many tensors as the cut chosen before.
  std::vector<std::size_t> best() const {
    std::vector<std::size_t> starting(runnable_ + 2), ending(starting), chosen;
    for (const Life& life : lives_) {
      ++starting[life.first];
      ++ending[life.end];
    }
    std::size_t most = few, size = 0;
    for (std::size_t n = runnable_; n > 0 && chosen.size() < 3; --n) {
      size = size + ending[n + 1] - starting[n + 1];
      if (size == 0 || size > most) continue;
      chosen.push_back(n);
      most = n == runnable_ ? 0 : size / 2;
    }
    return chosen;
  }

  std::vector<std::size_t> tensors_after(std::size_t n) const {
    std::vector<std::size_t> tensors;
    for (const Life& life : lives_) {
      if (life.first <= n && n < life.end) tensors.push_back(life.tensor);
    }
    return tensors;
  }

 private:
  static constexpr std::size_t few = 9, never = ~std::size_t{0};

  // The tensor belongs to cut n if first <= n < end.
  struct Life {
    std::size_t tensor, first, end = 0;
  };

  std::vector<Life> lives_;
  std::size_t runnable_ = 0;
};

inline void advise_remedies(Builder& builder, const Cuts& cuts,
                            const std::function<std::string(std::size_t)>& name_of_tensor) {
  std::string places;
  for (const std::size_t n : cuts.best()) {
    std::string names;
    for (const std::size_t tensor : cuts.tensors_after(n))
      names += text({names.empty() ? "'" : ", '", name_of_tensor(tensor), "'"});
    places += text({places.empty() ? "at " : "; or at ", names});
    if (n != cuts.runnable()) places += text({" (after ", n, " of the ", cuts.runnable(), " operators that can run)"});
  }
  if (!places.empty()) builder.advise({"The model could be cut ", places, ", with BuildOptions::outputs"});
  builder.advise({"You can supply an operator yourself as a custom lowering, with BuildOptions::lowerings"});
}

}  // namespace lanewise::detail
