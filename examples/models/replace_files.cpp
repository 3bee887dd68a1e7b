#include "replace_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>

namespace fs = std::filesystem;

namespace {

// A file beside its target, which is removed unless it has taken that one's place.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_(target), path_(target.string() + ".part" + std::to_string(getpid())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }

  void write(std::span<const std::byte> bytes) const {
    std::error_code code;
    fs::create_directories(path_.parent_path(), code);
    if (code)
      throw std::runtime_error("cannot make the folder " + path_.parent_path().string() + ": " + code.message());
    std::ofstream file(path_, std::ios::binary);
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    file.close();
    if (!file) throw std::runtime_error("cannot write " + target_.string() + ": " + std::strerror(errno));
  }

  void publish() const { fs::rename(path_, target_); }

 private:
  fs::path target_, path_;
};

}  // namespace

void replace_files(const std::vector<NewFile>& files, const fs::path& source) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails a write, which is cleaned up after.
  std::set<fs::path> taken = {fs::weakly_canonical(fs::absolute(source))};
  std::deque<Draft> drafts;
  for (const NewFile& file : files) {
    const fs::path target = fs::weakly_canonical(fs::absolute(file.path));
    if (!target.has_filename() || (fs::exists(target) && !fs::is_regular_file(target)))
      throw std::runtime_error("cannot write " + file.path.string() + ": it is not an ordinary file");
    if (!taken.insert(target).second)
      throw std::runtime_error("cannot write " + file.path.string() + ": it is the model, or another of the files");
    drafts.emplace_back(target);
  }
  for (std::size_t k = 0; k < files.size(); ++k) drafts[k].write(files[k].bytes);
  for (const Draft& draft : drafts) draft.publish();
}
