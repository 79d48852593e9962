// From the colours of a file to RGB or sRGB.
#include "io/codecs/colors.hpp"

#include <lcms2.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "io/codecs/samples.hpp"
#include "io/metadata/metadata.hpp"

namespace pixlane::codecs {
namespace {

using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using Curve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;

constexpr cmsCIExyY daylight{0.3127, 0.3290, 1};
constexpr cmsCIExyYTRIPLE srgb_primaries{{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};

Profile owned(cmsHPROFILE profile) { return {profile, cmsCloseProfile}; }
Profile profile_in(std::span<const std::byte> bytes) {
  return owned(cmsOpenProfileFromMem(bytes.data(), bytes.size()));
}

Curve srgb_curve() {
  constexpr std::array parameters{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  return {cmsBuildParametricToneCurve(nullptr, 4, parameters.data()), cmsFreeToneCurve};
}

Profile profile_with(const Curve& curve, bool gray, const cmsCIExyYTRIPLE& primaries = srgb_primaries) {
  if (!curve) throw std::bad_alloc();
  const std::array curves{curve.get(), curve.get(), curve.get()};
  return owned(gray ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                    : cmsCreateRGBProfile(&daylight, &primaries, curves.data()));
}

// LittleCMS's word for pixels of so many colours, with the format's samples and any further channel.
cmsUInt32Number pixel_type(int space, int colors, Format format) {
  return COLORSPACE_SH(space) | CHANNELS_SH(colors) | EXTRA_SH(format.channels() % 2 == 0 ? 1 : 0) |
         BYTES_SH(size_of(format.type)) | FLOAT_SH(format.type == SampleType::f32 ? 1 : 0);
}

std::shared_ptr<void> transform_to_srgb(const Profile& from, cmsUInt32Number from_type, Format format) {
  const bool gray = format.channels() < 3;
  const Profile to = gray ? profile_with(srgb_curve(), true) : owned(cmsCreate_sRGBProfile());
  // Its cache would keep threads from sharing it, and its usual table for gray is too coarse in the shadows.
  const cmsUInt32Number flags = cmsFLAGS_NOCACHE | cmsFLAGS_COPY_ALPHA | (gray ? cmsFLAGS_GRIDPOINTS(255) : 0);
  const cmsUInt32Number to_type = gray ? pixel_type(PT_GRAY, 1, format) : pixel_type(PT_RGB, 3, format);
  void* transform =
      from && to ? cmsCreateTransform(from.get(), from_type, to.get(), to_type, INTENT_PERCEPTUAL, flags) : nullptr;
  if (transform == nullptr)
    throw FileError("its ICC profile is damaged, or is not for its pixels, so they cannot be converted to sRGB");
  return {transform, cmsDeleteTransform};
}

template <class T>
void inks_to_rgb(const std::byte* from, std::span<std::byte> row, std::size_t channels, bool inverted) {
  constexpr std::uint64_t full = std::numeric_limits<T>::max();
  const auto* inks = reinterpret_cast<const T*>(from);
  auto* colors = reinterpret_cast<T*>(row.data());
  for (std::size_t x = 0; x < row.size() / sizeof(T) / channels; ++x, inks += channels + 1, colors += channels) {
    const auto light = [&](int index) -> std::uint64_t { return inverted ? inks[index] : full - inks[index]; };
    for (int c = 0; c < 3; ++c) colors[c] = rescale(light(c), full, light(3));
    if (channels > 3) colors[3] = inks[4];
  }
}

// ICC's a and b start at -128, and their 16 bits count 257ths where CIE's count 256ths.
template <class T>
void unsign_lab(std::byte* from, std::size_t width, std::size_t channels) {
  auto* samples = reinterpret_cast<T*>(from);
  for (std::size_t x = 0; x < width; ++x) {
    for (T& sample : std::span(samples + x * channels + 1, 2)) {
      const unsigned moved = sample ^ (1U << (8 * sizeof(T) - 1));
      sample = static_cast<T>(sizeof(T) == 1 ? moved : std::min(moved + moved / 256, 65535U));
    }
  }
}

}  // namespace

bool ColorConversion::applies(const Metadata& metadata, Format format) {
  const bool has_levels =
      format.type == SampleType::u8 || format.type == SampleType::u16 || format.type == SampleType::f32;
  return has_levels && (metadata.gamma > 0 || !valid_for(metadata, format).icc_profile.empty());
}

std::optional<ColorConversion> ColorConversion::to_srgb(const Metadata& metadata, Format format) {
  if (!applies(metadata, format)) return std::nullopt;
  const bool gray = format.channels() < 3;
  const Profile profile = metadata.gamma > 0
                              ? profile_with({cmsBuildGamma(nullptr, 1 / metadata.gamma), cmsFreeToneCurve}, gray)
                              : profile_in(metadata.icc_profile);
  const cmsUInt32Number type = gray ? pixel_type(PT_GRAY, 1, format) : pixel_type(PT_RGB, 3, format);
  return ColorConversion(format, transform_to_srgb(profile, type, format));
}

ColorConversion::ColorConversion(StoredColors colors, std::span<const std::byte> profile, Format format)
    : format_(format), colors_(colors) {
  if (colors == StoredColors::cie_lab || colors == StoredColors::icc_lab) {
    const int space = colors == StoredColors::icc_lab && format.type == SampleType::u16 ? PT_LabV2 : PT_Lab;
    transform_ = transform_to_srgb(owned(cmsCreateLab4Profile(nullptr)), pixel_type(space, 3, format), format);
  } else if (!profile.empty()) {
    const cmsUInt32Number type =
        pixel_type(PT_CMYK, 4, format) | FLAVOR_SH(colors == StoredColors::inverted_cmyk ? 1 : 0);
    transform_ = transform_to_srgb(profile_in(profile), type, format);
  }
}

void ColorConversion::convert(std::byte* from, std::span<std::byte> row) const {
  const std::size_t width = row.size() / format_.plane_pixel_bytes();
  const bool bytes = format_.type == SampleType::u8;
  if (!transform_) {
    return (bytes ? inks_to_rgb<std::uint8_t> : inks_to_rgb<std::uint16_t>)(from, row, format_.channels(),
                                                                            colors_ == StoredColors::inverted_cmyk);
  }
  if (colors_ == StoredColors::cie_lab)
    (bytes ? unsign_lab<std::uint8_t> : unsign_lab<std::uint16_t>)(from, width, format_.channels());
  cmsDoTransform(transform_.get(), from, row.data(), width);
}

std::vector<std::byte> take_ink_profile(Metadata& metadata, bool to_srgb, const Notify& notify) {
  std::vector<std::byte> profile = std::exchange(metadata.icc_profile, {});
  if (to_srgb || profile.empty()) return profile;
  notify("its CMYK becomes RGB by the plain formula, without its ICC profile; --to-srgb uses that");
  return {};
}

std::vector<std::byte> profile_for_codes(int primaries, int transfer, const Notify& notify) {
  enum Code : std::uint8_t {
    bt2020 = 9,
    display_p3 = 12,
    linear = 8,
    perceptual_quantiser = 16,
    hybrid_log_gamma = 18
  };
  if (transfer == perceptual_quantiser || transfer == hybrid_log_gamma) {
    notify(
        "its samples are in an HDR curve, and are read as they are, so a viewer will show the result with other tones");
    return {};
  }
  if (primaries != bt2020 && primaries != display_p3 && transfer != linear) return {};
  const cmsCIExyYTRIPLE corners =
      primaries == bt2020       ? cmsCIExyYTRIPLE{{0.708, 0.292, 1}, {0.170, 0.797, 1}, {0.131, 0.046, 1}}
      : primaries == display_p3 ? cmsCIExyYTRIPLE{{0.680, 0.320, 1}, {0.265, 0.690, 1}, {0.150, 0.060, 1}}
                                : srgb_primaries;
  const Profile profile = profile_with(
      transfer == linear ? Curve(cmsBuildGamma(nullptr, 1), cmsFreeToneCurve) : srgb_curve(), false, corners);
  cmsUInt32Number size = 0;
  if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) throw std::bad_alloc();
  std::vector<std::byte> bytes(size);
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  // The time of its making would make each run's file differ.
  constexpr std::array<std::uint8_t, 12> first_of_2000{0x07, 0xD0, 0, 1, 0, 1};
  std::memcpy(&bytes[24], first_of_2000.data(), first_of_2000.size());
  return bytes;
}

}  // namespace pixlane::codecs
