#include "lanewise/spec/convert.hpp"

#include <cmath>
#include <cstddef>
#include <vector>

#include "harness/check.hpp"

namespace test {
namespace {

constexpr auto& convert = planner<lw::ConvertSpec>;

std::vector<double> converted(const std::vector<double>& values, const Desc& to) {
  const lw::Shape shape{values.size()};
  return run({convert({}), {Data(plain(shape), values)}}, {to.with_shape(shape)})[0].stored;
}

TEST_CASE("convert: ties go away from zero") {
  for (const Dtype dtype : {Dtype::qs8, Dtype::qs16, Dtype::qasymm8_signed}) {
    CHECK(converted({0.5, 1.5, 2.5, -2.5, 2.75, 0.49999997, -0.49999997}, plain({}, dtype)) ==
          std::vector<double>{1, 2, 3, -3, 3, 0, 0});
  }
  CHECK(converted({0.5, 0.7, 0.9}, plain({}, Dtype::qasymm8, {0.00392156886F, 0})) ==
        std::vector<double>{127, 178, 229});
  CHECK(converted({-1, 1, -1e30, 1e30}, plain({}, Dtype::qasymm8, {0.00784313772F, 127})) ==
        std::vector<double>{0, 254, 0, 255});
}

TEST_CASE("convert: floats are quantised by a true float32 division") {
  Random random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Desc to = plain({}, Dtype::qasymm8_signed, {random.uniform(0.01, 1), 0});
    std::vector<double> near_ties, wanted;
    for (int step = -128; step < 127; ++step) {
      const auto value = static_cast<float>((step + 0.5) * to.affine.scale);
      near_ties.push_back(value);
      wanted.push_back(std::round(value / to.affine.scale));
    }
    CHECK(converted(near_ties, to) == wanted);
  }
}

TEST_CASE("convert: ties go to even on request, from any dtype and across layouts") {
  Random random(3);
  for (const Dtype from : all_dtypes) {
    for (const Dtype to : {Dtype::qs8, Dtype::qs16, Dtype::qasymm8, Dtype::qasymm8_signed}) {
      const lw::Shape shape{1, 40, 1, 70};
      Data x = random.data(image(shape, from, from == Dtype::f32 ? lw::Affine{} : fraction_bits(2)), 0, 127);
      if (from == Dtype::f32) {
        for (double& value : x.stored) value = std::round(4 * value - 250) / 4;
      }
      Desc desc = image(shape, to, fraction_bits(1));
      if (!desc.fixed_point()) desc.affine = {1.5F, 7};
      Data y(desc, x.stored);
      for (std::size_t i = 0; i < y.stored.size(); ++i)
        y.stored[i] = desc.store(std::nearbyint(x.real(i) / desc.affine.scale) * desc.affine.scale);
      for (const Data& wanted : {y, y.in_layout(Layout::nhwc)}) {
        const bool same = run({convert({lw::Ties::even}), {x}}, {wanted})[0].stored == wanted.stored;
        CHECK(same);
      }
    }
  }
}

TEST_CASE("convert: NaN becomes 0 and infinities saturate", "[nonfinite]") {
  const std::vector<double> odd{not_a_number, infinity, -infinity};
  CHECK(converted(odd, plain({}, Dtype::qasymm8, {1, 9})) == std::vector<double>{9, 255, 0});
  CHECK(converted(odd, plain({}, Dtype::qs16)) == std::vector<double>{0, 32767, -32768});
}

TEST_CASE("convert: quantised values may be too large for floats") {
  const Data x(plain({2}, Dtype::qasymm8, {1e38F, 0}), {30, 240});
  CHECK(run({convert({}), {x}}, {plain({2}, Dtype::qasymm8_signed, {3e38F, -5})})[0].stored ==
        std::vector<double>{5, 75});
}

TEST_CASE("convert: sweep over dtypes and layouts") {
  Random random(2);
  for (int trial = 0; trial < 600; ++trial) {
    lw::Shape shape{random.size(1, 2), random.length(), random.size(1, 3), random.length()};
    if (trial % 100 == 0) shape = random.pick<lw::Shape>({{1, 150, 1, 290}, {1, 2, 1, 17000}});
    const Data planar = random.data(shape, Layout::nchw, random.dtype());
    const Data x = planar.in_layout(random.pick({Layout::nchw, Layout::nhwc}));
    const Data moved = planar.in_layout(random.pick({Layout::nchw, Layout::nhwc}));
    const bool copy = random.one_in(4);
    const Dtype dtype = random.dtype();
    const Desc to = copy ? Desc(moved) : Desc{moved.shape, moved.layout, dtype, random.params(dtype)};
    CAPTURE(trial);
    const Data y = run({convert({}), {x}, x.element_size() == to.element_size() && x.layout == to.layout}, {to})[0];
    const double steps = copy || !to.quantised() ? 0 : 1;
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < y.stored.size(); ++i)
      wrong += std::abs(y.stored[i] - to.store(moved.real(i))) > steps ? 1 : 0;
    REQUIRE(wrong == 0);
  }
}

}  // namespace
}  // namespace test
