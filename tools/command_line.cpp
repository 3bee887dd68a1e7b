#include "command_line.hpp"

#include <getopt.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace {

bool is_option(const Argument& argument) { return argument.name.starts_with("--"); }

void print_help(const char* program, const char* purpose, const std::vector<Argument>& arguments) {
  std::printf("%s\n\n%s [OPTIONS]", purpose, program);
  for (const Argument& argument : arguments) {
    if (!is_option(argument)) std::printf(" %s", argument.name.c_str());
  }
  std::printf("\n\n");
  for (const Argument& argument : arguments) {
    std::printf("  %-22s %s\n", (argument.name + " " + argument.value).c_str(), argument.help.c_str());
  }
  std::printf("  %-22s %s\n", "-h, --help", "Print this help message and exit");
}

void store(const Argument& argument, const char* text) try {
  argument.store(text != nullptr ? text : "");
} catch (const BadArgument& error) {
  throw BadArgument(argument.name + ": " + error.what());
}

BadArgument unexpected(const std::string& text) {
  return BadArgument("The following argument was not expected: " + text);
}

// Returns false if the user asked for help.
bool parse(int argc, char** argv, const std::vector<Argument>& arguments) {
  constexpr int first_code = 256;  // Above the codes of short options.
  std::vector<option> options = {{"help", no_argument, nullptr, 'h'}};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!is_option(arguments[i])) continue;
    const int value = arguments[i].value.empty() ? no_argument : required_argument;
    options.push_back({arguments[i].name.c_str() + 2, value, nullptr, first_code + static_cast<int>(i)});
  }
  options.emplace_back();

  std::vector<int> uses(arguments.size());
  for (int code = 0; (code = getopt_long(argc, argv, ":h", options.data(), nullptr)) != -1;) {
    if (code == 'h') return false;
    if (code == ':') throw BadArgument(std::string(argv[optind - 1]) + ": its value is missing");
    if (code == '?' && optopt > 0 && optopt < first_code) throw unexpected({'-', static_cast<char>(optopt)});
    if (code == '?') throw unexpected(argv[optind - 1]);
    const auto index = static_cast<std::size_t>(code - first_code);
    const Argument& argument = arguments[index];
    if (++uses[index] > 1 && !argument.repeats && !argument.value.empty()) {
      throw BadArgument(argument.name + ": given twice; expected at most once");
    }
    store(argument, optarg);
  }
  for (const Argument& argument : arguments) {
    if (is_option(argument)) continue;
    if (optind == argc) throw BadArgument(argument.name + " is required");
    store(argument, argv[optind++]);
  }
  if (optind < argc) throw unexpected(argv[optind]);
  return true;
}

}  // namespace

Store text_into(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}

Store texts_into(std::vector<std::string>& target) {
  return [&target](const std::string& text) { target.push_back(text); };
}

Store existing_file_into(std::string& target) {
  return [&target](const std::string& text) {
    if (!std::filesystem::exists(text)) throw BadArgument("File does not exist: " + text);
    if (std::filesystem::is_directory(text)) throw BadArgument("File is actually a directory: " + text);
    target = text;
  };
}

Store integer_into(int& target, int least, int most) {
  return [&target, least, most](const std::string& text) {
    char* end = nullptr;
    const long long value = std::strtoll(text.c_str(), &end, 10);
    if (text.empty() || *end != '\0' || value < least || value > most) {
      throw BadArgument("Value " + text + " not in range [" + std::to_string(least) + " - " + std::to_string(most) +
                        "]");
    }
    target = static_cast<int>(value);
  };
}

Store real_into(float& target) {
  return [&target](const std::string& text) {
    char* end = nullptr;
    target = std::strtof(text.c_str(), &end);
    if (text.empty() || *end != '\0' || std::isnan(target)) throw BadArgument("Value " + text + " is not a number");
  };
}

Store flag_into(bool& target) {
  return [&target](const std::string&) { target = true; };
}

void parse_command_line(int argc, char** argv, const char* purpose, const std::vector<Argument>& arguments) try {
  if (parse(argc, argv, arguments)) return;
  print_help(argv[0], purpose, arguments);
  std::exit(0);
} catch (const BadArgument& error) {
  std::fprintf(stderr, "%s\nRun with --help for more information.\n", error.what());
  std::exit(1);
}
