// Clang's -verify checks that each marked line gets its warning, and that no other line gets one.
#include <span>
#include <vector>

#include "lanewise/core/strided_view.hpp"
#include "lanewise/core/tensor.hpp"
#include "lanewise/core/weights.hpp"

namespace lw = lanewise;
using lw::F32;

lw::Tensor<F32> make();
void use(const auto&...) {}

void dangling(const lw::Tensor<lw::QS8>& kept) {
  const float* pointer = make().data();                       // expected-warning {{destroyed}}
  const float& element = make().at({0});                      // expected-warning {{destroyed}}
  const lw::ConstView<F32> converted = make();                // expected-warning {{destroyed}}
  const lw::ConstView<F32> sliced = make().view();            // expected-warning {{destroyed}}
  const lw::ConstStridedView<F32> strided = make();           // expected-warning {{destroyed}}
  const std::span<const float> values = make().values();      // expected-warning {{destroyed}}
  const lw::ConstView<F32> built({}, std::vector<float>(1));  // expected-warning {{destroyed}}
  // expected-warning@+1 {{destroyed}}
  const lw::Weights scaled(kept, lw::WeightOrder::oi, std::vector<float>(1));
  use(pointer, element, converted, sliced, strided, values, built, scaled);
}

void sound(lw::Tensor<F32>& kept, std::vector<float>& memory) {
  const auto values = make().values();
  const auto view = make().view();
  const lw::ConstView<F32> converted = kept.view(), built(kept.info(), std::span(memory));
  const lw::ConstStridedView<F32> strided = kept.view(), part = lw::StridedView<F32>(kept).crop({0}, {1});
  const std::span<const float> through = kept.view().values();
  const lw::Weights weights(kept.view(), lw::WeightOrder::oi, std::span(memory)), owning(make(), lw::WeightOrder::oi);
  for (const float value : make().values()) use(value);
  use(values, view, converted, built, strided, part, through, weights, owning, make().data(), make().at({0}));
}
