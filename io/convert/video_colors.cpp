// The conversions of video that a pipeline leaves out.
#include "io/convert/video_colors.hpp"

#include "io/codecs/samples.hpp"
#include "pixlane/catalog.hpp"
#include "pixlane/error.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::converting {

bool needs_rgb(const Pipeline& pipeline, const ImageSpec& frame, std::span<const NamedSpec> with, bool y4m) {
  if (!frame.format.is_camera()) return y4m && frame.format.color == ColorModel::ycbcr;
  try {
    return uses_yuv_planes(pipeline, frame, with);
  } catch (const PipelineError&) {
    return true;
  }
}

Pipeline back_to_video(Format result, Format frame, bool y4m, bool keep_yuv) {
  const bool is_deep = frame.is_camera() && frame.bits() > 8 && result.type == SampleType::u16;
  if ((result.type != SampleType::u8 && !is_deep) ||
      (result.color != ColorModel::rgb && result.color != ColorModel::bgr))
    return {};
  if (frame.color == ColorModel::ycbcr) return color(ColorModel::ycbcr) | layout(Layout::planar);
  ColorModel model = frame.has_chroma_planes() ? frame.color : ColorModel::i420;
  if (frame.color == ColorModel::yuyv && keep_yuv) model = ColorModel::i422;
  if (frame.planes() == 2 && !y4m) model = is_deep ? ColorModel::p010 : ColorModel::nv12;
  const Value depth = is_deep && model != ColorModel::p010 ? Value(frame.bits()) : Value();
  return color(model, {.matrix = frame.matrix, .range = frame.range, .depth = depth});
}

Image packed_as_yuyv(const Image& frame) {
  ImageSpec spec = frame.spec();
  spec.format.color = ColorModel::yuyv;
  Image packed(spec);
  const ImageView pairs(packed.bytes().data(), {spec.width / 2, spec.height, rgba8});
  codecs::copy_channel(frame.view().plane(0), 0, packed.view().plane(0), 0);
  codecs::copy_channel(frame.view().plane(1), 0, pairs, 1);
  codecs::copy_channel(frame.view().plane(2), 0, pairs, 3);
  return packed;
}

}  // namespace pixlane::converting
