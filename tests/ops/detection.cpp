#include "lanewise/spec/detection.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "detection_reference.hpp"
#include "harness/check.hpp"
#include "lanewise/spec/decode_boxes.hpp"
#include "lanewise/spec/nms.hpp"

namespace test {
namespace {

constexpr auto& detection = planner<lw::DetectionSpec>;
constexpr auto& decode_boxes = planner<lw::DecodeBoxesSpec>;
constexpr auto& nms = planner<lw::NmsSpec>;

using Reals = std::vector<double>;

constexpr lw::DetectionOptions common{.num_classes = 2, .max_detections = 3, .scales = {11, 11, 6, 6}};

template <class Change>
lw::DetectionOptions common_but(Change change) {
  lw::DetectionOptions options = common;
  change(options);
  return options;
}

std::vector<Data> float_inputs() {
  return {{plain({1, 6, 4}), {0, 1, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0}},
          {plain({1, 6, 3}), {0, 0.7, 0.68, 0, 0.6, 0.5, 0, 0.9, 0.83, 0, 0.91, 0.97, 0, 0.5, 0.4, 0, 0.31, 0.22}},
          {plain({6, 4}), {0.4, 0.4,  1.1, 1.1, 0.4, 0.4,  1.1, 1.1, 0.4, 0.4,   1.1, 1.1,
                           0.4, 10.4, 1.1, 1.1, 0.4, 10.4, 1.1, 1.1, 0.4, 100.4, 1.1, 1.1}}};
}

std::vector<Data> quantised_inputs() {
  return {{plain({1, 6, 4}, Dtype::qasymm8, {0.00784313772F, 127}),
           {127, 254, 127, 127, 127, 0,   127, 127, 127, 127, 127, 127,
            127, 127, 127, 127, 127, 254, 127, 127, 127, 127, 127, 127}},
          {plain({1, 6, 3}, Dtype::qasymm8, {0.00392156886F, 0}),
           {0, 178, 173, 0, 153, 127, 0, 229, 212, 0, 232, 247, 0, 127, 102, 0, 79, 56}},
          {plain({6, 4}, Dtype::qasymm8, {0.394117653F, 0}),
           {1, 1, 3, 3, 1, 1, 3, 3, 1, 1, 3, 3, 1, 26, 3, 3, 1, 26, 3, 3, 1, 255, 3, 3}}};
}

Expected within(const lw::Shape& shape, const Reals& values, double tolerance) {
  Expected expected(plain(shape));
  for (const double value : values) expected.add(value, value == 0 ? 0 : 1);
  expected.tolerance = tolerance;
  return expected;
}

// `names` has a letter for each row's box: P, Q, R, or Z for none.
void check_case(const std::vector<Data>& inputs, const lw::DetectionOptions& options, const std::string& names,
                const Reals& classes, const Reals& scores, double count) {
  const Reals corners = inputs[0].quantised()
                            ? Reals{-0.1970589, 9.655882,  0.9852942,  10.83824, -0.1970589, -0.1970589,
                                    0.9852942,  0.9852942, -0.1970589, 99.90882, 0.9852942,  101.0912}
                            : Reals{-0.15, 9.85, 0.95, 10.95, -0.15, -0.15, 0.95, 0.95, -0.15, 99.85, 0.95, 100.95};
  Reals boxes;
  for (const char name : names) {
    for (int i = 0; i < 4; ++i) boxes.push_back(name == 'Z' ? 0 : corners[4 * (name - 'P') + i]);
  }
  const std::size_t rows = names.size();
  check({detection(options), inputs}, {within({1, rows, 4}, boxes, 1e-4), within({1, rows}, classes, 0),
                                       within({1, rows}, scores, 1e-6), within({1}, {count}, 0)});
}

TEST_CASE("detection: known boxes, with fast and regular NMS") {
  const auto one_each = common_but([](auto& o) { o.detections_per_class = 1; });
  auto regular = one_each;
  regular.use_regular_nms = true;
  std::vector<Data> inputs = float_inputs();
  for (const lw::DetectionOptions& fast : {common, one_each}) {
    check_case(inputs, fast, "PQR", {1, 0, 0}, {0.97, 0.90, 0.31}, 3);
    check_case(quantised_inputs(), fast, "PQR", {1, 0, 0}, {0.9686275, 0.8980393, 0.3098039}, 3);
  }
  check_case(inputs, regular, "PPZ", {1, 0, 0}, {0.97, 0.91, 0}, 2);
  check_case(quantised_inputs(), regular, "PPZ", {1, 0, 0}, {0.9686275, 0.9098040, 0}, 2);
  check_case(inputs, common_but([](auto& o) { o.use_regular_nms = true; }), "PPQ", {1, 0, 0}, {0.97, 0.91, 0.90}, 3);
  check_case(inputs, common_but([](auto& o) { o.max_classes_per_detection = 2; }), "PPQQRR", {1, 0, 0, 1, 0, 1},
             {0.97, 0.91, 0.90, 0.83, 0.31, 0.22}, 3);
  check_case(inputs, common_but([](auto& o) { o.score_threshold = 0.9F; }), "PQZ", {1, 0, 0}, {0.97, 0.90, 0}, 2);
  inputs[1] = {plain({1, 6, 2}), {0.7, 0.68, 0.6, 0.5, 0.9, 0.83, 0.91, 0.97, 0.5, 0.4, 0.31, 0.22}};
  check_case(inputs, common, "PQR", {1, 0, 0}, {0.97, 0.90, 0.31}, 3);
}

TEST_CASE("detection: which shapes and dtypes are accepted") {
  auto options = common_but([](auto& o) { o.scales = {0.1F, 0.1F, 0.1F, 0.1F}; });
  const Descs inputs{plain({1, 10, 4}), plain({1, 10, 3}), plain({10, 4})};
  const Descs outputs{plain({1, 3, 4}), plain({1, 3}), plain({1, 3}), plain({1})};
  CHECK(detection(options)(inputs, outputs).refusal.empty());
  CHECK(detection(options)({inputs[0], plain({10, 3}), plain({1, 10, 4})}, outputs).refusal.empty());
  check_refused(detection(options), {plain({3, 10, 4}), inputs[1], inputs[2]}, outputs,
                "detection_post_process: encodings shape is [3, 10, 4]; expected a batch of 1");

  // No dtype is an integer without parameters, and the outputs are F32.
  static_assert(!std::convertible_to<std::vector<std::int8_t>, lw::AnyView>);
  static_assert(!std::convertible_to<lw::TensorInfo<lw::QS8>, decltype(lw::DetectionOutputInfos::boxes)>);
  static_assert(!std::convertible_to<lw::View<lw::QS8>, decltype(lw::DetectionOutputs::boxes)>);

  check_refused(detection(options), inputs, {plain({1, 5, 1}), outputs[1], outputs[2], outputs[3]},
                "output boxes shape is [1, 5, 1]; expected [1, 3, 4]");
  Descs bytes = inputs;
  for (Desc& input : bytes) input.dtype = Dtype::qasymm8;
  check_refused(detection(options), bytes, {outputs[0], plain({1, 6}), plain({1, 6}), outputs[3]},
                "output classes shape is [1, 6]; expected [1, 3]");
  check_refused(detection(options), bytes, {outputs[0], outputs[1], plain({1, 6}), outputs[3]}, "output scores shape");
  options.iou_threshold = 1.5F;
  options.scales.y = 0;
  check_refused(detection(options), inputs, outputs, "iou_threshold is 1.5");
}

TEST_CASE("detection: bad arguments") {
  const Descs outputs{plain({1, 3, 4}), plain({1, 3}), plain({1, 3}), plain({1})};
  const auto refuses = [&](std::size_t which, const Desc& input, const char* words) {
    Descs inputs{plain({1, 10, 4}), plain({1, 10, 3}), plain({10, 4})};
    inputs[which] = input;
    check_refused(detection(common), inputs, outputs, words);
  };
  refuses(0, plain({1, 10, 3}), "at least 4 columns");
  refuses(0, plain({40}), "has rank 1");
  refuses(1, plain({1, 10, 4}), "expected 10 rows of 2 or 3");
  refuses(1, plain({1, 9, 3}), "expected 10 rows of 2 or 3");
  refuses(1, plain({1, 10, 3}, Dtype::qasymm8, {0, 0}), "scores scale is 0");
  refuses(2, plain({10, 5}), "expected 10 rows of 4");
  refuses(2, plain({11, 4}), "expected 10 rows of 4");
  check_refused(nms({}), {plain({3, 4}), plain({4})}, {}, "nms: scores shape is [4]; expected [3]");
  check_refused(nms({}), {plain({3, 5}), plain({3})}, {}, "expected 4 columns");
  check_refused(nms({.iou_threshold = 0}), {plain({3, 4}), plain({3})}, {}, "iou_threshold is 0");
  check_refused(decode_boxes({}), {plain({3, 6}), plain({3, 4})}, {plain({3, 6})}, "expected [3, 4]");

  // Whatever that anchor's score.
  std::vector<Data> inputs = float_inputs();
  inputs[2].stored[4 * 4 + 3] = -1;
  check_throws([&] { run({detection(common), inputs}, outputs); }, "an anchor has a negative size");
}

void check_nms(const Data& boxes, const Data& scores, const lw::NmsOptions& options, Reals kept) {
  const auto count = static_cast<double>(kept.size());
  kept.resize(std::min<std::size_t>(options.max_detections, scores.stored.size()), -1);
  check({nms(options), {boxes, scores}}, {Expected(plain({kept.size()}, Dtype::i32), kept).exactly(),
                                          Expected(plain({1}, Dtype::i32), {count}).exactly()});
}

TEST_CASE("nms: equal scores go lower index first") {
  Reals boxes;
  for (int i = 0; i < 20; ++i) boxes.insert(boxes.end(), {0, i / 4.0, 1, i / 4.0 + 1});
  check_nms({plain({20, 4}), boxes}, {plain({20}), Reals(20, 0.5)}, {}, {0, 2, 4, 6, 8, 10, 12, 14, 16, 18});
  check_nms({plain({2, 4}), Reals(8, 0)}, {plain({2}), {-0.0, 0.0}}, {.score_threshold = 0}, {0, 1});
}

TEST_CASE("nms: only an overlap above the threshold suppresses, and an empty box has none") {
  const Data boxes(plain({5, 4}), {0, 0, 2, 2, 0, 0, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 0, 0});
  check_nms(boxes, {plain({5}), {5, 4, 3, 2, 1}}, {.iou_threshold = 0.5F}, {0, 1, 2, 3, 4});
  check_nms(boxes, {plain({5}), {5, 4, 6, 2, 1}}, {.iou_threshold = 0.49F}, {2, 0, 3, 4});
}

// Small anchors, crowded together, in any dtype.
Data draw_anchors(Random& random, std::size_t count) {
  Desc desc = plain({count, 4}, random.dtype());
  if (desc.quantised()) desc.affine = desc.fixed_point() ? fraction_bits(5) : lw::Affine{0.03F, 20};
  Reals values;
  for (std::size_t i = 0; i < 4 * count; ++i)
    values.push_back(i % 4 < 2 ? random.uniform(-0.5, 1) : random.one_in(20) ? 0 : random.uniform(1, 3));
  return Data::from_reals(desc, values);
}

Data draw_scores(Random& random, const lw::Shape& shape) {
  Data scores = random.data(shape, Layout::plain, random.dtype());
  if (random.one_in(2)) {
    for (double& score : scores.stored) score = scores.stored[random.size(0, 3) % scores.stored.size()];
  }
  return scores;
}

float draw_threshold(Random& random, const Data& scores) {
  if (scores.stored.empty() || random.one_in(3)) return random.pick({0.0F, -1e30F, -1e30F, 1e30F});
  return static_cast<float>(scores.real(random.size(0, static_cast<int>(scores.stored.size()) - 1)));
}

std::vector<Data> draw_inputs(Random& random, std::size_t anchors, std::size_t classes) {
  Desc encodings = plain({1, anchors, random.pick({4, 4, 7})}, random.dtype());
  if (encodings.quantised()) encodings.affine = fraction_bits(encodings.dtype == Dtype::qs16 ? 13 : 5);
  return {random.data(encodings), draw_scores(random, {1, anchors, classes + random.size(0, 1)}),
          draw_anchors(random, anchors)};
}

TEST_CASE("detection: NaN and infinite scores", "[nonfinite]") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const lw::DetectionOptions options{.num_classes = random.pick({1, 3, 19}),
                                       .max_detections = 30,
                                       .max_classes_per_detection = 19,
                                       .use_regular_nms = random.one_in(2),
                                       .score_threshold = random.pick({0.0F, static_cast<float>(-infinity)})};
    std::vector<Data> inputs = draw_inputs(random, 9, options.num_classes);
    inputs[1] = random.data(plain(inputs[1].shape));
    for (double& score : inputs[1].stored)
      score = random.pick({score, not_a_number, -not_a_number, infinity, -infinity});
    check({detection(options), inputs}, detected(inputs, options));
  }
}

