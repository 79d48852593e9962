// Where written bytes go: a file that is replaced whole, or the caller's stream.
#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>

#include "io/errors.hpp"
#include "support/files/atomic_file.hpp"

namespace pixlane::codecs {

class Sink {
 public:
  explicit Sink(const std::filesystem::path& path) : name_(path) {}
  Sink(std::FILE* stream, std::string_view name);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Throws unless a file of this name has a folder to be in.
  void check_place() const;

  /// Nothing is created before this. With `seekable`, a pipe gets its bytes at `commit`, from a temporary file.
  std::FILE* open(bool seekable);
  void commit(bool sync);

  /// Calls a step of the writing, and names the file in its error. No step may follow one that failed, or `commit`.
  template <class Step>
  void attempt(const Step& step) {
    naming("write", name_, [&] {
      if (closed_ || failed_) throw FileError(closed_ ? "it has been committed" : "an earlier step has failed");
      failed_ = true;
      step();
      failed_ = false;
    });
  }

 private:
  std::string name_;
  std::FILE* stream_ = nullptr;
  std::optional<core::AtomicFile> file_;
  core::File spool_;
  bool failed_ = false;
  bool closed_ = false;
};

}  // namespace pixlane::codecs
