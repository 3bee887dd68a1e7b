#include "inputs.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <stdexcept>
#include <utility>

namespace lw = lanewise;

namespace {

// A flag's value, such as "image=photo.npy".
struct Assignment {
  Assignment(const char* flag, const std::string& text, const char* form) {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos) throw std::runtime_error(std::string(flag) + " " + text + ": expected " + form);
    name = text.substr(0, sign);
    value = text.substr(sign + 1);
  }

  std::string name, value;
};

// The empty text is a scalar's shape.
lw::Shape parse_shape(const std::string& text) {
  lw::Shape shape;
  for (const char *at = text.data(), *const end = at + text.size(); at != end;) {
    std::size_t extent = 0;
    const bool separated = shape.rank() == 0 || *at++ == 'x';
    const auto [after, problem] = std::from_chars(at, end, extent);
    if (!separated || problem != std::errc() || shape.rank() == lw::max_rank)
      throw std::runtime_error("--shape: got " + text + "; expected up to six extents, such as 1x3x224x224");
    shape.push_back(extent);
    at = after;
  }
  return shape;
}

bool names_an_extent(const lw::Model& model, const std::string& name) {
  bool found = false;
  for (const lw::ModelPort& port : model.inputs()) {
    if (port.is_called(name)) return false;
    for (const lw::OpenExtent& extent : port.open) found = found || extent.name == name;
  }
  return found;
}

const lw::ModelPort& find_input(const lw::Model& model, const std::string& name) {
  std::string names;
  for (const lw::ModelPort& port : model.inputs()) {
    if (port.is_called(name)) return port;
    names += (names.empty() ? "'" : ", '") + port.name + "' " + port.shape_text();
  }
  throw std::runtime_error("the model has no input '" + name + "'; it has " + (names.empty() ? "none" : names));
}

// `source` is the flag or the file that gives the shape.
void set_shape(lw::BuildOptions& options, const lw::ModelPort& port, const lw::Shape& shape,
               const std::string& source) {
  const auto refusal = [&](const std::string& needs) {
    return std::runtime_error(source + " has shape " + describe(shape) + "; input '" + port.name + "' needs " + needs);
  };
  if (!port.accepts(shape)) throw refusal(port.shape_text());
  if (port.ranked && port.open.empty()) return;
  const lw::Shape& first = options.shapes.emplace(port.name, shape).first->second;
  if (first != shape) throw refusal(describe(first) + ", by --shape");
}

lw::Description info_of(const lw::BuildOptions& options, const lw::ModelPort& port) {
  const auto given = options.shapes.find(port.name);
  return given == options.shapes.end() ? port.info : port.info.with_shape(given->second);
}

void add_shapes(lw::BuildOptions& options, const lw::Model& model, const std::vector<std::string>& flags) {
  std::set<std::string> names;
  for (const std::string& text : flags) {
    const Assignment flag("--shape", text, "NAME=1x3x224x224");
    const lw::Shape shape = parse_shape(flag.value);
    const lw::ModelPort* const port =
        shape.rank() == 1 && names_an_extent(model, flag.name) ? nullptr : &find_input(model, flag.name);
    if (!names.insert(port != nullptr ? port->name : flag.name).second)
      throw std::runtime_error("--shape: given twice for '" + flag.name + "'; expected at most once");
    if (port != nullptr) set_shape(options, *port, shape, "--shape");
    else options.extents[flag.name] = shape[0];
  }
}

void add_fixed(lw::BuildOptions& options, const lw::ModelPort& port, const TensorFile& file) {
  if (const auto& shape = file.shape()) set_shape(options, port, *shape, file.path());
  const lw::Description info = info_of(options, port);
  if (!options.fixed.emplace(port.name, lw::Constant(info, file.elements(port.name, info))).second)
    throw std::runtime_error("input '" + port.name + "' is fixed twice");
}

// The inputs that are neither fixed nor states.
std::vector<const lw::ModelPort*> fed_inputs(const lw::Model& model, const lw::BuildOptions& options) {
  std::vector<const lw::ModelPort*> ports;
  for (const lw::ModelPort& port : model.inputs()) {
    const auto feeds_it = [&](const lw::Feedback& state) { return state.input == port.name; };
    if (!options.fixed.contains(port.name) && std::ranges::none_of(options.states, feeds_it)) ports.push_back(&port);
  }
  return ports;
}

// Shapes that --shape has given stay, and the samples are checked against them as they are read.
void take_shapes(lw::BuildOptions& options, const std::vector<const lw::ModelPort*>& ports,
                 const SampleFolder& samples) {
  SampleFolder::Inputs inputs;
  for (const lw::ModelPort* port : ports) inputs.push_back(*port);
  const std::vector<std::string> paths = samples.first_files(inputs);
  const std::vector<lw::Shape> shapes = samples.shapes(inputs, options.extents);
  for (std::size_t k = 0; k < paths.size(); ++k) {
    if (!options.shapes.contains(ports[k]->name)) set_shape(options, *ports[k], shapes[k], paths[k]);
  }
}

}  // namespace

Inputs choose_inputs(const lw::Model& model, const InputFlags& flags, bool has_stored_shapes,
                     const SampleFolder* samples) {
  Inputs inputs;
  lw::BuildOptions& options = inputs.options;
  options.outputs = flags.cuts;
  options.keep_int8_weights = flags.keep_int8_weights;
  options.stored_shapes = has_stored_shapes;
  add_shapes(options, model, flags.shapes);
  for (const std::string& text : flags.fixed) {
    const Assignment flag("--fix", text, "NAME=FILE");
    add_fixed(options, find_input(model, flag.name), TensorFile(flag.value));
  }
  for (const std::string& text : flags.states) {
    const Assignment flag("--state", text, "OUTPUT=INPUT");
    options.states.push_back({flag.name, find_input(model, flag.value).name});
  }

  const std::vector<const lw::ModelPort*> ports = fed_inputs(model, options);
  if (!flags.inputs.empty() && flags.inputs.size() != ports.size()) {
    std::string names;
    for (const lw::ModelPort* port : ports) names += (names.empty() ? ": '" : ", '") + port->name + "'";
    throw std::runtime_error("got " + std::to_string(flags.inputs.size()) + " --input files; the model has " +
                             std::to_string(ports.size()) + " inputs" + names);
  }
  for (std::size_t k = 0; k < flags.inputs.size(); ++k) {
    const TensorFile& file = inputs.files.emplace_back(flags.inputs[k]);
    if (const auto& shape = file.shape()) set_shape(options, *ports[k], *shape, file.path());
    else if (!file.fits(info_of(options, *ports[k]))) options.stored_shapes = false;
  }
  if (samples != nullptr && flags.inputs.empty()) take_shapes(options, ports, *samples);
  return inputs;
}
