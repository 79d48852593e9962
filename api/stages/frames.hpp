// Camera frames in stages: working on their planes, and changing how many samples and bits they have.
#pragma once

#include <functional>
#include <vector>

#include "api/language/lowering.hpp"
#include "api/language/parameters.hpp"

namespace pixlane::core {

/// The size of a frame's chroma planes.
Size chroma_size(Size frame, Format format);

/// Makes a frame of `size` with `make(part, is_chroma)`, first from the luma as a gray image, then from the chroma as
/// two bands. `yuyv` becomes `i422`.
Planes on_planes(const Planes& frame, Size size, StageBuilder& builder,
                 const std::function<Planes(const Planes& part, bool is_chroma)>& make);

/// The same for a rectangle of a frame, of whose planes `take` gives theirs. One that splits chroma samples is taken
/// from full chroma, which is then averaged again.
Planes reframed(const Planes& frame, const Rect& rect, StageBuilder& builder,
                const std::function<Planes(const Planes& part, const Rect& its_rect)>& take);

/// Planes that have a sample for each pixel, averaged to the size of a frame's chroma.
std::vector<PlaneId> subsampled(std::vector<PlaneId> planes, Format format, StageBuilder& builder);

/// The same frame in a format of the same matrix and range.
Planes recoded(const Planes& frame, Format format, StageBuilder& builder);
/// The same frame with chroma for each pixel.
Planes with_full_chroma(const Planes& frame, StageBuilder& builder);

/// Codes, which may overshoot, as the format stores them.
PlaneId stored_codes(PlaneId codes, Format format, StageBuilder& builder);
/// The nearest samples that the format has, after a filter.
PlaneId nearest_stored(PlaneId samples, Format format, StageBuilder& builder);

/// The call's `fill` as stored Y, U and V. One number is a gray, and none is black.
std::vector<float> frame_fills(const Arguments& arguments, Format format);

}  // namespace pixlane::core
