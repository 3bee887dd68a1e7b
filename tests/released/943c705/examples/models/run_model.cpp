// Runs a TFLite model on raw input files, and times it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "lanewise/core/openmp.hpp"
#include "lanewise/net/net.hpp"
#include "reader.hpp"

namespace lw = lanewise;
namespace fs = std::filesystem;

namespace {

using Bytes = std::vector<std::byte>;
using Clock = std::chrono::steady_clock;

struct Arguments {
  fs::path model, output_dir;
  std::vector<fs::path> inputs;
  int threads = 1, repeat = 0;
  bool profile = false;
};

double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string describe(const lw::PortInfo& info) {
  std::string text = std::string(info.dtype) + " [";
  for (std::size_t axis = 0; axis < info.shape.rank(); ++axis) {
    text += (axis == 0 ? "" : ", ") + std::to_string(info.shape[axis]);
  }
  return text + "]";
}

void print_tensor(const char* kind, std::size_t index, const lw::Node& node) {
  std::printf("%s %zu: %s  %s", kind, index, node.name.c_str(), describe(node.outputs[0]).c_str());
  if (const auto* affine = std::get_if<lw::Affine>(&node.outputs[0].params)) {
    std::printf("  scale %.9g, zero point %d", affine->scale, affine->zero_point);
  }
  std::printf("\n");
}

Bytes read_input(const fs::path& path, const lw::Node& node) {
  Bytes bytes(node.outputs[0].bytes());
  if (const auto size = fs::file_size(path); size != bytes.size()) {
    throw std::runtime_error(path.string() + " has " + std::to_string(size) + " bytes; input '" + node.name + "', " +
                             describe(node.outputs[0]) + ", needs " + std::to_string(bytes.size()));
  }
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return bytes;
}

void write_output(const fs::path& path, const Bytes& bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
}

// The median time of each operator over some runs.
template <class Run>
void print_profile(const lw::CompiledNetwork& network, int runs, const Run& run) {
  std::vector<std::vector<double>> times(network.nodes().size());
  for (int i = 0; i < runs; ++i) {
    run([&](const lw::NodeReport& report) {
      times[static_cast<std::size_t>(&report.node - network.nodes().data())].push_back(milliseconds(report.time));
    });
  }
  double total = 0;
  for (const std::vector<double>& each : times) total += each.empty() ? 0 : median(each);
  std::printf("%9s %6s  %-22s %-34s %s\n", "ms", "%", "operator", "output", "node");
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i].empty()) continue;
    const lw::Node& node = network.nodes()[i];
    const double time = median(times[i]);
    std::printf("%9.4f %6.1f  %-22s %-34s %s\n", time, total > 0 ? 100 * time / total : 0,
                std::string(node.type()).c_str(), describe(node.outputs[0]).c_str(), node.name.c_str());
  }
}

void run_model(const Arguments& arguments) {
  lw::OpenMpPool pool(arguments.threads);
  const Clock::time_point start = Clock::now();
  const lw::CompiledNetwork network =
      lw::compile(read_model(arguments.model).value(), {.threads = pool.threads()}).value();
  lw::Runner runner(network);
  const double load_time = milliseconds(Clock::now() - start);

  if (!arguments.inputs.empty() && arguments.inputs.size() != network.input_count()) {
    throw std::runtime_error("got " + std::to_string(arguments.inputs.size()) + " --input files; the model has " +
                             std::to_string(network.input_count()) + " inputs");
  }
  std::vector<Bytes> inputs, outputs;
  for (std::size_t i = 0; i < network.input_count(); ++i) {
    const lw::Node& node = network.input(i);
    print_tensor("input", i, node);
    inputs.push_back(arguments.inputs.empty() ? Bytes(node.outputs[0].bytes()) : read_input(arguments.inputs[i], node));
  }
  for (std::size_t i = 0; i < network.output_count(); ++i) {
    print_tensor("output", i, network.output(i));
    outputs.emplace_back(network.output(i).outputs[0].bytes());
  }
  std::printf("arena_bytes: %zu\npeak_tensor_bytes: %zu\nload_ms: %.3f\n", network.arena_size(),
              network.peak_tensor_bytes(), load_time);

  const std::vector<lw::InputBuffer> input_buffers(inputs.begin(), inputs.end());
  const std::vector<lw::OutputBuffer> output_buffers(outputs.begin(), outputs.end());
  const auto run = [&](const lw::NodeCallback& on_node) { runner.run(input_buffers, output_buffers, pool, on_node); };

  // The files hold the first run's outputs, since later runs carry on from its state.
  run({});
  if (!arguments.output_dir.empty()) {
    fs::create_directories(arguments.output_dir);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      write_output(arguments.output_dir / ("output_" + std::to_string(i) + ".bin"), outputs[i]);
    }
  }
  std::vector<double> times;
  for (int i = 0; i < arguments.repeat; ++i) {
    const Clock::time_point before = Clock::now();
    run({});
    times.push_back(milliseconds(Clock::now() - before));
  }
  if (!times.empty()) std::printf("median_ms: %.6f\n", median(times));
  if (arguments.profile) print_profile(network, std::max(arguments.repeat, 1), run);
}

}  // namespace

int main(int argc, char** argv) try {
  Arguments arguments;
  CLI::App app("Runs a TFLite model on raw little-endian files.");
  app.add_option("model", arguments.model, "A .tflite file")->required();
  app.add_option("--input", arguments.inputs, "One for each input, in the model's order; zeros if there are none")
      ->allow_extra_args(false);
  app.add_option("--output-dir", arguments.output_dir, "Where to write output_K.bin");
  app.add_option("--threads", arguments.threads, "Threads for one run")->check(CLI::Range(1, 1024));
  app.add_option("--repeat", arguments.repeat, "Print the median time of this many warm runs")
      ->check(CLI::Range(1, 10'000'000));
  app.add_flag("--profile", arguments.profile, "Print the time of each node");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }
  run_model(arguments);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "run_model: %s\n", error.what());
  return 1;
}
