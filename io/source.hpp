// The bytes of a file, wherever they are.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/files/atomic_file.hpp"

namespace pixlane::codecs {

/// Enough of a file to tell its format.
constexpr std::size_t signature_bytes = 64;

/// A regular file is read on demand, and is not mapped: a mapped file that shrinks kills the process.
class Source {
 public:
  explicit Source(const std::filesystem::path& path);
  explicit Source(std::FILE* stream);
  explicit Source(std::span<const std::byte> content);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// A stream shows only its first bytes until this is called, so that an endless one can be refused unread. A long one
  /// goes to a temporary file.
  void load();

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] std::uint64_t remaining() const { return position_ < size_ ? size_ - position_ : 0; }
  /// Any position will do; there is nothing to read past the end.
  void seek(std::uint64_t position) { position_ = position; }

  /// The next `count` bytes, or fewer at the end. A view lasts until the next call.
  std::string_view peek(std::size_t count);
  /// These move on, and throw unless all the bytes are there.
  std::string_view take(std::size_t count);
  void read(std::span<std::byte> to);
  unsigned byte() { return static_cast<unsigned char>(take(1)[0]); }
  /// Throws unless `count` runs of `length` bytes remain.
  void require(std::uint64_t count, std::uint64_t length = 1) const;

  /// For the callbacks of C libraries. Returns how many bytes it read; `fail_short` says why they were too few.
  std::size_t read_some(void* to, std::size_t count) noexcept;
  /// The same for a library that asks for a few bytes at a time.
  std::size_t read_ahead(void* to, std::size_t count) noexcept;
  /// The same from any place, which leaves the position alone, so that several threads may call it at once.
  std::size_t read_at(std::uint64_t offset, void* to, std::size_t count) noexcept;
  /// The same as `read_some` without a copy, where the bytes are in memory; `room` is then not used, and may be null.
  std::string_view view_some(char* room, std::size_t count) noexcept;
  [[nodiscard]] bool is_in_memory() const { return descriptor_ < 0; }
  /// From the start to the end, wherever the position is. A regular file is read into `room`.
  std::span<const std::byte> all(std::vector<std::byte>& room);
  [[noreturn]] void fail_short() const;

 private:
  void start_stream(std::FILE* stream);
  void append_from_stream(std::size_t count);
  void move_stream_to_file(std::uint64_t most_bytes);
  [[nodiscard]] bool in_window(std::size_t count) const;

  core::File file_;
  int descriptor_ = -1;          // Of a regular file.
  std::FILE* stream_ = nullptr;  // Of a stream that is not loaded yet.
  std::string buffer_;
  std::string_view window_;  // The bytes at hand, from `window_start_` on.
  std::uint64_t window_start_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  std::atomic<int> error_{0};
};

/// The unsigned number that up to eight bytes spell.
inline std::uint64_t number_from(std::string_view bytes, bool big_endian = false) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return value;
}

}  // namespace pixlane::codecs
