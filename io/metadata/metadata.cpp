// Where metadata still holds.
#include "io/metadata/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "io/metadata/no_data.hpp"
#include "io/source.hpp"
#include "pixlane/advice.hpp"
#include "pixlane/catalog.hpp"
#include "pixlane/error.hpp"
#include "pixlane/projection.hpp"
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

// The first two rows of the matrix back from the result; nothing for a perspective.
std::optional<std::array<double, 6>> way_back(const Transform& to_result) {
  const auto [a, b, x, c, d, y, g, h, w] = to_result;
  const double area = a * d - b * c;
  if (g != 0 || h != 0 || !std::isnormal(area)) return std::nullopt;
  return std::array{d * w / area,  -b * w / area, (b * y - d * x) / area,
                    -c * w / area, a * w / area,  (c * x - a * y) / area};
}

std::optional<Place> place_after(Place place, const Transform& to_result) {
  const auto [a, b, x, c, d, y, g, h, w] = to_result;
  for (std::array<double, 5>& point : place.points) {
    const double depth = g * point[0] + h * point[1] + w;
    std::tie(point[0], point[1]) =
        std::pair((a * point[0] + b * point[1] + x) / depth, (c * point[0] + d * point[1] + y) / depth);
  }
  if (!place.to_map) return place;
  const std::optional<std::array<double, 6>> back = way_back(to_result);
  if (!back) return std::nullopt;
  const std::array<double, 6> own = *place.to_map;
  for (int i = 0; i < 6; ++i) {
    const int row = i / 3 * 3;
    (*place.to_map)[i] = own[row] * (*back)[i % 3] + own[row + 1] * (*back)[3 + i % 3] + (i % 3 == 2 ? own[i] : 0);
  }
  return place;
}

// A pixel must still be a rectangle on the specimen.
std::optional<PhysicalScale> scale_after(PhysicalScale scale, const Transform& to_result) {
  const std::optional<std::array<double, 6>> back = way_back(to_result);
  if (!back) return std::nullopt;
  const std::array across{(*back)[0] * scale.pixel_width, (*back)[3] * scale.pixel_height};
  const std::array down{(*back)[1] * scale.pixel_width, (*back)[4] * scale.pixel_height};
  scale.pixel_width = std::hypot(across[0], across[1]);
  scale.pixel_height = std::hypot(down[0], down[1]);
  const double skew = std::abs(across[0] * down[0] + across[1] * down[1]);
  return skew <= 1e-6 * scale.pixel_width * scale.pixel_height ? std::optional(scale) : std::nullopt;
}

// A chain that starts from a further input is taken to share the main one's grid, if it has its size.
std::optional<Transform> transform_of(const Pipeline& pipeline, const ImageSpec& input,
                                      std::span<const NamedSpec> with) {
  try {
    const std::vector<Step> steps = steps_of(pipeline);
    const ImageSpec start = (steps.empty() ? pipeline : steps[0].before).output_spec(input, with);
    if (start.width == input.width && start.height == input.height) return pipeline.transform(input, with);
  } catch (const PipelineError&) {  // NOLINT(bugprone-empty-catch): a stage has no matrix.
  }
  return std::nullopt;
}

std::optional<StackAxes> axes_after(StackAxes axes, const Pipeline& pipeline) {
  const std::string folded = projected_axis(pipeline);
  if (projects(pipeline) && folded.empty()) return std::nullopt;
  if (!folded.empty()) (folded == "c" ? axes.channels : folded == "z" ? axes.slices : axes.frames) = 1;
  return axes.pages() > 1 ? std::optional(axes) : std::nullopt;
}

}  // namespace

Metadata codecs::valid_for(Metadata metadata, Format format) {
  if (!describes(metadata.icc_profile, format)) metadata.icc_profile.clear();
  if (!metadata.icc_profile.empty()) trim_to_stated_length(metadata.icc_profile);
  // An electron micrograph has up to some 10^9 pixels to the inch.
  const auto sensible = [](double dpi) { return dpi >= 1e-6 && dpi <= 4e9; };
  if (!sensible(metadata.x_dpi) || !sensible(metadata.y_dpi)) metadata.x_dpi = metadata.y_dpi = 0;
  if (metadata.scale && !(sensible(1 / metadata.scale->pixel_width) && sensible(1 / metadata.scale->pixel_height)))
    metadata.scale->pixel_width = metadata.scale->pixel_height = 0;
  // libpng takes no others.
  const bool is_gamma = metadata.gamma >= 0.01 && metadata.gamma <= 100;
  if (!is_gamma || !advice::has_colors(format) || !metadata.icc_profile.empty()) metadata.gamma = 0;
  return metadata;
}

Metadata codecs::moved(Metadata metadata, const Transform& to_result) {
  if (metadata.place) metadata.place = place_after(*metadata.place, to_result);
  if (metadata.scale) metadata.scale = scale_after(*metadata.scale, to_result);
  return metadata;
}

Metadata codecs::rescaled(Metadata metadata, double across, double down) {
  metadata.x_dpi *= across;
  metadata.y_dpi *= down;
  return moved(std::move(metadata), {across, 0, 0, 0, down, 0, 0, 0, 1});
}

Metadata Metadata::after(const Pipeline& pipeline, const ImageSpec& input, const ImageSpec& output,
                         std::span<const NamedSpec> with) const {
  Metadata result = codecs::valid_for(*this, output.format);
  const GridChange change(pipeline);
  if (!change.keeps_pixel_size(input, output, x_dpi == y_dpi)) result.x_dpi = result.y_dpi = 0;
  if (change.transposed) std::swap(result.x_dpi, result.y_dpi);
  if (axes) result.axes = axes_after(*axes, pipeline);
  if (no_data && !codecs::keeps_no_data(*no_data, pipeline, input, output, with)) result.no_data.reset();
  if (!place && !scale) return result;
  if (const std::optional<Transform> transform = transform_of(pipeline, input, with))
    return codecs::moved(result, *transform);
  result.place.reset();
  result.scale.reset();
  return result;
}

std::vector<std::string> Metadata::losses(const Metadata& kept) const {
  std::vector<std::string> lost;
  if (gamma > 0 && kept.gamma <= 0)
    lost.push_back(fmt::format(
        "its gamma of {} is dropped, so a viewer will show the result with other tones; --to-srgb converts them",
        gamma));
  if (place && !kept.place) lost.emplace_back("its georeferencing is dropped");
  if (no_data && !kept.no_data)
    lost.push_back(fmt::format("its no-data value, {}, is dropped, and counts as an ordinary sample", *no_data));
  if (axes && !kept.axes) lost.emplace_back(codecs::lost_axes);
  if (scale && !kept.scale) lost.emplace_back(codecs::lost_scale);
  return lost;
}

bool io::operator==(const Metadata& a, const Metadata& b) {
  const auto parts = [](const Metadata& m) {
    return std::tie(m.icc_profile, m.x_dpi, m.y_dpi, m.gamma, m.place, m.scale, m.axes);
  };
  const auto is_nan = [](const Metadata& m) { return std::isnan(m.no_data.value_or(0)); };
  return parts(a) == parts(b) && (a.no_data == b.no_data || (is_nan(a) && is_nan(b)));
}

}  // namespace pixlane
