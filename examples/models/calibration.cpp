#include "calibration.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <utility>

#include "readers.hpp"
#include "tensor_file.hpp"

namespace lw = lanewise;
namespace fs = std::filesystem;

namespace {

// With shorter names first, so that 2 comes before 10. Hidden files, such as those that macOS adds, are left out.
std::vector<fs::path> entries(const fs::path& folder, bool subfolders) {
  std::error_code code;
  const fs::directory_iterator listing(folder, code);
  if (code) throw std::runtime_error("--calibrate: cannot read the folder " + folder.string() + ": " + code.message());
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry : listing) {
    const fs::path extension = entry.path().extension();
    const bool wanted = entry.is_directory() ? subfolders : !subfolders && (extension == ".npy" || extension == ".NPY");
    if (wanted && !entry.path().filename().string().starts_with('.')) paths.push_back(entry.path());
  }
  std::ranges::sort(paths, {}, [](const fs::path& path) { return std::pair(path.native().size(), path.native()); });
  return paths;
}

template <class T>
Store choice_into(T& target, std::vector<std::pair<std::string, T>> choices) {
  return [&target, all = std::move(choices)](const std::string& text) {
    std::string names;
    for (const auto& [name, value] : all) {
      if (name == text) return void(target = value);
      names += (names.empty() ? "" : ", ") + name;
    }
    throw BadArgument("got " + text + "; expected one of " + names);
  };
}

template <class... D>
std::vector<std::pair<std::string, const lw::DtypeInfo*>> dtypes() {
  return {{D::name, &lw::dtype_info<D>}...};
}

void draw_progress(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 40;
  const std::size_t filled = done * width / total;
  if (done > 1 && filled == (done - 1) * width / total) return;
  const std::string bar = std::string(filled, '#') + std::string(width - filled, ' ');
  std::fprintf(stderr, "\rcalibrating [%s] %3zu%%%s", bar.c_str(), 100 * done / total, done == total ? "\n" : "");
}

void print_report(const lw::QuantisedNetwork& result, std::size_t samples, const lw::DtypeInfo& dtype) {
  constexpr std::size_t most_rows = 20;
  std::printf("quantised %zu nodes to %s on %zu samples. RMS errors, as a share of the float values:\n",
              result.nodes.size(), std::string(dtype.name).c_str(), samples);
  const auto print = [](const lw::NodeError& row) {
    std::printf("%9.3f%%  %-22s %s\n", 100 * row.error, row.type.c_str(), row.name.c_str());
  };
  std::ranges::for_each(result.outputs, print);
  std::for_each_n(result.nodes.begin(), std::min(result.nodes.size(), most_rows), print);
  if (result.nodes.size() > most_rows) std::printf("%zu more nodes add less.\n", result.nodes.size() - most_rows);
}

}  // namespace

std::vector<Argument> calibration_arguments(CalibrationFlags& flags) {
  using enum lw::RangeRule;
  lw::QuantiseOptions& options = flags.options;
  std::vector<Argument> arguments = {
      {"--dtype", "NAME", "QASYMM8_SIGNED, which is the default, QASYMM8, QS8 or QS16",
       choice_into(options.dtype, dtypes<lw::QASYMM8_SIGNED, lw::QASYMM8, lw::QS8, lw::QS16>())},
      {"--ranges", "RULE", "least-error, which is the default, min-max or percentile",
       choice_into(options.ranges, {{"least-error", least_error}, {"min-max", min_max}, {"percentile", percentile}})},
      {"--percentile", "P", "For that rule; the default is 99.99", real_into(options.percentile)},
      {"--keep-float", "NAME", "Leave a node, or every node of an operator, in F32", texts_into(options.keep_float),
       true},
  };
  for (Argument& argument : arguments) {
    argument.store = [&flags, name = argument.name, store = argument.store](const std::string& text) {
      flags.last_option = name;
      store(text);
    };
  }
  const auto folder = [&flags](const std::string& text) {
    if (text.empty()) throw BadArgument("its value is empty");
    flags.folder = text;
  };
  arguments.insert(arguments.begin(),
                   {"--calibrate", "FOLDER", "Quantise on its .npy files, or on its subfolders of them", folder});
  return arguments;
}

SampleFolder::SampleFolder(const fs::path& folder) : samples_(entries(folder, false)) {
  if (samples_.empty()) samples_ = entries(folder, true);
  if (samples_.empty())
    throw std::runtime_error("--calibrate: " + folder.string() +
                             " has no samples; expected .npy files, or subfolders of them");
}

std::vector<std::string> SampleFolder::files(std::size_t sample, const std::vector<std::string>& inputs) const {
  const fs::path& path = samples_[sample];
  const std::vector<fs::path> all = fs::is_directory(path) ? entries(path, false) : std::vector{path};
  std::vector<std::string> named;
  for (const std::string& input : inputs) {
    if (const auto file = std::ranges::find(all, input, [](const fs::path& each) { return each.stem().string(); });
        file != all.end())
      named.push_back(file->string());
  }
  if (named.size() == inputs.size()) return named;
  if (all.size() == inputs.size() && named.empty()) return {all.begin(), all.end()};
  std::string names;
  for (const std::string& input : inputs) names += (names.empty() ? "" : ", ") + input + ".npy";
  throw std::runtime_error("sample '" + path.string() + "' has " + std::to_string(all.size()) +
                           " .npy files, and the model has " + std::to_string(inputs.size()) +
                           " inputs; expected a subfolder with " + names);
}

lw::Network calibrate(const lw::Network& network, const SampleFolder& folder, lw::QuantiseOptions options) {
  std::vector<std::string> names;
  for (const lw::Node& node : network.nodes()) {
    if (node.kind == lw::NodeKind::input) names.push_back(node.name);
  }
  const auto read = [&](std::size_t index) {
    lw::Sample sample{.name = folder.name(index)};
    for (const std::string& path : folder.files(index, names)) {
      const lw::Node& input = *network.find(names[sample.inputs.size()]);
      sample.inputs.emplace_back(input.outputs[0], TensorFile(path).elements(input.name, input.outputs[0]));
    }
    return sample;
  };
  bool mid_line = false;
  options.on_progress = [&](std::size_t done, std::size_t total) {
    draw_progress(done, total);
    mid_line = done < total;
  };
  try {
    lw::QuantisedNetwork result = quantise_network(network, {folder.size(), read}, options).value();
    print_report(result, folder.size(), *options.dtype);
    return std::move(result.network);
  } catch (const std::exception&) {
    if (mid_line) std::fputc('\n', stderr);
    throw;
  }
}
