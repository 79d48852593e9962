// Image files and their bytes, as Python gives them.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "pixlane/encoded.hpp"

namespace pixlane::python {

namespace nb = nanobind;

/// A path, as a tuple that holds its bytes, or else a buffer, which it keeps from being resized. It needs the GIL.
class File {
 public:
  explicit File(nb::handle given);
  ~File() { PyBuffer_Release(&buffer_); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  /// Calls `use` with the path or with the bytes.
  template <class Use>
  auto visit(const Use& use) const {
    return path_ ? use(*path_) : use(bytes());
  }
  /// What messages call it.
  [[nodiscard]] std::filesystem::path name() const { return path_.value_or("<bytes>"); }
  /// It works without the GIL. The file must outlive the reader.
  [[nodiscard]] ImageReader open(const ReadOptions& options) const {
    return path_ ? ImageReader(*path_, options) : ImageReader(bytes(), name().native(), options);
  }

 private:
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
  }

  std::optional<std::filesystem::path> path_;
  Py_buffer buffer_{};
};

inline std::optional<SampleType> type_for(bool keeps_integers) {
  return keeps_integers ? std::optional(SampleType::i32) : std::nullopt;
}

/// The inputs of one call.
class Files {
 public:
  Files(const nb::list& given, std::optional<std::uint64_t> max_pixels, bool keeps_integers);

  [[nodiscard]] const std::vector<EncodedImage>& images() const { return images_; }
  /// Those that arose since the last call, in the order of the files.
  nb::list take_notices();

 private:
  std::deque<File> files_;
  std::vector<EncodedImage> images_;
  std::mutex mutex_;
  std::vector<std::pair<std::size_t, std::string>> notices_;
};

}  // namespace pixlane::python
