// A model that has been read, from which networks are built for the shapes that the user chooses.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/graph/builder.hpp"
#include "lanewise/graph/streaming.hpp"
#include "lanewise/io/lowering.hpp"
#include "lanewise/io/model_port.hpp"
#include "lanewise/run/weight_cache.hpp"

namespace lanewise {

/// An output that becomes an input's value in the next run. The caller then passes no buffer for either. A `*` in both
/// names stands for the same text, so {"present.*", "past.*"} ties every such pair.
struct Feedback {
  std::string output, input;
};

/// Both ends are included.
struct ExtentRange {
  std::size_t least = 0, most = 0;
};

/// The extents in which the two shapes differ vary from one to the other.
struct ShapeRange {
  Shape least, most;
};

/// Inputs and outputs go by their names or their aliases.
struct BuildOptions {
  /// The shapes of inputs. A named extent that is set here also applies to other inputs that use the name.
  std::map<std::string, Shape> shapes{};
  NamedExtents extents{};  ///< Values for single open extents, by name, as an alternative to whole shapes.
  std::map<std::string, Constant> fixed{};  ///< Inputs that become constants.
  /// Tensors to use as outputs in place of the model's own. Operators that they do not need are left out, so those may
  /// be unsupported ones.
  std::vector<std::string> outputs{};
  std::vector<Feedback> states{};
  Lowerings lowerings{};
  /// Whether the int8 weights of a float TFLite model's dense layers stay 8-bit. By default they are widened to F32.
  bool keep_int8_weights = false;
  bool stored_shapes = false;  ///< Whether an open extent that is not given takes the value that the file stores.

  std::map<std::string, ExtentRange> ranges{};  ///< Open extents, by name, that each run may choose.

  /// The same by the input's name. An extent that has no name of its own is called INPUT_AXIS, such as "image_1".
  std::map<std::string, ShapeRange> shape_ranges{};

  /// The most that an extent can be, if it depends on data and the sizes of the inputs do not bound it.
  std::size_t bound = 0;

  /// The name of an open extent along which the model is causal. Each run then takes the next block of a signal.
  std::string stream{};

  std::map<std::string, Constant> initial{};  ///< What states start from in place of 0, by the names of their inputs.
  std::uint64_t seed = 0;                     ///< Where the random operators start.
};

namespace detail {

// What a reader makes of a file.
class ModelSource {
 public:
  virtual ~ModelSource() = default;

  // The number of the tensor that has this name.
  virtual std::optional<std::size_t> find_tensor(std::string_view name) const = 0;

  // Adds what the wanted tensors need, and returns their values. `given` has a value for each of `inputs`.
  virtual Values lower(Builder& builder, const Values& given, std::span<const std::size_t> wanted,
                       const BuildOptions& options) const = 0;

  std::vector<ModelPort> inputs, outputs;
  std::vector<std::filesystem::path> files;
  std::size_t quantised_weights = 0;
};

// The pairs that a pattern stands for, in the order of the model's outputs. Anything else stands for itself.
inline Result<std::vector<Feedback>> matching(const ModelSource& source, const Feedback& pattern) {
  const std::size_t star = pattern.output.find('*'), blank = pattern.input.find('*');
  if (star == std::string::npos || blank == std::string::npos || source.find_tensor(pattern.output))
    return std::vector{pattern};
  const std::string head = pattern.output.substr(0, star), tail = pattern.output.substr(star + 1);
  const auto matches = [&](const std::string& name) {
    return !name.empty() && name.size() >= head.size() + tail.size() && name.starts_with(head) && name.ends_with(tail);
  };
  std::vector<Feedback> pairs;
  for (const ModelPort& port : source.outputs) {
    const std::string& name = matches(port.alias) ? port.alias : port.name;
    if (matches(name))
      pairs.push_back(
          {name, std::string(pattern.input).replace(blank, 1, name, star, name.size() - head.size() - tail.size())});
  }
  if (pairs.empty()) return error({"no output's name matches '", pattern.output, "'"});
  return pairs;
}

// One call of `Model::build`. It handles the inputs, outputs and states, which work alike in every file format.
class ModelBuild {
 public:
  ModelBuild(const ModelSource& source, const BuildOptions& options, Builder builder)
      : source_(source), options_(options), builder_(std::move(builder)), choices_(source.inputs.size()) {}

