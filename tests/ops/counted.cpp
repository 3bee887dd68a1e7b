// The operators whose outputs have a length that depends on the data.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "discrete.hpp"
#include "lanewise/spec/class_nms.hpp"
#include "lanewise/spec/non_zero.hpp"
#include "lanewise/spec/unique.hpp"

namespace test {
namespace {

using Values = std::vector<double>;

Desc longs(const lw::Shape& shape) { return plain(shape, Dtype::i64); }

// The values, and then zeros.
Expected padded(const Desc& desc, Values values) {
  values.resize(desc.shape.elements());
  return Expected(desc, values).exactly();
}

Expected count_of(std::size_t count) { return padded(longs({1}), {static_cast<double>(count)}); }

void check_non_zero(const Data& x) {
  Values rows;
  std::size_t count = 0;
  for (std::size_t i = 0; i < x.stored.size(); ++i) {
    if (x.stored[i] == 0) continue;
    for (const std::size_t coordinate : index_of(i, x.shape)) rows.push_back(static_cast<double>(coordinate));
    ++count;
  }
  check({planner<lw::NonZeroSpec>({}), {x}}, {padded(longs({x.stored.size(), x.shape.rank()}), rows), count_of(count)});
}

TEST_CASE("non_zero: sweep") {
  check_non_zero({plain({}, Dtype::boolean), {0}});
  check_non_zero({plain({}, Dtype::boolean), {1}});
  check_non_zero({plain({3, 0, 2}, Dtype::boolean), {}});
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const lw::Shape shape = random.one_in(4) ? random.shape(6) : any_shape(random);
    const int rarity = random.pick({1, 2, 10, 300, 1000000});
    Values truths(shape.elements());
    for (double& truth : truths) truth = random.one_in(rarity) ? 1 : 0;
    check_non_zero({plain(shape, Dtype::boolean), truths});
  }
}

TEST_CASE("non_zero: refusals") {
  const Planner plan = planner<lw::NonZeroSpec>({});
  const Descs outputs{longs({2, 2}), longs({1})};
  check_refused(plan, {plain({2})}, outputs, "non_zero: input is F32; expected Bool");
  check_refused(plan, {plain({2, 3}, Dtype::boolean)}, outputs, "coordinates shape is [2, 2]; expected [6, 2]");
}

void check_unique(const Data& x, const lw::UniqueOptions& options) {
  const std::size_t rows = x.shape[0], width = x.shape[1];
  const auto row = [&](std::size_t i) { return std::span(x.stored).subspan(i * width, width); };
  const auto same = [&](double a, double b) { return a == b || (options.equal_nan && std::isnan(a) && std::isnan(b)); };
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < rows; ++i) {
    const auto group =
        std::ranges::find_if(groups, [&](const auto& each) { return std::ranges::equal(row(each[0]), row(i), same); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(i);
  }
  if (options.sorted) {
    std::ranges::stable_sort(groups, [&](const auto& a, const auto& b) {
      return std::ranges::lexicographical_compare(
          row(a[0]), row(b[0]), [](double p, double q) { return p < q || (std::isnan(q) && !std::isnan(p)); });
    });
  }
  Values first, inverse(rows), counts;
  for (const auto& group : groups) {
    for (const std::size_t i : group) inverse[i] = static_cast<double>(first.size());
    first.push_back(static_cast<double>(group[0]));
    counts.push_back(static_cast<double>(group.size()));
  }
  CAPTURE(options.sorted, options.equal_nan);
  const Desc list = longs({rows});
  check({planner<lw::UniqueSpec>(options), {x}},
        {padded(list, first), padded(list, inverse), padded(list, counts), count_of(groups.size())});
}

// Most rows are an earlier one with at most one element changed, so that they share long prefixes.
Data similar_rows(Random& random, Dtype dtype, const Values& pool) {
  const std::size_t rows = random.one_in(20) ? 300 : random.length();
  const std::size_t width = random.pick<std::size_t>({1, 2, 3, random.length()});
  const auto any = [&] { return pool[random.size(0, static_cast<int>(pool.size()) - 1)]; };
  Values values;
  for (std::size_t row = 0; row < rows && width > 0; ++row) {
    const bool fresh = row == 0 || random.one_in(8);
    const std::size_t model = fresh ? 0 : random.size(0, static_cast<int>(row) - 1);
    for (std::size_t i = 0; i < width; ++i) values.push_back(fresh ? any() : values[model * width + i]);
    if (random.one_in(2)) values[row * width + random.size(0, static_cast<int>(width) - 1)] = any();
  }
  return {any_desc(random, {rows, width}, dtype), values};
}

TEST_CASE("unique: sweep") {
  for (const lw::Shape& shape : {lw::Shape{0, 0}, lw::Shape{0, 3}, lw::Shape{3, 0}})
    check_unique({plain(shape), {}}, {});
  Random random(2);
  for (int trial = 0; trial < 400; ++trial) {
    const Data pool = any_data(random, {random.size(1, 30)});
    check_unique(similar_rows(random, pool.dtype, pool.stored), {random.one_in(2), random.one_in(2)});
  }
}

TEST_CASE("unique: NaN, zeros of both signs and subnormals", "[nonfinite]") {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    Values pool{0.0, -0.0, 0.0, -0.0, 0x1p-140, -0x1p-140, infinity, -infinity, 1};
    if (!random.one_in(4)) pool.insert(pool.end(), {not_a_number, -not_a_number});
    check_unique(similar_rows(random, random.pick({Dtype::f32, Dtype::f64}), pool),
                 {random.one_in(2), random.one_in(2)});
  }
}

TEST_CASE("unique: refusals") {
  const Planner plan = planner<lw::UniqueSpec>({});
  const Desc list = longs({3}), count = longs({1});
  check_refused(plan, {plain({3})}, {list, list, list, count}, "unique: input shape [3] has rank 1; expected 2");
  check_refused(plan, {plain({3, 1})}, {list, plain({3}), list, count}, "inverse is F32; expected I64");
  check_refused(plan, {plain({3, 1})}, {list, list, list}, "there are 3 outputs; expected 4");
}

struct Scene {
  Data boxes, scores;
  double limit = 1000, iou_threshold = 0.5, score_threshold = -infinity;
  lw::ClassNmsOptions options{};