TEST_CASE("detection: sweep") {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const bool many_classes = random.one_in(2);
    const std::size_t anchors = many_classes ? random.size(0, 9) : random.length();
    const std::size_t classes = many_classes ? random.length() + random.pick({0, 0, 60}) : random.size(1, 4);
    const std::vector<Data> inputs = draw_inputs(random, anchors, classes);
    const lw::DetectionOptions options{
        .num_classes = static_cast<int>(classes),
        .max_detections = random.one_in(30) ? 0 : random.pick({1, 3, 10, 40}),
        .max_classes_per_detection = random.one_in(30) ? 0 : random.pick({1, 1, 2, 5}),
        .detections_per_class = random.one_in(20) ? 0 : random.pick({1, 2, 100}),
        .use_regular_nms = random.one_in(2),
        .score_threshold = draw_threshold(random, inputs[1]),
        .iou_threshold = random.one_in(30) ? 0 : random.pick({0.11F, 0.31F, 0.61F, 1.0F}),
        .scales = {10, random.one_in(30) ? 0.0F : 8.0F, 5, 7}};
    CAPTURE(trial, options.use_regular_nms, options.score_threshold, options.iou_threshold);
    if (classes > 0 && options.max_detections > 0 && options.max_classes_per_detection > 0 &&
        (options.detections_per_class > 0 || !options.use_regular_nms) && options.iou_threshold > 0 &&
        options.scales.x > 0) {
      check({detection(options), inputs}, detected(inputs, options));
    } else {
      const std::string refusal = detection(options)({inputs.begin(), inputs.end()}, Descs(4)).refusal;
      CHECK(refusal.starts_with("detection_post_process: "));
      CHECK(refusal.find("output") == std::string::npos);
    }
  }
}