  Result<Network> build() && {
    if (Failure failure = choose_inputs()) return *failure;
    if (Failure failure = choose_outputs()) return *failure;
    if (Failure failure = choose_initial_values()) return *failure;
    builder_.bound = options_.bound;
    builder_.seed = options_.seed;
    if (options_.stream.empty()) return lower();
    const Result<VaryingExtent> block = widen_streamed_extent();
    if (!block) return Error{block.message()};
    const Builder::Setup setup = builder_.setup();
    builder_.charges_tensors = false;
    const Result<Network> whole = lower();
    return whole ? streamed(whole.value(), block.value(), setup) : whole;
  }

 private:
  Result<Network> lower() {
    std::vector<std::string> names;
    names.reserve(source_.inputs.size());
    for (const ModelPort& input : source_.inputs) names.push_back(builder_.claim_name(input.name));
    std::vector<std::size_t> wanted;
    for (Output& output : outputs_) {
      output.port.name = builder_.claim_name(output.port.name);
      wanted.push_back(output.port.tensor);
    }
    Values given;
    for (std::size_t k = 0; k < names.size(); ++k) given.push_back(add_input(k, std::move(names[k])));
    const Values results = source_.lower(builder_, given, wanted, options_);
    for (std::size_t k = 0; k < results.size(); ++k) {
      const auto& [port, state] = outputs_[k];
      builder_.begin(text({"output '", port.name, "'"}), "an output", port.name);
      if (state) builder_.feed_back(port.name, results[k], given[*state]);
      else builder_.output(port.name, results[k], port.alias);
    }
    return std::move(builder_).finish();
  }

  struct Choice {
    std::optional<Shape> shape;
    const Constant *fixed = nullptr, *initial = nullptr;
    std::vector<VaryingExtent> axes{};  // The name and the range of each extent. A fixed one has a range of one value.
    bool is_state = false;
  };

  struct Output {
    ModelPort port;
    std::optional<std::size_t> state;  // The input that it is fed back to.
  };

  Result<std::size_t> find_input(const std::string& name) const {
    std::string names;
    for (std::size_t k = 0; k < source_.inputs.size(); ++k) {
      if (source_.inputs[k].is_called(name)) return k;
      names += text({k == 0 ? "'" : ", '", source_.inputs[k].name, "'"});
    }
    return error({"the model has no input '", name, "'; it has ", names.empty() ? "none" : names});
  }

  Failure set_shape(const std::string& name, const Shape& shape, const Constant* fixed) {
    const Result<std::size_t> found = find_input(name);
    if (!found) return Error{found.message()};
    const ModelPort& port = source_.inputs[found.value()];
    Choice& choice = choices_[found.value()];
    if (!port.accepts(shape) || choice.shape.value_or(shape) != shape) {
      return error({"input '", name, "' is given shape ", shape, "; expected ",
                    choice.shape ? text({*choice.shape}) : port.shape_text()});
    }
    if (fixed != nullptr && fixed->info().element != port.info.element)
      return error({"input '", name, "' is fixed to ", fixed->info().dtype, " values; expected ", port.info.dtype});
    choice.shape = shape;
    choice.fixed = fixed;
    learn_extents(port, shape, extents_);
    return {};
  }

  Failure choose_inputs() {
    extents_ = options_.extents;
    ranges_ = options_.ranges;
    for (const auto& [name, range] : ranges_) {
      if (!extents_.emplace(name, range.most).second)
        return error({"the extent '", name, "' is given a value and a range"});
    }
    for (const auto& [name, value] : extents_) {
      const auto has_it = [&wanted = name](const ModelPort& port) {
        return !wanted.empty() && std::ranges::count(port.open, wanted, &OpenExtent::name) != 0;
      };
      if (std::ranges::none_of(source_.inputs, has_it)) return error({"no input has an open extent '", name, "'"});
    }
    for (const auto& [name, range] : options_.shape_ranges) {
      if (Failure failure = set_shape_range(name, range)) return failure;
    }
    for (const auto& [name, shape] : options_.shapes) {
      if (Failure failure = set_shape(name, shape, nullptr)) return failure;
    }
    for (const auto& [name, value] : options_.fixed) {
      if (Failure failure = set_shape(name, value.shape(), &value)) return failure;
    }
    for (const auto& [name, value] : options_.initial) {
      if (Failure failure = set_shape(name, value.shape(), nullptr)) return failure;
    }
    for (std::size_t k = 0; k < choices_.size(); ++k) {
      if (Failure failure = choose_axes(source_.inputs[k], choices_[k])) return failure;
    }
    return {};
  }