  Case subject() const {
    return {planner<lw::ClassNmsSpec>(options),
            {boxes, scores, {longs({1}), {limit}}, {plain({}), {iou_threshold}}, {plain({1}), {score_threshold}}}};
  }

  std::size_t rows() const {
    return scores.shape[0] * scores.shape[1] * std::min(scores.shape[2], options.max_per_class);
  }

  // The boxes that are kept, in order.
  Values kept() const {
    const std::vector<Data> y = run(subject(), {longs({rows(), 3}), plain({rows()}), longs({1})});
    Values indices(static_cast<std::size_t>(y[2].stored[0]));
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = y[0].stored[3 * i + 2];
    return indices;
  }

  // The sweeps' boxes lie on a grid, so only the quotient is rounded.
  double iou(std::size_t image, std::size_t a, std::size_t b) const {
    const auto span = [&](std::size_t box, std::size_t axis) {
      const std::size_t at = (image * boxes.shape[1] + box) * 4 + axis;
      const double p = boxes.stored[at], q = boxes.stored[at + 2];
      return options.centred ? std::array{p - q / 2, p + q / 2} : std::array{std::min(p, q), std::max(p, q)};
    };
    double shared = 1, area_a = 1, area_b = 1;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto p = span(a, axis), q = span(b, axis);
      shared *= std::max(std::min(p[1], q[1]) - std::max(p[0], q[0]), 0.0);
      area_a *= p[1] - p[0];
      area_b *= q[1] - q[0];
    }
    return shared > 0 ? static_cast<float>(shared / (area_a + area_b - shared)) : 0;
  }

