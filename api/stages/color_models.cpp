// From any colour model to RGB or luma, and from RGB to YCbCr or a camera frame.
#include "api/stages/color_models.hpp"

#include <array>

#include "api/image/camera.hpp"
#include "api/stages/channels.hpp"
#include "api/stages/frames.hpp"

namespace pixlane::core {
namespace {

// The chroma of gray: 128, 32768, 16384 or 0.5.
double neutral(SampleType type) { return type == SampleType::f32 ? 0.5 : (full_scale(type) + 1) / 2; }

// How luma and colour differences are made of red, green and blue, and then coded.
struct Coding {
  double kr = 0.299, kb = 0.114;  // The shares of red and blue in luma.
  double black = 0;
  double luma_gain = 1;
  double chroma_gain = 1;
  double zero = 0;

  [[nodiscard]] double kg() const { return 1 - kr - kb; }
  [[nodiscard]] double blue_span() const { return 2 * (1 - kb) / chroma_gain; }
  [[nodiscard]] double red_span() const { return 2 * (1 - kr) / chroma_gain; }
};

// `step` is the sample for a code of 1.
Coding coding_of(Format format, double step = 1) {
  Coding coding{.zero = neutral(format.type)};
  if (!format.is_camera()) return coding;
  if (format.matrix == YuvMatrix::bt709) coding.kr = 0.2126, coding.kb = 0.0722;
  const bool limited = format.range == YuvRange::limited;
  coding.zero = deepened(128, format) * step;
  coding.black = limited ? deepened(16, format) * step : 0;
  coding.luma_gain = (limited ? deepened(219, format) : top_code(format)) * step / full_scale(format.type);
  coding.chroma_gain = (limited ? deepened(224, format) : top_code(format)) * step / full_scale(format.type);
  return coding;
}

std::vector<PlaneId> transform(const std::array<std::array<double, 4>, 3>& rows, const std::vector<PlaneId>& planes,
                               StageBuilder& builder) {
  ops::ColorMatrix matrix{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) matrix.rows[row][column] = static_cast<float>(rows[row][column]);
  }
  return builder.point({matrix}, planes, builder.type_of(planes[0]));
}

std::vector<PlaneId> decode(const Coding& c, const std::vector<PlaneId>& planes, StageBuilder& builder) {
  const double gain = 1 / c.luma_gain;
  const double offset = -c.black * gain;
  const double from_blue = -c.kb * c.blue_span() / c.kg();
  const double from_red = -c.kr * c.red_span() / c.kg();
  return transform({{{gain, 0, c.red_span(), offset - c.red_span() * c.zero},
                     {gain, from_blue, from_red, offset - (from_blue + from_red) * c.zero},
                     {gain, c.blue_span(), 0, offset - c.blue_span() * c.zero}}},
                   planes, builder);
}

std::vector<PlaneId> encode(const Coding& c, const std::vector<PlaneId>& rgb, StageBuilder& builder) {
  const double half = 0.5 * c.chroma_gain;
  return transform({{{c.kr * c.luma_gain, c.kg() * c.luma_gain, c.kb * c.luma_gain, c.black},
                     {-c.kr / c.blue_span(), -c.kg() / c.blue_span(), half, c.zero},
                     {half, -c.kg() / c.red_span(), -c.kb / c.red_span(), c.zero}}},
                   rgb, builder);
}

}  // namespace

std::vector<PlaneId> rgb_of(const Planes& image, StageBuilder& builder) {
  const std::vector<PlaneId>& ids = image.ids;
  const Format format = image.spec.format;
  if (colors_of(image) == 1) return {ids[0], ids[0], ids[0]};
  if (is_blue_first(image)) return {ids[2], ids[1], ids[0]};
  if (format.color == ColorModel::hsv) return builder.point({ops::HsvToRgb{}}, ids, format.type);
  if (format.color != ColorModel::ycbcr && !format.is_camera()) return {ids[0], ids[1], ids[2]};
  const Size size{image.spec.width, image.spec.height};
  const auto full = [&](PlaneId chroma) { return format.is_camera() ? builder.enlarge(chroma, size) : chroma; };
  return decode(coding_of(format, code_step(format)), {ids[0], full(ids[1]), full(ids[2])}, builder);
}

PlaneId luma_of(const Planes& image, StageBuilder& builder) {
  const Format format = image.spec.format;
  if (colors_of(image) == 1 || format.color == ColorModel::ycbcr) return image.ids[0];
  if (!format.is_camera() || format.matrix != YuvMatrix::bt601)
    return builder.map(ops::Luma{}, rgb_of(image, builder), format.type);
  const Coding c = coding_of(format, code_step(format));
  if (c.luma_gain == 1) return image.ids[0];
  return builder.map(ops::Affine{static_cast<float>(1 / c.luma_gain), static_cast<float>(-c.black / c.luma_gain)},
                     {image.ids[0]}, format.type);
}

std::vector<PlaneId> ycbcr_of(const std::vector<PlaneId>& rgb, StageBuilder& builder) {
  return encode(coding_of({ColorModel::ycbcr, builder.type_of(rgb[0])}), rgb, builder);
}

Planes camera_frame_of(const Planes& image, Format format, StageBuilder& builder) {
  const Format from = image.spec.format;
  if (from.is_camera() && from.matrix == format.matrix && from.range == format.range)
    return recoded(image, format, builder);
  std::vector<PlaneId> rgb = rgb_of(image, builder);
  for (PlaneId& plane : rgb) plane = rescale(plane, format.type, builder);
  // The matrix is linear, so the chroma of the mean is the mean of the chroma.
  std::vector<PlaneId> planes = encode(coding_of(format), subsampled(rgb, format, builder), builder);
  for (const int c : {1, 2}) planes[c] = stored_codes(planes[c], format, builder);
  if (format.column_unit() > 1) planes[0] = encode(coding_of(format), rgb, builder)[0];
  planes[0] = stored_codes(planes[0], format, builder);
  return {{image.spec.width, image.spec.height, format}, planes};
}

}  // namespace pixlane::core
