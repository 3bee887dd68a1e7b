// One operator as its lowering sees it: its inputs, as values or constants, its options and its outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lanewise/io/tflite/frame.hpp"
#include "lanewise/io/tflite/schema.hpp"
#include "lanewise/net/shaping.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/elementwise.hpp"

namespace lanewise::detail::tflite {

// What an operator makes of the scales of 8-bit tensors.
enum class Scales : std::uint8_t {
  needed,    // It computes with real values.
  ignored,   // It moves or compares bytes, which then mean what the output's scale says.
  optional,  // It requantises where the input and the output have scales, and otherwise moves bytes.
};

class Call {
 public:
  Call(Frame& tensors, const Operator& called, Scales scales)
      : frame(tensors), builder(tensors.builder), op(called), options(called.options), scales_(scales) {}

  // The builder's, which the functions of shaping.hpp take.
  operator Builder&() const { return builder; }
  bool ok() const { return builder.ok(); }
  bool require(bool condition, Words otherwise) const { return builder.require(condition, otherwise); }
  bool supports(bool condition, Words feature) const { return builder.supports(condition, feature); }

  bool has(std::size_t k) const { return k < op.inputs.size() && op.inputs[k] >= 0; }
  const Tensor& output(std::size_t k = 0) const { return frame.graph.tensors[to_size(op.outputs[k])]; }

  LANEWISE_NOINLINE const Tensor& input(std::size_t k) const {
    static const Tensor absent;
    require(has(k), {"input ", k, " is missing"});
    return has(k) ? frame.graph.tensors[index(k)] : absent;
  }

  LANEWISE_NOINLINE Value in(std::size_t k) {
    const Tensor& tensor = input(k);
    const Value x = ok() ? frame.value(index(k)) : Value();
    if (scales_ == Scales::needed || !is_byte(tensor.type) || tensor.type != output().type) return x;
    if (!moved_params_) moved_params_ = (output().scales.empty() ? x.info() : output().info()).params;
    const bool requantises = scales_ == Scales::optional && !tensor.scales.empty() && !output().scales.empty();
    return requantises ? x : reinterpret(x, *moved_params_);
  }

  Values all_inputs() {
    Values inputs(1, in(0));
    for (std::size_t k = 1; k < op.inputs.size(); ++k) inputs.push_back(in(k));
    return inputs;
  }

  // Steps that TFLite does not round between are taken in F32.
  Value real_in(std::size_t k) { return to_real(in(k)); }

  Value state(std::size_t k) {
    return require(input(k).variable, {"input ", k, " is not a variable"}) ? frame.state(index(k)) : Value();
  }

  // The elements of a constant input. `role` says what it is for.
  Constant stored(std::size_t k, const char* role) {
    input(k);
    return ok() ? frame.stored(index(k), role) : Constant();
  }

  // The real values of a constant input.
  LANEWISE_NOINLINE Value reals(std::size_t k, const char* role) {
    const Constant elements = stored(k, role);
    if (!ok()) return {};
    if (elements.info().is<F32>()) return builder.constant(elements);
    QuantisedConstant quantised = with_scales(builder, elements, input(k));
    return ok() ? Value(std::move(quantised)) : Value();
  }

  LANEWISE_NOINLINE Integers integers(std::size_t k, const char* role) {
    const Constant elements = stored(k, role);
    Integers values =
        builder.spend(elements.bytes().size()) ? integers_of(builder, builder.constant(elements), role) : Integers();
    for (std::int64_t& value : values) value = within_int32(value);
    return values;
  }

  // Exactly `count` of them, even after a problem.
  LANEWISE_NOINLINE Integers integers(std::size_t k, const char* role, std::size_t count) {
    Integers values = integers(k, role);
    if (!require(values.size() == count, {"it has ", values.size(), " ", role, "; expected ", count}))
      values.assign(count, 0);
    return values;
  }

  int axis(std::size_t k) { return within_int32(integers(k, "axes", 1)[0]); }

  // A step on the way to the output. Every tensor of rank 4 is marked as NHWC.
  template <OperatorSpec S>
  LANEWISE_NOINLINE Value add(const Values& inputs, const ArgumentsOf<S>& arguments = {}) {
    return add(Operation::of<S>(arguments), inputs)[0];
  }

