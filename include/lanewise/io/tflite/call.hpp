// One operator as its lowering sees it: its inputs, as values or constants, its options and its outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lanewise/graph/sizing.hpp"
#include "lanewise/io/tflite/frame.hpp"
#include "lanewise/io/tflite/schema.hpp"
#include "lanewise/spec/activation.hpp"
#include "lanewise/spec/cast.hpp"
#include "lanewise/spec/elementwise.hpp"

namespace lanewise::detail::tflite {

// How an operator treats the scales of quantised tensors.
enum class Scales : std::uint8_t {
  needed,    // The operator computes with real values, so each quantised tensor must have a scale.
  passed,    // The operator hands its tensors on with their scales unchanged.
  ignored,   // The operator moves or compares bytes. Moved bytes take the output's scale.
  optional,  // The operator requantises if the input and the output have scales, and otherwise moves bytes.
};

inline void begin_operator(const Frame& frame, const Operator& op) {
  const char* const where = frame.session.depth == 0 ? "operator " : "a subgraph's operator ";
  frame.builder.begin(text({where, &op - frame.graph.operators.data(), " (", op.name, ")"}), op.name,
                      frame.graph.name_of(op));
}

class Call {
 public:
  Call(Frame& tensors, const Operator& called, Scales scales)
      : frame(tensors),
        builder(tensors.builder),
        op(called),
        options(called.options == 0 ? Table()
                                    : Table(tensors.session.parser.flat, called.options, "an operator's options")),
        scales_(scales) {}

  // Lets a Call be passed to the functions of shaping.hpp and sizing.hpp, which take a Builder.
  operator Builder&() const { return builder; }
  bool ok() const { return builder.ok(); }
  bool require(bool condition, Words otherwise) const { return builder.require(condition, otherwise); }
  bool supports(bool condition, Words feature) const { return builder.supports(condition, feature); }

  bool has(std::size_t k) const { return k < op.inputs.size() && op.inputs[k] >= 0; }
  bool is_constant(std::size_t k) const { return has(k) && frame.is_constant(index(k)); }
  const Operator* writer(std::size_t k) const { return has(k) ? frame.writer(index(k)) : nullptr; }
  const Tensor& output(std::size_t k = 0) const { return frame.graph.tensors[to_size(op.outputs[k])]; }

  const Tensor& input(std::size_t k) const {
    static const Tensor absent;
    require(has(k), {"input ", k, " is missing"});
    return has(k) ? frame.graph.tensors[index(k)] : absent;
  }

  Value in(std::size_t k) {
    const Tensor& tensor = input(k);
    Value x = ok() ? frame.value(index(k)) : Value();
    if (scales_ == Scales::needed || scales_ == Scales::passed || !is_affine(tensor.type) ||
        tensor.type != output().type)
      return x;
    if (!moved_params_) moved_params_ = (output().scales.empty() ? x.info() : output().info()).params;
    const bool requantises = scales_ == Scales::optional && !tensor.scales.empty() && !output().scales.empty();
    return requantises ? x : reinterpret(x, *moved_params_);
  }

  Values all_inputs() {
    Values inputs(1, in(0));
    for (std::size_t k = 1; k < op.inputs.size(); ++k) inputs.push_back(in(k));
    return inputs;
  }

  // Input k, dequantised to F32. It is for calculations of several steps that TFLite does not round between.
  Value real_in(std::size_t k) { return to_real(in(k)); }

  // The state in input k, a variable of shape [batch, features]. `batch` replaces the file's batch size, since the
  // build may have chosen another.
  Value state(std::size_t k, std::size_t batch) {
    Shape shape = input(k).shape;
    if (shape.rank() == 2) shape[0] = batch;
    return require(input(k).variable, {"input ", k, " is not a variable"}) ? frame.state(index(k), shape) : Value();
  }

  void feed_back(std::size_t k, const Value& next) {
    if (ok()) frame.feed_back(index(k), next);
  }

  // The elements of a constant input. `role` names the input in error messages.
  Constant stored(std::size_t k, const char* role) {
    input(k);
    return ok() ? frame.stored(index(k), role) : Constant();
  }

  // The numbers that a constant input stands for, as an F32 value. With `as_signed`, its bytes are read as int8 with
  // zero point 0.
  Value reals(std::size_t k, const char* role, bool as_signed = false) {
    input(k);
    return ok() ? frame.reals(index(k), role, as_signed) : Value();
  }

  // The numbers that constant weights stand for, as an F32 value. 8-bit weights of an operator with a float output are
  // read as signed, although old files give their type as uint8.
  Value weights(std::size_t k, const char* role) {
    return reals(k, role, input(k).type == Type::uint8 && output().type == Type::float32);
  }

  Integers integers(std::size_t k, const char* role) {
    const Constant elements = stored(k, role);
    Integers values =
        builder.spend(elements.bytes().size()) ? integers_of(builder, builder.constant(elements), role) : Integers();
    for (std::int64_t& value : values) value = within_int32(value);
    return values;
  }

  // Returns exactly `count` integers, which are zeros if the operator has failed.
  Integers integers(std::size_t k, const char* role, std::size_t count) {
    return counted(integers(k, role), role, count);
  }

