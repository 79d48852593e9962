// What point stages share: telling colour channels from alpha, and reaching RGB from any colour model.
#include "api/stages/channels.hpp"

namespace pixlane::core {
namespace {

// BT.601's shares of red, green and blue in luma, and the spans of its two colour differences.
constexpr double kr = 0.299, kg = 0.587, kb = 0.114;
constexpr double blue_span = 2 * (1 - kb), red_span = 2 * (1 - kr);

// The chroma of gray: 128, 32768, 16384 or 0.5.
double neutral(SampleType type) { return type == SampleType::f32 ? 0.5 : (full_scale(type) + 1) / 2; }

std::vector<PlaneId> transform(const std::array<std::array<double, 4>, 3>& rows, const std::vector<PlaneId>& planes,
                               Builder& builder) {
  ops::ColorMatrix matrix{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 4; ++column) matrix.rows[row][column] = static_cast<float>(rows[row][column]);
  }
  return builder.point({matrix}, planes, builder.type_of(planes[0]));
}

}  // namespace

PlaneId rescale(PlaneId plane, SampleType type, Builder& builder) {
  const SampleType from = builder.type_of(plane);
  if (from == type) return plane;
  if (type != SampleType::f32) {
    return builder.map(ops::Affine{static_cast<float>(full_scale(type) / full_scale(from)), 0}, {plane}, type);
  }
  // A true division, so that the result equals NumPy's v / 255.
  return builder.map(ops::Divide{{}, 1, 0}, {plane, builder.constant(full_scale(from), type, plane)}, type);
}

std::vector<PlaneId> rgb_of(const Planes& image, Builder& builder) {
  const std::vector<PlaneId>& ids = image.ids;
  const Format format = image.spec.format;
  if (colors_of(image) == 1) return {ids[0], ids[0], ids[0]};
  if (is_blue_first(image)) return {ids[2], ids[1], ids[0]};
  if (format.color == ColorModel::hsv) return builder.point({ops::HsvToRgb{}}, ids, format.type);
  if (format.color != ColorModel::ycbcr) return {ids[0], ids[1], ids[2]};
  const double zero = neutral(format.type);
  const double from_blue = -kb * blue_span / kg;
  const double from_red = -kr * red_span / kg;
  return transform({{{1, 0, red_span, -red_span * zero},
                     {1, from_blue, from_red, -(from_blue + from_red) * zero},
                     {1, blue_span, 0, -blue_span * zero}}},
                   ids, builder);
}

std::vector<PlaneId> ycbcr_of(const std::vector<PlaneId>& rgb, Builder& builder) {
  const double zero = neutral(builder.type_of(rgb[0]));
  return transform(
      {{{kr, kg, kb, 0}, {-kr / blue_span, -kg / blue_span, 0.5, zero}, {0.5, -kg / red_span, -kb / red_span, zero}}},
      rgb, builder);
}

}  // namespace pixlane::core
