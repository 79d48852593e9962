// Where metadata still holds.
#pragma once

#include "pixlane/io.hpp"

namespace pixlane::codecs {

constexpr const char* lost_axes = "its stack's axes are dropped, which leaves a plain list of pages";
constexpr const char* lost_scale = "its physical scale is dropped";

/// Without what is malformed, makes no sense, or is for another kind of pixels.
Metadata valid_for(Metadata metadata, Format format);

/// With the place and the scale of an image whose positions have gone through `to_result`. What cannot follow is
/// dropped.
Metadata moved(Metadata metadata, const Transform& to_result);
/// The same, and the resolution too, for sides that are multiplied by these.
Metadata rescaled(Metadata metadata, double across, double down);

}  // namespace pixlane::codecs
