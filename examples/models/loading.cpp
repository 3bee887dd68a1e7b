#include "loading.hpp"

#include <optional>
#include <stdexcept>
#include <utility>

#include "lanewise/io/format.hpp"
#include "readers.hpp"

namespace lw = lanewise;

std::vector<Argument> model_arguments(ModelFlags& flags, const std::vector<Argument>& others) {
  InputFlags& inputs = flags.inputs;
  const auto list = [](const char* name, const char* value, const char* help, std::vector<std::string>& target) {
    return Argument{.name = name, .value = value, .help = help, .store = texts_into(target), .repeats = true};
  };
  std::vector<Argument> arguments = {
      {"model", "", "An .onnx or a .tflite file", text_into(flags.path)},
      list("--input", "FILE", "One for each input that is not fixed or a state, in order; zeros if there are none",
           inputs.inputs),
      list("--shape", "NAME=1x3x8x8", "The shape of an input, or the value of a named extent", inputs.shapes),
      list("--fix", "NAME=FILE", "Make an input a constant", inputs.fixed),
      list("--cut", "TENSOR", "Take this as an output, in place of the model's own", inputs.cuts),
      list("--state", "OUTPUT=INPUT", "Feed an output back to an input, which starts as zeros", inputs.states),
      {"--keep-int8-weights", "", "Do not widen the int8 weights of a float model",
       flag_into(inputs.keep_int8_weights)},
  };
  for (const std::vector<Argument>& more : {calibration_arguments(flags.calibration), others})
    arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

LoadedNetwork load_network(const ModelFlags& flags) {
  using Clock = std::chrono::steady_clock;
  const CalibrationFlags& calibration = flags.calibration;
  std::optional<SampleFolder> samples;
  if (!calibration.folder.empty()) samples.emplace(calibration.folder);
  else if (!calibration.last_option.empty())
    throw std::runtime_error(calibration.last_option + " needs --calibrate FOLDER");
  const Clock::time_point start = Clock::now();
  const bool is_tflite = lw::model_format(std::filesystem::path(flags.path)) == lw::ModelFormat::tflite;
  const lw::Model model = (is_tflite ? tflite_model(flags.path) : onnx_model(flags.path)).value();
  const Clock::time_point opened = Clock::now();
  Inputs inputs = choose_inputs(model, flags.inputs, is_tflite, samples ? &*samples : nullptr);
  const Clock::time_point chosen = Clock::now();
  lw::Result<lw::Network> network = build_network(model, inputs.options);
  if (!network) throw std::runtime_error(flags.path + ": " + network.message());
  LoadedNetwork loaded{std::move(network).value(), std::move(inputs.files), (opened - start) + (Clock::now() - chosen)};
  if (samples) loaded.network = calibrate(loaded.network, *samples, calibration.options);
  return loaded;
}
