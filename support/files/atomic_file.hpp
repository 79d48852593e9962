// Writing a file whole or not at all.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>

namespace pixlane::core {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Throws `std::system_error` if anything written to `file` has been lost.
void flush(std::FILE* file);
/// The same, and then goes back to its start.
void restart(std::FILE* file);

/// A file without a name in the folder that TMPDIR names, or else in /tmp. Throws `std::system_error`.
File scratch_file();
/// The bytes that are free there; 0 if nothing can be written.
std::uint64_t scratch_room();

/// Writes all of `from`, from its start, to `to`. Throws `std::system_error`.
void copy_content(std::FILE* from, std::FILE* to);

/// A temporary file that takes the place of `path` at `commit`; without that, `path` stays as it was. Where the file
/// system allows, it has no name until then, so that even a killed process leaves nothing behind.
///
/// The name means what it does to `open`. A pipe, a device or a descriptor is written through. Where a new file could
/// not be all that the old one is, as with hard links or another owner, `commit` copies the content into the old one.
/// Every failure is a `std::system_error`.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  [[nodiscard]] std::FILE* stream() const { return file_.get(); }
  /// Whether the stream can also be read and repositioned.
  [[nodiscard]] bool seekable() const { return !target_.empty(); }
  /// With `sync`, the content is on the disk before it takes the name.
  void commit(bool sync = false);

  /// For a process that is about to end: waits for commits under way, deletes every temporary file, and lets no other
  /// begin.
  static void abandon_all();

 private:
  void open_temporary(bool replaces);
  bool rename_into_place();
  void copy_into_place(bool sync);
  void drop_temporary_name();
  void take_temporary_name(const std::function<bool(const char* name)>& create);

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  File file_;
  bool copies_ = false;
};

/// Has `write` fill an `AtomicFile`, and commits it.
void write_atomically(const std::filesystem::path& path, const std::function<void(std::FILE*)>& write);

}  // namespace pixlane::core
