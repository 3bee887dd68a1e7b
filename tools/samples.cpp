#include "samples.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "tensor_file.hpp"

namespace lw = lanewise;
namespace fs = std::filesystem;

namespace {

constexpr const char* digits = "0123456789";

// The name with each run of digits padded with zeros, so that sorting puts 2 before 10.
std::string with_padded_numbers(std::string name) {
  constexpr std::size_t width = 20;
  for (std::size_t at = 0; (at = name.find_first_of(digits, at)) != std::string::npos;) {
    const std::size_t length = std::min(name.find_first_not_of(digits, at), name.size()) - at;
    name.insert(at, width - std::min(length, width), '0');
    at += std::max(length, width);
  }
  return name;
}

// In the order of their names. Hidden files, such as those that macOS adds, are left out.
std::vector<fs::path> list_folder(const fs::path& folder, bool subfolders) {
  std::error_code code;
  const fs::directory_iterator listing(folder, code);
  if (code) throw std::runtime_error("--calibrate: cannot read the folder " + folder.string() + ": " + code.message());
  std::set<std::pair<std::string, fs::path>> sorted;
  for (const fs::directory_entry& entry : listing) {
    const fs::path extension = entry.path().extension();
    const std::string name = entry.path().filename().string();
    const bool wanted = entry.is_directory() ? subfolders : !subfolders && (extension == ".npy" || extension == ".NPY");
    if (wanted && !name.starts_with('.')) sorted.emplace(with_padded_numbers(name), entry.path());
  }
  std::vector<fs::path> paths;
  paths.reserve(sorted.size());
  for (const auto& [key, path] : sorted) paths.push_back(path);
  return paths;
}

std::vector<fs::path> files_of(const fs::path& entry) {
  return fs::is_directory(entry) ? list_folder(entry, false) : std::vector{entry};
}

// For each input that has one, the file that is named after it.
std::vector<std::string> named_files(const std::vector<fs::path>& all, const SampleFolder::Inputs& inputs) {
  std::vector<std::string> named;
  for (const lw::ModelPort& input : inputs) {
    const auto file =
        std::ranges::find_if(all, [&](const fs::path& each) { return input.is_called(each.stem().string()); });
    if (file != all.end()) named.push_back(file->string());
  }
  return named;
}

// Whether the names state an order, as 0_image and 1_mask do, or input_0 and input_1: they are alike up to their first
// numbers, which all differ.
bool are_numbered(const std::vector<fs::path>& files) {
  std::set<std::string> prefixes, numbers;
  for (const fs::path& file : files) {
    const std::string name = with_padded_numbers(file.stem().string());
    const std::size_t start = name.find_first_of(digits);
    if (start == std::string::npos) return false;
    prefixes.insert(name.substr(0, start));
    numbers.insert(name.substr(start, name.find_first_not_of(digits, start) - start));
  }
  return prefixes.size() == 1 && numbers.size() == files.size();
}

// Refuses a file such as 1_mask.npy, if its place gives it to another input than the one called `mask`.
void check_label(const fs::path& file, const lw::ModelPort& own, const SampleFolder::Inputs& inputs) {
  const std::string name = file.stem().string(), trimmed = std::string(digits) + "_-. ";
  const std::size_t first = name.find_first_not_of(trimmed);
  if (first == std::string::npos) return;
  const std::string label = name.substr(first, name.find_last_not_of(trimmed) + 1 - first);
  if (own.is_called(label) ||
      std::ranges::none_of(inputs, [&](const lw::ModelPort& each) { return each.is_called(label); }))
    return;
  throw std::runtime_error(file.string() + " is named after input '" + label + "', but by its order it would feed '" +
                           own.name + "'; name each file after its input, with no number");
}

lw::Shape without_first_axis(const lw::Shape& shape) {
  return lw::Shape(std::span(shape.data(), shape.rank()).subspan(1));
}

lw::Shape with_first_axis(std::size_t extent, const lw::Shape& rest) {
  lw::Shape shape{extent};
  for (const std::size_t each : rest) shape.push_back(each);
  return shape;
}

// The shape of one sample in a file. The file may lack the batch axis, or stack many samples. An open batch extent is
// taken from the file, unless it `is_alone`, and so must hold all the samples.
lw::Shape sample_shape(const lw::Shape& given, const lw::ModelPort& input, bool is_alone,
                       const lw::NamedExtents& known) {
  const std::size_t rank = input.info.rank();
  if (!input.ranked) return given;
  if (given.rank() + 1 == rank) return with_first_axis(1, given);
  if (given.rank() == rank + 1) return without_first_axis(given);
  if (given.rank() != rank || rank == 0) return given;
  const lw::OpenExtent* const first = input.open_extent(0);
  if (first == nullptr) return with_first_axis(input.info.shape[0], without_first_axis(given));
  if (const auto stated = known.find(first->name); stated != known.end())
    return with_first_axis(stated->second, without_first_axis(given));
  return is_alone && lw::detail::is_batch(input, *first) ? with_first_axis(1, without_first_axis(given)) : given;
}

// How many values of an input a file holds, or 0 if its shape does not suit the input.
std::size_t count_in(const lw::Shape& given, const lw::Shape& wanted) {
  if (given == wanted || (given.rank() < lw::max_rank && with_first_axis(1, given) == wanted)) return 1;
  if (given.rank() == 0) return 0;
  if (without_first_axis(given) == wanted) return given[0];
  const bool in_batches = wanted.rank() > 0 && wanted[0] > 0 && given[0] % wanted[0] == 0 &&
                          without_first_axis(given) == without_first_axis(wanted);
  return in_batches ? given[0] / wanted[0] : 0;
}

// The shape of each sample in a file, for an input whose open extents vary. A file that is alone is one sample, unless
// it has more rows than the largest batch.
lw::Shape varying_shape(const TensorFile& file, const lw::ModelPort& input, bool is_alone) {
  const lw::Shape given = file.shape().value_or(input.info.shape);
  const lw::Shape shape = sample_shape(given, input, is_alone && given[0] > input.info.shape[0], {});
  if (!input.accepts(shape))
    throw std::runtime_error(file.path() + " has shape " + describe(given) + "; input '" + input.name + "' needs " +
                             input.shape_text());
  return shape;
}

// The values of one input in one file.
struct Stack {
  Stack(const std::string& path, const lw::ModelPort& input, bool is_alone) : info(input.info) {
    const TensorFile file(path);
    const lw::Shape given = file.shape().value_or(info.shape);
    if (!input.open.empty()) info.shape = varying_shape(file, input, is_alone);
    count = count_in(given, info.shape);
    bytes = file.elements(input.name, count > 0 ? info.with_shape(given) : info);
  }

