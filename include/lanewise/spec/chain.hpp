// What a chain is: functions of each element, one after another, in a single pass over memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/elementwise.hpp"
#include "lanewise/spec/unary.hpp"

namespace lanewise {

/// F32, or an 8-bit quantised dtype.
template <class D>
concept ChainDataType = BuiltInDataType<D> && sizeof(typename D::Storage) != 2;

/// Every kind except `table` gives the same result, bit for bit, as the separate operator of the same name.
enum class StepKind : std::uint8_t {
  activation,   ///< For F32.
  unary,        ///< For F32.
  elementwise,  ///< Arithmetic with one of the operator's inputs.
  table,        ///< For 8-bit dtypes: any function of the stored byte.
};

constexpr EnumNames names_of(StepKind) { return {"StepKind", "activation unary elementwise table"}; }

struct ChainStep {
  StepKind kind = StepKind::activation;
  ActivationOptions activation{};
  UnaryOptions unary{};
  ElementwiseOptions elementwise{};
  std::size_t operand = 0;            ///< For `elementwise`: the index of the input that is the other operand.
  bool reversed = false;              ///< If set, input `operand` is the first operand rather than the second.
  std::vector<std::uint8_t> table{};  ///< For `table`: the output byte for each of the 256 input bytes.
  /// The scale and zero point of the quantised values that this step reads. The previous step rounds its result to
  /// these parameters.
  Affine params{};
};

void fields_of(const ActivationOptions& options, auto visit) { ActivationSpec::fields(options, visit); }
void fields_of(const UnaryOptions& options, auto visit) { UnarySpec::fields(options, visit); }
void fields_of(const ElementwiseOptions& options, auto visit) { ElementwiseSpec::fields(options, visit); }

void fields_of(const ChainStep& step, auto visit) {
  visit("kind", step.kind);
  visit("activation", step.activation);
  visit("unary", step.unary);
  visit("elementwise", step.elementwise);
  visit("operand", step.operand);
  visit("reversed", step.reversed);
  visit("table", step.table);
  visit("params", step.params);
}

struct ChainOptions {
  std::vector<ChainStep> steps{};
};

namespace detail {

inline constexpr std::size_t most_chain_inputs = 8;

// How an operand is broadcast. Element i of the result reads the operand's element at index
// `(i / span * period + i % period) % size`. For an operand [2, 1, 5] and a result [2, 3, 5], period is 5, span is 15
// and size is 10, so element 21 of the result reads element 6 of the operand.
struct Repetition {
  std::size_t period = 1, span = 1, size = 1;

