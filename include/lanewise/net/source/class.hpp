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

#include "lanewise/net/source/schedule.hpp"

namespace lanewise::detail {

inline Failure check_class_name(const std::string& name) {
  constexpr std::string_view taken =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
      "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
      "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline "
      "int "
      "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
      "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template "
      "this "
      "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t "
      "while "
      "xor xor_eq main std xsimd lanewise run load reset_state arena_size schedule_ options executor arena path file "
      "copy ";
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_allowed) ||
      name.find("__") != std::string::npos)
    return error({"the name ", string_literal(name),
                  " cannot be a class's; expected a letter, and then letters, digits and single underscores"});
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_port = stem != name && (stem == "input_" || stem == "output_" || stem == "in_" || stem == "out_");
  if (is_port || taken.find(" " + name + " ") != std::string_view::npos)
    return error(
        {"the name '", name, "' is a keyword, or one that the source uses; expected another, such as 'Model'"});
  return {};
}

class ClassWriter {
 public:
  // With `weights_path`, the class reads its weights from a file.
  ClassWriter(std::string name, const Program& program, const std::optional<std::string>& weights_path)
      : name_(std::move(name)), path_(weights_path ? string_literal(*weights_path) : "") {
    for (std::size_t k = 0; k < program.inputs.size(); ++k) add_port(program.network.nodes()[program.inputs[k]], k);
    for (std::size_t k = 0; k < program.outputs.size(); ++k) add_port(program.network.nodes()[program.outputs[k]], k);
  }

  // Of what only its source file sees.
  std::string own_namespace() const { return "lanewise::exported::of_" + name_; }

  std::string header() const {
    const std::string run = wrapped(
        2, "bool run(" + parameters_ + ", const lanewise::Executor& executor = {}, std::span<std::byte> arena = {});");
    return filled(R"(// A model, exported by lanewise. Compile @name.cpp with -O2 and the flags for your processor.
#pragma once

#include <lanewise/net/exported.hpp>

class @name {
 public:
  // The shape, the dtype and any quantisation of each input and output.
@ports
@makers
  @name(@name&&) noexcept;
  @name& operator=(@name&&) noexcept;
  ~@name();

  // Never allocates. One object runs once at a time. The result is false if an index among the data was out of range.
@run
  // Sets all that the model keeps between runs to 0, as at the start.
  void reset_state();

  // The bytes that `run` needs if you give it an arena.
  std::size_t arena_size() const;

 private:
@private  std::unique_ptr<lanewise::Schedule> schedule_;
};
)",
                  {{"run", run},
                   {"ports", ports_},
                   {"makers", filled(path_.empty() ? embedded_maker : file_makers, {})},
                   {"private", path_.empty() ? "" : filled(file_constructor, {})}});
  }

  // They use `schedule` of its own namespace, and with a file, `stamp`.
  std::string members() const {
    const std::string run =
        wrapped(0, "bool " + name_ + "::run(" + parameters_ +
                       ", const lanewise::Executor& executor, std::span<std::byte> arena) {") +
        wrapped(2, "return schedule_->run({" + inputs_ + "}, {" + outputs_ + "}, executor, arena);");
    return filled(path_.empty() ? embedded_members : file_members, {}) + filled(R"(
@name::@name(@name&&) noexcept = default;
@name& @name::operator=(@name&&) noexcept = default;
@name::~@name() = default;

@run}

void @name::reset_state() { schedule_->reset_state(); }

std::size_t @name::arena_size() const { return schedule_->arena_size(); }
)",
                                                                                {{"run", run}});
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

  using Blank = std::pair<std::string_view, std::string>;

  // Replaces each @word of the form. What replaces one is not searched again.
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

  void add_port(const Node& node, std::size_t number) {
    const Description& info = node.outputs[0];
    const bool is_input = node.kind == NodeKind::input;
    const std::string parameter = text({is_input ? "in_" : "out_", number});
    const std::string element = info.is<F32>() ? "float" : text({"std::", name_of(info.element), "_t"});
    ports_ += text({"  // ", brief_name(node.name), node.alias.empty() ? "" : ", or " + brief_name(node.alias), "\n"});
    ports_ += wrapped(2, text({"static constexpr lanewise::TensorInfo<lanewise::", info.dtype,
                               info.is_image() ? text({", lanewise::", info.layout}) : "", "> ", node.type(), "_",
                               number, "{", info.rank() == 0 ? "lanewise::Shape" : "", shape_and_params(info), "};"}));
    append_item(parameters_, text({"std::span<", is_input ? "const " : "", element, "> ", parameter}));
    append_item(is_input ? inputs_ : outputs_,
                text({is_input ? "std::as_bytes(" : "std::as_writable_bytes(", parameter, ")"}));
  }

  std::string name_, path_;  // The path is a literal, or empty.
  std::string ports_, parameters_, inputs_, outputs_;
};

}  // namespace lanewise::detail
