// What an operator's spec is made of. A spec says what the operator is, for every dtype and layout:
//
//   Options                                 a struct, in which each field has a default
//   name, traits                            for messages, and for code that handles any operator
//   infer(check, inputs, options, outputs)  checks the options against the inputs, and describes the outputs
//   fields(options, visit)                  calls visit(name, field) or visit(name, field, role) for each option, in
//                                           the order of the struct
//   as_clamp(options)                       optional: the limits, if these options make the operator a plain clamp
//   narrow(input, options, form)            optional: says which narrowed form, such as Only<PoolKind::max>, has all
//                                           the kernels that a node could use on any processor. `form` is a
//                                           NarrowedForm, from export/narrowed_form.hpp.
//
// A spec that has weights adds the members below. Its `infer` and `narrow` take the Arguments in place of the Options,
// and read only the weights' descriptions:
//
//   Arguments                                a struct of Weights, Bias or ChannelValues, and then `options`
//   weights(arguments, visit)                calls visit(name, member) for each of the weights
//   check_values(check, tensors, arguments)  optional: the checks that read the weights' memory
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <variant>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/lists.hpp"
#include "lanewise/core/plan.hpp"

namespace lanewise {

/// Whether an operator can work on its data with the axes in another order.
enum class AxisRule : std::uint8_t {
  fixed,  ///< The operator needs its axes in the given order.
  image,  ///< The operator finds the axes from the layout, so it works in NCHW and NHWC alike.
  /// The operator works in any order of axes, provided that the options that have a FieldRole are rewritten to match.
  /// Inputs of lower rank are broadcast.
  named,
};

/// What an option has to do with axes.
enum class FieldRole : std::uint8_t {
  none,
  /// The option holds the numbers of one or more axes. If the output has a lower rank than the input, these are the
  /// axes that are removed.
  axis,
  per_axis,  ///< The option holds one value for each axis, or is a list of items that each do.
};

struct InputCount {
  static constexpr std::size_t any = ~std::size_t{0};
  std::size_t least = 1, most = least;
};

struct Traits {
  InputCount inputs{};
  std::array<const char*, 4> input_names{};  ///< For messages. The default is "input".
  /// Bit k is set if input k is data, which means that it has the operator's own dtype and layout. Bit 31 stands for
  /// input 31 and all later inputs.
  std::uint32_t data = ~0U;
  std::size_t first_state = InputCount::any;  ///< Inputs from here on are states, which the operator updates.
  /// The first output may share its buffer with a data input that has the same shape, layout and element size.
  bool in_place = false;
  /// Each output value is a copy of an input value, so the output can have the same quantisation parameters as the
  /// input.
  bool moves_values = false;
  bool clamps = false;  ///< The operator's last step is to apply the option `clamp`.
  AxisRule axes = AxisRule::fixed;

  constexpr bool is_data(std::size_t input) const { return (data >> std::min<std::size_t>(input, 31) & 1U) != 0; }
  constexpr std::size_t first_data() const {
    return data == 0 ? InputCount::any : detail::to_size(std::countr_zero(data));
  }
  constexpr const char* input_name(std::size_t input) const {
    return input < input_names.size() && input_names[input] != nullptr ? input_names[input] : "input";
  }
};

/// The name of an enumeration, and the names of its values in order, separated by spaces. A function `names_of(Enum)`
/// in the enumeration's namespace returns these names, so that options can be printed.
struct EnumNames {
  std::string_view type, values;
};

/// Where a quantised output's parameters come from.
enum class OutputParams : bool {
  usual,   ///< From the description that `infer` gives, unless the caller states others.
  stated,  ///< The caller must state the parameters.
};

/// Collects the descriptions of an operator's outputs, which `infer` adds in order.
class OutputList {
 public:
  /// Called as settle(index, output, params, name) to finalise each output. The callback checks `output` against the
  /// caller's own description, or gives `output` the parameters that the caller stated.
  using Settle = detail::Callback<std::size_t, Description&, OutputParams, const char*>;

  /// `asked` has the dtype and layout that the caller wants. `given` describes the caller's outputs, if it has any yet.
  OutputList(Checker& check, const Description& asked, Descriptions given, Settle settle)
      : check_(check), asked_(asked), given_(given), settle_(settle) {}

  /// Adds an output and returns its final description. If a check has already failed, returns `output` unchanged.
  Description add(Description output, OutputParams params = OutputParams::usual, const char* name = "output") {
    if (check_) settle_(size_, output, params, name);
    ++size_;
    return output;
  }

  std::size_t size() const { return size_; }

  /// For an operator whose caller chooses the output's dtype or layout.
  const DtypeInfo& dtype() const { return *asked_.type; }
  std::string_view layout() const { return asked_.layout; }

  /// The caller's own descriptions of the outputs. The list is empty unless `infer` was called by `validate`.
  Descriptions given() const { return given_; }

