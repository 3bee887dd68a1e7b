// Finds the objects in a photograph with a TFLite detector that ends in TFLite_Detection_PostProcess.
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "command_line.hpp"
#include "labels.hpp"
#include "lanewise/net/running.hpp"
#include "lanewise/spec/detection.hpp"
#include "picture.hpp"
#include "readers.hpp"
#include "replace_files.hpp"

namespace lw = lanewise;

namespace {

struct Arguments {
  std::string model, image, labels, output;
  float threshold = 0.5F;
};

// Pixels as they are for uint8, less 128 for int8, and from -1 to 1 for float, as TensorFlow's detectors take them.
std::vector<std::byte> model_input(const Picture& picture, const lw::PortInfo& info) {
  if (info.shape.rank() != 4 || info.shape[0] != 1 || info.shape[3] != 3 || info.bytes() == 0 ||
      info.element > lw::ElementType::uint8 || info.is<lw::Bool>())
    throw std::runtime_error("the model's input is not one RGB image");
  const auto bytes_of = [](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    return std::vector<std::byte>(bytes.begin(), bytes.end());
  };
  std::vector<std::uint8_t> pixels = picture.stretched(info.shape[2], info.shape[1]);
  if (info.element == lw::ElementType::float32) {
    std::vector<float> reals(pixels.begin(), pixels.end());
    for (float& value : reals) value = value / 127.5F - 1;
    return bytes_of(reals);
  }
  for (std::uint8_t& value : pixels) value ^= info.element == lw::ElementType::int8 ? 0x80 : 0;
  return bytes_of(pixels);
}

const lw::DetectionOptions& detection_options(const lw::CompiledNetwork& network) {
  for (const lw::Node& node : network.nodes()) {
    if (const auto* options = node.options<lw::DetectionOptions>()) return *options;
  }
  throw std::runtime_error("the model is not a detector: it has no TFLite_Detection_PostProcess");
}

// Converters order a model's outputs in several ways, so this reads the operator's own.
std::vector<lw::Detection> detect(const lw::CompiledNetwork& network, const Picture& picture) {
  const std::vector<std::byte> input = model_input(picture, network.input(0).outputs[0]);
  std::vector<std::vector<std::byte>> outputs(network.output_count());
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].resize(network.output(i).outputs[0].bytes());

  std::vector<lw::Detection> found;
  lw::Runner(network).run({input}, std::vector<lw::OutputBuffer>(outputs.begin(), outputs.end()), {},
                          [&](const lw::NodeReport& report) {
                            const auto* options = report.node.options<lw::DetectionOptions>();
                            if (options == nullptr) return;
                            const auto at = [&](std::size_t index) { return report.output<lw::F32>(index); };
                            const lw::DetectionList list(
                                lw::DetectionOutputsOf<lw::ConstView<lw::F32>>{at(0), at(1), at(2), at(3)}, *options);
                            found.assign(list.begin(), list.end());
                          });
  return found;
}

void run(const Arguments& arguments) {
  if (!arguments.output.empty()) check_not_read(arguments.output, {arguments.model, arguments.image, arguments.labels});
  const lw::CompiledNetwork network =
      build_and_compile(tflite_model(arguments.model).value(), {.stored_shapes = true}).value();
  const auto classes = static_cast<std::size_t>(detection_options(network).num_classes);
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) labels = read_labels(arguments.labels, classes);
  const Picture picture(arguments.image);
  std::vector<LabelledBox> boxes;
  for (const auto& [box, number, score] : detect(network, picture)) {
    if (score < arguments.threshold) continue;
    const auto index = static_cast<std::size_t>(number);
    const std::string name =
        index < labels.size() && !labels[index].empty() ? labels[index] : "class " + std::to_string(number);
    std::printf("%-16s score %.3f  ymin %.3f  xmin %.3f  ymax %.3f  xmax %.3f\n", name.c_str(), score, box.ymin,
                box.xmin, box.ymax, box.xmax);
    boxes.push_back(
        {box.ymin, box.xmin, box.ymax, box.xmax, name + " " + std::to_string(std::lround(100 * score)) + "%"});
  }
  if (boxes.empty()) std::printf("nothing scores %g or more\n", arguments.threshold);
  if (!arguments.output.empty()) picture.write_png(arguments.output, boxes);
}

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments;
  parse_command_line(
      argc, argv, "Finds the objects in a photograph. Corners run from 0 to 1.",
      {
          {"model", "", "A .tflite detector", text_into(arguments.model)},
          {"image", "", "A JPEG or a PNG", existing_file_into(arguments.image)},
          {"--labels", "FILE", "A text file with one class name on each line", existing_file_into(arguments.labels)},
          {"--output", "PNG", "Where to write a PNG with the boxes drawn", text_into(arguments.output)},
          {"--threshold", "SCORE", "The least score to show; 0.5 by default", real_into(arguments.threshold)},
      });
  run(arguments);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "detect: %s\n", error.what());
  return 1;
}
