// Scratch folders, and running programs.
#include "tests/helpers/files.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace pixlane::test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "pixlane-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a scratch folder");
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::put(std::string_view name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::vector<std::string> Scratch::names() const {
  std::vector<std::string> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::ranges::sort(found);
  return found;
}

Scratch::Outcome Scratch::run(const std::string& command) const {
  const Scratch logs;
  const std::string line =
      fmt::format("cd '{}' && export PATH='{}':\"$PATH\" && unset PIXLANE_BACKEND && ({}) >'{}' 2>'{}'", path_.string(),
                  fs::canonical("/proc/self/exe").parent_path().string(), command, (logs / "out").string(),
                  (logs / "err").string());
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): a shell is what is wanted.
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, content_of(logs / "out"), content_of(logs / "err")};
}

std::string content_of(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace pixlane::test