  LANEWISE_NOINLINE Values add(Operation operation, const Values& inputs, std::vector<AnyParams> params = {}) {
    return builder.add(std::move(operation), inputs, {.params = std::move(params), .layout = NHWC::name});
  }

  // A step whose result has the parameters of the operator's output.
  template <OperatorSpec S>
  LANEWISE_NOINLINE Value last(const Values& inputs, const ArgumentsOf<S>& arguments = {}) {
    return last(Operation::of<S>(arguments), inputs);
  }

  LANEWISE_NOINLINE Value last(Operation operation, const Values& inputs) {
    check_type(inputs[0], 0);
    return add(std::move(operation), inputs, {moved_params_.value_or(output().info().params)})[0];
  }

  LANEWISE_NOINLINE Value combine(ElementwiseKind kind, const Value& a, const Value& b) {
    return add<ElementwiseSpec>({a, b}, {kind});
  }

  LANEWISE_NOINLINE Value reshape(const Value& x, const Integers& extents) {
    return lanewise::reshape(builder, x, extents, NHWC::name);
  }
  Value with_axis(const Value& x, std::int64_t at) { return lanewise::with_axis(builder, x, at, NHWC::name); }
  Value transpose(const Value& x, const Axes& order) { return add<TransposeSpec>({x}, {order}); }
  Value to_real(const Value& x) { return builder.convert(x, TensorInfo<F32>()); }

  // The same stored values under other parameters.
  LANEWISE_NOINLINE Value reinterpret(const Value& x, const AnyParams& params) {
    if (!ok() || x.info().params == params) return x;
    const Description wanted = x.info().with_params(params);
    if (x.is_constant()) return builder.constant(builder.constant_of(x, "data").described_as(wanted));
    const Affine from = x.info().affine(), to = wanted.affine();
    const float shift = (static_cast<float>(from.zero_point) - static_cast<float>(to.zero_point)) * to.scale;
    const Value scaled = combine(ElementwiseKind::multiply, to_real(x), scalar(builder, to.scale / from.scale));
    return builder.convert(combine(ElementwiseKind::add, scaled, scalar(builder, shift)), wanted);
  }

  // Like LiteRT, it ignores the shape that the file gives the output. One that has no scale keeps its bytes.
  LANEWISE_NOINLINE void out(const Value& result, std::size_t k = 0) {
    if (!check_type(result, k)) return;
    const Value y = output(k).scales.empty() ? result : builder.convert(result, output(k).info());
    if (ok()) frame.set(to_size(op.outputs[k]), y);
  }

  LANEWISE_NOINLINE void out(const Values& results) {
    require(results.size() == op.outputs.size(), {"it has ", op.outputs.size(), " outputs; expected ", results.size()});
    for (std::size_t k = 0; ok() && k < results.size(); ++k) out(results[k], k);
  }

  // For a result in any dtype.
  LANEWISE_NOINLINE void convert_out(const Value& result) { out(builder.convert(result, output().info())); }

  Frame& frame;
  Builder& builder;
  const Operator& op;
  const Table& options;

 private:
  std::size_t index(std::size_t k) const { return to_size(op.inputs[k]); }

  bool check_type(const Value& result, std::size_t k) const {
    return builder.knows(result) && frame.supports_data(output(k)) &&
           require(result.info().dtype == output(k).info().dtype,
                   {"its output is ", name_of(output(k).type), "; expected ", name_of(result.info().element)});
  }

  Scales scales_;
  std::optional<AnyParams> moved_params_;  // Of the bytes that it moves.
};

// The schema's ActivationFunctionType, in field `id` of the options.
inline Clamp fused_activation(Call& m, unsigned id) {
  constexpr Clamp clamps[] = {{}, Clamp::relu(), {-1, 1}, Clamp::relu6()};
  const int code = m.options.choice(id);
  m.supports(code < 4, {"fused activation ", name_in(activation_names, code)});
  return code < 4 ? clamps[code] : Clamp{};
}

// For the operators that have no clamp of their own.
inline Value clamped(Call& m, const Value& x, const Clamp& clamp) {
  return is_open(clamp) ? x : m.add<ActivationSpec>({x}, {.kind = ActivationKind::clamp, .clamp = clamp});
}

}  // namespace lanewise::detail::tflite
