// Video comes and goes as YUV, which few stages read. These add the conversions that a pipeline leaves out.
#pragma once

#include <span>

#include "pixlane/error.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::converting {

/// Whether `frame` must become RGB before the pipeline sees it.
inline bool needs_rgb(const Pipeline& pipeline, const ImageSpec& frame, std::span<const NamedSpec> with, bool y4m) {
  if (!frame.format.is_camera()) return y4m && frame.format.color == ColorModel::ycbcr;
  try {
    return pipeline.output_spec(frame, with).width == 0;
  } catch (const PipelineError&) {
    return true;
  }
}

/// The stages that take an RGB result back to the kind of frame that came in, or the nearest that Y4M holds.
inline Pipeline back_to_video(Format result, Format frame, bool y4m) {
  if (result.type != SampleType::u8 || (result.color != ColorModel::rgb && result.color != ColorModel::bgr)) return {};
  if (frame.color == ColorModel::ycbcr) return color(ColorModel::ycbcr) | layout(Layout::planar);
  return color(!y4m && frame.color == ColorModel::nv12 ? ColorModel::nv12 : ColorModel::i420,
               {.matrix = frame.matrix, .range = frame.range});
}

}  // namespace pixlane::converting
