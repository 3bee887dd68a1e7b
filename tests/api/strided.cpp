// Conversion between strided views, which only the typed operator takes.
#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "harness/check.hpp"
#include "lanewise/ops/convert.hpp"

namespace test {
namespace {

// Calls visit(info) with a TensorInfo. There is a dtype for each size of element.
template <class Visit>
Plan with_info(const Desc& desc, const lw::Shape& shape, Visit visit) {
  const lw::Description any = description_of(desc);
  const auto as = [&]<class D>(D) { return visit(lw::TensorInfo<D>(shape, std::get<typename D::Params>(any.params))); };
  return desc.dtype == Dtype::f32 ? as(lw::F32{}) : desc.dtype == Dtype::qs16 ? as(lw::QS16{}) : as(lw::QASYMM8{});
}

template <class D>
std::span<typename D::Storage> elements_of(std::span<std::byte> bytes) {
  return {reinterpret_cast<typename D::Storage*>(bytes.data()), bytes.size() / sizeof(typename D::Storage)};
}

// Converts the elements of `shape` that the strides reach in the input and output buffers.
Planner convert(const lw::Shape& shape, const lw::Strides& source, const lw::Strides& target) {
  return [=](const Descs& inputs, const Descs& outputs) {
    return with_info(inputs[0], shape, [&]<class From>(const lw::TensorInfo<From>& input) {
      return with_info(outputs[0], shape, [&]<class To>(const lw::TensorInfo<To>& output) {
        const auto run = [=, op = lw::Convert(input, output)](Buffers in, Buffers out, const lw::Context& context) {
          // The gaps of a strided output are set to a stored 0, so that a stray write shows.
          if (in[0].data() != out[0].data() && outputs[0].shape.elements() != shape.elements())
            std::ranges::fill(out[0], std::byte{0});
          op.run(lw::view(input, elements_of<From>(in[0]), source), lw::view(output, elements_of<To>(out[0]), target),
                 context);
          return true;
        };
        return Plan{{}, [](std::size_t) { return std::size_t{0}; }, run};
      });
    });
  };
}

// A buffer that holds a shape's axes in some order, perhaps with gaps.
struct Arrangement {
  Arrangement(const lw::Shape& shape, Random& random) : strides(shape) {
    std::vector<std::size_t> order;
    for (std::size_t axis = shape.rank(); axis-- > 0;) order.push_back(axis);
    if (order.size() > 1 && random.one_in(2))
      std::swap(order[0], order[random.size(1, static_cast<int>(order.size()) - 1)]);
    std::size_t step = random.one_in(8) ? 2 : 1;
    for (const std::size_t axis : order) {
      strides[axis] = step;
      step = step * shape[axis] + (random.one_in(4) ? 3 : 0);
    }
    if (shape.elements() > 0) size = offset(index_of(shape.elements() - 1, shape)) + 1;
  }

  std::size_t offset(const lw::Index& index) const {
    std::size_t sum = 0;
    for (std::size_t axis = 0; axis < index.rank(); ++axis) sum += index[axis] * strides[axis];
    return sum;
  }

  lw::Strides strides;
  std::size_t size = 0;
};

TEST_CASE("convert: sweep over dtypes, orders and gaps") {
  Random random(2);
  const auto draw_dtype = [&] { return random.pick({Dtype::f32, Dtype::qs16, Dtype::qasymm8}); };
  for (int trial = 0; trial < 600; ++trial) {
    lw::Shape shape;
    for (int rank = random.between(0, 4); rank > 0; --rank) shape.push_back(random.size(1, 3));
    for (int i = 0; i < 2 && shape.rank() > 0; ++i)
      shape[random.size(0, static_cast<int>(shape.rank()) - 1)] = random.length();
    if (trial % 100 == 0) shape = random.pick<lw::Shape>({{150, 290}, {2, 17000}});
    const Arrangement source(shape, random), target(shape, random);
    const Data x = random.data({source.size}, Layout::plain, draw_dtype());
    const bool copy = random.one_in(4);
    const Dtype dtype = draw_dtype();
    Expected y(copy ? x.with_shape({target.size}) : plain({target.size}, dtype, random.params(dtype)));
    for (std::size_t i = 0; i < target.size; ++i) y.add(-y.affine.zero_point * static_cast<double>(y.affine.scale), 0);
    for (std::size_t i = 0, count = shape.elements(); i < count; ++i) {
      const lw::Index index = index_of(i, shape);
      y.values[target.offset(index)] = x.real(source.offset(index));
    }
    if (copy || !y.quantised()) y.exactly();
    const bool in_place =
        x.element_size() == y.element_size() && source.strides == target.strides && target.size == shape.elements();
    CAPTURE(trial, plain(shape).describe());
    check({convert(shape, source.strides, target.strides), {x}, in_place}, y);
  }
}

TEST_CASE("convert: strides must fit their buffer, and an output's must not overlap") {
  const Data x(plain({4}), {1, 2, 3, 4});
  check_throws([&] { run({convert({2, 2}, {3, 1}, {2, 1}), {x}}, {x}); },
               "input buffer has 4 elements; shape [2, 2] with strides [3, 1] needs 5");
  check_throws([&] { run({convert({2, 2}, {2, 1}, {1, 1}), {x}}, {x}); }, "overlap");
  check_throws([&] { run({convert({2, 2}, {2, 1}, {1, 2}), {x}, true}, {x}); }, "cannot run in place");
  check({convert({2, 2}, {1, 0}, {2, 1}), {x}}, Expected(x, {1, 1, 2, 2}).exactly());
}

}  // namespace
}  // namespace test
