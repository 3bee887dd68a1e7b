// Norms, and functions of one element, at the sizes of transformers and U-Nets. The limit is a memcpy of the input.
#include <cstddef>
#include <memory>
#include <string>

#include "lanewise/ops/activation.hpp"
#include "lanewise/ops/group_norm.hpp"
#include "lanewise/ops/layer_norm.hpp"
#include "lanewise/ops/unary.hpp"
#include "onednn.hpp"

namespace bench {
namespace {

using dnnl::algorithm;
using dnnl::normalization_flags;
using lw::F32;
using lw::Plain;
using onednn::engine;
using onednn::memory_of;

// The inputs are within 4 of 0. `theirs` is undef if oneDNN lacks the function.
template <class Op>
void add_function(const std::string& label, const typename Op::Options& options, algorithm theirs) {
  for (const lw::Shape& shape : {lw::Shape{32, 1536}, lw::Shape{257, 1536}}) {
    add(name_of<F32, Plain>(Op::name, label + "_" + std::to_string(shape[0]) + "x1536"), [=] {
      const auto x = random_tensor<F32>(shape), y = random_tensor<F32>(shape);
      for (float& value : x->values()) value *= 4;
      Race race{job_of(Op(x->info(), y->info(), options), x, y), {}, copy_limit(x->values().size_bytes())};
      if (theirs == algorithm::undef) return race;
      const auto data = memory_of(*x).get_desc();
      race.peer =
          onednn::peer(dnnl::eltwise_forward::primitive_desc(engine(), onednn::inference, theirs, data, data, 1),
                       {{DNNL_ARG_SRC, memory_of(*x)}}, memory_of(*y));
      return race;
    });
  }
}

// describe(data, flags) gives oneDNN's primitive.
template <class Op, class Describe>
void add_norm(const std::string& label, const lw::Shape& shape, std::size_t channels,
              const typename Op::Options& options, Describe describe) {
  using L = typename Op::Input::Layout;
  add(name_of<F32, L>(Op::name, label), [=] {
    const auto x = random_tensor<F32, L>(shape), y = random_tensor<F32, L>(shape);
    const auto scale = random_tensor<F32>({channels}), bias = random_tensor<F32>({channels});
    Race race{job_of(Op(x->info(), y->info(), {*scale, *bias, options}), x, y)};
    const auto copy = [](const onednn::Memory& values) { return onednn::reordered(values, values.get_desc()); };
    race.peer = onednn::peer(
        describe(memory_of(*x).get_desc(), normalization_flags::use_scale | normalization_flags::use_shift),
        {{DNNL_ARG_SRC, memory_of(*x)},
         {DNNL_ARG_SCALE, copy(memory_of(*scale))},
         {DNNL_ARG_SHIFT, copy(memory_of(*bias))}},
        memory_of(*y));
    race.limit = copy_limit(x->values().size_bytes());
    return race;
  });
}

template <class Op>
void add_layer_norms(normalization_flags kind) {
  for (const lw::Shape& shape : {lw::Shape{128, 384}, lw::Shape{257, 384}, lw::Shape{197, 768}, lw::Shape{3136, 96}}) {
    add_norm<Op>("tokens_" + std::to_string(shape[0]) + "x" + std::to_string(shape[1]), shape, shape[1], {},
                 [kind](const onednn::Memory::desc& data, normalization_flags flags) {
                   return dnnl::layer_normalization_forward::primitive_desc(engine(), onednn::inference, data, data,
                                                                            1e-5F, flags | kind);
                 });
  }
}

template <class Op>
void add_image_norm(std::size_t side, std::size_t channels, int groups, const typename Op::Options& options) {
  add_norm<Op>("unet_" + std::to_string(side) + "x" + std::to_string(channels),
               lw::image_shape<typename Op::Input::Layout>({1, channels, side, side}), channels, options,
               [groups](const onednn::Memory::desc& data, normalization_flags flags) {
                 return dnnl::group_normalization_forward::primitive_desc(engine(), onednn::inference, data, data,
                                                                          groups, 1e-5F, flags);
               });
}

template <class L>
void add_image_norms() {
  add_image_norm<lw::GroupNorm<F32, L>>(64, 320, 32, {32});
  add_image_norm<lw::GroupNorm<F32, L>>(16, 512, 32, {32});
  add_image_norm<lw::GroupNorm<F32, L>>(32, 128, 8, {8});
  add_image_norm<lw::InstanceNorm<F32, L>>(56, 128, 128, {});
  add_image_norm<lw::InstanceNorm<F32, L>>(112, 32, 32, {});
}

const Suite suite([] {
  using Activation = lw::Activation<F32>;
  add_function<Activation>("gelu", {lw::ActivationKind::gelu}, algorithm::eltwise_gelu_erf);
  add_function<Activation>("gelu_tanh", {lw::ActivationKind::gelu_tanh}, algorithm::eltwise_gelu_tanh);
  add_function<Activation>("silu", {lw::ActivationKind::silu}, algorithm::eltwise_swish);
  add_function<lw::Unary<F32>>("exp", {lw::UnaryKind::exp}, algorithm::eltwise_exp);
  add_function<lw::Unary<F32>>("erf", {lw::UnaryKind::erf}, algorithm::undef);
  add_layer_norms<lw::LayerNorm<F32>>(normalization_flags::none);
  add_layer_norms<lw::RmsNorm<F32>>(normalization_flags::rms_norm);
  add_image_norms<lw::NHWC>();
  add_image_norms<lw::NCHW>();
});

}  // namespace
}  // namespace bench