  // Each box that is kept drops or decays all the others at once. With a sigma, no score may be negative.
  std::vector<Expected> reference() const {
    const std::size_t classes = scores.shape[1], n = scores.shape[2];
    Values indices, kept_scores;
    for (std::size_t unit = 0; unit < scores.shape[0] * classes; ++unit) {
      const std::size_t image = unit / classes;
      Values left(n);  // NaN for a box that is out of the running.
      std::ranges::copy(std::span(scores.stored).subspan(unit * n, n), left.begin());
      for (std::size_t count = 0; static_cast<double>(count) < limit && count < options.max_per_class; ++count) {
        std::size_t best = n;
        for (std::size_t i = 0; i < n; ++i) {
          const bool passes = score_threshold == -infinity ? !std::isnan(left[i]) : left[i] > score_threshold;
          if (passes && (best == n || left[i] > left[best])) best = i;
        }
        if (best == n) break;
        for (const std::size_t index : {image, unit % classes, best}) indices.push_back(static_cast<double>(index));
        kept_scores.push_back(std::exchange(left[best], not_a_number));
        for (std::size_t i = 0; i < n; ++i) {
          const double overlap = iou(image, best, i);
          if (overlap > iou_threshold || (options.inclusive && overlap == iou_threshold)) left[i] = not_a_number;
          if (options.soft_sigma > 0) left[i] *= std::exp(-overlap * overlap / (2 * options.soft_sigma));
        }
      }
    }
    Expected values = padded(plain({rows()}), kept_scores);
    if (options.soft_sigma > 0) values.tolerance = 1e-5;
    return {padded(longs({rows(), 3}), indices), values, count_of(kept_scores.size())};
  }
};

// Some boxes have no area, and some have crossed corners or a negative size. Without a sigma, many scores are equal.
Scene draw_scene(Random& random, const lw::Shape& shape, float soft_sigma) {
  const int field = random.pick({3, 12, 40});
  const bool centred = random.one_in(2);
  Values boxes, scores(shape.elements());
  for (std::size_t i = 0; i < shape[0] * shape[2]; ++i) {
    const double y = random.between(-field, field), x = random.between(-field, field);
    const double height = random.between(-3, 12), width = random.between(-3, 12);
    boxes.insert(boxes.end(), {y, x, centred ? height : y + height, centred ? width : x + width});
  }
  for (double& score : scores) score = soft_sigma > 0 ? random.uniform(0, 1) : random.between(-8, 16) / 16.0;
  return {{plain({shape[0], shape[2], 4}), boxes},
          {plain(shape), scores},
          random.pick({-1.0, 0.0, 1.0, 5.0, 40.0, 1000.0, 0x1p40, 0x1p62}),
          random.pick({-0.5, 0.0, 0.125, 0.25, 0.25, 0.5, 0.5, 1.0, 2.0}),
          random.pick({-infinity, -0.25, 0.0, 0.5, 0.875}),
          {random.one_in(3) ? random.size(0, 20) : ~std::size_t{0}, centred, soft_sigma, random.one_in(2)}};
}

TEST_CASE("class_nms: sweep") {
  Random random(4);
  for (int trial = 0; trial < 500; ++trial) {
    const auto extent = [&] { return random.one_in(20) ? 0 : random.size(1, 3); };
    const lw::Shape shape{extent(), extent(), random.one_in(25) ? 200 : random.length()};
    const Scene scene = draw_scene(random, shape, random.pick({0.0F, 0.0F, 0.25F, 1.0F}));
    CAPTURE(trial);
    check(scene.subject(), scene.reference());
  }
}

TEST_CASE("class_nms: many candidates") {
  Random random(5);
  Scene scene = draw_scene(random, {1, 1, 27000}, 0);
  scene.limit = 30;
  scene.iou_threshold = 0.25;
  scene.score_threshold = 0;
  scene.options = {};
  check(scene.subject(), scene.reference());
}

TEST_CASE("class_nms: values that equal a threshold") {
  Scene scene{{plain({1, 3, 4}), {0, 0, 1, 2, 1, 1, 0, 0, 5, 5, 6, 6}}, {plain({1, 1, 3}), {0.75, 0.5, 0.25}}};
  CHECK(scene.kept() == Values{0, 1, 2});
  scene.options.inclusive = true;
  CHECK(scene.kept() == Values{0, 2});
  scene.iou_threshold = 0;
  CHECK(scene.kept() == Values{0});
  scene.options.inclusive = false;
  CHECK(scene.kept() == Values{0, 2});
  scene.score_threshold = 0.25;
  CHECK(scene.kept() == Values{0});
}