 private:
  Checker& check_;
  const Description& asked_;
  Descriptions given_;
  Settle settle_;
  std::size_t size_ = 0;
};

namespace detail {

template <class S>
struct ArgumentsType {
  using Type = typename S::Options;
};

template <class S>
  requires requires { typename S::Arguments; }
struct ArgumentsType<S> {
  using Type = typename S::Arguments;
};

}  // namespace detail

/// A spec's Arguments if it has weights, and otherwise its Options.
template <class S>
using ArgumentsOf = typename detail::ArgumentsType<S>::Type;

template <class S>
concept OperatorSpec =
    requires(Checker& check, Descriptions inputs, const ArgumentsOf<S>& arguments, OutputList& outputs) {
      { S::name } -> std::convertible_to<const char*>;
      { S::traits } -> std::convertible_to<Traits>;
      S::infer(check, inputs, arguments, outputs);
    };

namespace detail {

// Whether a plan's shape stage may run again within a run. It must need no weights but packed ones, since the caller's
// may be gone, and a plan that owns memory must state its room.
template <class S, class P>
concept ShapesAgain = (std::same_as<ArgumentsOf<S>, typename S::Options> || PacksWeights<P, ArgumentsOf<S>>) &&
                      (std::is_trivially_destructible_v<P> || requires(const P& plan) { plan.room(std::size_t{1}); }) &&
                      std::copyable<ArgumentsOf<S>>;

// Checks what every `infer` may assume: each input has an addressable shape and valid parameters, and all the data
// inputs have the same dtype.
LANEWISE_COLD inline bool check_inputs(Checker& check, const Traits& traits, Descriptions inputs) {
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Description input = inputs[k];
    check.tensor(traits.input_name(k), input);
    if (!traits.is_data(k)) continue;
    const std::string_view dtype = inputs[traits.first_data()].dtype;
    check.that(input.dtype == dtype, {"an input is ", input.dtype, "; expected ", dtype});
  }
  return static_cast<bool>(check);
}

// An operator's `infer`, with its arguments bound.
using Infer = Callback<Checker&, Descriptions, OutputList&>;

// Checks that the operator accepts `inputs`, and that `outputs` match the outputs that it infers from them.
LANEWISE_NOINLINE inline Status validate_tensors(const char* name, const Traits& traits, Descriptions inputs,
                                                 Descriptions outputs, Infer infer) {
  Checker check(name);
  const auto compare = [&](std::size_t k, Description& output, OutputParams, const char* what) {
    if (k >= outputs.size()) return;
    const Description given = outputs[k];
    check.that(given.dtype == output.dtype, {what, " is ", given.dtype, "; expected ", output.dtype});
    if (check.shape(what, given.shape, output.shape) && check.tensor(what, given)) output = given;
  };
  const Description asked = outputs.empty() ? Description() : outputs[0];
  OutputList list(check, asked, outputs, compare);
  if (check_inputs(check, traits, inputs)) infer(check, inputs, list);
  check.that(list.size() == outputs.size(), {"there are ", outputs.size(), " outputs; expected ", list.size()});
  return check.status();
}

template <OperatorSpec S>
auto inference(const ArgumentsOf<S>& arguments) {
  return [&](Checker& check, Descriptions inputs, OutputList& outputs) { S::infer(check, inputs, arguments, outputs); };
}

// Raises an error unless the operator accepts these tensors, options and weights. A plan can then be made for them.
template <OperatorSpec S>
LANEWISE_COLD void require_valid(const Signature& tensors, const ArgumentsOf<S>& arguments) {
  raise_unless(validate_tensors(S::name, S::traits, tensors.inputs, tensors.outputs, inference<S>(arguments)));
  if constexpr (requires(Checker& values) { S::check_values(values, tensors, arguments); }) {
    Checker values(S::name);
    S::check_values(values, tensors, arguments);
    raise_unless(values.status());
  }
}

// Calls found(k, output, params) for each output. `asked` has the dtype and layout that the caller wants. Raises an
// error only if a check fails before the first output has been reported.
LANEWISE_NOINLINE inline void infer_outputs(const char* name, const Traits& traits, Descriptions inputs,
                                            const Description& asked, Infer infer,
                                            Callback<std::size_t, const Description&, OutputParams> found) {
  Checker check(name);
  bool any = false;
  const auto report = [&](std::size_t k, Description& output, OutputParams params, const char*) {
    any = true;
    found(k, output, params);
  };
  OutputList list(check, asked, {}, report);
  if (check_inputs(check, traits, inputs)) infer(check, inputs, list);
  if (!any) raise_unless(check.status());
}

// Returns `info` with TFLite's parameters for a result that lies between the integers `min` and `max`: the scale is a
// power of two, and 0 is represented exactly. For QASYMM8, [0, 1] gets scale 1/256 and zero point 0, and [-1, 1] gets
// scale 1/128 and zero point 128. A dtype that is not quantised, or that has a custom type of parameters, keeps the
// parameters that it has.
inline Description covering(const Description& info, int min, int max) {
  if (info.kind() != DtypeKind::affine || info.own_params != nullptr) return info;
  if (std::holds_alternative<FixedPoint>(info.params))
    return info.with_params(
        FixedPoint{info.type->digits() - std::countr_zero(static_cast<unsigned>(std::max(-min, max)))});
  const int levels = info.type->highest - info.type->lowest + 1;
  return info.with_params(Affine{static_cast<float>(max - min) / static_cast<float>(levels),
                                 info.type->lowest + std::min(-min * levels / (max - min), levels - 1)});
}

}  // namespace detail
}  // namespace lanewise