  bool is_whole() const { return span == period; }
  friend bool operator==(const Repetition&, const Repetition&) = default;
};

// How `operand` is broadcast to `result`, or nullopt if a Repetition cannot describe that. Going from the last axis to
// the first, the axes must form at most four runs, any of which may be empty: axes where the operand has the result's
// extent, axes where it is broadcast, more with the result's extent, and more that are broadcast.
inline std::optional<Repetition> repetition_of(const Shape& operand, const Shape& result) {
  if (operand.rank() > result.rank()) return std::nullopt;
  std::array<std::size_t, 4> runs{1, 1, 1, 1};
  for (std::size_t back = 1, run = 0; back <= result.rank(); ++back) {
    const std::size_t wanted = result[result.rank() - back];
    const std::size_t extent = back <= operand.rank() ? operand[operand.rank() - back] : 1;
    if (wanted != 1 && (extent == wanted) != (run % 2 == 0)) ++run;
    if ((extent != wanted && extent != 1) || run == runs.size()) return std::nullopt;
    runs[run] *= wanted;
  }
  return Repetition{runs[0], runs[0] * runs[1], runs[0] * runs[2]};
}

inline void check_operand(Checker& check, Descriptions inputs, std::size_t index, const Description& result) {
  if (!check.that(index < inputs.size(), {"a step's operand is ", index, "; expected below ", inputs.size()})) return;
  const Description operand = inputs[index];
  check.that(operand.dtype == result.dtype, {"input ", index, " is ", operand.dtype, "; expected ", result.dtype});
  check.that(repetition_of(operand.shape, result.shape).has_value(),
             {"input ", index, " has shape ", operand.shape, "; expected one that broadcasts to ", result.shape,
              ", in at most one run of axes besides the leading ones"});
}

// Checks that the steps can be applied to values with the dtype and shape of `result`, and give such values in turn.
inline void check_steps(Checker& check, Descriptions inputs, std::span<const ChainStep> steps,
                        const Description& result) {
  const bool bytes = result.kind() == DtypeKind::affine && result.element_size == 1;
  check.that(bytes || result.is<F32>(), {"output is ", result.dtype, "; expected F32 or an 8-bit quantised dtype"});
  check.that(inputs.size() <= most_chain_inputs, {"there are too many inputs; expected at most ", most_chain_inputs});
  const auto ignore = [](std::size_t, Description&, OutputParams, const char*) {};
  OutputList unused(check, result, {}, ignore);
  const std::array values{result, result};
  for (const ChainStep& step : steps) {
    if (!check.choice("a step's kind", step.kind, StepKind::table)) return;
    if (bytes) check.affine("a step's", step.params, result.type->lowest, result.type->highest);
    if (step.kind == StepKind::elementwise) {
      ElementwiseSpec::infer(check, values, step.elementwise, unused);
      check_operand(check, inputs, step.operand, result);
    } else if (step.kind == StepKind::table) {
      check.that(bytes, {"a step is a table, and the output is F32; expected an activation or a unary function"});
      check.that(step.table.size() == 256, {"a step's table has ", step.table.size(), " entries; expected 256"});
    } else {
      check.that(!bytes, {"a step is a function of floats, and the output is ", result.dtype, "; expected a table"});
      if (step.kind == StepKind::unary) UnarySpec::infer(check, values, step.unary, unused);
      else ActivationSpec::infer(check, values, step.activation, unused);
    }
  }
}

// Lists in `form`, a NarrowedForm, the kinds whose kernels these steps need. A table step needs no kernel of its own,
// but an empty list would mean every kind, so StepKind::table is listed if all the steps are tables.
void narrow_to_steps(std::span<const ChainStep> steps, auto& form) {
  for (const ChainStep& step : steps) {
    if (step.kind == StepKind::activation) form.with_kind(step.activation.kind);
    if (step.kind == StepKind::unary) form.with_kind(step.unary.kind);
    if (step.kind == StepKind::elementwise) form.with_kind(step.elementwise.kind);
  }
  if (std::ranges::count(steps, StepKind::table, &ChainStep::kind) == std::ssize(steps))
    form.with_kind(StepKind::table);
}

}  // namespace detail

/// The first input goes through the steps. The other inputs are operands for the `elementwise` steps.
struct ChainSpec {
  using Options = ChainOptions;
  static constexpr const char* name = "chain";
  static constexpr Traits traits{.inputs = {1, detail::most_chain_inputs}, .in_place = true, .axes = AxisRule::named};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    const Description x = inputs[0];
    if (!check.that(!options.steps.empty(), {"there are no steps; expected at least one"})) return;
    detail::check_steps(check, inputs, options.steps, x);
    const Affine read = options.steps[0].params, given = x.affine();
    check.that(x.is<F32>() || read == given,
               {"the first step's scale and zero_point are ", read.scale, " and ", read.zero_point,
                "; expected the input's ", given.scale, " and ", given.zero_point});
    outputs.add(x, OutputParams::stated);
  }

  static void narrow(const Description& /*input*/, const Options& options, auto& form) {
    detail::narrow_to_steps(options.steps, form);
  }

  static void fields(auto& options, auto visit) { visit("steps", options.steps); }
};

}  // namespace lanewise
