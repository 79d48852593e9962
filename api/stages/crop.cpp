// The stages `crop` and `center_crop`.
#include <fmt/core.h>

#include "api/stages/frames.hpp"
#include "api/stages/geometry.hpp"
#include "api/stages/transforms.hpp"

namespace pixlane {
namespace core {
namespace {

Planes part_of(Planes image, const Rect& rect, StageBuilder& builder) {
  for (PlaneId& plane : image.ids) plane = builder.crop(plane, rect);
  image.spec.width = rect.width;
  image.spec.height = rect.height;
  return image;
}

Planes cropped(const Planes& image, const Rect& rect, StageBuilder& builder) {
  builder.note_transform(translation(-rect.x, -rect.y));
  const auto take = [&](const Planes& part, const Rect& own) { return part_of(part, own, builder); };
  return image.spec.format.is_camera() ? reframed(image, rect, builder, take) : take(image, rect);
}

bool may_overhang(const Arguments& arguments) { return arguments.has("border") || arguments.has("fill"); }

void check_crop(const Arguments& arguments) {
  check_border(arguments);
  for (const char* name : {"x", "y"}) {
    if (arguments.number(name) < 0 && !may_overhang(arguments))
      arguments.fail(
          name,
          fmt::format("{} must be a whole number from 0, unless border= or fill= says what lies past the edge", name));
  }
}

Planes lower_crop(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Rect rect{arguments.integer("x"), arguments.integer("y"), arguments.integer("width"),
                  arguments.integer("height")};
  const Gather border = may_overhang(arguments) ? with_border(Gather{}, arguments, input) : Gather{};
  if (rect.x >= 0 && rect.y >= 0 && rect.right() <= input.spec.width && rect.bottom() <= input.spec.height)
    return cropped(input, rect, builder);
  if (!may_overhang(arguments)) {
    arguments.fail(fmt::format(
        "{}x{} at ({}, {}) reaches to ({}, {}), outside an image of {}x{}; border= or fill= allows that", rect.width,
        rect.height, rect.x, rect.y, rect.right(), rect.bottom(), input.spec.width, input.spec.height));
  }
  builder.note_transform(translation(-rect.x, -rect.y));
  return placed(input, -rect.x, -rect.y, checked_size(arguments, rect.width, rect.height), border, builder);
}

Planes lower_center_crop(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const int width = arguments.integer("width");
  const int height = arguments.has("height") ? arguments.integer("height") : width;
  if (width > input.spec.width || height > input.spec.height) {
    arguments.fail(fmt::format("{}x{} does not fit in an image of {}x{}; resize or pad it first", width, height,
                               input.spec.width, input.spec.height));
  }
  const auto half_to_even = [](int spare) { return spare / 2 + (spare % 4 == 3 ? 1 : 0); };
  return cropped(input,
                 {half_to_even(input.spec.width - width), half_to_even(input.spec.height - height), width, height},
                 builder);
}

ParameterInfo corner(const char* name, const char* help) {
  ParameterInfo parameter = side_parameter(name, help, true);
  parameter.minimum = -max_side;
  return parameter;
}

}  // namespace

Stage crop_stage() {
  return {
      {.name = "crop",
       .kind = StageKind::geometry,
       .help = "A rectangle of the image. The stages before it compute only what it keeps.",
       .parameters = {corner("x", "its left edge"),
                      corner("y", "its top edge"),
                      side_parameter("width", "in pixels", true),
                      side_parameter("height", "in pixels", true),
                      {.name = "border",
                       .kind = ParameterKind::word,
                       .help = "what lies past the edge; without it or a fill, the box must be inside the image",
                       .named_only = true,
                       .words = border_names()},
                      fill_parameter()},
       .examples = {"crop(3, 2, 40, 30)", "crop(-9, 20, 50, 700, border=reflect101)", "crop(-2, -3, 30, 20, fill=40%)",
                    "median(3) | crop(5, 1, 33, 17) | invert", "invert | crop(7, 4, 50, 21) | resize(scale=0.6)",
                    "color(nv12) | crop(4, 2, 31, 20) | color(rgb)", "color(p010) | crop(3, 1, 30, 21)",
                    "crop(1, 1, 45, 40) | gaussian(1, border=wrap) | crop(0, 9, 20, 20) | box(3)"}},
      lower_crop,
      GridEffect::reframes,
      check_crop,
      Stage::Reads::any_planes};
}

Stage center_crop_stage() {
  return {
      {.name = "center_crop",
       .kind = StageKind::geometry,
       .help = "A crop at the centre. Its offset rounds half to even, as in torchvision.",
       .parameters = {side_parameter("width", "in pixels", true),
                      side_parameter("height", "by default, the width", false)},
       .examples = {"resize(64, 48) | center_crop(31, 24) | normalize(0.5, 0.25) | layout(planar)", "center_crop(1)"}},
      lower_center_crop,
      GridEffect::reframes,
      nullptr,
      Stage::Reads::any_planes};
}

}  // namespace core

Pipeline crop(const Rect& rect) {
  return stage("crop", {{"x", rect.x}, {"y", rect.y}, {"width", rect.width}, {"height", rect.height}});
}

Pipeline crop(const Value& x, const Value& y, const Value& width, const Value& height, const BorderOptions& options) {
  return core::bordered("crop", {{"x", x}, {"y", y}, {"width", width}, {"height", height}}, options);
}

Pipeline center_crop(const CenterCropOptions& options) {
  return stage("center_crop", {{"width", options.width}, {"height", options.height}});
}

}  // namespace pixlane
