// From the colours of a file to RGB or sRGB, through LittleCMS where there is a profile to go by.
#pragma once

#include <memory>
#include <optional>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

enum class StoredColors : std::uint8_t {
  cmyk,
  inverted_cmyk,  ///< Full scale is no ink.
  cie_lab,        ///< With signed a and b.
  icc_lab,
};

/// It converts rows of pixels, on any number of threads at once.
class ColorConversion {
 public:
  /// Gray or RGB to sRGB. Nothing if the metadata has neither a profile for such pixels nor a gamma.
  static std::optional<ColorConversion> to_srgb(const Metadata& metadata, Format format);
  /// Whether that would give something. It is far quicker.
  static bool applies(const Metadata& metadata, Format format);

  /// To `format`, which is RGB with or without a further channel. CMYK without a profile goes by the plain formula.
  ColorConversion(StoredColors colors, std::span<const std::byte> profile, Format format);

  /// `from` may be changed. For gray and RGB it may be the row itself.
  void convert(std::byte* from, std::span<std::byte> row) const;

 private:
  ColorConversion(Format format, std::shared_ptr<void> transform) : format_(format), transform_(std::move(transform)) {}

  Format format_;
  std::shared_ptr<void> transform_;
  std::optional<StoredColors> colors_;
};

/// Takes the inks' profile out of the metadata. Unless it is to be used, that gives a notice, and nothing.
std::vector<std::byte> take_ink_profile(Metadata& metadata, bool to_srgb, const Notify& notify);

/// The profile for ITU-T H.273's numbers of primaries and transfer curve, as AVIF and HEIF give them; empty for sRGB's.
/// Those that no profile describes get a notice.
std::vector<std::byte> profile_for_codes(int primaries, int transfer, const Notify& notify);

}  // namespace pixlane::codecs
