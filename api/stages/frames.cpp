// Camera frames in stages: working on their planes, and changing how many samples and bits they have.
#include "api/stages/frames.hpp"

#include <fmt/core.h>

#include <cmath>

#include "api/image/camera.hpp"

namespace pixlane::core {
namespace {

Format with_model(Format format, ColorModel color) {
  Format other = camera_format(color, format.bits());
  other.matrix = format.matrix;
  other.range = format.range;
  return other;
}

// An odd row's last sample pairs with itself.
std::vector<PlaneId> means_of_pairs(std::vector<PlaneId> planes, StageBuilder& builder) {
  const auto count = static_cast<int>(planes.size());
  const SampleType type = builder.type_of(planes[0]);
  Size size = builder.extent_of(planes[0]);
  if (size.width % 2 != 0) {
    ++size.width;
    planes = builder.node(Gather{.rule = ops::Move{}, .fills = std::vector<float>(count)}, planes, count, type, size);
  }
  constexpr auto area = ResampleAxis::Filter::area;
  const Resample halving{.across = {area, size.width, size.width / 2, true},
                         .down = {area, size.height, size.height, true},
                         .exact = true};
  return builder.node(halving, planes, count, type, {size.width / 2, size.height});
}

// Limited range only shifts. Full range keeps white, and the chroma of gray.
PlaneId in_depth(PlaneId plane, bool is_chroma, Format from, Format to, StageBuilder& builder) {
  if (from.bits() == to.bits() && code_step(from) == code_step(to)) return plane;
  const double gain =
      from.range == YuvRange::limited ? std::exp2(to.bits() - from.bits()) : 1.0 * top_code(to) / top_code(from);
  const double offset = is_chroma ? deepened(128, to) - gain * deepened(128, from) : 0;
  const ops::Affine change{static_cast<float>(gain / code_step(from)), static_cast<float>(offset)};
  return stored_codes(builder.map(change, {plane}, to.type), to, builder);
}

}  // namespace

Size chroma_size(Size frame, Format format) {
  const ImageSpec plane = ImageSpec{frame.width, frame.height, format}.plane(1);
  return {plane.width, plane.height};
}

Planes on_planes(const Planes& frame, Size size, StageBuilder& builder,
                 const std::function<Planes(const Planes& part, bool is_chroma)>& make) {
  builder.note_yuv_planes();
  const auto [width, height, format] = frame.spec;
  const Size small = builder.extent_of(frame.ids[1]);
  const Format pair{.color = ColorModel::bands, .type = format.type, .bands = 2};
  const Planes luma = make({{width, height, {ColorModel::gray, format.type}}, {frame.ids[0]}}, false);
  const Planes chroma = make({{small.width, small.height, pair}, {frame.ids[1], frame.ids[2]}}, true);
  return {{size.width, size.height, format.color == ColorModel::yuyv ? with_model(format, ColorModel::i422) : format},
          {luma.ids[0], chroma.ids[0], chroma.ids[1]}};
}

Planes reframed(const Planes& frame, const Rect& rect, StageBuilder& builder,
                const std::function<Planes(const Planes& part, const Rect& its_rect)>& take) {
  const Format format = frame.spec.format;
  const Size size{rect.width, rect.height};
  const bool splits = rect.x % format.column_unit() != 0 || rect.y % format.row_unit() != 0;
  const Planes source = splits ? with_full_chroma(frame, builder) : frame;
  const Format own = source.spec.format;
  const Size small = chroma_size(size, own);
  const Rect chroma{rect.x / own.column_unit(), rect.y / own.row_unit(), small.width, small.height};
  const Planes taken = on_planes(
      source, size, builder, [&](const Planes& part, bool is_chroma) { return take(part, is_chroma ? chroma : rect); });
  return recoded(taken, format, builder);
}

std::vector<PlaneId> subsampled(std::vector<PlaneId> planes, Format format, StageBuilder& builder) {
  if (format.column_unit() == 1) return planes;
  if (format.row_unit() == 1) return means_of_pairs(std::move(planes), builder);
  return builder.node(ops::Tile{2, ops::Statistic::mean, 0}, planes, static_cast<int>(planes.size()),
                      builder.type_of(planes[0]), chroma_size(builder.extent_of(planes[0]), format));
}

Planes recoded(const Planes& frame, Format format, StageBuilder& builder) {
  const auto [width, height, from] = frame.spec;
  std::vector<PlaneId> chroma{frame.ids[1], frame.ids[2]};
  if (from.column_unit() != format.column_unit() || from.row_unit() != format.row_unit()) {
    for (PlaneId& plane : chroma) plane = builder.readable(builder.enlarge(plane, {width, height}));
    chroma = subsampled(chroma, format, builder);
  }
  for (PlaneId& plane : chroma) plane = in_depth(plane, true, from, format, builder);
  return {{width, height, format.color == ColorModel::yuyv ? with_model(format, ColorModel::i422) : format},
          {in_depth(frame.ids[0], false, from, format, builder), chroma[0], chroma[1]}};
}

Planes with_full_chroma(const Planes& frame, StageBuilder& builder) {
  return recoded(frame, with_model(frame.spec.format, ColorModel::i444), builder);
}

PlaneId stored_codes(PlaneId codes, Format format, StageBuilder& builder) {
  if (top_code(format) == full_scale(format.type)) return codes;
  codes = builder.map(ops::Minimum{}, {codes, builder.constant(top_code(format), format.type, codes)}, format.type);
  const auto step = static_cast<float>(code_step(format));
  return step == 1 ? codes : builder.map(ops::Affine{step, 0}, {codes}, format.type);
}

PlaneId nearest_stored(PlaneId samples, Format format, StageBuilder& builder) {
  const auto step = static_cast<float>(code_step(format));
  return stored_codes(step == 1 ? samples : builder.map(ops::Affine{1 / step, 0}, {samples}, format.type), format,
                      builder);
}

std::vector<float> frame_fills(const Arguments& arguments, Format format) {
  const double neutral = deepened(128, format);
  std::vector<double> codes{format.range == YuvRange::limited ? deepened(16, format) : 0.0, neutral, neutral};
  if (arguments.has("fill")) {
    codes = arguments.per_channel("fill", 3, top_code(format));
    if (arguments.value("fill").items().size() < 3) codes[1] = codes[2] = neutral;
  }
  std::vector<float> fills;
  for (const double code : codes) {
    if (code < 0 || code > top_code(format))
      arguments.fail("fill", fmt::format("the Y, U and V of {} run from 0 to {}", format.name(), top_code(format)));
    fills.push_back(static_cast<float>(std::round(code) * code_step(format)));
  }
  return fills;
}

}  // namespace pixlane::core
