// The bytes of a file, wherever they are.
#include "io/source.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "io/errors.hpp"
#include "io/limits.hpp"

namespace pixlane::codecs {
namespace {

// Few system calls for a row at a time, and little waste for a header alone.
constexpr std::size_t window_bytes = std::size_t{32} << 10;

}  // namespace

Source::Source(const std::filesystem::path& path) : file_(std::fopen(path.c_str(), "rbe")) {
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_system();
  if (S_ISREG(status.st_mode)) {
    descriptor_ = fileno(file_.get());
    size_ = status.st_size;
  } else {
    start_stream(file_.get());
  }
}

Source::Source(std::FILE* stream) { start_stream(stream); }

Source::Source(std::span<const std::byte> content)
    : window_(reinterpret_cast<const char*>(content.data()), content.size()), size_(content.size()) {}

void Source::start_stream(std::FILE* stream) {
  if (stream == nullptr) throw FileError("the stream is null");
  stream_ = stream;
  append_from_stream(signature_bytes);
}

void Source::append_from_stream(std::size_t count) {
  buffer_.resize(size_ + count);
  const std::size_t got = std::fread(&buffer_[size_], 1, count, stream_);
  if (std::ferror(stream_) != 0) fail_system();
  size_ += got;
  window_ = {buffer_.data(), size_};
  if (got < count) stream_ = nullptr;
}

void Source::load() {
  constexpr std::uint64_t most_in_memory = std::uint64_t{16} << 20;
  while (stream_ != nullptr) {
    if (const std::uint64_t room = size_ >= most_in_memory ? core::scratch_room() / 2 : 0; room > 2 * size_)
      return move_stream_to_file(room);
    require_memory(2 * size_, "the stream");
    append_from_stream(std::max<std::size_t>(size_, window_bytes));
  }
}

void Source::move_stream_to_file(std::uint64_t most_bytes) {
  core::File copy = core::scratch_file();
  buffer_.resize(size_);
  size_ = 0;
  for (std::size_t count = buffer_.size(); count > 0; count = std::fread(buffer_.data(), 1, count, stream_)) {
    throw_if_stopped();
    size_ += count;
    if (size_ > most_bytes)
      throw FileError(
          fmt::format("the stream is longer than {} MiB, half of the room in the temporary folder", most_bytes >> 20));
    if (std::fwrite(buffer_.data(), 1, count, copy.get()) < count) fail_system();
  }
  if (std::ferror(stream_) != 0) fail_system();
  core::flush(copy.get());
  stream_ = nullptr;
  window_ = {};
  std::string().swap(buffer_);
  file_ = std::move(copy);
  descriptor_ = fileno(file_.get());
}

bool Source::in_window(std::size_t count) const {
  return position_ >= window_start_ && position_ - window_start_ + count <= window_.size();
}

std::size_t Source::read_at(std::uint64_t offset, void* to, std::size_t count) noexcept {
  if (offset >= size_) return 0;
  count = std::min(count, size_ - offset);
  if (is_in_memory()) return window_.copy(static_cast<char*>(to), count, offset);
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(to) + done, count - done, offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) error_ = errno;
    if (got <= 0) break;
    done += got;
  }
  return done;
}

std::string_view Source::peek(std::size_t count) {
  count = std::min(count, remaining());
  if (count == 0) return {};
  if (!in_window(count)) {
    throw_if_stopped();
    require_memory(count, "the file");
    window_ = {};
    buffer_.resize(std::min(std::max(count, window_bytes), remaining()));
    window_ = {buffer_.data(), read_at(position_, buffer_.data(), buffer_.size())};
    window_start_ = position_;
    if (window_.size() < count) fail_short();
  }
  return window_.substr(position_ - window_start_, count);
}

std::string_view Source::take(std::size_t count) {
  if (count > remaining()) fail_truncated();
  const std::string_view bytes = peek(count);
  position_ += count;
  return bytes;
}

std::size_t Source::read_some(void* to, std::size_t count) noexcept {
  count = std::min(count, remaining());
  if (count == 0) return 0;
  if (in_window(count)) {
    std::memcpy(to, window_.data() + (position_ - window_start_), count);
  } else {
    count = read_at(position_, to, count);
  }
  position_ += count;
  return count;
}

std::size_t Source::read_ahead(void* to, std::size_t count) noexcept {
  try {
    peek(count);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the read below meets the same fault.
  }
  return read_some(to, count);
}

std::string_view Source::view_some(char* room, std::size_t count) noexcept {
  if (!is_in_memory()) return {room, read_some(room, count)};
  const std::string_view bytes = window_.substr(std::min(position_, size_), count);
  position_ += bytes.size();
  return bytes;
}

std::span<const std::byte> Source::all(std::vector<std::byte>& room) {
  if (is_in_memory()) return std::as_bytes(std::span(window_));
  require_memory(size_, "the file");
  if (room.size() < size_) room.resize(size_);
  seek(0);
  return std::span(room).first(read_some(room.data(), size_));
}

void Source::read(std::span<std::byte> to) {
  throw_if_stopped();
  if (read_some(to.data(), to.size()) < to.size()) fail_short();
}

void Source::require(std::uint64_t count, std::uint64_t length) const {
  if (length > 0 && count > remaining() / length) fail_truncated();
}

void Source::fail_short() const {
  if (error_ != 0) fail_system(error_);
  fail_truncated();
}

}  // namespace pixlane::codecs
