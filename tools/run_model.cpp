// Runs an ONNX or TFLite model on input files, and times it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "lanewise/net/print.hpp"
#include "lanewise/net/running.hpp"
#include "loading.hpp"
#include "model_run.hpp"
#include "readers.hpp"

#ifdef _OPENMP
#include "lanewise/core/openmp.hpp"
#endif

namespace lw = lanewise;
namespace fs = std::filesystem;

namespace {

using Clock = std::chrono::steady_clock;

struct Arguments {
  ModelFlags model;
  std::string output_dir, graph;
  int threads = 1, repeat = 0;
  bool profile = false, memory = false;
};

#ifdef _OPENMP
using Pool = lw::OpenMpPool;
#else
struct Pool {
  explicit Pool(int threads) {
    if (threads > 1) std::fprintf(stderr, "run_model: this build has no OpenMP, so it runs on one thread\n");
  }
  std::size_t threads() const { return 1; }
  void parallel_for(std::size_t count, lw::Task task) const {
    for (std::size_t i = 0; i < count; ++i) task(i);
  }
};
#endif

double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void print_tensor(const char* kind, std::size_t index, const lw::Node& node) {
  std::printf("%s %zu: %s  %s", kind, index, node.name.c_str(), describe(node.outputs[0]).c_str());
  if (const auto* affine = std::get_if<lw::Affine>(&node.outputs[0].params)) {
    std::printf("  scale %.9g, zero point %d", affine->scale, affine->zero_point);
  }
  std::printf("\n");
}

// The dtypes that a node reads, each once. Its weights are not among them.
std::string input_dtypes(const lw::CompiledNetwork& network, const lw::Node& node) {
  std::string list;
  for (const lw::Port& port : node.inputs) {
    const std::string dtype = "," + std::string(network.find(port.node)->outputs[port.output].dtype);
    if ((list + ",").find(dtype + ",") == std::string::npos) list += dtype;
  }
  return list.empty() ? "-" : list.substr(1);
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
  std::printf("%9s %6s  %-22s %-34s %-18s %s\n", "ms", "%", "operator", "output", "reads", "node");
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (times[i].empty()) continue;
    const lw::Node& node = network.nodes()[i];
    const double time = median(times[i]);
    std::printf("%9.4f %6.1f  %-22s %-34s %-18s %s\n", time, total > 0 ? 100 * time / total : 0,
                std::string(node.type()).c_str(), describe(node.outputs[0]).c_str(),
                input_dtypes(network, node).c_str(), node.name.c_str());
  }
}

std::string graph_text(const lw::CompiledNetwork& network) {
  std::ostringstream text;
  lw::write_graphviz(text, network);
  return text.str();
}

// Whether an earlier run wrote these two files: it always writes both, with the same elements.
bool is_output_pair(const fs::path& npy, const fs::path& raw) {
  if (!file_starts_with(npy, npy_magic) || !fs::is_regular_file(raw)) return false;
  try {
    const Bytes elements = read_npy(npy).bytes;
    return fs::file_size(raw) == elements.size() &&
           file_starts_with(raw, {reinterpret_cast<const char*>(elements.data()), elements.size()});
  } catch (const std::runtime_error&) {
    return false;
  }
}

// The files of --output-dir and --graph.
void write_results(const Arguments& arguments, const lw::CompiledNetwork& network, const std::vector<Bytes>& outputs,
                   const Paths& read) {
  std::vector<NewFile> files;
  std::deque<std::string> contents;  // Holds what `files` refers to.
  const auto add = [&](const fs::path& path, std::string text, bool replaceable) {
    files.push_back({path, std::as_bytes(std::span(contents.emplace_back(std::move(text)))), replaceable});
  };
  for (std::size_t k = 0; !arguments.output_dir.empty() && k < outputs.size(); ++k) {
    const std::string stem = arguments.output_dir + "/output_" + std::to_string(k);
    const bool replaceable = is_output_pair(stem + ".npy", stem + ".bin");
    add(stem + ".npy", npy_contents(network.output(k).outputs[0], outputs[k]), replaceable);
    files.push_back({stem + ".bin", outputs[k], replaceable});
  }
  const fs::path graph = arguments.graph;
  const bool to_stream = fs::is_character_file(graph) || fs::is_fifo(graph);  // Such as /dev/stdout.
  if (!graph.empty() && !to_stream) {
    if (!fs::is_directory(fs::absolute(graph).parent_path()))
      throw std::runtime_error("cannot write " + arguments.graph + ": its folder does not exist");
    add(graph, graph_text(network), file_starts_with(graph, lw::detail::graphviz_start));
  }
  replace_files(files, read);
  if (to_stream && !(std::ofstream(graph) << graph_text(network) << std::flush))
    throw std::runtime_error("cannot write " + arguments.graph);
}