  // A name that a port has on several axes, such as "?", does not say that those are equal.
  static std::string extent_name(const ModelPort& port, std::size_t axis) {
    const OpenExtent* const open = port.open_extent(axis);
    const bool own =
        open != nullptr && !open->name.empty() && std::ranges::count(port.open, open->name, &OpenExtent::name) == 1;
    return own ? open->name : text({port.alias.empty() ? port.name : port.alias, "_", axis});
  }

  Failure set_shape_range(const std::string& name, const ShapeRange& range) {
    if (Failure failure = set_shape(name, range.most, nullptr)) return failure;
    const std::size_t k = find_input(name).value();
    const ModelPort& port = source_.inputs[k];
    if (range.least.rank() != range.most.rank() || !port.accepts(range.least))
      return error({"input '", name, "' is given shapes from ", range.least, "; expected ", port.shape_text()});
    for (std::size_t axis = 0; axis < range.most.rank(); ++axis) {
      const VaryingExtent& extent =
          choices_[k].axes.emplace_back(VaryingExtent{extent_name(port, axis), range.least[axis], range.most[axis]});
      if (extent.least != extent.most) ranges_.emplace(extent.name, ExtentRange{extent.least, extent.most});
    }
    return {};
  }

  Failure choose_axes(const ModelPort& port, Choice& choice) const {
    if (!choice.axes.empty()) return {};
    const Result<Shape> shape = choice.shape             ? *choice.shape
                                : options_.stored_shapes ? port.info.shape
                                                         : default_shape(port, extents_);
    if (!shape) return Error{shape.message()};
    for (std::size_t axis = 0; axis < shape.value().rank(); ++axis) {
      const OpenExtent* const open = port.open_extent(axis);
      const auto range = open != nullptr ? ranges_.find(open->name) : ranges_.end();
      if (range != ranges_.end() && choice.shape)
        return error({"input '", port.name, "' is given one shape, and its extent '", range->first,
                      "' a range; expected one or the other"});
      if (range != ranges_.end()) choice.axes.push_back({range->first, range->second.least, range->second.most});
      else
        choice.axes.push_back({open != nullptr && !open->name.empty() ? open->name : extent_name(port, axis),
                               shape.value()[axis], shape.value()[axis]});
    }
    choice.shape = shape.value();
    return {};
  }

  // A model is first built for whole signals, whatever the length of a block. Returns the range of that length.
  Result<VaryingExtent> widen_streamed_extent() {
    std::optional<VaryingExtent> block;
    for (std::size_t k = 0; k < choices_.size(); ++k) {
      for (std::size_t axis = 0; axis < choices_[k].axes.size(); ++axis) {
        VaryingExtent& extent = choices_[k].axes[axis];
        const bool open = !source_.inputs[k].ranked || source_.inputs[k].open_extent(axis) != nullptr;
        if (open && extent.name == options_.stream) block = std::exchange(extent, whole_signals(extent.name));
      }
    }
    if (!block) return error({"no input has an open extent '", options_.stream, "' to stream"});
    return *block;
  }

  Failure choose_initial_values() {
    for (const auto& [name, value] : options_.initial) {
      const std::size_t k = find_input(name).value();
      const Description& wanted = source_.inputs[k].info;
      if (!choices_[k].is_state) return error({"input '", name, "' is given initial values, but is not a state"});
      if (value.info().element != wanted.element)
        return error({"state '", name, "' starts from ", value.info().dtype, " values; expected ", wanted.dtype});
      choices_[k].initial = &value;
    }
    return {};
  }

  Result<ModelPort> find_tensor(const std::string& name) const {
    for (const ModelPort& port : source_.outputs) {
      if (port.is_called(name)) return port;
    }
    if (const std::optional<std::size_t> tensor = source_.find_tensor(name))
      return ModelPort{.name = name, .tensor = *tensor};
    return error({"the model has no tensor '", name, "'"});
  }

