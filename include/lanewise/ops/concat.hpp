// Joining tensors, along an axis or at given origins.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <memory_resource>
#include <optional>
#include <vector>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/pieces.hpp"

namespace lanewise {

struct ConcatOptions {
  int axis = 0;                  ///< The inputs follow one another along this axis, unless there are origins.
  std::vector<Index> origins{};  ///< Where each input starts in the output. They must cover it, each element once.
};

namespace detail {

// The shapes in a list of descriptions of any type.
struct ShapeList {
  template <class Info>
  ShapeList(ListOf<Info> list)
      : size(list.size()),
        items_(list.data()),
        at_([](const void* items, std::size_t i) -> const Shape& { return static_cast<const Info*>(items)[i].shape; }) {
  }

  const Shape& operator[](std::size_t i) const { return at_(items_, i); }

  std::size_t size;

 private:
  const void* items_;
  const Shape& (*at_)(const void*, std::size_t);
};

inline Shape join_along(Checker& check, ShapeList inputs, int axis) {
  if (!check.axis(axis, inputs[0])) return {};
  Shape whole = inputs[0];
  const std::size_t along = resolve_axis(axis, whole.rank());
  for (std::size_t i = 1; i < inputs.size && check; ++i) {
    Shape expected = whole;
    expected[along] = inputs[i][along];
    check.that(inputs[i] == expected, {"input ", i, " has shape ", inputs[i], "; expected ", expected});
    whole[along] += expected[along];
    check.addressable("joined", whole);
  }
  return whole;
}

// The smallest shape that holds every input at its origin.
inline Shape bounding_shape(ShapeList inputs, const std::vector<Index>& origins) {
  Shape whole = inputs[0];
  for (std::size_t i = 0; i < inputs.size; ++i) {
    for (std::size_t axis = 0; axis < whole.rank(); ++axis)
      whole[axis] = std::max(whole[axis], std::min(origins[i][axis], max_elements + 1) + inputs[i][axis]);
  }
  return whole;
}

inline bool boxes_meet(const Index& a, const Shape& a_shape, const Index& b, const Shape& b_shape) {
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    if (std::max(a[axis], b[axis]) >= std::min(a[axis] + a_shape[axis], b[axis] + b_shape[axis])) return false;
  }
  return true;
}

// Boxes that lie inside the whole and apart cover it exactly when their sizes add up to its size.
inline void check_cover(Checker& check, ShapeList inputs, const std::vector<Index>& origins, const Shape& whole) {
  if (!check.addressable("output", whole)) return;
  std::size_t covered = 0;
  for (std::size_t i = 0; i < inputs.size && check_box(check, origins[i], inputs[i], whole); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (boxes_meet(origins[j], inputs[j], origins[i], inputs[i]))
        check.that(false, {"inputs ", j, " and ", i, " overlap at origins ", origins[j], " and ", origins[i]});
    }
    covered += inputs[i].elements();
  }
  check.that(covered == whole.elements(),
             {"inputs cover ", covered, " elements; expected all ", whole.elements(), " of shape ", whole});
}

// Origins are judged against `output`, where there is one.
inline Shape joined_shape(Checker& check, ShapeList inputs, const ConcatOptions& options, const Shape* output) {
  if (!check.that(inputs.size > 0, {"there are no inputs; expected at least one"})) return {};
  if (options.origins.empty()) return join_along(check, inputs, options.axis);
  check.that(options.axis == 0, {"axis is ", options.axis, " and there are origins too; expected one or the other"});
  check.that(options.origins.size() == inputs.size,
             {"there are ", options.origins.size(), " origins; expected ", inputs.size, ", one for each input"});
  if (!check) return {};
  const Shape bounds = bounding_shape(inputs, options.origins);
  check_cover(check, inputs, options.origins, output != nullptr ? *output : bounds);
  return bounds;
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Copies each input into its box of the output, requantising those with other parameters. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Concat {
 public:
  using Info = TensorInfo<D, L>;
  using Options = ConcatOptions;
  static constexpr const char* name = "concat";

  static Shape output_shape(ListOf<Info> inputs, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, inputs, options, nullptr));
  }

  static Status validate(ListOf<Info> inputs, const Info& output, const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, inputs, options, &output.shape));
    return check.status();
  }

  /// The plan's list of inputs comes from `memory`.
  Concat(ListOf<Info> inputs, const Info& output, const Options& options = {},
         std::pmr::memory_resource* memory = nullptr)
      : output_(output), pieces_(inputs.size(), memory) {
    detail::raise_unless(validate(inputs, output, options));
    const std::size_t along = detail::resolve_axis(options.axis, output.shape.rank());
    if (options.origins.empty()) short_row_ = detail::short_row_length(output, along);
    Index next = output.shape;
    for (std::size_t axis = 0; axis < next.rank(); ++axis) next[axis] = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      pieces_[i] = {inputs[i], options.origins.empty() ? next : options.origins[i], output.shape,
                    detail::Direction::to_whole};
      next[along] += inputs[i].shape[along];
    }
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(ListOf<ConstView<D, L>> inputs, const View<D, L>& output, const Context& context = {}) const {
    if (inputs.size() != pieces_.size())
      detail::raise(name, {"got ", inputs.size(), " inputs; the plan was made for ", pieces_.size()});
    const detail::Footprint written = detail::check_view(name, "output", output, output_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      detail::check_apart(name, detail::check_view(name, "input", inputs[i], pieces_[i].info), written,
                          detail::InPlace::refused);
    }
    detail::copy_pieces<Arch, detail::Direction::to_whole>(name, pieces_, short_row_, output, inputs, context);
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, ListOf<Info> inputs, const Options& options, const Shape* output) {
    for (const Info& input : inputs) check.tensor("input", input);
    return detail::joined_shape(check, inputs, options, output);
  }

  Info output_;
  detail::Buffer<detail::Piece<Info>> pieces_;
  std::size_t short_row_ = 0;
};

/// Joins a container of Tensors or views. Unless `params` is given, the inputs must share theirs, which are kept.
template <class Range, TensorLike T = std::iter_value_t<decltype(std::begin(std::declval<const Range&>()))>>
TensorOf<T> concat(const Range& inputs, const ConcatOptions& options = {},
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  using Op = Concat<typename T::Dtype, typename T::Layout>;
  const std::vector<ConstView<typename T::Dtype, typename T::Layout>> views(std::begin(inputs), std::end(inputs));
  std::vector<typename Op::Info> infos;
  infos.reserve(views.size());
  for (const auto& input : views) {
    if (!params && input.params() != views[0].params())
      detail::raise(Op::name, {"inputs have different parameters; expected the output's as the last argument"});
    infos.push_back(input.info());
  }
  const Shape shape = Op::output_shape(infos, options);
  const typename Op::Info output(shape, params.value_or(infos[0].params));
  return detail::run_once(Op(infos, output, options), output, views);
}

/// `concat({a, b}, {.axis = 1})`. A braced list copies Tensors, so list their views where that matters.
template <TensorLike T>
TensorOf<T> concat(std::initializer_list<T> inputs, const ConcatOptions& options = {},
                   const std::optional<detail::ParamsOf<T>>& params = {}) {
  return concat(std::span<const T>(inputs), options, params);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
