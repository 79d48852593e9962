// Writing a file whole or not at all.
#include "api/src/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>
#include <tuple>

namespace pixlane::core {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

// The only way in which an ordinary user can give a name to a file that has none.
std::string handle_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// Null where the file system cannot make one, or it could not be named later.
File open_unnamed(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0) return nullptr;
  File file(access(handle_of(descriptor).c_str(), F_OK) == 0 ? fdopen(descriptor, "w+b") : nullptr);
  if (!file) close(descriptor);
  return file;
}

}  // namespace

void flush(std::FILE* file) { require(std::fflush(file) == 0 && std::ferror(file) == 0); }

AtomicFile::AtomicFile(const fs::path& path) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_.reset(std::fopen(path.c_str(), "wbe"));
    require(file_ != nullptr);
    return;
  }
  require(exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT);
  target_ = exists ? fs::canonical(path) : fs::absolute(path);
  file_ = open_unnamed(target_.parent_path());
  if (!file_) {
    take_temporary_name([&](const char* name) {
      file_.reset(std::fopen(name, "w+bxe"));
      return file_ != nullptr;
    });
  }
  if (exists) {
    // Either may be refused, as on a memory card or for another user's file, and the content matters more.
    std::ignore = fchown(fileno(stream()), existing.st_uid, existing.st_gid);
    fchmod(fileno(stream()), existing.st_mode & 0777);
  }
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void AtomicFile::take_temporary_name(const std::function<bool(const char*)>& create) {
  static std::atomic<unsigned> counter{0};
  while (temporary_.empty()) {
    const fs::path name = target_.parent_path() / fmt::format(".pixlane-{}-{}.tmp", getpid(), counter++);
    if (create(name.c_str())) {
      temporary_ = name;
    } else {
      require(errno == EEXIST);
    }
  }
}

void AtomicFile::commit(bool sync) {
  flush(stream());
  if (seekable()) {
    require(!sync || fsync(fileno(stream())) == 0);
    const auto link = [&](const char* name) {
      return linkat(AT_FDCWD, handle_of(fileno(stream())).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    // A link cannot replace a file, so only then does it take two steps.
    if (temporary_.empty() && link(target_.c_str())) return file_.reset();
    take_temporary_name(link);
  }
  require(std::fclose(file_.release()) == 0);
  require(!seekable() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void write_atomically(const fs::path& path, const std::function<void(std::FILE*)>& write) {
  AtomicFile file(path);
  write(file.stream());
  file.commit();
}

}  // namespace pixlane::core
