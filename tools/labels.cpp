#include "labels.hpp"

#include <glib.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace {

using Lines = std::vector<std::string_view>;
using std::to_string;

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("it cannot be read");
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    const std::unique_ptr<char, void (*)(void*)> converted(
        g_convert(text.data(), std::ssize(text), "UTF-8", "UTF-16", nullptr, nullptr, nullptr), g_free);
    if (converted && *converted != '\0') return converted.get();
  }
  if (text.find('\0') != std::string::npos) throw std::runtime_error("it is not UTF-8 text; save it as that");
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// Drops spaces, and the separators of a spreadsheet's empty cells.
std::string_view trimmed(std::string_view text) {
  constexpr std::string_view padding = " \t\f\x1A,;";
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

std::string name_in(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

// A line ends at LF, CRLF or CR. Empty lines at the end are dropped.
Lines split_lines(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

bool is_background(std::string_view text) {
  std::string name = name_in(text);
  std::erase(name, '_');
  constexpr const char* names[] = {"???", "background", "bg", "unlabeled", "unlabelled"};
  return std::ranges::any_of(names, [&](const char* each) { return g_ascii_strcasecmp(name.c_str(), each) == 0; });
}

struct NumberedLine {
  std::size_t number = 0;
  std::string_view name;
};

// Such as `17 cat`, `17: cat`, `17. cat` or `"17","cat"`.
std::optional<NumberedLine> split_number(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  if (error != std::errc()) return {};
  line.remove_prefix(static_cast<std::size_t>(end - line.data()));
  if (line.starts_with('"') || line.starts_with(". ")) line.remove_prefix(1);
  const std::size_t start = line.find_first_not_of(" \t:,;=|)");
  if (start == 0 || start == std::string_view::npos) return {};
  return NumberedLine{number, line.substr(start)};
}

std::runtime_error doubtful_background(std::string_view name, std::size_t classes) {
  return std::runtime_error("'" + name_in(name) + "' may be the background or class 0: without it, the labels cover " +
                            to_string(classes - 1) + " of the model's " + to_string(classes) +
                            " classes. Add the missing label, or rename this one");
}

// The highest number must be the last class, which tells numbers from 0 apart from numbers from 1.
std::vector<std::string> by_number(const Lines& lines, std::size_t classes) {
  std::map<std::size_t, std::string_view> names;
  for (const std::string_view line : lines) {
    const std::optional<NumberedLine> entry = split_number(line);
    if (!entry)
      throw std::runtime_error("the line '" + std::string(line) + "' is not a number and a name, as most are");
    if (!names.emplace(entry->number, entry->name).second) {
      throw std::runtime_error("two lines have the number " + to_string(entry->number));
    }
  }
  const std::size_t lowest = names.begin()->first, highest = names.rbegin()->first;
  const bool background = lowest == 0 && is_background(names[0]);
  const std::size_t first = lowest > 0 || background ? 1 : 0;
  if (background && highest + 1 == classes) throw doubtful_background(names[0], classes);
  if (highest != first + classes - 1) {
    throw std::runtime_error("its numbers run from " + to_string(lowest) + " to " + to_string(highest) +
                             "; the model has " + to_string(classes) + " classes, so expected 0 to " +
                             to_string(classes - 1) + ", or 1 to " + to_string(classes));
  }
  std::vector<std::string> labels(classes);
  for (const auto& [number, name] : names) {
    if (number >= first) labels[number - first] = name_in(name);
  }
  return labels;
}

std::optional<std::vector<std::string>> by_position(const Lines& lines, std::size_t classes) {
  const std::size_t first = is_background(lines[0]) ? 1 : 0;
  if (lines.size() != first + classes) return {};
  std::vector<std::string> labels;
  for (std::size_t i = first; i < lines.size(); ++i) labels.push_back(name_in(lines[i]));
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path, std::size_t classes) try {
  const std::string text = read_text(path);
  const Lines lines = split_lines(text);
  Lines filled = lines;
  std::erase(filled, "");
  if (filled.empty()) throw std::runtime_error("it holds no labels");
  const auto numbered = std::ranges::count_if(filled, [](auto line) { return split_number(line).has_value(); });
  if (2 * numbered > std::ssize(filled)) return by_number(filled, classes);

  // Empty lines are spacing, or else they hold the places of unused classes.
  if (auto labels = by_position(filled, classes)) return *labels;
  if (auto labels = by_position(lines, classes)) return *labels;
  if (filled.size() == classes) throw doubtful_background(filled[0], classes);
  throw std::runtime_error("it has " + to_string(filled.size()) + " labels; the model has " + to_string(classes) +
                           " classes. Expected one on each line, after an optional first line of 'background'");
} catch (const std::runtime_error& error) {
  throw std::runtime_error(path + ": " + error.what());
}
