// The names of formats.
#include "pixlane/format.hpp"

#include <fmt/core.h>

#include <array>

#include "api/src/words.hpp"
#include "pixlane/error.hpp"

namespace pixlane {
namespace {

constexpr std::array<std::string_view, 4> type_suffixes{"8", "16", "16s", "32f"};

}  // namespace

std::string_view to_string(SampleType type) { return core::sample_type_names().at(static_cast<int>(type)); }

std::string_view to_string(ColorModel color) { return core::color_model_names().at(static_cast<int>(color)); }

Format Format::parse(std::string_view name) {
  const std::string wanted = core::lowercase(name);
  for (std::size_t color = 0; color < core::color_model_names().size(); ++color) {
    for (std::size_t type = 0; type < type_suffixes.size(); ++type) {
      Format format{static_cast<ColorModel>(color), static_cast<SampleType>(type)};
      if (wanted == format.name()) return format;
      if (wanted == format.name() + "p") return {format.color, format.type, Layout::planar};
    }
  }
  throw ImageError(
      fmt::format("unknown format '{}'; give a colour model ({}), then 8, 16, 16s or 32f, then p if it "
                  "is planar: rgb8, gray16, rgb32fp",
                  name, core::one_of(core::color_model_names())));
}

std::string Format::name() const {
  return fmt::format("{}{}{}", to_string(color), type_suffixes.at(static_cast<int>(type)), planes() > 1 ? "p" : "");
}

std::string ImageSpec::name() const { return fmt::format("{}x{} {}", width, height, format.name()); }

}  // namespace pixlane
