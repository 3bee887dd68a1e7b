// Finds the objects in a photograph with a TFLite detector that ends in TFLite_Detection_PostProcess.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "lanewise/net/net.hpp"
#include "picture.hpp"
#include "reader.hpp"

namespace lw = lanewise;

namespace {

struct Arguments {
  std::string model, image, labels, output;
  float threshold = 0.5F;
};

// One on each line, from class 0. A first line of ??? stands for the background, which has no class.
std::vector<std::string> read_labels(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) {
    if (line.find('\0') != std::string::npos) throw std::runtime_error(path + " is not UTF-8 text; save it as that");
    if (labels.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    labels.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  if (labels.empty()) throw std::runtime_error(path + " holds no labels");
  if (labels[0] == "???") labels.erase(labels.begin());
  return labels;
}

// Pixels as they are for uint8, less 128 for int8, and from -1 to 1 for float, as TensorFlow's detectors take them.
std::vector<std::byte> model_input(const Picture& picture, const lw::PortInfo& info) {
  if (info.shape.rank() != 4 || info.shape[0] != 1 || info.shape[3] != 3 || info.bytes() == 0 ||
      info.element > lw::ElementType::uint8)
    throw std::runtime_error("the model's input is not one RGB image");
  const auto bytes_of = [](const auto& values) {
    const auto bytes = std::as_bytes(std::span(values));
    return std::vector<std::byte>(bytes.begin(), bytes.end());
  };
  std::vector<std::uint8_t> pixels = picture.stretched(info.shape[2], info.shape[1]).pixels;
  if (info.element == lw::ElementType::float32) {
    std::vector<float> reals(pixels.begin(), pixels.end());
    for (float& value : reals) value = value / 127.5F - 1;
    return bytes_of(reals);
  }
  for (std::uint8_t& value : pixels) value ^= info.element == lw::ElementType::int8 ? 0x80 : 0;
  return bytes_of(pixels);
}

// Converters order a model's outputs in several ways, so this reads the operator's own.
std::vector<lw::Detection> detect(const lw::CompiledNetwork& network, const Picture& picture) {
  const auto detects = [](const lw::Node& node) { return node.options<lw::DetectionOptions>() != nullptr; };
  if (std::none_of(network.nodes().begin(), network.nodes().end(), detects))
    throw std::runtime_error("the model is not a detector: it has no TFLite_Detection_PostProcess");
  const std::vector<std::byte> input = model_input(picture, network.input(0).outputs[0]);
  std::vector<std::vector<std::byte>> outputs(network.output_count());
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].resize(network.output(i).outputs[0].bytes());

  std::vector<lw::Detection> found;
  lw::Runner(network).run(
      {input}, std::vector<lw::OutputBuffer>(outputs.begin(), outputs.end()), {}, [&](const lw::NodeReport& report) {
        if (!detects(report.node)) return;
        const auto at = [&](std::size_t index) { return report.output<lw::F32>(index); };
        const lw::DetectionList list(lw::DetectionOutputsOf<lw::ConstView<lw::F32>>{at(0), at(1), at(2), at(3)},
                                     *report.node.options<lw::DetectionOptions>());
        found.assign(list.begin(), list.end());
      });
  return found;
}

void run(const Arguments& arguments) {
  const std::vector<std::string> labels =
      arguments.labels.empty() ? std::vector<std::string>() : read_labels(arguments.labels);
  const lw::CompiledNetwork network = lw::compile(read_model(arguments.model).value()).value();
  const Picture picture = Picture::read(arguments.image);
  std::vector<LabelledBox> boxes;
  for (const auto& [box, number, score] : detect(network, picture)) {
    if (score < arguments.threshold) continue;
    const auto index = static_cast<std::size_t>(number);
    const std::string name = index < labels.size() ? labels[index] : "class " + std::to_string(number);
    std::printf("%-16s score %.3f  ymin %.3f  xmin %.3f  ymax %.3f  xmax %.3f\n", name.c_str(), score, box.ymin,
                box.xmin, box.ymax, box.xmax);
    boxes.push_back({box, name + " " + std::to_string(std::lround(100 * score)) + "%"});
  }
  if (boxes.empty()) std::printf("nothing scores %g or more\n", arguments.threshold);
  if (!arguments.output.empty()) write_png(arguments.output, picture, boxes);
}

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments;
  CLI::App app("Finds the objects in a photograph. Corners run from 0 to 1.");
  app.add_option("model", arguments.model, "A .tflite detector")->required();
  app.add_option("image", arguments.image, "A JPEG or a PNG")->required()->check(CLI::ExistingFile);
  app.add_option("--labels", arguments.labels, "A text file with one class name on each line")
      ->check(CLI::ExistingFile);
  app.add_option("--output", arguments.output, "Where to write a PNG with the boxes drawn");
  app.add_option("--threshold", arguments.threshold, "The least score to show")->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  run(arguments);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "detect: %s\n", error.what());
  return 1;
}
