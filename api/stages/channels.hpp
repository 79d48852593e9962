// An image's channels in stages: telling colours from alpha, and checking and choosing the sample type.
#pragma once

#include <array>
#include <optional>

#include "api/stages/common.hpp"

namespace pixlane::core {

/// The number of channels that are not alpha.
inline int colors_of(const Planes& image) {
  return image.spec.format.channels() - (image.spec.format.has_alpha() ? 1 : 0);
}

inline bool is_blue_first(const Planes& image) {
  return image.spec.format.color == ColorModel::bgr || image.spec.format.color == ColorModel::bgra;
}

/// The image as colour stages see it, for which RGB with a further band is RGBA. It refuses other bands.
Planes as_colors(const Arguments& arguments, const Planes& image);

/// Refuses any input but gray u8, or u16 too, and names the stage that would fix it.
void require_gray(const Arguments& arguments, const Planes& input, bool or_u16);

/// The parameter `type`, what it says or else the input's type, and its value for a call from C++.
ParameterInfo type_parameter();
SampleType result_type(const Arguments& arguments, const Planes& input);
Value type_value(std::optional<SampleType> type);

/// The plane in another type, with full scale mapped to full scale.
PlaneId rescale(PlaneId plane, SampleType type, StageBuilder& builder);

/// Replaces each colour plane by `map(plane, channel)`, which is of `type`. Alpha keeps its meaning.
template <class Map>
Planes map_colors(const Planes& input, SampleType type, StageBuilder& builder, const Map& map) {
  Planes output = input;
  output.spec.format.type = type;
  for (int channel = 0; channel < colors_of(input); ++channel) output.ids[channel] = map(input.ids[channel], channel);
  if (input.spec.format.has_alpha()) output.ids.back() = rescale(input.ids.back(), type, builder);
  return output;
}

/// `like`, with other planes in another colour model.
inline Planes with_planes(Planes like, ColorModel color, std::vector<PlaneId> ids) {
  like.spec.format = {color, like.spec.format.type, like.spec.format.layout};
  like.ids = std::move(ids);
  return like;
}

}  // namespace pixlane::core
