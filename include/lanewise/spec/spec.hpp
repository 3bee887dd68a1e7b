// What an operator's spec is made of. A spec says what the operator is, for every dtype and layout:
//
//   Options                                 a struct, in which each field has a default
//   name, traits                            for messages, and for code that handles any operator
//   infer(check, inputs, options, outputs)  checks the options against the inputs, and describes the outputs
//   fields(options, visit)                  calls visit(name, field) or visit(name, field, role) for each option, in
//                                           the order of the struct
//   as_clamp(options)                       optional: the limits, if with these options it does nothing but clamp
//
// One that has weights adds these, and its `infer` takes the Arguments and reads only the weights' descriptions:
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
#include <variant>

#include "lanewise/core/checker.hpp"
#include "lanewise/core/lists.hpp"
#include "lanewise/core/plan.hpp"

namespace lanewise {

/// Whether an operator can work on its data with the axes in another order.
enum class AxisRule : std::uint8_t {
  fixed,  ///< It cannot.
  image,  ///< It finds the axes by the layout, so it works in NCHW and NHWC alike.
  named,  ///< Axes matter only through the fields that have a role. Inputs of lower rank are broadcast.
};

/// What an option has to do with axes.
enum class FieldRole : std::uint8_t {
  none,
  axis,      ///< It holds the numbers of one or more axes. Those are the ones that go if the output has fewer.
  per_axis,  ///< It holds a value for each axis, or a list of such.
};

struct InputCount {
  static constexpr std::size_t any = ~std::size_t{0};
  std::size_t least = 1, most = least;
};

struct Traits {
  InputCount inputs{};
  std::array<const char*, 4> input_names{};  ///< For messages. The default is "input".
  /// Bit k is set if input k is data: it has the operator's own dtype and layout. The top bit stands for all the rest.
  std::uint32_t data = ~0U;
  std::size_t first_state = InputCount::any;  ///< Inputs from here on are states, which the operator updates.
  /// The first output may be the buffer of a data input that has its shape, layout and size of element.
  bool in_place = false;
  bool moves_values = false;  ///< Each output value is one of the input's, so they can share their parameters.
  bool clamps = false;        ///< Its last step is to apply the option `clamp`.
  AxisRule axes = AxisRule::fixed;

  constexpr bool is_data(std::size_t input) const { return (data >> std::min<std::size_t>(input, 31) & 1U) != 0; }
  constexpr std::size_t first_data() const {
    return data == 0 ? InputCount::any : detail::to_size(std::countr_zero(data));
  }
  constexpr const char* input_name(std::size_t input) const {
    return input < input_names.size() && input_names[input] != nullptr ? input_names[input] : "input";
  }
};

/// The names of an enumeration and of its values, in order and apart by spaces. A function `names_of(Enum)` in the
/// enumeration's namespace gives them, so that options print.
struct EnumNames {
  std::string_view type, values;
};

/// Where a quantised output's parameters come from.
enum class OutputParams : bool {
  usual,   ///< From its description, unless the caller states others.
  stated,  ///< The caller must state them.
};

/// Takes an operator's outputs from `infer`, in order.
class OutputList {
 public:
  /// Settles the output of this number and name: checks it against the caller's, or gives it the stated parameters.
  using Settle = detail::Callback<std::size_t, Description&, OutputParams, const char*>;

  /// `asked` has the dtype and layout that the caller wants. `given` are its outputs, if it has them already.
  OutputList(Checker& check, const Description& asked, Descriptions given, Settle settle)
      : check_(check), asked_(asked), given_(given), settle_(settle) {}

  /// Returns the output as it will be, or `output` itself if a check has failed.
  Description add(Description output, OutputParams params = OutputParams::usual, const char* name = "output") {
    if (check_) settle_(size_, output, params, name);
    ++size_;
    return output;
  }

  std::size_t size() const { return size_; }

  /// For an operator whose caller chooses the output's dtype or layout.
  const DtypeInfo& dtype() const { return *asked_.type; }
  std::string_view layout() const { return asked_.layout; }

  /// Empty unless `validate` is asking.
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

// What every `infer` may count on: each input is sound, and the data are of one dtype.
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

// That `outputs` are what the operator makes of `inputs`.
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

// Calls found(k, output, params) for each output, or raises if the operator refuses its inputs before it has any.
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

// TFLite's parameters for a result between two integers: every step is a power of two, and 0 is exact.
// A dtype that has no such convention keeps the parameters that it has.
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
