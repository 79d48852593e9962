// Writing a file whole or not at all.
#include "api/src/atomic_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <system_error>

namespace pixlane::core {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

void fill(File file, const std::function<void(std::FILE*)>& write) {
  require(file != nullptr);
  write(file.get());
  require(std::fflush(file.get()) == 0 && std::ferror(file.get()) == 0);
  require(std::fclose(file.release()) == 0);
}

}  // namespace

void write_atomically(const std::filesystem::path& path, const std::function<void(std::FILE*)>& write) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    fill(File(std::fopen(path.c_str(), "wbe")), write);  // A pipe or a device must not be replaced by a file.
    return;
  }
  require(!exists || access(path.c_str(), W_OK) == 0);
  const std::filesystem::path target = exists ? std::filesystem::canonical(path) : path;
  static std::atomic<unsigned> counter{0};
  std::filesystem::path temporary;
  File file;
  do {
    temporary = target.parent_path() / fmt::format(".pixlane-{}-{}.tmp", getpid(), counter++);
    file.reset(std::fopen(temporary.c_str(), "wbxe"));
  } while (!file && errno == EEXIST);
  require(file != nullptr);
  try {
    if (exists) fchmod(fileno(file.get()), existing.st_mode & 07777);
    fill(std::move(file), write);
    require(std::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    std::remove(temporary.c_str());
    throw;
  }
}

}  // namespace pixlane::core