TEST_CASE("class_nms: a negative score is not raised until its turn, as in TFLite") {
  const Scene scene{{plain({1, 3, 4}), {0, 0, 1, 2, 0, 0, 1, 1, 5, 5, 6, 6}},
                    {plain({1, 1, 3}), {-0.1, -0.8, -0.75}},
                    3,
                    0.9,
                    -5,
                    {.soft_sigma = 0.5F}};
  CHECK(scene.kept() == Values{0, 2, 1});
}

TEST_CASE("class_nms: NaN and infinities", "[nonfinite]") {
  for (const float soft_sigma : {0.0F, 0.5F}) {
    CAPTURE(soft_sigma);
    Scene scene{{plain({1, 5, 4}), {0, 0, 1, 1, 0, not_a_number, 1, 1, 0, 0, 1, not_a_number, 0, 0, 1, 1, 5, 5, 6, 6}},
                {plain({1, 1, 5}), {1, infinity, -infinity, 0.5, not_a_number}}};
    scene.options.soft_sigma = soft_sigma;
    CHECK(scene.kept() == Values{1, 0, 2});
    scene.iou_threshold = not_a_number;
    CHECK(scene.kept() == Values{1, 0, 3, 2});
    for (const double threshold : {infinity, not_a_number, -not_a_number}) {
      scene.score_threshold = threshold;
      CHECK(scene.kept().empty());
    }
  }
}

Descs nms_inputs(std::size_t batch, std::size_t classes, std::size_t n) {
  return {plain({batch, n, 4}), plain({batch, classes, n}), longs({}), plain({}), plain({})};
}

Descs nms_outputs(std::size_t rows) { return {longs({rows, 3}), plain({rows}), longs({1})}; }

TEST_CASE("class_nms: refusals") {
  const auto refused = [](std::size_t input, const Desc& desc, const char* words) {
    Descs inputs = nms_inputs(1, 2, 5);
    inputs[input] = desc;
    check_refused(planner<lw::ClassNmsSpec>({}), inputs, nms_outputs(10), words);
  };
  refused(0, plain({5, 4}), "class_nms: boxes shape [5, 4] has rank 2; expected 3");
  refused(0, plain({1, 5, 5}), "boxes shape is [1, 5, 5]; expected [1, 5, 4]");
  refused(0, plain({1, 5, 4}, Dtype::f64), "boxes is F64; expected F32");
  refused(1, plain({1, 5, 2}), "scores shape is [1, 5, 2]; expected [1, 5, 5]");
  refused(2, plain({}, Dtype::i32), "limit is I32; expected I64");
  refused(3, plain({2}), "iou_threshold shape is [2]; expected one element");
  refused(4, plain({0}), "score_threshold shape is [0]; expected one element");
  check_refused(planner<lw::ClassNmsSpec>({.soft_sigma = -1}), nms_inputs(1, 2, 5), nms_outputs(10),
                "soft_sigma is -1");
  check_refused(planner<lw::ClassNmsSpec>({3}), nms_inputs(1, 2, 5), nms_outputs(10),
                "indices shape is [10, 3]; expected [6, 3]");
}

TEST_CASE("class_nms: a smaller shape needs no more workspace") {
  const auto workspace = [](std::size_t batch, std::size_t classes, std::size_t n) {
    const Planner plan = planner<lw::ClassNmsSpec>({.max_per_class = 20, .soft_sigma = 1});
    return plan(nms_inputs(batch, classes, n), nms_outputs(batch * classes * std::min<std::size_t>(n, 20)))
        .workspace_size(3);
  };
  for (std::size_t n = 1; n < 70; ++n) {
    CHECK(std::max({workspace(1, 2, n), workspace(2, 1, n), workspace(2, 2, n - 1)}) <= workspace(2, 2, n));
  }
}

}  // namespace
}  // namespace test
