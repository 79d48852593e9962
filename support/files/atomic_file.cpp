// Writing a file whole or not at all.
#include "support/files/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <set>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/files/file_access.hpp"
#include "support/files/file_names.hpp"
#include "support/forks.hpp"

namespace pixlane::core {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

std::atomic<bool> abandoned{false};
std::atomic<int> changes_under_way{0};

// Under the fork-safe lock.
std::set<fs::path>& temporary_names() {
  static auto& names = *new std::set<fs::path>;
  return names;
}

// A change to a folder or to a target, which `abandon_all` lets finish.
struct Change {
  Change() {
    ++changes_under_way;
    if (!abandoned) return;
    --changes_under_way;
    throw std::system_error(ECANCELED, std::generic_category());
  }
  ~Change() { --changes_under_way; }
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;
};

// With a standard stream closed, a new file would get its number, and then the messages meant for it.
int duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

// It takes the descriptor over. Null if that is -1, or on failure.
File stream_of(int descriptor, const char* mode) {
  if (descriptor >= 0 && descriptor <= STDERR_FILENO) close(std::exchange(descriptor, duplicate(descriptor)));
  File file(descriptor >= 0 ? fdopen(descriptor, mode) : nullptr);
  if (!file && descriptor >= 0) close(descriptor);
  return file;
}

// The only way in which an ordinary user can give a name to a file that has none.
std::string handle_of(std::FILE* file) { return fmt::format("/proc/self/fd/{}", fileno(file)); }

// Opening a descriptor's name afresh would start at the file's beginning, whatever the descriptor's own position.
File open_through(const LinkEnd& end) {
  if (!end.own_descriptor)
    return stream_of(open(end.path.c_str(), O_WRONLY | O_CLOEXEC | (end.names_descriptor ? O_APPEND : 0)), "wb");
  errno = EBADF;
  if ((fcntl(*end.own_descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return nullptr;
  return stream_of(duplicate(*end.own_descriptor), "wb");
}

}  // namespace

void flush(std::FILE* file) { require(std::fflush(file) == 0 && std::ferror(file) == 0); }

File scratch_file() {
  std::string name = fs::temp_directory_path() / "pixlane-XXXXXX";
  const Change change;
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  require(descriptor >= 0);
  unlink(name.c_str());
  File file = stream_of(descriptor, "w+b");
  require(file != nullptr);
  return file;
}

std::uint64_t scratch_room() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  const std::uint64_t room = fs::space(folder, error).available;
  return !error && faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) == 0 ? room : 0;
}

void restart(std::FILE* file) {
  flush(file);
  require(std::fseek(file, 0, SEEK_SET) == 0);
}

void copy_content(std::FILE* from, std::FILE* to) {
  restart(from);
  std::vector<char> block(std::size_t{1} << 16);
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), from))
    require(std::fwrite(block.data(), 1, count, to) == count);
  require(std::ferror(from) == 0);
}

AtomicFile::AtomicFile(const fs::path& path) {
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  require(exists || errno == ENOENT);
  const LinkEnd end = follow_links(path);
  if (end.names_descriptor || (exists && !S_ISREG(existing.st_mode))) {
    file_ = open_through(end);
    require(file_ != nullptr);
    return;
  }
  require(!exists || faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0);
  target_ = end.path;
  if (exists && faccessat(AT_FDCWD, target_.parent_path().c_str(), W_OK, AT_EACCESS) != 0) {
    file_ = scratch_file();
    copies_ = true;
    return;
  }
  open_temporary(exists);
  copies_ = exists && (existing.st_nlink > 1 || !copy_access(target_, fileno(stream())));
}

AtomicFile::~AtomicFile() { drop_temporary_name(); }

void AtomicFile::open_temporary(bool replaces) {
  // Nobody else may open it before it has the old file's permissions.
  const mode_t permissions = replaces ? 0600 : 0666;
  file_ = stream_of(open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, permissions), "w+b");
  if (file_ && access(handle_of(stream()).c_str(), F_OK) == 0) return;
  const Change change;
  take_temporary_name([&](const char* name) {
    file_ = stream_of(open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, permissions), "w+b");
    return file_ != nullptr;
  });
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
  const auto lock = fork_safe_lock();
  temporary_names().insert(temporary_);
}

void AtomicFile::drop_temporary_name() {
  if (temporary_.empty()) return;
  std::remove(temporary_.c_str());
  const auto lock = fork_safe_lock();
  temporary_names().erase(std::exchange(temporary_, {}));
}

void AtomicFile::commit(bool sync) {
  flush(stream());
  if (seekable()) {
    require(!sync || fsync(fileno(stream())) == 0);
    // A network file system reports a failed write when a descriptor is closed.
    require(close(duplicate(fileno(stream()))) == 0);
    const Change change;
    if (copies_ || !rename_into_place()) copy_into_place(sync);
    drop_temporary_name();
  }
  require(std::fclose(file_.release()) == 0);
}

// False if the target is a mount point, as a single file that is given to a container is.
bool AtomicFile::rename_into_place() {
  const auto link = [&](const char* name) {
    return linkat(AT_FDCWD, handle_of(stream()).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  };
  // A link cannot replace a file, so only then does it take two steps.
  if (temporary_.empty() && link(target_.c_str())) return true;
  take_temporary_name(link);
  if (std::rename(temporary_.c_str(), target_.c_str()) == 0) return true;
  require(errno == EBUSY);
  return false;
}

void AtomicFile::copy_into_place(bool sync) {
  File target = stream_of(open(target_.c_str(), O_WRONLY | O_CLOEXEC), "wb");
  struct stat content{};
  require(target != nullptr && fstat(fileno(stream()), &content) == 0);
  // A full disk then shows before the old content is touched.
  const bool has_room = fallocate(fileno(target.get()), FALLOC_FL_KEEP_SIZE, 0, content.st_size) == 0;
  require(has_room || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG));
  copy_content(stream(), target.get());
  flush(target.get());
  require(ftruncate(fileno(target.get()), content.st_size) == 0 && (!sync || fsync(fileno(target.get())) == 0));
  require(std::fclose(target.release()) == 0);
}

void AtomicFile::abandon_all() {
  abandoned = true;
  while (changes_under_way > 0) std::this_thread::yield();
  const auto lock = fork_safe_lock();
  for (const fs::path& name : temporary_names()) std::remove(name.c_str());
}

void write_atomically(const fs::path& path, const std::function<void(std::FILE*)>& write) {
  AtomicFile file(path);
  write(file.stream());
  file.commit();
}

}  // namespace pixlane::core
