// Cutting a tensor into pieces, along an axis or at given origins.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <vector>

#include "lanewise/core/lists.hpp"
#include "lanewise/core/one_call.hpp"
#include "lanewise/core/signature.hpp"
#include "lanewise/kernels/copy/pieces.hpp"

namespace lanewise {

/// Part of a tensor.
struct Box {
  Index origin{};
  Shape shape{};
};

/// Give one of `parts`, `sizes` and `boxes`.
struct SplitOptions {
  int axis = 0;                      ///< For `parts` and `sizes`.
  int parts = 0;                     ///< So many equal pieces along the axis.
  std::vector<std::size_t> sizes{};  ///< Pieces of these extents along the axis, which add up to its own.
  std::vector<Box> boxes{};          ///< Any boxes of the input. They may overlap, and need not cover it.
};

namespace detail {

// The number of pieces, or 0 if the options are wrong.
inline std::size_t count_pieces(Checker& check, const Shape& whole, const SplitOptions& options) {
  const int ways = (options.parts != 0 ? 1 : 0) + (options.sizes.empty() ? 0 : 1) + (options.boxes.empty() ? 0 : 1);
  check.that(ways == 1, {ways, " of parts, sizes and boxes are given; expected one"});
  if (!options.boxes.empty()) {
    check.that(options.axis == 0, {"axis is ", options.axis, " and there are boxes too; expected one or the other"});
    for (const Box& box : options.boxes) check_box(check, box.origin, box.shape, whole);
    return check ? options.boxes.size() : 0;
  }
  if (!check.axis(options.axis, whole)) return 0;
  const std::size_t extent = whole[resolve_axis(options.axis, whole.rank())];
  if (options.sizes.empty()) {
    check.that(options.parts > 0 && extent % to_size(options.parts) == 0,
               {"parts is ", options.parts, "; expected a positive divisor of the extent ", extent});
    return check ? to_size(options.parts) : 0;
  }
  std::size_t total = 0;
  for (const std::size_t size : options.sizes) total = std::min(total + std::min(size, extent + 1), extent + 1);
  check.that(total == extent, {"sizes are ", options.sizes, "; expected them to add up to the extent ", extent});
  return check ? options.sizes.size() : 0;
}

// Calls visit(i, box) for each piece. The options must be valid.
inline void for_each_box(const Shape& whole, const SplitOptions& options, Callback<std::size_t, const Box&> visit) {
  for (std::size_t i = 0; i < options.boxes.size(); ++i) visit(i, options.boxes[i]);
  const std::size_t along = resolve_axis(options.axis, whole.rank()), parts = to_size(options.parts);
  Box box{whole, whole};
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) box.origin[axis] = 0;
  for (std::size_t i = 0; i < parts + options.sizes.size(); ++i) {
    box.shape[along] = parts != 0 ? whole[along] / parts : options.sizes[i];
    visit(i, box);
    box.origin[along] += box.shape[along];
  }
}

}  // namespace detail

inline namespace LANEWISE_ISA {

/// Copies a box of the input to each output, requantising for those with other parameters. It cannot run in place.
template <DataType D, Layout L = Plain, Architecture Arch = DefaultArch>
class Split {
 public:
  using Info = TensorInfo<D, L>;
  using Options = SplitOptions;
  static constexpr const char* name = "split";

  static std::vector<Shape> output_shapes(const Info& input, const Options& options) {
    detail::Checker check(name);
    std::vector<Shape> shapes(check.or_raise(count(check, input, options)));
    detail::for_each_box(input.shape, options, [&](std::size_t i, const Box& box) { shapes[i] = box.shape; });
    return shapes;
  }

  static Status validate(const Info& input, ListOf<Info> outputs, const Options& options) noexcept {
    detail::Checker check(name);
    const std::size_t pieces = count(check, input, options);
    if (check.that(outputs.size() == pieces,
                   {"there are ", outputs.size(), " outputs; expected ", pieces, ", one for each piece"})) {
      detail::for_each_box(input.shape, options,
                           [&](std::size_t i, const Box& box) { check.tensor("output", outputs[i], box.shape); });
    }
    return check.status();
  }

  /// The plan's list of outputs comes from `memory`.
  Split(const Info& input, ListOf<Info> outputs, const Options& options, std::pmr::memory_resource* memory = nullptr)
      : input_(input), pieces_(outputs.size(), memory) {
    detail::raise_unless(validate(input, outputs, options));
    detail::for_each_box(input.shape, options, [&](std::size_t i, const Box& box) {
      pieces_[i] = {outputs[i], box.origin, input.shape, detail::Direction::from_whole};
    });
    if (options.boxes.empty())
      short_row_ = detail::short_row_length(input, detail::resolve_axis(options.axis, input.shape.rank()));
  }

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const ConstView<D, L>& input, ListOf<View<D, L>> outputs, const Context& context = {}) const {
    if (outputs.size() != pieces_.size())
      detail::raise(name, {"got ", outputs.size(), " outputs; the plan was made for ", pieces_.size()});
    const detail::Footprint read = detail::check_view(name, "input", input, input_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const detail::Footprint written = detail::check_view(name, "output", outputs[i], pieces_[i].info);
      detail::check_apart(name, read, written, detail::InPlace::refused);
      for (std::size_t j = 0; j < i; ++j)
        detail::check_apart(name, std::as_bytes(outputs[j].values()), written, detail::InPlace::refused);
    }
    detail::copy_pieces<Arch, detail::Direction::from_whole>(name, pieces_, short_row_, input, outputs, context);
  }

 private:
  static std::size_t count(detail::Checker& check, const Info& input, const Options& options) {
    return check.tensor("input", input) ? detail::count_pieces(check, input.shape, options) : 0;
  }

  Info input_;
  detail::Buffer<detail::Piece<Info>> pieces_;
  std::size_t short_row_ = 0;
};

/// Every piece keeps the input's parameters.
template <TensorLike T>
std::vector<TensorOf<T>> split(const T& input, const SplitOptions& options) {
  using Op = Split<typename T::Dtype, typename T::Layout>;
  std::vector<typename Op::Info> infos;
  for (const Shape& shape : Op::output_shapes(input.info(), options)) infos.emplace_back(shape, input.params());
  std::vector<TensorOf<T>> outputs(infos.begin(), infos.end());
  const std::vector<View<typename T::Dtype, typename T::Layout>> views(outputs.begin(), outputs.end());
  Op(input.info(), infos, options).run(input, views);
  return outputs;
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