// Linux's figure for the resident memory of this process: VmRSS, or VmHWM, which is its peak.
long resident_kb(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ":")) return std::stol(line.substr(field.size() + 1));
  }
  throw std::runtime_error("--memory needs /proc/self/status, which Linux has");
}

struct Loaded {
  lw::CompiledNetwork network;
  std::vector<TensorFile> files;
  Clock::duration time;  // Without that of reading the files.
  Paths read;
};

Loaded load(const Arguments& arguments, std::size_t threads) {
  LoadedNetwork loaded = load_network(arguments.model);
  const Clock::time_point start = Clock::now();
  lw::CompileOptions options = arguments.model.compile;
  options.threads = threads;
  const lw::Result<lw::CompiledNetwork> network = compile_network(std::move(loaded.network), options);
  if (!network) throw std::runtime_error(arguments.model.path + ": " + network.message());
  return {network.value(), std::move(loaded.files), loaded.time + (Clock::now() - start), std::move(loaded.read)};
}

void run_model(const Arguments& arguments) {
  Pool pool(arguments.threads);
  const long resident = arguments.memory ? resident_kb("VmRSS") : 0;
  const Loaded loaded = load(arguments, pool.threads());
  const lw::CompiledNetwork& network = loaded.network;
  const Clock::time_point start = Clock::now();
  lw::Runner runner(network);
  const double load_time = milliseconds(loaded.time + (Clock::now() - start));

  for (std::size_t i = 0; i < network.input_count(); ++i) print_tensor("input", i, network.input(i));
  for (std::size_t i = 0; i < network.output_count(); ++i) print_tensor("output", i, network.output(i));
  std::printf("arena_bytes: %zu\npeak_tensor_bytes: %zu\nload_ms: %.3f\n", network.arena_size(),
              network.peak_tensor_bytes(), load_time);

  ModelRun model(network, runner, loaded.files);
  const auto run = [&](const lw::NodeCallback& on_node) { model.run(pool, on_node); };

  // The files hold the first run's outputs, since later runs carry on from its state.
  run({});
  write_results(arguments, network, model.outputs(), loaded.read);
  std::vector<double> times;
  for (int i = 0; i < arguments.repeat; ++i) {
    const Clock::time_point before = Clock::now();
    run({});
    times.push_back(milliseconds(Clock::now() - before));
  }
  if (!times.empty()) std::printf("median_ms: %.6f\n", median(times));
  if (arguments.profile) print_profile(network, std::max(arguments.repeat, 1), run);
  if (arguments.memory) std::printf("peak_growth_kb: %ld\n", resident_kb("VmHWM") - resident);
}

Arguments parse_arguments(int argc, char** argv) {
  Arguments arguments;
  const std::vector<Argument> own = {
      {"--output-dir", "DIR", "Where to write output_K.bin and output_K.npy", text_into(arguments.output_dir)},
      {"--graph", "FILE.dot", "Where to write the optimised network, for Graphviz", text_into(arguments.graph)},
      {"--threads", "N", "Threads for one run", integer_into(arguments.threads, 1, 1024)},
      {"--repeat", "N", "Print the median time of this many warm runs", integer_into(arguments.repeat, 1, 10'000'000)},
      {"--profile", "", "Print the time and the dtypes of each node", flag_into(arguments.profile)},
      {"--memory", "", "Print the growth in peak resident memory since before loading", flag_into(arguments.memory)},
  };
  parse_command_line(argc, argv, "Runs an ONNX or TFLite model on .npy files, or raw little-endian ones.",
                     model_arguments(arguments.model, own));
  return arguments;
}

}  // namespace

int main(int argc, char** argv) {
  return report_errors("run_model", [&] { run_model(parse_arguments(argc, argv)); });
}
