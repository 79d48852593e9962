// What a file says of its pixels, and how much of that still holds after a pipeline. Link `pixlane::io`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pixlane/pipeline.hpp"

namespace PIXLANE_PUBLIC pixlane {
inline namespace PIXLANE_PUBLIC io {

/// Where a GeoTIFF lies on Earth. Positions in the image are those of `Transform`, also where the file ties pixels'
/// centres to the map.
struct Place {
  /// The first two rows of the matrix from the image to the map, if the file has one.
  std::optional<std::array<double, 6>> to_map{};
  /// Otherwise, control points: x and y in the image, and then x, y and z on the map.
  std::vector<std::array<double, 5>> points{};
  /// The coordinate system, as GeoTIFF's directory of keys and their values.
  std::vector<std::uint16_t> keys{};
  std::vector<double> key_numbers{};
  std::string key_text{};

  friend bool operator==(const Place&, const Place&) = default;
};

/// ImageJ's calibration. A length of 0 is unknown.
struct PhysicalScale {
  std::string unit{};  ///< Such as `um`.
  double pixel_width = 0;
  double pixel_height = 0;
  double slice_spacing = 0;
  std::string slice_unit{};  ///< Empty if it is `unit`.
  double frame_interval = 0;
  std::string time_unit{};  ///< Empty for seconds.

  friend bool operator==(const PhysicalScale&, const PhysicalScale&) = default;
};

/// What the pages of an ImageJ stack are. Each axis runs through all of the one before.
struct StackAxes {
  int channels = 1;
  int slices = 1;
  int frames = 1;

  [[nodiscard]] double pages() const { return 1.0 * channels * slices * frames; }

  friend bool operator==(const StackAxes&, const StackAxes&) = default;
};

/// What passes from file to file beside the pixels. Nothing else does.
struct Metadata {
  std::vector<std::byte> icc_profile{};  ///< It is written only with the kind of pixels it describes: gray or RGB.
  double x_dpi = 0;                      ///< Pixels to the inch; 0 if unknown.
  double y_dpi = 0;
  double gamma = 0;  ///< PNG's, such as 1 for linear light; 0 if it is sRGB's or unknown. Only PNG holds it.

  // Only TIFF holds these.
  std::optional<Place> place{};
  std::optional<double> no_data{};  ///< The sample that marks a pixel without data. It may be NaN.
  std::optional<PhysicalScale> scale{};
  std::optional<StackAxes> axes{};  ///< They are written only if `WriteOptions::pages` is their product.

  /// What still holds once `pipeline` has made `output` from `input`. The place and the scale follow its `transform`,
  /// resampling ends the resolution, and a no-data value lasts while a region of it comes out unchanged.
  [[nodiscard]] Metadata after(const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output,
                               std::span<const NamedSpec> with = {}) const;

  /// A notice for each thing from `gamma` on that this has, and `kept` lacks.
  [[nodiscard]] std::vector<std::string> losses(const Metadata& kept) const;
};

bool operator==(const Metadata& a, const Metadata& b);

}  // namespace PIXLANE_PUBLIC io
}  // namespace PIXLANE_PUBLIC pixlane
