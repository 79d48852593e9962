// Where written bytes go.
#include "io/sink.hpp"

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
  spool_ = core::scratch_file();
  return spool_.get();
}

void Sink::commit(bool sync) {
  if (spool_) core::copy_content(spool_.get(), stream_);
  file_ ? file_->commit(sync) : core::flush(stream_);
  closed_ = true;
}

}  // namespace pixlane::codecs
