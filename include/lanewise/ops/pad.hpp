// Padding with a constant.
#pragma once

#include <cstddef>
#include <optional>

#include "lanewise/kernels/copy/strided_copy.hpp"
#include "lanewise/ops/operator.hpp"
#include "lanewise/spec/pad.hpp"

namespace lanewise::detail::inline LANEWISE_ISA {

// Calls visit(box, offset) for boxes that together make the border around `inner`, which lies at `origin` in `outer`.
// Each axis in turn cuts its two borders off what is left.
inline void for_each_border(const Shape& inner, const Index& origin, const Shape& outer,
                            Callback<const StridedCopy&, std::size_t> visit) {
  const Strides strides = dense_strides(outer);
  Shape box = outer;
  std::size_t corner = 0;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    for (const Interval side : {Interval{0, origin[axis]}, Interval{origin[axis] + inner[axis], outer[axis]}}) {
      box[axis] = side.size();
      if (box.elements() != 0) visit(StridedCopy(box, strides, strides), corner + side.first * strides[axis]);
    }
    box[axis] = inner[axis];
    corner += origin[axis] * strides[axis];
  }
}

template <class Mover>
class PadPlan {
  using Element = typename Mover::Target;

 public:
  PadPlan(const Signature& tensors, const PadOptions& options)
      : mover_(tensors.inputs[0], tensors.outputs[0]),
        inner_(tensors.inputs[0].shape),
        outer_(tensors.outputs[0].shape),
        origin_(options.before),
        copy_(inner_, dense_strides(inner_), dense_strides(outer_)),
        value_(mover_.encode(options.value)) {}

  void run(const Buffers& buffers, const Context& context) const {
    Element* const output = buffers.output<Element>();
    for_each_border(inner_, origin_, outer_, [&](const StridedCopy& border, std::size_t offset) {
      border.fill<typename Mover::Arch>(PadSpec::name, value_, output + offset, context);
    });
    if (inner_.elements() != 0)
      copy_.run(PadSpec::name, mover_, buffers.inputs[0], output + offset_of(origin_, dense_strides(outer_)), context);
  }

 private:
  Mover mover_;
  Shape inner_, outer_;
  Index origin_;
  StridedCopy copy_;
  Element value_;
};

}  // namespace lanewise::detail::inline LANEWISE_ISA

namespace lanewise::inline LANEWISE_ISA {

/// The input inside a border of one value. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Pad : public Operator<PadSpec, detail::PadPlan<detail::MoverFor<Arch, D>>, TensorInfo<D, L>> {
 public:
  using Pad::Operator::Operator;
};

template <DataType D, Layout L>
Pad(TensorInfo<D, L>, TensorInfo<D, L>, PadOptions = {}) -> Pad<D, L>;

/// Unless `params` is given, the output keeps the input's.
template <TensorLike T>
TensorOf<T> pad(const T& input, const PadOptions& options, const std::optional<detail::ParamsOf<T>>& params = {}) {
  return detail::call<Pad<typename T::Dtype, typename T::Layout>>(options, params, input);
}

}  // namespace lanewise::inline LANEWISE_ISA
