#include "replace_files.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace fs = std::filesystem;

namespace {

std::runtime_error cannot_write(const fs::path& path, const std::string& reason) {
  return std::runtime_error("cannot write " + path.string() + ": " + reason);
}

// Without links, "." or "..". In "absent/../link", the first step only removes "absent/..", so it takes two.
fs::path resolved(const fs::path& path) { return fs::weakly_canonical(fs::weakly_canonical(fs::absolute(path))); }

// A new file beside its target, which is removed unless it has taken the target's place.
class Draft {
 public:
  explicit Draft(fs::path target) : target_(std::move(target)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove(path_, ignored);
  }

  void write(std::span<const std::byte> bytes) {
    std::error_code code;
    fs::create_directories(target_.parent_path(), code);
    if (code)
      throw std::runtime_error("cannot make the folder " + target_.parent_path().string() + ": " + code.message());
    std::FILE* const file = create();
    const bool complete = bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (std::fclose(file) != 0 || !complete) throw cannot_write(target_, std::strerror(errno));
  }

  void publish() {
    fs::rename(path_, target_);
    path_.clear();
  }

 private:
  // Takes the first of TARGET.part0, TARGET.part1, ... that does not exist.
  std::FILE* create() {
    for (int number = 0;; ++number) {
      const std::string name = target_.string() + ".part" + std::to_string(number);
      if (std::FILE* const file = std::fopen(name.c_str(), "wbx")) {
        path_ = name;
        return file;
      }
      if (errno != EEXIST) throw cannot_write(target_, std::strerror(errno));
    }
  }

  fs::path target_, path_;
};

// Whether one path is the other, or is a folder on the way to it.
bool collide(const fs::path& a, const fs::path& b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  return rest_of_a == a.end() || rest_of_b == b.end();
}

}  // namespace

bool file_starts_with(const fs::path& path, std::string_view mark) {
  std::error_code code;
  if (!fs::is_regular_file(path, code)) return false;  // Opening a pipe could wait for ever.
  std::string start(mark.size(), '\0');
  return std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)) && start == mark;
}

void check_not_read(const fs::path& path, const Paths& read) {
  const fs::path target = resolved(path);
  for (const fs::path& source : read) {
    std::error_code absent;
    if (fs::equivalent(target, source, absent))
      throw cannot_write(path, "it is the model or another file that was read, " + source.string());
  }
}

void replace_files(const std::vector<NewFile>& files, const Paths& read) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails a write, which is cleaned up after.
  Paths targets;
  for (const NewFile& file : files) {
    const fs::path target = resolved(file.path);
    if (!target.has_filename() || (fs::exists(target) && !fs::is_regular_file(target)))
      throw cannot_write(file.path, "it is not an ordinary file");
    check_not_read(file.path, read);
    if (std::ranges::any_of(targets, [&](const fs::path& other) { return collide(target, other); }))
      throw cannot_write(file.path, "it collides with another of the files to be written");
    if (!file.replaceable && fs::exists(target) && !fs::is_empty(target))
      throw cannot_write(file.path, "it exists, and this program did not write it; remove it, or choose another path");
    targets.push_back(target);
  }
  std::deque<Draft> drafts;
  for (std::size_t k = 0; k < files.size(); ++k) drafts.emplace_back(targets[k]).write(files[k].bytes);
  for (Draft& draft : drafts) draft.publish();
}