  lw::Constant at(std::size_t index) const {
    return {info, std::span(bytes).subspan(index * info.bytes(), info.bytes())};
  }

  lw::Description info;  // Of one sample.
  std::size_t count;
  Bytes bytes;
};

// The number of samples in the files of one entry.
std::size_t common_count(const std::vector<Stack>& stacks, const fs::path& entry, const SampleFolder::Inputs& inputs) {
  for (std::size_t k = 1; k < stacks.size(); ++k) {
    if (stacks[k].count == stacks[0].count) continue;
    throw std::runtime_error("--calibrate: " + entry.string() + " has " + std::to_string(stacks[0].count) +
                             " samples for input '" + inputs[0].name + "' and " + std::to_string(stacks[k].count) +
                             " for input '" + inputs[k].name + "'; expected as many for each");
  }
  return stacks.empty() ? 1 : stacks[0].count;
}

// Where one sample lies.
struct Place {
  fs::path entry;
  std::size_t index;
  std::string name;
};

}  // namespace

SampleFolder::SampleFolder(const fs::path& path)
    : path_(path), listed_(fs::is_regular_file(path) ? std::vector{path} : list_folder(path, false)) {
  if (listed_.empty()) listed_ = list_folder(path, true);
  if (listed_.empty())
    throw std::runtime_error("--calibrate: " + path.string() +
                             " has no samples; expected .npy files, or subfolders of them");
}

