// The typed front of operators that apply a chain of steps. Such an operator takes its own inputs, and then a list of
// operands: the further tensors that the steps read.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/chain.hpp"

namespace lanewise::detail {

// Operands have the dtype and the layout of the output.
template <class S, class P, class Out, class... In>
class ChainOperator : public Front<S, P, DataInfo<S, In...>, Out> {
  using Base = Front<S, P, DataInfo<S, In...>, Out>;
  using Params = typename Out::Dtype::Params;

 public:
  using typename Base::Arguments;
  using Operand = typename ViewsOf<Out>::Input;

  static Shape output_shape(const In&... inputs, ListOf<Out> operands, const Arguments& arguments) {
    return Base::infer(Inputs(inputs..., operands), arguments, Params{}).shape;
  }

  /// Needs no data, and never throws or allocates.
  static Status validate(const In&... inputs, ListOf<Out> operands, const Out& output,
                         const Arguments& arguments) noexcept {
    return Base::check(Inputs(inputs..., operands), describe_all(output), arguments);
  }

  /// Validates and plans. What the plan keeps comes from `memory`.
  ChainOperator(const In&... inputs, ListOf<Out> operands, const Out& output, const Arguments& arguments,
                std::pmr::memory_resource* memory = nullptr)
      : Base({Inputs(inputs..., operands), describe_all(output), memory}, arguments),
        inputs_(inputs...),
        operands_(operands.size(), memory),
        output_(output) {
    std::copy(operands.begin(), operands.end(), operands_.begin());
  }

  /// Takes tensors of the planned shapes, or any valid ones with no larger extent. It checks the views before it
  /// writes, and allocates nothing.
  void run(const typename ViewsOf<In>::Input&... inputs, ListOf<Operand> operands,
           const typename ViewsOf<Out>::Output& output, const Context& context = {}) const {
    this->check_intact();
    if (operands.size() != operands_.size())
      raise(S::name, {"got ", operands.size(), " operands; the plan was made for ", operands_.size()});
    ViewCheck views = Base::view_check();
    const Footprint written = check_view(views, "output", output, output_);
    std::array<const void*, most_chain_inputs> sources{};
    std::size_t count = 0;
    const auto take = [&](const auto& input, const auto& planned) {
      check_apart(S::name, check_view(views, S::traits.input_name(count), input, planned), written,
                  S::traits.in_place ? InPlace::allowed : InPlace::refused);
      sources[count++] = input.data();
    };
    std::apply([&](const In&... planned) { (take(inputs, planned), ...); }, inputs_);
    for (std::size_t i = 0; i < operands.size(); ++i) take(operands[i], operands_[i]);
    void* const targets[] = {output.data()};
    this->with_plan(
        views, [&](const auto& visit) { visit(Inputs(inputs.info()..., operands), describe_all(output)); },
        [&](const P& plan, const Context& own) { plan.run(Buffers{{sources.data(), count}, targets}, own); }, context);
  }

 private:
  // The descriptions of the inputs and then the operands. There is room for one more than most_chain_inputs, so that
  // the spec sees when a list is too long and can refuse it.
  class Inputs {
   public:
    // `operands` are descriptions or views.
    template <class T>
    Inputs(const In&... inputs, const ListOf<T>& operands) : items_{describe(inputs)...} {
      for (std::size_t i = 0; i < operands.size() && size_ < items_.size(); ++i)
        items_[size_++] = describe(operands[i]);
    }
    const Description* data() const { return items_.data(); }
    std::size_t size() const { return size_; }
    const Description* begin() const { return data(); }
    const Description* end() const { return data() + size_; }

   private:
    std::array<Description, most_chain_inputs + 1> items_;
    std::size_t size_ = sizeof...(In);
  };

  std::tuple<In...> inputs_;
  Buffer<Out> operands_;
  Out output_;
};

// The one-call form.
template <class Op, class... Inputs>
auto call_chain(const typename Op::Arguments& arguments, const ParamsOf<typename Op::Output>& params,
                ListOf<typename Op::Operand> operands, const Inputs&... inputs) {
  std::vector<typename Op::Output> infos;
  infos.reserve(operands.size());
  for (const auto& operand : operands) infos.push_back(operand.info());
  const typename Op::Output output(Op::output_shape(inputs.info()..., infos, arguments), params);
  return run_once(Op(inputs.info()..., infos, output, arguments), output, inputs..., operands);
}

// The operands of a one-call form whose output has the dtype and layout of T.
template <class T>
using OperandsOf = ListOf<ConstView<typename T::Dtype, typename T::Layout>>;

}  // namespace lanewise::detail