TEST_CASE("decode_boxes and nms: sweep") {
  Random random(3);
  for (int trial = 0; trial < 80; ++trial) {
    const std::size_t count = trial < 2 ? trial : random.length() * random.pick({1, 1, 5});
    const std::vector<Data> inputs = draw_inputs(random, count, 1);
    const lw::BoxScales scales{random.uniform(1, 10), random.uniform(1, 10), random.uniform(3, 9),
                               random.uniform(3, 9)};
    const Expected corners = decoded(inputs[0], inputs[2], scales);
    CAPTURE(trial);
    check({decode_boxes({scales}), {inputs[0], inputs[2]}}, corners);

    const Data boxes = Data::from_reals(inputs[2].with_shape({count, 4}), corners.values);
    const Data scores = draw_scores(random, {1, count});
    const lw::NmsOptions options{random.pick({1, 5, 100}), draw_threshold(random, scores),
                                 random.pick({0.113F, 0.617F})};
    Reals reals(4 * count);
    for (std::size_t i = 0; i < reals.size(); ++i) reals[i] = boxes.real(i);
    const auto kept = suppress(reals, scores_of(scores, 0, count, 1), options.score_threshold, options.iou_threshold,
                               options.max_detections);
    check_nms(boxes, scores, options, {kept.begin(), kept.end()});
  }
}

TEST_CASE("detection: the workspace grows with the anchors, not with the scores") {
  for (const std::size_t anchors : {1917, 19170}) {
    const Plan plan = detection({.num_classes = 90, .use_regular_nms = true})(
        {plain({anchors, 4}), plain({anchors, 91}), plain({anchors, 4})},
        {plain({1, 10, 4}), plain({1, 10}), plain({1, 10}), plain({1})});
    CHECK(plan.workspace_size(4) < 16 * anchors + 1024);
  }
}

}  // namespace
}  // namespace test
