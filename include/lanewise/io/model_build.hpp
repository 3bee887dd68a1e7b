// A model that has been read, from which networks are built for the shapes that the user chooses.
#pragma once

#include <algorithm>
#include <cstddef>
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
#include "lanewise/io/lowering.hpp"
#include "lanewise/io/model_port.hpp"
#include "lanewise/run/weight_cache.hpp"

namespace lanewise {

/// An output that becomes an input's value in the next run. The caller then passes no buffer for either.
struct Feedback {
  std::string output, input;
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

// One call of `Model::build`. It handles the inputs, outputs and states, which work alike in every file format.
class ModelBuild {
 public:
  ModelBuild(const ModelSource& source, const BuildOptions& options, Builder builder)
      : source_(source), options_(options), builder_(std::move(builder)), choices_(source.inputs.size()) {}

  Result<Network> build() && {
    if (Failure failure = choose_inputs()) return *failure;
    if (Failure failure = choose_outputs()) return *failure;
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

 private:
  struct Choice {
    std::optional<Shape> shape;
    const Constant* fixed = nullptr;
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
    choice = {shape, fixed};
    learn_extents(port, shape, extents_);
    return {};
  }

  Failure choose_inputs() {
    extents_ = options_.extents;
    for (const auto& [name, value] : extents_) {
      const auto has_it = [&wanted = name](const ModelPort& port) {
        return !wanted.empty() && std::ranges::count(port.open, wanted, &OpenExtent::name) != 0;
      };
      if (std::ranges::none_of(source_.inputs, has_it)) return error({"no input has an open extent '", name, "'"});
    }
    for (const auto& [name, shape] : options_.shapes) {
      if (Failure failure = set_shape(name, shape, nullptr)) return failure;
    }
    for (const auto& [name, value] : options_.fixed) {
      if (Failure failure = set_shape(name, value.shape(), &value)) return failure;
    }
    for (std::size_t k = 0; k < choices_.size(); ++k) {
      if (choices_[k].shape) continue;
      const ModelPort& port = source_.inputs[k];
      const Result<Shape> shape = options_.stored_shapes ? port.info.shape : default_shape(port, extents_);
      if (!shape) return Error{shape.message()};
      choices_[k].shape = shape.value();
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
    for (const Feedback& feedback : options_.states) {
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
    return choice.is_state ? builder_.state(std::move(name), info, port.alias)
                           : builder_.input(std::move(name), info, port.alias);
  }

  const ModelSource& source_;
  const BuildOptions& options_;
  Builder builder_;
  std::vector<Choice> choices_;  // One for each input.
  std::vector<Output> outputs_;
  NamedExtents extents_;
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
