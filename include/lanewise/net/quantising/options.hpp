// What `quantise` takes and gives. It includes no kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/net/node_list.hpp"

namespace lanewise {

/// A value for each of a network's inputs, in order.
struct Sample {
  std::vector<Constant> inputs{};
  std::string name{};  ///< For messages. The default is its number.
};

/// Typical inputs, which are asked for one at a time, in order, up to three times over.
struct Samples {
  Samples(std::size_t size, std::function<Result<Sample>(std::size_t)> reader) : count(size), read(std::move(reader)) {}

  /// For a network with one input: a container of Tensors or views, which must outlive this.
  template <class Range, TensorLike T = std::remove_const_t<detail::ElementOf<const Range&>>>
  Samples(const Range& tensors)
      : Samples(std::size(tensors),
                [all = std::span<const T>(tensors)](std::size_t k) { return Sample{{Constant(all[k])}}; }) {}

  std::size_t count;
  std::function<Result<Sample>(std::size_t)> read;
};

/// How a tensor's range is chosen from the values that the samples give it. Those outside it saturate.
enum class RangeRule : std::uint8_t {
  min_max,      ///< All of them.
  percentile,   ///< All but the rarest at each end.
  least_error,  ///< The range with the least squared error, from rounding and saturating together.
};

struct QuantiseOptions {
  const DtypeInfo* dtype = &dtype_info<QASYMM8_SIGNED>;  ///< Or that of QASYMM8, QS8 or QS16.
  RangeRule ranges = RangeRule::least_error;
  float percentile = 99.99F;              ///< Of the values that are not 0, the share that lies within each end.
  std::vector<std::string> keep_float{};  ///< Names of nodes, or of operators such as "softmax".
  bool float_inputs = true, float_outputs = true;
  std::function<void(std::size_t done, std::size_t total)> on_progress{};  ///< Called after each run of a sample.
};

/// Each error is a root mean square over the samples, as a share of that of the float network's values.
struct NodeError {
  std::string name, type;
  double error = 0;
};

struct QuantisedNetwork {
  Network network{};
  /// The quantised nodes that compute, worst first. Each is given the float network's values, so its error is its own:
  /// that of rounding its inputs, its weights and its output.
  std::vector<NodeError> nodes{};
  std::vector<NodeError> outputs{};  ///< Of the whole network, for each F32 output.
};

}  // namespace lanewise
