// What `quantise` takes and gives. It includes no kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/graph/limits.hpp"
#include "lanewise/graph/network.hpp"
#include "lanewise/passes/compile.hpp"

namespace lanewise {

/// A value for each of a network's inputs, in order. Their shapes give the extents that vary.
struct Sample {
  std::vector<Constant> inputs{};
  std::string name{};  ///< For messages. The default is its number.
};

/// Typical inputs. They are asked for one at a time, in several passes. Each pass goes in order, and may skip some.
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
  min_max,      ///< The range covers all the values.
  percentile,   ///< The range covers all but the rarest values at each end.
  least_error,  ///< The range with the least squared error, from rounding and saturating together. With few
                ///< values it is wider than they are, since other inputs will reach further.
};

struct QuantiseOptions {
  const DtypeInfo* dtype = &dtype_info<QASYMM8_SIGNED>;  ///< QASYMM8, QS8 and QS16 are accepted too.
  RangeRule ranges = RangeRule::least_error;
  /// For RangeRule::percentile: the percentage of non-zero values that each end of the range must not cut off.
  float percentile = 99.99F;
  std::vector<std::string> keep_float{};  ///< Names of nodes, or of operators such as "softmax".
  bool float_inputs = true, float_outputs = true;
  /// Called after each run of a sample. The total grows while the quantiser works to meet the budget.
  std::function<void(std::size_t done, std::size_t total)> on_progress{};
  float max_error = 0.1F;  ///< The budget for each output's error, measured as in NodeError.
  Passes passes{};         ///< The passes that the result will be compiled with.
  SizeLimits limits{};
};

/// How a node computes, from the fastest to the most accurate.
enum class NodePrecision : std::uint8_t {
  quantised,  ///< In the dtype, with ranges from the samples.
  per_row,    ///< A layer from F32 to F32, which quantises each row of its input to 8 bits as it runs.
  weights,    ///< A layer in F32, whose weights are stored as integers.
  f32,
};

/// Each error is a root mean square over the judging samples, as a share of that of the float network's values.
struct NodeError {
  std::string name, type;
  double error = 0;
  NodePrecision precision = NodePrecision::quantised;
};

struct QuantisedNetwork {
  Network network{};
  /// The nodes that compute and are not wholly F32, worst first. Each is given the float network's values, so its
  /// error is its own: that of rounding its inputs, its weights and its output.
  std::vector<NodeError> nodes{};
  /// Of the whole network, for each F32 output. An output of integers, or one whose order comes from ranking scores,
  /// is represented by the F32 tensors that it is made from.
  std::vector<NodeError> outputs{};
  std::vector<std::string> kept_float{};  ///< The nodes that were left wholly in F32 to meet the budget.
  std::size_t equalised_layers = 0;       ///< Layers whose input or output has a scale for each channel.
  /// The number of samples that were used only to measure errors. If it is 0, every sample gave both ranges and errors.
  std::size_t held_out_samples = 0;
  /// Of the network's multiply-adds at its largest shapes, the share that is done on integers.
  double quantised_share = 0;
};

}  // namespace lanewise
