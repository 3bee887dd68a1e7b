// Box decoding on its own.
#pragma once

#include <cstddef>

#include "lanewise/core/one_call.hpp"
#include "lanewise/kernels/detection/decode_boxes.hpp"

namespace lanewise {

struct DecodeBoxesOptions {
  BoxScales scales{};
};

inline namespace LANEWISE_ISA {

/// From encodings, [boxes, 4 or more], and anchors, [boxes, 4], each of any built-in dtype, to F32 corners. The output
/// has the shape of the encodings, with 4 columns. It cannot run in place.
template <Architecture Arch = DefaultArch>
class DecodeBoxes {
 public:
  using Output = TensorInfo<F32>;
  using Options = DecodeBoxesOptions;
  static constexpr const char* name = "decode_boxes";

  static Shape output_shape(const AnyInfo& encodings, const AnyInfo& anchors, const Options& options = {}) {
    detail::Checker check(name);
    return check.or_raise(infer(check, encodings, anchors, options));
  }

  static Status validate(const AnyInfo& encodings, const AnyInfo& anchors, const Output& output,
                         const Options& options = {}) noexcept {
    detail::Checker check(name);
    check.tensor("output", output, infer(check, encodings, anchors, options));
    return check.status();
  }

  DecodeBoxes(const AnyInfo& encodings, const AnyInfo& anchors, const Output& output, const Options& options = {})
      : signature_(name, validate(encodings, anchors, output, options), encodings, output),
        anchors_(anchors),
        decode_(options.scales) {}

  std::size_t workspace_size(std::size_t /*threads*/ = 1) const noexcept { return 0; }

  void run(const AnyView& encodings, const AnyView& anchors, const View<F32>& output,
           const Context& context = {}) const {
    const detail::Footprint written = detail::check_view(name, "output", output, signature_.output);
    for (const detail::Footprint read : {detail::check_view(name, "encodings", encodings, signature_.input),
                                         detail::check_view(name, "anchors", anchors, anchors_)}) {
      detail::check_apart(name, read, written, detail::InPlace::refused);
    }
    const detail::Chunks blocks{output.values().size() / 4, detail::box_block};
    detail::share_out(name, blocks.work(24), context, [&](std::size_t first, std::size_t last, std::byte*) {
      for (std::size_t i = first; i < last; ++i)
        decode_(encodings, anchors, blocks[i], output.data() + 4 * blocks[i].first);
    });
  }

 private:
  friend struct detail::Inference;

  static Shape infer(detail::Checker& check, const AnyInfo& encodings, const AnyInfo& anchors, const Options& options) {
    detail::check_encodings(check, encodings, anchors, options.scales);
    Shape shape = encodings.shape();
    if (check) shape[shape.rank() - 1] = 4;
    return shape;
  }

  detail::Signature<AnyInfo, Output> signature_;
  AnyInfo anchors_;
  detail::BoxDecoder<Arch> decode_;
};

/// The corners of every box.
template <Architecture Arch = DefaultArch>
Tensor<F32> decode_boxes(const AnyView& encodings, const AnyView& anchors, const DecodeBoxesOptions& options = {}) {
  using Op = DecodeBoxes<Arch>;
  const TensorInfo<F32> output(Op::output_shape(encodings.info(), anchors.info(), options));
  return detail::run_once(Op(encodings.info(), anchors.info(), output, options), output, encodings, anchors);
}

}  // namespace LANEWISE_ISA
}  // namespace lanewise
