// The options, checks and output shapes of box decoding.
#pragma once

#include "lanewise/spec/boxes.hpp"

namespace lanewise {

struct DecodeBoxesOptions {
  BoxScales scales{};
};

struct DecodeBoxesSpec {
  using Options = DecodeBoxesOptions;
  static constexpr const char* name = "decode_boxes";
  static constexpr Traits traits{.inputs = {2}, .input_names = {"encodings", "anchors"}, .data = 0};

  static void infer(Checker& check, Descriptions inputs, const Options& options, OutputList& outputs) {
    detail::check_encodings(check, detail::any_info(inputs[0]), detail::any_info(inputs[1]), options.scales);
    Shape shape = inputs[0].shape;
    if (check) shape[shape.rank() - 1] = 4;
    outputs.add(TensorInfo<F32>(shape));
  }

  static void fields(auto& options, auto visit) { visit("scales", options.scales); }
};

}  // namespace lanewise