std::vector<fs::path> SampleFolder::all_files() const {
  std::vector<fs::path> all;
  for (const fs::path& entry : listed_) std::ranges::copy(files_of(entry), std::back_inserter(all));
  return all;
}

std::vector<fs::path> SampleFolder::entries(const Inputs& inputs) const {
  const bool one_for_each =
      inputs.size() > 1 && fs::is_regular_file(listed_[0]) && named_files(listed_, inputs).size() == inputs.size();
  return one_for_each ? std::vector{path_} : listed_;
}

std::vector<std::string> SampleFolder::files(const fs::path& entry, const Inputs& inputs) {
  const std::vector<fs::path> all = files_of(entry);
  std::vector<std::string> named = named_files(all, inputs);
  if (named.size() == inputs.size()) return named;
  std::string names;
  for (const lw::ModelPort& input : inputs) names += (names.empty() ? "" : ", ") + input.name + ".npy";
  if (all.size() != inputs.size() || !named.empty())
    throw std::runtime_error("sample '" + entry.string() + "' has " + std::to_string(all.size()) +
                             " .npy files, and the model has " + std::to_string(inputs.size()) +
                             " inputs; expected a subfolder with " + names);
  // An order that is only alphabetical is trusted if a mistake in it would show as a wrong shape.
  for (std::size_t a = 0; !are_numbered(all) && a < inputs.size(); ++a) {
    for (std::size_t b = a + 1; b < inputs.size(); ++b) {
      if (!inputs[a].accepts(inputs[b].info.shape) && !inputs[b].accepts(inputs[a].info.shape)) continue;
      throw std::runtime_error("sample '" + entry.string() + "': inputs '" + inputs[a].name + "' and '" +
                               inputs[b].name + "' have one shape, so their files could be confused; name the files " +
                               names + ", or number them in that order, as in 0_a.npy and 1_b.npy");
    }
  }
  for (std::size_t k = 0; inputs.size() > 1 && k < inputs.size(); ++k) check_label(all[k], inputs[k], inputs);
  return {all.begin(), all.end()};
}

std::vector<lw::Shape> SampleFolder::shapes(const Inputs& inputs, const lw::NamedExtents& known) const {
  const bool is_alone = entries(inputs).size() == 1;
  std::vector<lw::Shape> all;
  for (const std::string& path : first_files(inputs)) {
    const lw::ModelPort& input = inputs[all.size()];
    const lw::Shape given = TensorFile(path).shape().value_or(input.info.shape);
    const lw::Shape shape = sample_shape(given, input, is_alone, known);
    all.push_back(input.accepts(shape) ? shape : given);
  }
  return all;
}

lw::Samples SampleFolder::samples(const Inputs& inputs) const {
  const auto read = [inputs, is_alone = entries(inputs).size() == 1](const fs::path& entry) {
    std::vector<Stack> stacks;
    for (const std::string& path : files(entry, inputs)) stacks.emplace_back(path, inputs[stacks.size()], is_alone);
    return stacks;
  };
  std::vector<Place> places;
  for (const fs::path& entry : entries(inputs)) {
    const std::size_t count = common_count(read(entry), entry, inputs);
    for (std::size_t k = 0; k < count; ++k)
      places.push_back({entry, k, entry.string() + (count > 1 ? "[" + std::to_string(k) + "]" : "")});
  }
  // Only the files of the last sample that was asked for stay in memory.
  return {places.size(), [=, held = fs::path(), stacks = std::vector<Stack>()](std::size_t k) mutable {
            if (held != places[k].entry) {
              stacks.clear();
              stacks = read(places[k].entry);
              held = places[k].entry;
            }
            lw::Sample sample{.name = places[k].name};
            for (const Stack& stack : stacks) sample.inputs.push_back(stack.at(places[k].index));
            return sample;
          }};
}
