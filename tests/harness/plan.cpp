#include "harness/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "harness/catch.hpp"
#include "harness/memory.hpp"
#include "lanewise/spec/resize.hpp"
#include "lanewise/spec/top_k.hpp"

namespace test {
namespace {

struct Planned {
  CountingResource memory;
  std::optional<GuardedBuffer> block;
  std::optional<std::pmr::monotonic_buffer_resource> tables;
  std::unique_ptr<const lw::detail::Plan> plan;
};

std::vector<lw::Description> descriptions_of(std::span<const Desc> descs) {
  std::vector<lw::Description> list(descs.size());
  std::ranges::transform(descs, list.begin(), description_of);
  return list;
}

// The shape stage must not read the elements or the channel scales of weights.
lw::Operation with_spoilt_weights(lw::Operation operation) {
  for (lw::Constant& constant : operation.constants) {
    const std::vector<std::byte> junk(constant.bytes().size(), std::byte{0xff});
    lw::detail::WeightsView view = constant.view();
    view.data = junk.data();
    view.channel_scales = {};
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

Plan runnable(const std::shared_ptr<Planned>& planned, std::size_t states) {
  return {{},
          [planned](std::size_t threads) { return planned->plan->workspace_size(threads); },
          [planned, states](Buffers from, Buffers to, const lw::Context& context) {
            return run(*planned->plan, states, from, to, context);
          }};
}

// An operation and the tensors that its spec has accepted.
struct Node {
  lw::Signature tensors(std::pmr::memory_resource* memory = nullptr) const { return {inputs, outputs, memory}; }

  std::string describe() const {
    std::string text;
    for (const auto* list : {&inputs, &outputs}) {
      for (const lw::Description& tensor : *list) text += plain(tensor.shape).describe() + "; ";
    }
    return text;
  }

  // Infers the outputs' shapes again, and returns whether the spec accepts the inputs.
  bool infer() {
    lw::Checker check(operation.name());
    const auto settle = [&](std::size_t k, lw::Description& output, lw::OutputParams, const char*) {
      output = outputs.at(k) = outputs.at(k).with_shape(output.shape);
      check.that(lw::detail::is_addressable(output.shape) && output.shape.elements() <= 1U << 24, {"too large"});
    };
    const lw::Description asked = outputs[0];
    lw::OutputList list(check, asked, {}, settle);
    if (lw::detail::check_inputs(check, operation.traits(), inputs)) operation.infer(check, inputs, list);
    return static_cast<bool>(check);
  }

  bool is_within(const Node& other) const {
    const auto within = [](const lw::Description& a, const lw::Description& b) {
      return std::ranges::equal(a.shape, b.shape, std::less_equal<>());
    };
    return std::ranges::equal(inputs, other.inputs, within) && std::ranges::equal(outputs, other.outputs, within);
  }

  lw::Operation operation;
  std::vector<lw::Description> inputs, outputs;
};

// A random extent above or below `extent`. Small ones and small changes are as likely as large ones.
std::size_t moved(std::size_t extent, bool grow, Random& random) {
  if (grow) return extent + random.size(1, random.pick({2, 8, 40, 200, 1500}));
  const std::size_t amount = std::min(extent, random.size(0, random.pick({1, 3, 16, 130, 1500})));
  return random.one_in(2) ? amount : extent - amount;
}

// Changes one extent of an input, along with some of those that equal it, or else an extent in the options.
void move_an_extent(Node& node, bool grow, Random& random) {
  const auto any = [&](std::size_t count) { return random.size(0, static_cast<int>(count) - 1); };
  if (auto* resize = node.operation.options<lw::ResizeOptions>(); resize != nullptr && random.one_in(2)) {
    const std::size_t axis = any(2);
    int& size = axis == 0 ? resize->size.height : resize->size.width;
    if (!lw::detail::has_scales(*resize)) {
      size = static_cast<int>(moved(static_cast<std::size_t>(size), grow, random));
    } else {
      resize->size = {};
      resize->scales.at(axis) *= grow ? random.uniform(1, 8) : random.uniform(0.02, 1);
    }
    return;
  }
  if (auto* top = node.operation.options<lw::TopKOptions>(); top != nullptr && random.one_in(3)) {
    top->k = moved(top->k, grow, random);
    return;
  }
  lw::Shape& chosen = node.inputs[any(node.inputs.size())].shape;
  if (chosen.rank() == 0) return;
  const std::size_t axis = any(chosen.rank()), back = chosen.rank() - axis, old = chosen[axis];
  const std::size_t extent = chosen[axis] = moved(old, grow, random), company = any(4);
  for (lw::Description& input : node.inputs) {
    for (std::size_t k = 0; k < input.rank(); ++k) {
      const bool follows = company == 0   ? k == axis
                           : company == 1 ? input.rank() - k == back
                                          : company == 2 && &input.shape != &chosen && random.one_in(2);
      if (follows && input.shape[k] == old) input.shape[k] = extent;
    }
  }
}

// The weights fix a depthwise layer's channels, though its spec would take them for another multiplier.
bool keeps_channels(const Node& a, const Node& b) {
  const std::size_t axis = a.inputs[0].axes().channels;
  return std::string_view(a.operation.name()).find("depthwise") == std::string_view::npos ||
         a.inputs[0].shape[axis] == b.inputs[0].shape[axis];
}

// A valid node that is reached from `node` by shrinking it within `largest`, or by growing it if that is null.
Node wander(Node node, const Node* largest, int moves, Random& random) {
  for (; moves > 0; --moves) {
    Node next = node;
    move_an_extent(next, largest == nullptr, random);
    if (next.infer() && keeps_channels(node, next) &&
        (largest == nullptr ? node.is_within(next) : next.is_within(*largest)))
      node = std::move(next);
  }
  return node;
}

// The shape stage alone, with its tables in a block of the size that the largest plan has stated.
std::shared_ptr<Planned> shape_within(const lw::detail::Implementation& implementation, const Node& node,
                                      const lw::detail::PackedWeights& packed, const lw::detail::Plan& largest) {
  INFO("shaped for: " << node.describe());
  const auto planned = std::make_shared<Planned>();
  const auto block =
      planned->block.emplace(largest.room(1).tables, 1, Placement::before_guard, std::byte{0xff}).bytes();
  planned->tables.emplace(block.data(), block.size(), std::pmr::null_memory_resource());
  struct NoDefaultResource {
    std::pmr::memory_resource* usual = std::pmr::set_default_resource(std::pmr::null_memory_resource());
    ~NoDefaultResource() { std::pmr::set_default_resource(usual); }
  } const guard;
  REQUIRE_NOTHROW(planned->plan = implementation.shape(node.operation, node.tensors(&*planned->tables), packed));
  for (const std::size_t threads : {1U, 3U, 64U})
    REQUIRE(planned->plan->workspace_size(threads) <= largest.room(threads).workspace);
  return planned;
}

// Also checks the larger plan's room on random shapes within it. The draws depend only on the node.
Plan plan_from_larger(const lw::detail::Implementation& implementation, Node node, std::size_t states) {
  unsigned seed = 0;
  for (const char letter : node.describe()) seed = seed * 31 + static_cast<unsigned char>(letter);
  Random random(seed);
  Node largest = wander(node, nullptr, random.pick({0, 3, 6, 12}), random);
  INFO("planned for: " << largest.describe());
  const bool packs = implementation.pack != nullptr;
  const lw::detail::PackedWeights packed =
      packs ? implementation.pack(largest.operation, largest.tensors(), nullptr) : nullptr;
  node.operation = with_spoilt_weights(node.operation);
  largest.operation.constants = node.operation.constants;
  const auto plan = implementation.shape(largest.operation, largest.tensors(), packed);
  for (const int moves : {0, 3, 9})
    shape_within(implementation, wander(largest, &largest, moves, random), packed, *plan);
  const auto planned = shape_within(implementation, node, packed, *plan);
  return packs || plan->room(1).tables != 0 ? runnable(planned, states) : Plan{};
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
    Plan plan = runnable(planned, states);
    plan.from_larger = [=] { return plan_from_larger(*implementation, {operation, inputs, outputs}, states); };
    return plan;
  };
}

}  // namespace test
