// The strips or tiles of a TIFF's page, and decompressing one.
#pragma once

#include "io/codecs/tiff/pixels.hpp"

namespace pixlane::codecs {

/// A strip that is too large to hold is cut into blocks of one row.
class TiffBlocks {
 public:
  /// Of the current directory. It refuses a file that lacks any.
  TiffBlocks(TiffFile& tiff, Source& source, const TiffPixels& pixels, const ImageSpec& page);

  /// Whether the blocks of a plane can be had only from the top down, from one handle.
  [[nodiscard]] bool is_in_order() const { return cuts_strips_ && !is_plain_; }
  /// What libtiff holds of the file for one handle.
  [[nodiscard]] std::uint64_t most_stored_bytes() const { return most_stored_bytes_; }

  /// Fills `bytes` at `to` with the block whose corner that is. Returns false, and leaves them, if the file leaves it
  /// out.
  bool decompress(TiffFile& tiff, int left, int top, int plane, std::byte* to) const;

  bool is_tiled;
  int width = 0;
  int height = 0;
  std::size_t row_bytes = 0;
  std::size_t bytes = 0;

 private:
  void check_presence(TiffFile& tiff, const TiffPixels& pixels, std::size_t stored_bytes);
  void read_plain_row(TiffFile& tiff, std::uint64_t offset, std::span<std::byte> to) const;

  Source* source_;
  int page_height_;
  int strip_height_ = 0;
  int sample_bits_;
  bool is_plain_;
  bool cuts_strips_ = false;
  std::uint64_t most_stored_bytes_ = 0;
};

}  // namespace pixlane::codecs
