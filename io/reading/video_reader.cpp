// Reading Y4M and raw frames from a stream.
#include <sys/stat.h>

#include "io/codecs/y4m.hpp"
#include "pixlane/video.hpp"

namespace pixlane {

using codecs::naming;

bool io::starts_like_video(std::FILE* stream) {
  return std::ungetc(std::fgetc(stream), stream) == codecs::y4m_signature[0];
}

class VideoReader::State {
 public:
  State(std::FILE* stream, std::string_view name, const std::optional<ImageSpec>& raw, const ReadOptions& options)
      : stream_(stream), name_(name), raw_(raw.has_value()) {
    if (stream == nullptr) throw FileError("the stream is null");
    header_ = raw ? codecs::Y4mHeader{*raw, {}}
                  : codecs::parse_y4m_header(line_starting(codecs::y4m_signature), options.keep_yuv);
    spec().check();
    codecs::require_pixels(spec(), options.max_pixels);
    codecs::require_memory(spec().bytes(), spec().name());
    struct stat status{};
    const bool file = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    if (file && !at_end() && static_cast<std::uint64_t>(status.st_size) < spec().bytes()) fail_inside_frame();
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ImageSpec& spec() const { return header_.spec; }
  [[nodiscard]] const VideoInfo& info() const { return header_.info; }

  std::optional<Image> read() {
    if (at_end()) return std::nullopt;
    if (!raw_) line_starting("FRAME");
    Image frame(spec());
    const auto fill = [&](std::span<std::byte> bytes) {
      if (std::fread(bytes.data(), 1, bytes.size(), stream_) < bytes.size()) fail_inside_frame();
    };
    raw_ ? fill(frame.bytes()) : codecs::read_y4m_planes(header_, frame, fill);
    ++frames_;
    return frame;
  }

 private:
  bool at_end() {
    const int next = std::ungetc(std::fgetc(stream_), stream_);
    if (std::ferror(stream_) != 0) codecs::fail_system();
    return next == EOF;
  }

  [[noreturn]] void fail_inside_frame() const {
    if (std::ferror(stream_) != 0) codecs::fail_system();
    throw FileError(fmt::format("it is truncated, after {} whole frame(s){}", frames_,
                                raw_ ? fmt::format("; are they really {}?", spec().name()) : ""));
  }

  std::string line_starting(std::string_view word) {
    constexpr std::size_t longest = 1024;
    std::string line;
    for (int c = 0; (c = std::fgetc(stream_)) != '\n' || line.size() < word.size();) {
      if (c == EOF) fail_inside_frame();
      if (line.size() < word.size() && c != word[line.size()]) {
        if (word == codecs::y4m_signature) codecs::fail_unsupported("it is neither an image nor a Y4M video");
        codecs::fail_damaged("Y4M", fmt::format("no frame starts after {} whole one(s)", frames_));
      }
      if (line.size() == longest) codecs::fail_damaged("Y4M", "a header does not end");
      line += static_cast<char>(c);
    }
    return line;
  }

  std::FILE* stream_;
  std::string name_;
  bool raw_;
  codecs::Y4mHeader header_;
  std::uint64_t frames_ = 0;
};

VideoReader::VideoReader(std::FILE* stream, std::string_view name, const ReadOptions& options)
    : state_(naming("read", name, [&] { return std::make_unique<State>(stream, name, std::nullopt, options); })) {}
VideoReader::VideoReader(std::FILE* stream, std::string_view name, const ImageSpec& frame, const ReadOptions& options)
    : state_(naming("read", name, [&] { return std::make_unique<State>(stream, name, frame, options); })) {}
VideoReader::VideoReader(VideoReader&& other) noexcept = default;
VideoReader& VideoReader::operator=(VideoReader&& other) noexcept = default;
VideoReader::~VideoReader() = default;

const ImageSpec& VideoReader::spec() const { return state_->spec(); }

const VideoInfo& VideoReader::info() const { return state_->info(); }

std::optional<Image> VideoReader::read() {
  return naming("read", state_->name(), [&] { return state_->read(); });
}

}  // namespace pixlane
