#include "harness/check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <deque>
#include <limits>

#include "harness/memory.hpp"

namespace test {
namespace {

using Bytes = std::vector<std::byte>;

// Takes its tasks backwards, on the calling thread.
struct BackwardPool {
  std::size_t size;
  std::size_t threads() const { return size; }
  static void parallel_for(std::size_t count, lw::Task task) {
    while (count-- > 0) task(count);
  }
};

struct Setting {
  Placement placement;
  std::size_t threads;
  std::byte fill;  // Differs between runs, so that an unwritten output does too. 0xff makes NaN.
  bool in_place;
};

std::vector<Bytes> run_once(const Plan& plan, const Case& subject, const std::vector<Bytes>& inputs,
                            const Descs& outputs, const Setting& setting) {
  std::deque<GuardedBuffer> memory;
  const auto allocate = [&](std::size_t size, std::size_t element_size) {
    return memory.emplace_back(size, element_size, setting.placement, setting.fill).bytes();
  };
  std::vector<std::span<std::byte>> sources, targets;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    sources.push_back(allocate(inputs[i].size(), subject.inputs[i].element_size()));
    std::ranges::copy(inputs[i], sources.back().begin());
  }
  for (const Desc& output : outputs) {
    targets.push_back(setting.in_place && targets.empty() ? sources[0]
                                                          : allocate(output.bytes(), output.element_size()));
  }
  const BackwardPool pool{setting.threads};
  const lw::Context context{lw::Executor(pool, 1), allocate(plan.workspace_size(setting.threads), 1)};

  const std::size_t before = allocations();
  const bool indices_in_range = plan.run(sources, targets, context);
  const std::size_t allocated = allocations() - before;

  bool inputs_untouched = true;
  for (std::size_t i = setting.in_place ? 1 : 0; i < inputs.size(); ++i) {
    inputs_untouched = inputs_untouched && Bytes(sources[i].begin(), sources[i].end()) == inputs[i];
  }
  REQUIRE(allocated == 0);
  REQUIRE(indices_in_range == subject.indices_in_range);
  REQUIRE(inputs_untouched);
  REQUIRE(std::ranges::all_of(memory, &GuardedBuffer::surroundings_untouched));
  std::vector<Bytes> results;
  results.reserve(targets.size());
  for (const std::span<std::byte> target : targets) results.emplace_back(target.begin(), target.end());
  return results;
}

Descs descs_of(const std::vector<Data>& tensors) { return {tensors.begin(), tensors.end()}; }

std::string describe(const Descs& descs) {
  std::string text;
  for (const Desc& desc : descs) text += desc.describe() + "; ";
  return text;
}

Desc in_nhwc(const Desc& desc) {
  if (desc.layout != Layout::nchw) return desc;
  return {{desc.shape[0], desc.shape[2], desc.shape[3], desc.shape[1]}, Layout::nhwc, desc.dtype, desc.affine};
}

// `wanted(i)` is a stored value. Results below the smallest normal float may be flushed to 0.
template <class Wanted>
void compare(const Data& actual, const Expected& expected, Wanted wanted) {
  REQUIRE(actual.stored.size() == expected.values.size());
  for (std::size_t i = 0; i < actual.stored.size(); ++i) {
    const double got = actual.stored[i], want = wanted(i);
    const double floor = expected.tolerance > 0 ? 2 * std::numeric_limits<float>::min() : 0;
    const double bound = expected.quantised() ? expected.steps : expected.tolerance * expected.sizes[i] + floor;
    if (got == want || (std::isnan(got) && std::isnan(want)) || (std::isfinite(want) && std::abs(got - want) <= bound))
      continue;
    FAIL("element " << i << " of " << expected.describe() << " is " << got << "; expected " << want << " within "
                    << bound);
  }
}

Plan plan_of(const Case& subject, const Descs& outputs) {
  INFO("inputs: " << describe(descs_of(subject.inputs)) << "outputs: " << describe(outputs));
  Plan plan = subject.plan(descs_of(subject.inputs), outputs);
  REQUIRE(plan.refusal == "");  // NOLINT(readability-container-size-empty): this prints the refusal.
  return plan;
}

// Every setting must give the same bits.
std::vector<Data> run_plan(const Plan& plan, const Case& subject, const Descs& outputs,
                           std::span<const Setting> settings) {
  INFO("inputs: " << describe(descs_of(subject.inputs)) << "outputs: " << describe(outputs));
  std::vector<Bytes> inputs;
  inputs.reserve(subject.inputs.size());
  for (const Data& input : subject.inputs) inputs.push_back(input.encode());

  const auto first = run_once(plan, subject, inputs, outputs, settings[0]);
  for (const Setting& setting : settings.subspan(1)) {
    INFO("threads: " << setting.threads << ", in place: " << setting.in_place);
    const bool same_bits = run_once(plan, subject, inputs, outputs, setting) == first;
    REQUIRE(same_bits);
  }
  std::vector<Data> results;
  results.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) results.push_back(Data::decode(outputs[i], first[i]));
  return results;
}

