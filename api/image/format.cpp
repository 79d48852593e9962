// The names of formats.
#include "pixlane/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "api/image/camera.hpp"
#include "api/image/names.hpp"
#include "pixlane/error.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

constexpr std::array<std::string_view, 8> type_suffixes{"8", "16", "16s", "32f", "16f", "64", "64f", "32s"};

// ffmpeg's name for a format, as ours. It may end as a camera frame's does. Only `rgb8` and `bgr8` mean something else
// there, and they stay ours.
std::string from_ffmpeg(const std::string& name) {
  constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"gray", "gray8"},      {"ya8", "graya8"},      {"ya16", "graya16"},  {"gray16", "gray16"},
       {"grayf16", "gray16f"}, {"grayf32", "gray32f"}, {"rgb24", "rgb8"},    {"bgr24", "bgr8"},
       {"rgba", "rgba8"},      {"bgra", "bgra8"},      {"rgb48", "rgb16"},   {"bgr48", "bgr16"},
       {"rgba64", "rgba16"},   {"bgra64", "bgra16"},   {"rgbf16", "rgb16f"}, {"rgbaf16", "rgba16f"},
       {"rgbf32", "rgb32f"},   {"rgbaf32", "rgba32f"}, {"yuyv422", "yuyv"},  {"p010", "p010"},
       {"yuvj444p", "ycbcr8p"}});
  std::string_view model = std::string_view(name).substr(0, name.find('-'));
  const std::string ending = name.substr(model.size());
  if (model == "yuvj420p") return fmt::format("i420{}-full", ending);
  if (model.ends_with("le")) model.remove_suffix(2);
  if (model.starts_with("yuv4") && model.find('p') == 6)
    return fmt::format("i{}{}", model.substr(3, model.size() > 7 ? model.npos : 3), ending);
  const auto* found = std::ranges::find(names, model, &decltype(names)::value_type::first);
  return found != names.end() ? std::string(found->second) + ending : name;
}

// `kind` says what the channels are; the name is also to give the sample type and the layout.
std::optional<Format> parse_samples(const std::string& name, Format kind) {
  for (std::size_t type = 0; type < type_suffixes.size(); ++type) {
    kind.type = static_cast<SampleType>(type);
    kind.layout = Layout::interleaved;
    if (kind.is_table()) continue;
    if (name == kind.name()) return kind;
    kind.layout = Layout::planar;
    if (name == kind.name() + (kind.channels() == 1 ? "p" : "")) return kind;
  }
  return std::nullopt;
}

std::optional<Format> parse_bands(const std::string& name) {
  for (std::uint8_t count = 2; count <= max_channels; ++count) {
    const bool rgb_first = count == max_channels && name.ends_with("-rgb");
    if (const auto found = parse_samples(name, {.color = ColorModel::bands, .bands = count, .rgb_first = rgb_first}))
      return found;
  }
  return std::nullopt;
}

// A camera frame's name is its model and any depth, then any of its matrix and range after hyphens.
std::optional<Format> parse_camera(const std::string& name, Format kind) {
  const std::string model = kind.name();
  for (const YuvMatrix matrix : {YuvMatrix::bt601, YuvMatrix::bt709}) {
    for (const YuvRange range : {YuvRange::limited, YuvRange::full}) {
      kind.matrix = matrix;
      kind.range = range;
      const std::string& matrix_name = core::yuv_matrix_names()[static_cast<int>(matrix)];
      const std::string& range_name = core::yuv_range_names()[static_cast<int>(range)];
      if (name == model || name == fmt::format("{}-{}", model, matrix_name) ||
          name == fmt::format("{}-{}", model, range_name) ||
          name == fmt::format("{}-{}-{}", model, matrix_name, range_name))
        return kind;
    }
  }
  return std::nullopt;
}

std::optional<Format> parse_camera(const std::string& name, ColorModel color) {
  if (!name.starts_with(to_string(color))) return std::nullopt;
  std::optional<Format> found = parse_camera(name, core::camera_format(color, 8));
  for (int bits = 9; bits <= 16 && !found; ++bits) found = parse_camera(name, core::camera_format(color, bits));
  return found;
}

}  // namespace

std::string_view to_string(SampleType type) { return core::sample_type_names().at(static_cast<int>(type)); }

std::string_view to_string(ColorModel color) { return core::color_model_names().at(static_cast<int>(color)); }

Format Format::parse(std::string_view name) {
  const std::string wanted = from_ffmpeg(core::lowercase(name));
  for (std::size_t index = 0; index < core::color_model_names().size(); ++index) {
    const auto color = static_cast<ColorModel>(index);
    const std::optional<Format> found = Format{color}.is_camera()  ? parse_camera(wanted, color)
                                        : Format{color}.is_bands() ? parse_bands(wanted)
                                                                   : parse_samples(wanted, {color});
    if (found) return *found;
  }
  throw ImageError(fmt::format(
      "unknown format '{}'; give a colour model (gray, graya, rgb, rgba, bgr, bgra, ycbcr, hsv, bands2x to bands4x), "
      "then 8, 16, 16s, 16f, 32s or 32f, then p if it is planar: rgb8, gray16, rgb32fp. A camera frame is nv12, p010, "
      "yuyv, i420, i422 or i444, the last three also with a depth, as in i420p10; it may end in -bt709, -full or "
      "-bt709-full. ffmpeg's names for these, such as rgb24, serve too",
      core::printable(name)));
}

std::string Format::name() const {
  if (is_camera()) {
    return fmt::format("{}{}{}{}", to_string(color),
                       has_chroma_planes() && bits() > 8 ? fmt::format("p{}", bits()) : "",
                       matrix == YuvMatrix::bt709 ? "-bt709" : "", range == YuvRange::full ? "-full" : "");
  }
  const std::string samples = fmt::format("{}{}", type_suffixes.at(static_cast<int>(type)), planes() > 1 ? "p" : "");
  if (is_bands()) return fmt::format("bands{}x{}{}", channels(), samples, rgb_first ? "-rgb" : "");
  return fmt::format("{}{}", to_string(color), samples);
}

std::string ImageSpec::name() const { return fmt::format("{}x{} {}", width, height, format.name()); }

}  // namespace pixlane
