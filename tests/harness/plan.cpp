#include "harness/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "harness/catch.hpp"
#include "harness/memory.hpp"

namespace test {
namespace {

struct Planned {
  CountingResource memory;
  std::unique_ptr<const lw::detail::Plan> plan;
};

std::vector<lw::Description> descriptions_of(std::span<const Desc> descs) {
  std::vector<lw::Description> list(descs.size());
  std::ranges::transform(descs, list.begin(), description_of);
  return list;
}

// The shape stage must not read the elements of weights.
lw::Operation with_spoilt_weights(lw::Operation operation) {
  for (lw::Constant& constant : operation.constants) {
    const std::vector<std::byte> junk(constant.bytes().size(), std::byte{0xff});
    lw::detail::WeightsView view = constant.view();
    view.data = junk.data();
    constant = lw::Constant(view);
  }
  return operation;
}

// Each state is copied to its output, where the plan then updates it.
bool run(const lw::detail::Plan& plan, std::size_t states, Buffers inputs, Buffers outputs,
         const lw::Context& context) {
  std::array<const void*, 16> sources{};
  std::array<void*, 16> targets{};
  for (std::size_t i = 0; i < inputs.size(); ++i) sources.at(i) = inputs[i].data();
  for (std::size_t i = 0; i < outputs.size(); ++i) targets.at(i) = outputs[i].data();
  for (std::size_t back = 1; back <= states; ++back) {
    std::ranges::copy(inputs[inputs.size() - back], outputs[outputs.size() - back].begin());
    sources[inputs.size() - back] = targets[outputs.size() - back];
  }
  return plan.run({{sources.data(), inputs.size()}, {targets.data(), outputs.size() - states}}, context);
}

}  // namespace

lw::Description description_of(const Desc& desc) {
  constexpr std::array types{&lw::dtype_info<lw::F32>,
                             &lw::dtype_info<lw::QS8>,
                             &lw::dtype_info<lw::QS16>,
                             &lw::dtype_info<lw::QASYMM8>,
                             &lw::dtype_info<lw::QASYMM8_SIGNED>,
                             &lw::dtype_info<lw::I32>,
                             &lw::dtype_info<lw::I64>,
                             &lw::dtype_info<lw::Bool>,
                             &lw::dtype_info<lw::F64>};
  constexpr std::array layouts{lw::Plain::name, lw::NCHW::name, lw::NHWC::name};
  lw::AnyParams params;
  if (desc.fixed_point()) params = lw::FixedPoint{-std::ilogb(desc.affine.scale)};
  else if (desc.quantised()) params = desc.affine;
  return {*types.at(static_cast<std::size_t>(desc.dtype)), desc.shape, params,
          layouts.at(static_cast<std::size_t>(desc.layout))};
}

Planner planner_of(const lw::Operation& operation) {
  return [operation](const Descs& input_descs, const Descs& output_descs) -> Plan {
    const std::size_t states = std::min(lw::detail::saturating_sub(input_descs.size(), operation.traits().first_state),
                                        lw::detail::saturating_sub(output_descs.size(), 1));
    const auto inputs = descriptions_of(input_descs);
    const auto outputs = descriptions_of(std::span(output_descs).first(output_descs.size() - states));
    const auto infer = [&](lw::Checker& check, lw::Descriptions given, lw::OutputList& list) {
      operation.infer(check, given, list);
    };
    const lw::Status status =
        lw::detail::validate_tensors(operation.name(), operation.traits(), inputs, outputs, infer);
    if (!status) return {status.message(), {}, {}};

    const auto planned = std::make_shared<Planned>();
    const lw::Signature tensors{inputs, outputs, &planned->memory};
    lw::Checker values(operation.name());
    operation.check_values(values, tensors);
    lw::detail::raise_unless(values.status());
    const lw::detail::Implementation* const implementation = registry().find(operation, tensors);
    REQUIRE(implementation != nullptr);
    const std::size_t stated_bytes = implementation->bytes(operation, tensors);
    const bool packs = implementation->pack != nullptr;
    const lw::detail::PackedWeights packed = packs ? implementation->pack(operation, tensors, nullptr) : nullptr;
    planned->plan = implementation->shape(packs ? with_spoilt_weights(operation) : operation, tensors, packed);
    REQUIRE(planned->memory.peak <= stated_bytes);
    return {{},
            [planned](std::size_t threads) { return planned->plan->workspace_size(threads); },
            [planned, states](Buffers from, Buffers to, const lw::Context& context) {
              return run(*planned->plan, states, from, to, context);
            }};
  };
}

}  // namespace test
