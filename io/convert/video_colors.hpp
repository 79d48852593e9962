// Video comes and goes as YUV, which few stages read. These add the conversions that a pipeline leaves out.
#pragma once

#include <span>

#include "pixlane/image.hpp"
#include "pixlane/pipeline.hpp"

namespace pixlane::converting {

/// Whether `frame` becomes RGB before the pipeline sees it, unless its YUV is to be kept.
bool needs_rgb(const Pipeline& pipeline, const ImageSpec& frame, std::span<const NamedSpec> with, bool y4m);

/// The stages that take an RGB result back to the kind of frame that came in, or to one near it. Unless its YUV is to
/// be kept, 8-bit 4:2:2 comes back as 4:2:0.
Pipeline back_to_video(Format result, Format frame, bool y4m, bool keep_yuv);

/// An `i422` frame of an even width as `yuyv`, which no pipeline gives.
Image packed_as_yuyv(const Image& frame);

}  // namespace pixlane::converting
