// What programs for microscopes, slides and maps mean by their TIFF files.
#pragma once

#include "io/codecs/tiff/file.hpp"

namespace pixlane::codecs {

/// Tags that libtiff leaves to others.
enum ForeignTag : std::uint16_t {
  metamorph_planes = 33629,
  model_pixel_scale = 33550,
  model_tie_points = 33922,
  model_transformation = 34264,
  zeiss_lsm = 34412,
  geo_keys = 34735,
  geo_key_numbers = 34736,
  geo_key_text = 34737,
  gdal_metadata = 42112,
  gdal_no_data = 42113,
  rational_polynomials = 50844,
  hamamatsu_slide = 65420,
};

/// The current directory's ImageDescription. It lasts as long as that is current.
class Description {
 public:
  explicit Description(const TiffFile& tiff) : text_(tiff.text(TIFFTAG_IMAGEDESCRIPTION)) {}

  [[nodiscard]] bool says(std::string_view words) const { return text_.find(words) != std::string_view::npos; }
  [[nodiscard]] bool is_aperio() const { return text_.starts_with("Aperio"); }
  [[nodiscard]] bool is_imagej() const { return says("ImageJ="); }
  /// Empty if it is not given.
  [[nodiscard]] std::string_view imagej_text(std::string_view key) const;
  [[nodiscard]] double imagej_number(std::string_view key) const;
  /// One of ImageJ's counts, such as `slices`; 1 if it is not given.
  [[nodiscard]] int imagej_count(std::string_view key) const;
  /// How many dimensions tifffile says that the whole array has; 0 if it says nothing.
  [[nodiscard]] std::ptrdiff_t dimensions() const;

 private:
  std::string_view text_;
};

/// The offsets of one page's directories: that of its full size, and then those of its pyramid, from the largest.
using Levels = std::vector<std::uint64_t>;

/// It refuses files whose pages libtiff cannot reach. The first directory must be current, and another is afterwards.
std::vector<Levels> list_pages(TiffFile& tiff, const Source& source, const Notify& notify);

/// Tells of what the current page says about its samples that `Metadata` cannot hold.
void notice_lost_meaning(const TiffFile& tiff, bool in_stack, const Notify& notify);

}  // namespace pixlane::codecs
