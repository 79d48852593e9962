// `Metadata` as a TIFF's tags: its own, GeoTIFF's, GDAL's and ImageJ's.
#pragma once

#include "io/codecs/tiff/file.hpp"

namespace pixlane::codecs {

/// What ImageJ says on the first page, for all of them.
struct ImagejStack {
  explicit ImagejStack(const TiffFile& tiff);

  std::optional<StackAxes> axes;  ///< ImageJ takes the images of a plain stack as slices.
  bool names_axes = false;        ///< Whether it is not such a plain one.
  std::optional<PhysicalScale> scale;
};

/// Of the current directory, without what ImageJ says.
Metadata read_tags(const TiffFile& tiff);

/// For a page at its full size.
void write_tags(TiffFile& tiff, const Metadata& metadata);
/// For the first page. ImageJ takes a count of images to mean that uncompressed ones lie end to end, which they do not.
void write_imagej_description(TiffFile& tiff, const Metadata& metadata, int pages, bool is_compressed);

}  // namespace pixlane::codecs
