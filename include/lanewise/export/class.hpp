// Writes the class of an exported model: its header, and its members' definitions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/export/class_name.hpp"
#include "lanewise/export/index_faults.hpp"
#include "lanewise/export/schedule.hpp"

namespace lanewise::detail {

// The start of every exported header and source, in all releases. export_model overwrites only files that start with
// it.
inline constexpr std::string_view exported_source_mark = "// A model, exported by lanewise";

class ClassWriter {
 public:
  // With `weights_path`, the class reads its weights from a file.
  ClassWriter(std::string name, const Graph& graph, const std::optional<std::string>& weights_path)
      : name_(std::move(name)),
        path_(weights_path ? string_literal(*weights_path) : ""),
        may_fault_(may_have_index_fault(graph)) {
    for (const NodeKind kind : {NodeKind::input, NodeKind::output, NodeKind::state}) {
      std::size_t count = 0;
      for (const Vertex* const vertex : graph.order()) {
        if (vertex->node.kind == kind)
          kind == NodeKind::state ? add_state(vertex->node) : add_port(vertex->node, count++);
      }
    }
  }

  // The namespace of the definitions that only the model's source file sees.
  std::string own_namespace() const { return "lanewise::exported::of_" + name_; }

  std::string header() const {
    const std::string run =
        wrapped(2, text({may_fault_ ? "[[nodiscard]] " : "", "bool run(", parameters_,
                         ", const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});"}));
    return filled(
        R"(@mark. Compile @name.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

#ifdef @name
#error "@name is a macro here. Export the model under another name."
#endif

class @name {
 public:
  // The shape, the dtype and any quantisation of each input and output.
@ports
@makers
  // A copy shares the packed weights. It has its own arena and its own state, which starts as the original's is.
  @name(const @name&);
  @name& operator=(const @name&);
  @name(@name&&) noexcept;
  @name& operator=(@name&&) noexcept;
  ~@name();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
@run
  // Sets all that the model keeps between runs to 0, as at the start.
  void reset_state();
@states
  // The bytes that `run` needs if you give it an arena.
  std::size_t arena_size() const;

 private:
@private  std::unique_ptr<lanewise::Schedule> schedule_;
};
)",
        {{"run", run},
         {"mark", std::string(exported_source_mark)},
         {"ports", ports_},
         {"states", states_.empty() ? "" : filled(state_functions, {{"list", states_}})},
         {"makers", filled(path_.empty() ? embedded_maker : file_makers, {})},
         {"private", filled(path_.empty() ? "" : file_constructor, {}) + (states_.empty() ? "" : state_finder)}});
  }

  // The members' definitions. They call `schedule` from `own_namespace()`, and use its `stamp` if there is a weights
  // file.
  std::string members() const {
    const std::string run =
        wrapped(0, "bool " + name_ + "::run(" + parameters_ +
                       ", const lanewise::Executor& executor, std::span<std::byte> arena) {") +
        wrapped(2, "return lanewise::held(schedule_).run({" + inputs_ + "}, {" + outputs_ + "}, executor, arena);");
    return filled(path_.empty() ? embedded_members : file_members, {}) + filled(common_members, {{"run", run}}) +
           filled(states_.empty() ? "" : state_members, {});
  }

 private:
  static constexpr std::string_view embedded_maker = R"(  // Packs the weights for this processor.
  explicit @name(const lanewise::ExportedOptions& options = {});
)";

  static constexpr std::string_view file_makers =
      R"(  // Reads the weights from @path, and packs them for this processor. It raises any error.
  explicit @name(const lanewise::ExportedOptions& options = {});

  // From another path, or from the file's bytes. These return any error.
  static lanewise::Result<@name> load(const std::string& path, const lanewise::ExportedOptions& options = {});
  static lanewise::Result<@name> load(std::span<const std::byte> file, const lanewise::ExportedOptions& options = {});
)";

  static constexpr std::string_view file_constructor =
      "  @name(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options);\n\n";

  static constexpr std::string_view embedded_members = R"(@name::@name(const lanewise::ExportedOptions& options)
    : schedule_(@own::schedule(options)) {}
)";

  static constexpr std::string_view file_members =
      R"(@name::@name(const lanewise::WeightsFile& file, const lanewise::ExportedOptions& options)
    : schedule_(@own::schedule(file, options)) {}

@name::@name(const lanewise::ExportedOptions& options) : @name(load(@path, options).value()) {}

lanewise::Result<@name> @name::load(const std::string& path, const lanewise::ExportedOptions& options) {
  const auto file = lanewise::WeightsFile::read(path, @own::stamp);
  if (!file) return lanewise::Error{file.message()};
  return @name(file.value(), options);
}