std::array<Setting, 3> settings_of(const Case& subject) {
  return {{{Placement::before_guard, 1, std::byte{0xff}, false},
           {Placement::after_guard, 3, std::byte{0x5a}, false},
           {Placement::odd_offset, 2, std::byte{0x81}, subject.in_place}}};
}

}  // namespace

std::vector<Data> run(const Case& subject, const Descs& outputs) {
  return run_plan(plan_of(subject, outputs), subject, outputs, settings_of(subject));
}

void check(const Case& subject, const std::vector<Expected>& expected) {
  const auto judge = [&](const std::vector<Data>& results) {
    for (std::size_t k = 0; k < results.size(); ++k) {
      compare(results[k].in_layout(Layout::nchw), expected[k],
              [&](std::size_t i) { return expected[k].store(expected[k].values[i]); });
    }
  };
  INFO("inputs: " << describe(descs_of(subject.inputs)));
  Descs outputs(expected.begin(), expected.end());
  const auto run_and_judge = [&](const Case& each) {
    const Plan plan = plan_of(each, outputs);
    std::vector<Data> results = run_plan(plan, each, outputs, settings_of(each));
    judge(results);
    INFO("from a plan for larger shapes");
    // To save time this has one setting, whose threads differ from case to case.
    const Setting setting{Placement::before_guard, 1 + (outputs[0].bytes() + each.inputs[0].bytes()) % 7 / 2,
                          std::byte{0xff}, false};
    if (const Plan shrunk = plan.from_larger ? plan.from_larger() : Plan{}; shrunk.run)
      judge(run_plan(shrunk, each, outputs, {&setting, 1}));
    return results;
  };
  const std::vector<Data> planar = run_and_judge(subject);
  if (std::ranges::count(subject.inputs, Layout::nchw, &Data::layout) == 0) return;

  INFO("in NHWC");
  Case other = subject;
  for (Data& input : other.inputs) input = input.in_layout(Layout::nhwc);
  for (Desc& output : outputs) output = in_nhwc(output);
  const std::vector<Data> interleaved = run_and_judge(other);
  INFO("against NCHW");
  for (std::size_t k = 0; k < planar.size(); ++k) {
    compare(interleaved[k].in_layout(Layout::nchw), expected[k], [&](std::size_t i) { return planar[k].stored[i]; });
  }
}

void check(const Case& subject, const Expected& expected) { check(subject, std::vector{expected}); }

void check_fitted(const Case& subject, const Expected& expected, Random& random) {
  check(subject, random.fit(expected));
  Random aside = random;  // So that the cases of a sweep are the same with or without this.
  if (expected.quantised() && aside.one_in(2)) check(subject, aside.magnify(expected));
}

bool check_or_refused(const Case& subject, const std::optional<Expected>& expected, Random& random) {
  if (expected) {
    check_fitted(subject, *expected, random);
    return true;
  }
  // Any output would be wrong, so the message must blame something else.
  const std::string refusal = subject.plan(descs_of(subject.inputs), {subject.inputs[0]}).refusal;
  INFO("inputs: " << describe(descs_of(subject.inputs)) << "refusal: " << refusal);
  REQUIRE(refusal.find(": ") != std::string::npos);
  REQUIRE(refusal.find(": output shape") == std::string::npos);
  return false;
}

void check_refused(const Planner& plan, const Descs& inputs, const Descs& outputs, const std::string& words) {
  const std::string refusal = plan(inputs, outputs).refusal;
  CAPTURE(refusal, words);
  CHECK(refusal.find(words) != std::string::npos);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const lw::InvalidArgument& error) {
    return error.what();
  }
  return {};
}

void check_throws(const std::function<void()>& action, const std::string& words) {
  const std::string message = error_of(action);
  CAPTURE(message, words);
  CHECK(message.find(words) != std::string::npos);
}

}  // namespace test
