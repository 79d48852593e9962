// TIFF as a `Codec`: its signatures, and what it can hold.
#include "io/codecs/tiff/tiff.hpp"

#include <algorithm>
#include <array>

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

bool recognises(std::string_view start) {
  constexpr std::array signatures{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::count(signatures, start.substr(0, 4)) > 0;
}

std::string obstacle(const ImageSpec& spec, const WriteOptions& options) {
  const Format format = spec.format;
  if (options.compression == "group4" && format != gray8)
    return fmt::format("{} pixels in Group 4, which is for black and white; {}", format.name(),
                       advice_for_bitmap(format));
  if (options.compression == "jpeg") {
    constexpr int longest_jpeg_side = 65500;
    const std::string why = picture_obstacle(spec, {.types = {SampleType::u8}});
    if (!why.empty())
      return "in JPEG compression " + why.substr(0, why.rfind(", or write")) + ", or choose another compression";
    if (spec.width > longest_jpeg_side && options.tile == 0 && !options.pyramid)
      return fmt::format("JPEG strips wider than {}; give --tile", longest_jpeg_side);
  }
  return picture_obstacle(
      spec, {.types = {SampleType::f32, SampleType::u8, SampleType::u16, SampleType::i16, SampleType::i32},
             .alpha = true,
             .bands = true});
}

}  // namespace

Codec tiff() {
  return {.name = "TIFF",
          .extensions = {".tif", ".tiff"},
          .recognises = recognises,
          .decoder = tiff_decoder,
          .obstacle = obstacle,
          .encoder = tiff_encoder,
          .row_memory = tiff_row_memory,
          .compressions = {"none", "deflate", "lzw", "packbits", "zstd", "jpeg", "group4"},
          .has_levels = true,
          .pages = Pages::linked,
          .holds_measurements = true,
          .has_tiles = true,
          .has_subsampling = true};
}

}  // namespace pixlane::codecs