  // As `integers`, for an operator that lets them vary from run to run.
  Dims dims(std::size_t k, const char* role) {
    if (!has(k) || is_constant(k)) return integers(k, role);
    return whole_numbers(builder, frame.value(index(k)), role);
  }

  Dims dims(std::size_t k, const char* role, std::size_t count) { return counted(dims(k, role), role, count); }

  int axis(std::size_t k) { return within_int32(integers(k, "axes", 1)[0]); }

  // Adds an intermediate node of the lowering. Every tensor of rank 4 is marked as NHWC.
  template <OperatorSpec S>
  Value add(const Values& inputs, const ArgumentsOf<S>& arguments = {}) {
    return add(Operation::of<S>(arguments), inputs)[0];
  }

  Values add(Operation operation, const Values& inputs, std::vector<AnyParams> params = {}) {
    return builder.add(std::move(operation), inputs, {.params = std::move(params), .layout = NHWC::name});
  }

  // Adds a node whose result has the scale and zero point of the operator's output.
  template <OperatorSpec S>
  Value last(const Values& inputs, const ArgumentsOf<S>& arguments = {}) {
    return last(Operation::of<S>(arguments), inputs);
  }

  Value last(Operation operation, const Values& inputs) {
    frame.suits(to_size(op.outputs[0]), inputs[0]);
    return add(std::move(operation), inputs, {moved_params_.value_or(output().info().params)})[0];
  }

  // Like `last`, for a layer. A layer computes int16 data in F32, so in that case the result stays F32.
  Value layer(Operation operation, const Value& x) {
    return output().type == Type::int16 ? add(std::move(operation), {x})[0] : last(std::move(operation), {x});
  }

  Value combine(ElementwiseKind kind, const Value& a, const Value& b) { return add<ElementwiseSpec>({a, b}, {kind}); }

  Value reshape(const Value& x, const Dims& extents) { return reshape_dims(builder, x, extents, NHWC::name); }
  Value with_axis(const Value& x, std::int64_t at) { return lanewise::with_axis(builder, x, at, NHWC::name); }
  Value transpose(const Value& x, const Axes& order) { return add<TransposeSpec>({x}, {order}); }

  // Dequantises a quantised tensor to F32. Integers and truth values stay as they are.
  Value to_real(const Value& x) {
    return x.info().kind() == DtypeKind::affine ? builder.convert(x, TensorInfo<F32>()) : x;
  }

  // For the operators that take only built-in dtypes: int16 data become F32.
  Value built_in(const Value& x) { return x.info().is<QSYMM16>() ? to_real(x) : x; }

  // Casts the stored values of x to the dtype of `wanted`, ignoring scales.
  Value cast(const Value& x, const Description& wanted) {
    if (x.info().dtype == wanted.dtype) return x;
    if (wanted.is<QSYMM16>()) return builder.convert(cast(x, TensorInfo<F32>()), wanted.with_params(Affine{}));
    return builder.add<CastSpec>({x}, {}, {.to = wanted.type});
  }

  // Gives x another scale and zero point, and keeps its stored values.
  Value reinterpret(const Value& x, const AnyParams& params) {
    if (!ok() || x.info().params == params) return x;
    const Description wanted = x.info().with_params(params);
    if (x.is_constant()) return builder.constant(builder.constant_of(x, "data").described_as(wanted));
    const Affine from = x.info().affine(), to = wanted.affine();
    const float shift = (static_cast<float>(from.zero_point) - static_cast<float>(to.zero_point)) * to.scale;
    const Value scaled = combine(ElementwiseKind::multiply, to_real(x), scalar(builder, to.scale / from.scale));
    return builder.convert(combine(ElementwiseKind::add, scaled, scalar(builder, shift)), wanted);
  }

  void out(const Value& result, std::size_t k = 0) { frame.write(to_size(op.outputs[k]), result); }

  bool has_outputs(std::size_t count) const {
    return require(op.outputs.size() == count, {"it has ", op.outputs.size(), " outputs; expected ", count});
  }

  void out(const Values& results) {
    has_outputs(results.size());
    for (std::size_t k = 0; ok() && k < results.size(); ++k) out(results[k], k);
  }

  // Sets the operator's output, first converting an F32 or quantised result to the output's dtype and parameters.
  void convert_out(const Value& result) {
    const auto is_number = [](const Description& info) { return info.is<F32>() || info.kind() == DtypeKind::affine; };
    const Description wanted = output().info().with_params(moved_params_.value_or(output().info().params));
    out(is_number(result.info()) && is_number(wanted) ? builder.convert(result, wanted) : result);
  }

  // Sets an output of indices, which the file may want as int32 or as int64.
  void index_out(const Value& indices, std::size_t k = 0) {
    out(output(k).type == Type::int64 ? cast(indices, TensorInfo<I64>()) : cast(indices, TensorInfo<I32>()), k);
  }

  Frame& frame;
  Builder& builder;
  const Operator& op;
  const Table options;

 private:
  std::size_t index(std::size_t k) const { return to_size(op.inputs[k]); }

  template <class List>
  List counted(List values, const char* role, std::size_t count) const {
    if (!require(values.size() == count, {"it has ", values.size(), " ", role, "; expected ", count}))
      values.assign(count, 0);
    return values;
  }

  Scales scales_;
  std::optional<AnyParams> moved_params_;  // The scale and zero point given to the bytes that the operator moves.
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
