// What a build's options say of each of a model's inputs: its shape or its ranges, and whether it is fixed or a state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/io/build_options.hpp"
#include "lanewise/run/program.hpp"

namespace lanewise::detail {

struct InputChoice {
  std::optional<Shape> shape;
  const Constant *fixed = nullptr, *initial = nullptr;
  std::vector<VaryingExtent> axes{};  // The name and the range of each extent. A fixed one has a range of one value.
  bool is_state = false;
};

class InputChoices {
 public:
  InputChoices(std::span<const ModelPort> inputs, const BuildOptions& options)
      : inputs_(inputs), options_(options), choices_(inputs.size()) {}

  InputChoice& operator[](std::size_t input) { return choices_[input]; }

  Result<std::size_t> find_input(const std::string& name) const {
    std::string names;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      if (inputs_[k].is_called(name)) return k;
      names += text({k == 0 ? "'" : ", '", inputs_[k].name, "'"});
    }
    return error({"the model has no input '", name, "'; it has ", names.empty() ? "none" : names});
  }

  Failure choose_shapes() {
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
      if (std::ranges::none_of(inputs_, has_it)) return error({"no input has an open extent '", name, "'"});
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
      if (Failure failure = choose_axes(inputs_[k], choices_[k])) return failure;
    }
    return {};
  }

  // Gives the streamed extent the range of a whole signal's length, and returns the range that it had.
  Result<VaryingExtent> widen_streamed_extent(const VaryingExtent& signals) {
    std::optional<VaryingExtent> block;
    for (std::size_t k = 0; k < choices_.size(); ++k) {
      for (std::size_t axis = 0; axis < choices_[k].axes.size(); ++axis) {
        VaryingExtent& extent = choices_[k].axes[axis];
        const bool open = !inputs_[k].ranked || inputs_[k].open_extent(axis) != nullptr;
        if (open && extent.name == signals.name) block = std::exchange(extent, signals);
      }
    }
    if (!block) return error({"no input has an open extent '", signals.name, "' to stream"});
    return *block;
  }

  Failure choose_initial_values() {
    for (const auto& [name, value] : options_.initial) {
      const std::size_t k = find_input(name).value();
      const Description& wanted = inputs_[k].info;
      if (!choices_[k].is_state) return error({"input '", name, "' is given initial values, but is not a state"});
      if (value.info().element != wanted.element)
        return error({"state '", name, "' starts from ", value.info().dtype, " values; expected ", wanted.dtype});
      choices_[k].initial = &value;
    }
    return {};
  }

 private:
  Failure set_shape(const std::string& name, const Shape& shape, const Constant* fixed) {
    const Result<std::size_t> found = find_input(name);
    if (!found) return Error{found.message()};
    const ModelPort& port = inputs_[found.value()];
    InputChoice& choice = choices_[found.value()];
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
    const ModelPort& port = inputs_[k];
    if (range.least.rank() != range.most.rank() || !port.accepts(range.least))
      return error({"input '", name, "' is given shapes from ", range.least, "; expected ", port.shape_text()});
    for (std::size_t axis = 0; axis < range.most.rank(); ++axis) {
      const VaryingExtent& extent =
          choices_[k].axes.emplace_back(VaryingExtent{extent_name(port, axis), range.least[axis], range.most[axis]});
      if (extent.least != extent.most) ranges_.emplace(extent.name, ExtentRange{extent.least, extent.most});
    }
    return {};
  }

  Failure choose_axes(const ModelPort& port, InputChoice& choice) const {
    if (!choice.axes.empty()) return {};
    const Result<Shape> shape = choice.shape             ? *choice.shape
                                : options_.stored_shapes ? port.info.shape
                                                         : default_shape(port, extents_);
    if (!shape && !extents_.contains(options_.stream) && !options_.stream.empty() &&
        std::ranges::count(port.open, options_.stream, &OpenExtent::name) != 0)
      return error({"the streamed extent '", options_.stream,
                    "' has no range; give the lengths of a block in BuildOptions::ranges, ",
                    "or to run_model or export_model with --shape ", options_.stream, "=1..N"});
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

  std::span<const ModelPort> inputs_;
  const BuildOptions& options_;
  std::vector<InputChoice> choices_;  // One for each input.
  NamedExtents extents_;              // For one that varies, the most that it can be.
  std::map<std::string, ExtentRange> ranges_;
};

}  // namespace lanewise::detail