lanewise::Result<@name> @name::load(std::span<const std::byte> file, const lanewise::ExportedOptions& options) {
  const auto copy = lanewise::WeightsFile::copy(file, @own::stamp);
  if (!copy) return lanewise::Error{copy.message()};
  return @name(copy.value(), options);
}
)";

  static constexpr std::string_view common_members = R"(
@name::@name(const @name& other) : schedule_(std::make_unique<lanewise::Schedule>(lanewise::held(other.schedule_))) {}
@name& @name::operator=(const @name& other) { return *this = @name(other); }
@name::@name(@name&&) noexcept = default;
@name& @name::operator=(@name&&) noexcept = default;
@name::~@name() = default;

@run}

void @name::reset_state() { lanewise::held(schedule_).reset_state(); }

std::size_t @name::arena_size() const { return lanewise::held(schedule_).arena_size(); }
)";

  static constexpr std::string_view state_functions = R"(
  // A state's elements, to read or to set between runs. The view is valid until the next run. The states are:
@list  template <lanewise::DataType StateDtype = lanewise::F32, lanewise::Layout StateLayout = lanewise::Plain>
  lanewise::View<StateDtype, StateLayout> state(std::string_view state_name) {
    return find_state(state_name).as<StateDtype, StateLayout>("state");
  }

  // A copy of every state, by name. Restoring one allocates nothing, and sets the states that it names.
  lanewise::SavedState save_state() const;
  void restore_state(const lanewise::SavedState& saved_state);
)";

  static constexpr const char* state_finder = "  lanewise::TensorMemory find_state(std::string_view state_name);\n\n";

  static constexpr std::string_view state_members = R"(
lanewise::TensorMemory @name::find_state(std::string_view state_name) {
  return lanewise::held(schedule_).state(state_name);
}

lanewise::SavedState @name::save_state() const { return lanewise::held(schedule_).save_state(); }

void @name::restore_state(const lanewise::SavedState& saved_state) {
  lanewise::held(schedule_).restore_state(saved_state);
}
)";

  using Blank = std::pair<std::string_view, std::string>;

  // Replaces each @word in `form` by its text from `blanks`. The inserted text is not searched for more @words.
  std::string filled(std::string_view form, std::vector<Blank> blanks) const {
    blanks.insert(blanks.end(), {{"name", name_}, {"path", path_}, {"own", own_namespace()}});
    std::string source;
    for (std::size_t at = 0; (at = form.find('@')) != std::string_view::npos;) {
      source += form.substr(0, at);
      form.remove_prefix(at + 1);
      const auto blank = std::ranges::find_if(blanks, [&](const Blank& each) { return form.starts_with(each.first); });
      source += blank->second;
      form.remove_prefix(blank->first.size());
    }
    return source.append(form);
  }

  // A state's names are written whole, since a program has to spell them.
  static std::string names_of(const Node& node) {
    const auto literal = node.kind == NodeKind::state ? string_literal : brief_name;
    return literal(node.name) + (node.alias.empty() ? "" : ", or " + literal(node.alias));
  }

  void add_state(const Node& node) {
    states_ += text({"  //   ", names_of(node), ": ", node.outputs[0].dtype, " ", node.outputs[0].shape, "\n"});
  }

  void add_port(const Node& node, std::size_t number) {
    const Description& info = node.outputs[0];
    const bool is_input = node.kind == NodeKind::input;
    const std::string parameter = text({is_input ? "in_" : "out_", number});
    const std::string element = info.is<F32>()   ? "float"
                                : info.is<F64>() ? "double"
                                                 : text({"std::", name_of(info.element), "_t"});
    ports_ += text({"  // ", names_of(node), "\n"});
    ports_ += wrapped(2, text({"static constexpr lanewise::TensorInfo<lanewise::", info.dtype,
                               info.is_image() ? text({", lanewise::", info.layout}) : "", "> ", node.type(), "_",
                               number, "{", info.rank() == 0 ? "lanewise::Shape" : "", shape_and_params(info), "};"}));
    append_item(parameters_, text({"std::span<", is_input ? "const " : "", element, "> ", parameter}));
    append_item(is_input ? inputs_ : outputs_,
                text({is_input ? "std::as_bytes(" : "std::as_writable_bytes(", parameter, ")"}));
  }

  std::string name_, path_;  // The path is a literal, or empty.
  bool may_fault_;
  std::string ports_, states_, parameters_, inputs_, outputs_;
};

}  // namespace lanewise::detail
