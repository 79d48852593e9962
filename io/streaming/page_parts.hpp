// One rectangle of a page after another, through a window that keeps what the next will need again.
#pragma once

#include "io/reading/reader.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::streaming {

/// The part of the stored page that is in memory.
struct Window {
  Rect rect;
  int kept_rows = 0;  ///< Those at its top that the window before it had too.
};

/// Nothing else may decode from the file between its calls.
class PageParts {
 public:
  PageParts(codecs::Reader& reader, int page);

  [[nodiscard]] const PageInfo& info() const { return info_; }
  [[nodiscard]] const codecs::Header& header() const { return stored_.header(); }
  [[nodiscard]] const std::string& format() const { return reader_.format(); }
  [[nodiscard]] bool can_shrink() const { return header().coding != Coding::other && !reader_.options().region; }
  /// Before any part is asked for.
  void shrink_by(int factor) { stored_.shrink_by(factor); }

  // What parts would take. `spooled` asks what they would once the page is in a temporary file.

  /// The stored blocks that a part touches.
  [[nodiscard]] Rect blocks_under(const Rect& part, bool spooled) const;
  [[nodiscard]] Window window_after(const Rect& held, const Rect& part, bool spooled) const;
  [[nodiscard]] std::uint64_t bytes_of(const Rect& rect) const {
    return ImageSpec{rect.width, rect.height, info_.spec.format}.bytes();
  }
  /// Those of the copy in which a part is turned upright, if it is.
  [[nodiscard]] std::uint64_t turned_bytes(const Rect& part) const { return orientation_ != 1 ? bytes_of(part) : 0; }
  /// What the decoder holds beside these.
  [[nodiscard]] std::uint64_t decoder_bytes() const;
  [[nodiscard]] std::uint64_t spooling_bytes() const { return stored_.spooling_bytes(); }

  void spool(const std::function<void(double share)>& progress);
  /// Starts a pass whose windows take at most so many bytes. `band` is for a page of many.
  void start(std::uint64_t window_bytes, int band);
  /// Upright. It lasts until the next call.
  ImageView part(const Rect& rect);
  /// Ends a pass, and gives its memory back.
  void finish();

 private:
  codecs::Reader& reader_;
  codecs::StoredPage stored_;
  PageInfo info_;
  int orientation_;
  Rect held_;
  core::LargeBuffer window_;
  core::LargeBuffer turned_;
};

}  // namespace pixlane::streaming
