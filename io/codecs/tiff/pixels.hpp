// What the samples of a TIFF's page mean, and how they become pixels.
#pragma once

#include "io/codecs/colors.hpp"
#include "io/codecs/samples.hpp"
#include "io/codecs/tiff/file.hpp"

namespace pixlane::codecs {

class TiffPixels {
 public:
  /// One row of a block, as it is stored.
  struct Row {
    const std::byte* samples;
    std::size_t plane_step;  ///< The bytes to the same row of the next plane.
    std::size_t width;
  };

  /// Of the current directory. It refuses what cannot be read, and takes out of `metadata` what reading uses up.
  TiffPixels(TiffFile& tiff, const ReadOptions& options, Metadata& metadata, const Notify& notify);

  [[nodiscard]] Format format() const { return format_; }
  /// As in `PageInfo`.
  [[nodiscard]] int bands() const { return has_many_bands_ ? samples : 0; }
  /// Whether only libtiff's own conversion can make its pixels, and only all at once.
  [[nodiscard]] bool is_subsampled() const { return photometric == PHOTOMETRIC_YCBCR; }
  /// For another handle on the same directory.
  void set_up(TiffFile& tiff) const;

  /// Once, before `convert`.
  void prepare();
  /// Any number of threads may call it, each with `scratch` of its own. Of many bands, `to` gets those of one plane.
  void convert(const Row& row, std::span<std::byte> to, std::vector<std::byte>& scratch) const;

  StoredType type;
  int samples = 1;  ///< In a pixel.
  int planes = 1;
  int photometric = PHOTOMETRIC_MINISBLACK;

 private:
  void read_sample_type(const TiffFile& tiff);
  Format read_format(const TiffFile& tiff, const ReadOptions& options);
  Format read_palette(const TiffFile& tiff);
  [[nodiscard]] Format format_of(int channels, bool rgb) const;
  void interleave(const Row& row, std::byte* to) const;
  template <class T>
  void look_up(const Row& row, std::span<std::byte> to) const;

  Format format_;
  bool has_many_bands_ = false;
  bool is_jpeg_in_ycbcr_ = false;
  bool ends_in_alpha_ = false;
  bool premultiplied_ = false;
  bool gives_indices_ = false;
  std::vector<std::uint16_t> palette_;
  std::optional<StoredColors> colors_;
  std::vector<std::byte> ink_profile_;
  std::optional<ColorConversion> conversion_;
};

}  // namespace pixlane::codecs
