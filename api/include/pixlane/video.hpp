// Reading uncompressed video, as ffmpeg pipes it. `ImageWriter` writes it, as the formats `y4m` and `raw`.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>

#include "pixlane/io.hpp"

namespace PIXLANE_PUBLIC pixlane {
inline namespace PIXLANE_PUBLIC io {

/// Whether the stream's next byte is Y4M's first, which no image file starts with. The byte stays unread.
bool starts_like_video(std::FILE* stream);

/// Reads frames one at a time from a stream, which it leaves open. `name` is for messages. Throws `FileError`.
class VideoReader {
 public:
  /// Y4M. Its frames are `i420`, `i422` or `i444` of their depth, or gray. Without `ReadOptions::keep_yuv`, 8-bit 4:2:2
  /// ones are `yuyv`, and 4:4:4 ones `ycbcr8p`.
  VideoReader(std::FILE* stream, std::string_view name, const ReadOptions& options = {});
  /// Raw frames, each laid out as `Image::bytes`.
  VideoReader(std::FILE* stream, std::string_view name, const ImageSpec& frame, const ReadOptions& options = {});
  VideoReader(VideoReader&& other) noexcept;
  VideoReader& operator=(VideoReader&& other) noexcept;
  ~VideoReader();

  [[nodiscard]] const ImageSpec& spec() const;
  [[nodiscard]] const VideoInfo& info() const;
  /// Waits for the next frame. Returns nothing at the end; an end inside a frame is an error.
  [[nodiscard]] std::optional<Image> read();

 private:
  class PIXLANE_PRIVATE State;
  std::unique_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC io
}  // namespace PIXLANE_PUBLIC pixlane
