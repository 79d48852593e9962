// Where written bytes go.
#include "io/sink.hpp"

#include <vector>

#include "io/codec.hpp"

namespace pixlane::codecs {

namespace fs = std::filesystem;

Sink::Sink(std::FILE* stream, std::string_view name) : name_(name), stream_(stream) {
  if (stream == nullptr) throw FileError("the stream is null");
}

void Sink::check_place() const {
  if (stream_ != nullptr) return;
  const fs::path folder = fs::path(name_).parent_path();
  if (!folder.empty() && !fs::is_directory(folder))
    throw FileError(fmt::format("there is no folder '{}'", folder.string()));
  if (fs::is_directory(name_)) throw FileError("it is a folder");
}

std::FILE* Sink::open(bool seekable) {
  check_place();
  if (stream_ == nullptr) stream_ = file_.emplace(name_).stream();
  if (!seekable || (file_ && file_->seekable())) return stream_;
  spool_.reset(std::tmpfile());
  if (!spool_) fail_system();
  return spool_.get();
}

void Sink::commit(bool sync) {
  if (spool_) {
    core::flush(spool_.get());
    if (std::fseek(spool_.get(), 0, SEEK_SET) != 0) fail_system();
    std::vector<std::byte> block(std::size_t{1} << 16);
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), spool_.get()))
      put(stream_, std::span(block).first(count));
    if (std::ferror(spool_.get()) != 0) fail_system();
  }
  file_ ? file_->commit(sync) : core::flush(stream_);
  closed_ = true;
}

}  // namespace pixlane::codecs
