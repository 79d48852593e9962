// What an output's name stands for.
#include "support/files/file_names.hpp"

#include <string>
#include <system_error>

namespace pixlane::core {
namespace {

namespace fs = std::filesystem;

}  // namespace

LinkEnd follow_links(const fs::path& path) {
  constexpr int most_links = 40;  // As in the kernel, which then reports the loop.
  fs::path end = fs::absolute(path);
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(end, error); ++links) {
    const fs::path folder = fs::canonical(end.parent_path(), error);
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd") {
      const bool own = folder.native().starts_with(fs::canonical("/proc/self", error).native() + '/');
      return {end, true, own ? std::optional(std::stoi(end.filename())) : std::nullopt};
    }
    end = folder / fs::read_symlink(end, error);
  }
  return {end};
}

}  // namespace pixlane::core
