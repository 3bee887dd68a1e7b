// Writes an ONNX or TFLite model as a C++ class.
#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "lanewise/net/write_source.hpp"
#include "loading.hpp"
#include "replace_files.hpp"

namespace lw = lanewise;
namespace fs = std::filesystem;

namespace {

struct Arguments {
  ModelFlags model;
  std::string name, output_dir = ".", weights;
};

void export_model(const Arguments& arguments) {
  if (arguments.name.empty()) throw std::runtime_error("--name is required: it names the class and its files");
  if (const auto failure = lw::detail::check_class_name(arguments.name))
    throw std::runtime_error("--name: " + failure->message);
  lw::SourceOptions options{.name = arguments.name};
  if (!arguments.weights.empty()) options.weights_path = arguments.weights;
  const lw::Result<lw::SourceFiles> result = lw::write_source(load_network(arguments.model).network, options);
  if (!result) throw std::runtime_error(arguments.model.path + ": " + result.message());

  const lw::SourceFiles& written = result.value();
  const fs::path folder = arguments.output_dir;
  std::vector<NewFile> files = {{folder / (arguments.name + ".hpp"), std::as_bytes(std::span(written.header))},
                                {folder / (arguments.name + ".cpp"), std::as_bytes(std::span(written.source))}};
  if (options.weights_path) files.push_back({arguments.weights, written.weights});
  replace_files(files, arguments.model.path);
  for (const NewFile& file : files) std::printf("wrote %s, %zu bytes\n", file.path.c_str(), file.bytes.size());
}

Arguments parse_arguments(int argc, char** argv) {
  Arguments arguments;
  const std::vector<Argument> own = {
      {"--name", "NAME", "The class, which goes in NAME.hpp and NAME.cpp", text_into(arguments.name)},
      {"--output-dir", "DIR", "Where to write those two; the default is here", text_into(arguments.output_dir)},
      {"--weights", "FILE", "Write the weights there, and not into NAME.cpp", text_into(arguments.weights)},
  };
  parse_command_line(argc, argv, "Writes an ONNX or TFLite model as a C++ class. Files of --input give only shapes.",
                     model_arguments(arguments.model, own));
  return arguments;
}

}  // namespace

int main(int argc, char** argv) try {
  export_model(parse_arguments(argc, argv));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "export_model: %s\n", error.what());
  return 1;
}
