// Compressing a TIFF's blocks on several threads. libtiff compresses only into a file, so each task has one in memory.
#pragma once

#include "io/codecs/tiff/file.hpp"

namespace pixlane::codecs {

class TiffCompression {
 public:
  using Put = std::function<void(std::span<const std::byte> block)>;

  /// `bands` is as in `PageInfo`. The options must outlive it.
  TiffCompression(const WriteOptions& options, Format format, int bands);

  [[nodiscard]] bool is_none() const { return scheme_ == COMPRESSION_NONE; }
  /// The side of a tile; 0 for strips.
  [[nodiscard]] int tile() const { return options_.tile == 0 && options_.pyramid ? usual_tile : options_.tile; }
  /// The rows of a block of such a page.
  [[nodiscard]] int block_rows(const ImageSpec& page) const;
  /// A multiple of them that keeps all threads busy.
  [[nodiscard]] int batch_rows(const ImageSpec& page) const;
  /// What compressing so many takes.
  [[nodiscard]] std::uint64_t memory_needed(const ImageSpec& page) const;

  /// Sets all tags that say how a directory's pixels are stored.
  void describe(TiffFile& tiff, const ImageSpec& page) const;
  /// `rows` start at a block's top, and end at one's bottom or at the page's. With `rounds_shades`, gray is no error in
  /// black and white.
  void compress(const ImageView& rows, int rows_in_a_block, bool rounds_shades, const Put& put) const;

 private:
  static constexpr int usual_tile = 256;

  struct Compressed {
    std::vector<std::byte> file;
    std::vector<std::pair<std::size_t, std::size_t>> blocks;  // Where each starts, and its length.
  };

  [[nodiscard]] bool is_ycbcr() const { return scheme_ == COMPRESSION_JPEG && format_.channels() == 3; }
  void describe_samples(TiffFile& tiff, int bands) const;
  void describe_strips(TiffFile& tiff, int width, int height, int rows) const;
  void gather(const ImageView& part, int width, int height, bool rounds_shades, std::vector<std::byte>& to) const;
  [[nodiscard]] Compressed compressed(std::span<const ImageView> parts, int rows_in_a_block, bool rounds_shades) const;
  [[nodiscard]] std::vector<std::byte> jpeg_tables() const;

  const WriteOptions& options_;
  Format format_;
  int bands_;
  int scheme_;
};

}  // namespace pixlane::codecs
