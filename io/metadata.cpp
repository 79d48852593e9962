// Where metadata still holds.
#include "io/metadata.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "io/source.hpp"
#include "pixlane/advice.hpp"
#include "pixlane/catalog.hpp"
#include "support/arithmetic.hpp"

namespace pixlane {
namespace {

constexpr std::size_t header_bytes = 128;

// Containers pad profiles, and libpng refuses one that is not as long as it says, or from version 4 on, not a multiple
// of four bytes.
void trim_to_stated_length(std::vector<std::byte>& profile) {
  const std::uint64_t stated = codecs::number_from({reinterpret_cast<const char*>(profile.data()), 4}, true);
  if (stated <= header_bytes || stated > profile.size()) return profile.clear();
  const std::size_t length = core::round_up(stated, profile[8] >= std::byte{4} ? 4 : 1);
  profile.resize(stated);
  profile.resize(length);
  for (int i = 0; i < 4; ++i) profile[i] = static_cast<std::byte>(length >> (24 - 8 * i));
}

bool describes(const std::vector<std::byte>& profile, Format format) {
  const std::string_view bytes(reinterpret_cast<const char*>(profile.data()), profile.size());
  if (bytes.size() <= header_bytes || bytes.substr(36, 4) != "acsp") return false;
  return advice::has_colors(format) && bytes.substr(16, 4) == (format.channels() < 3 ? "GRAY" : "RGB ");
}

// What a pipeline's steps do to its pixels, taken together.
struct GridChange {
  explicit GridChange(const Pipeline& pipeline) {
    for (const Step& step : steps_of(pipeline)) add(step.effect);
  }

  void add(GridEffect effect) {
    switch (effect) {
      case GridEffect::none: break;
      case GridEffect::reframes: reframed = true; break;
      case GridEffect::transposes: reframed = true, transposed = !transposed; break;
      case GridEffect::turns_upright:
      case GridEffect::turns: reframed = turned = true; break;
      case GridEffect::scales:
      case GridEffect::stretches: scaled = true; break;
      case GridEffect::warps: warped = true; break;
    }
  }

  [[nodiscard]] bool keeps_pixel_size(const ImageSpec& input, const ImageSpec& output, bool square) const {
    if (warped || (turned && !square)) return false;
    // Unless the frame has changed, the sizes tell whether one scaling has undone another.
    return reframed ? !scaled : input.width == output.width && input.height == output.height;
  }

  bool reframed = false;
  bool transposed = false;
  bool turned = false;
  bool scaled = false;
  bool warped = false;
};

}  // namespace

Metadata codecs::valid_for(Metadata metadata, Format format) {
  if (!describes(metadata.icc_profile, format)) metadata.icc_profile.clear();
  if (!metadata.icc_profile.empty()) trim_to_stated_length(metadata.icc_profile);
  // An electron micrograph has up to some 10^9 pixels to the inch.
  const auto sensible = [](double dpi) { return dpi >= 1e-6 && dpi <= 4e9; };
  if (!sensible(metadata.x_dpi) || !sensible(metadata.y_dpi)) metadata.x_dpi = metadata.y_dpi = 0;
  return metadata;
}

Metadata Metadata::after(const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output) const {
  Metadata result = codecs::valid_for(*this, output.format);
  const GridChange change(pipeline);
  if (!change.keeps_pixel_size(input, output, x_dpi == y_dpi)) result.x_dpi = result.y_dpi = 0;
  if (change.transposed) std::swap(result.x_dpi, result.y_dpi);
  return result;
}

}  // namespace pixlane