  Failure choose_outputs() {
    for (const std::string& name : options_.outputs) {
      const Result<ModelPort> port = find_tensor(name);
      if (!port) return Error{port.message()};
      outputs_.push_back({port.value(), {}});
    }
    if (outputs_.empty()) {
      for (const ModelPort& port : source_.outputs) outputs_.push_back({port, {}});
    }
    std::vector<Feedback> states;
    for (const Feedback& pattern : options_.states) {
      const Result<std::vector<Feedback>> pairs = matching(source_, pattern);
      if (!pairs) return Error{pairs.message()};
      states.insert(states.end(), pairs.value().begin(), pairs.value().end());
    }
    for (const Feedback& feedback : states) {
      const Result<ModelPort> port = find_tensor(feedback.output);
      const Result<std::size_t> input = find_input(feedback.input);
      if (!port || !input) return Error{port ? input.message() : port.message()};
      Choice& choice = choices_[input.value()];
      if (choice.fixed != nullptr || std::exchange(choice.is_state, true))
        return error({"input '", feedback.input, "' is a state twice, or is fixed too"});
      const auto is_it = [&](const Output& each) { return !each.state && each.port.tensor == port.value().tensor; };
      if (options_.outputs.empty()) std::erase_if(outputs_, is_it);
      outputs_.push_back({port.value(), input.value()});
    }
    return {};
  }

  Value add_input(std::size_t k, std::string name) {
    const ModelPort& port = source_.inputs[k];
    const Choice& choice = choices_[k];
    Description info = port.info.with_shape(*choice.shape);
    if (info.rank() != 4) info.layout = Plain::name;
    builder_.begin(text({"input '", name, "'"}), "an input", name);
    if (choice.fixed != nullptr) return builder_.constant(choice.fixed->described_as(info));
    if (!choice.is_state) return builder_.input(std::move(name), info, choice.axes, port.alias);
    for (const VaryingExtent& extent : choice.axes)
      builder_.require(extent.least == extent.most, {"it is a state, so its extent '", extent.name, "' cannot vary"});
    return builder_.state(std::move(name), info, port.alias,
                          choice.initial != nullptr ? choice.initial->described_as(info) : Constant());
  }

  const ModelSource& source_;
  const BuildOptions& options_;
  Builder builder_;
  std::vector<Choice> choices_;  // One for each input.
  std::vector<Output> outputs_;
  NamedExtents extents_;  // For one that varies, the most that it can be.
  std::map<std::string, ExtentRange> ranges_;
};

}  // namespace detail

/// A model that has been read. It holds the file's weights, and never changes. Copies share the weights, and the
/// networks built from it share their packed weights.
class Model {
 public:
  /// Made by a reader. The registry must outlive the model and its networks.
  Model(std::shared_ptr<const detail::ModelSource> source, const Registry& registry, const SizeLimits& limits)
      : source_(std::move(source)), registry_(&registry), limits_(limits) {}

  std::span<const ModelPort> inputs() const { return source().inputs; }
  /// The shapes here are only what the file claims. A built network has the actual shapes.
  std::span<const ModelPort> outputs() const { return source().outputs; }

  /// The model's own path, and then each file of weights that it names, used or not. Empty if it came as bytes.
  std::span<const std::filesystem::path> files() const { return source().files; }

  /// How many tensors of weights a TFLite file stores as integers. A float layer's weights are widened to F32, so the
  /// network does not show that they were rounded. It is 0 for an ONNX file, whose layers keep such weights as
  /// integers.
  std::size_t quantised_weights() const { return source().quantised_weights; }

  /// The pairs of an output and an input that a pattern with `*` stands for. Any other pair stands for itself.
  Result<std::vector<Feedback>> matching(const Feedback& pattern) const { return detail::matching(source(), pattern); }

  /// The network does not need the model any more. The error lists all that is unsupported.
  Result<Network> build(const BuildOptions& options = {}) const& {
    return detail::unless_out_of_memory(
        [&] { return detail::ModelBuild(source(), options, Builder(*registry_, limits_, cache_)).build(); });
  }

  /// Gives the model up, so that only the network holds its weights.
  Result<Network> build(const BuildOptions& options = {}) && {
    const Model spent = std::move(*this);
    return spent.build(options);
  }

 private:
  const detail::ModelSource& source() const {
    detail::check_not_moved("model", source_ != nullptr);
    return *source_;
  }

  std::shared_ptr<const detail::ModelSource> source_;
  std::shared_ptr<detail::WeightCache> cache_ = std::make_shared<detail::WeightCache>();
  const Registry* registry_;
  SizeLimits limits_;
};

}  // namespace lanewise
