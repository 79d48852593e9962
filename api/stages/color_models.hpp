// From any colour model to RGB or luma, and from RGB to YCbCr or a camera frame.
#pragma once

#include <vector>

#include "api/language/lowering.hpp"

namespace pixlane::core {

/// The red, green and blue planes of an image in any colour model.
std::vector<PlaneId> rgb_of(const Planes& image, StageBuilder& builder);

/// The BT.601 luma of an image in any colour model.
PlaneId luma_of(const Planes& image, StageBuilder& builder);

/// An image in any colour model as a camera frame.
Planes camera_frame_of(const Planes& image, Format format, StageBuilder& builder);

/// Full-range BT.601 from red, green and blue planes.
std::vector<PlaneId> ycbcr_of(const std::vector<PlaneId>& rgb, StageBuilder& builder);

}  // namespace pixlane::core
