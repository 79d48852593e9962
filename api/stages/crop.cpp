// The stages `crop` and `center_crop`.
#include <fmt/core.h>

#include "api/stages/geometry.hpp"

namespace pixlane {
namespace core {
namespace {

Planes cropped(Planes image, const Rect& rect, StageBuilder& builder) {
  for (PlaneId& plane : image.ids) plane = builder.crop(plane, rect);
  image.spec.width = rect.width;
  image.spec.height = rect.height;
  return image;
}

Planes lower_crop(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const Rect rect{arguments.integer("x"), arguments.integer("y"), arguments.integer("width"),
                  arguments.integer("height")};
  if (rect.right() > input.spec.width || rect.bottom() > input.spec.height) {
    arguments.fail(fmt::format("{}x{} at ({}, {}) reaches to ({}, {}), outside an image of {}x{}", rect.width,
                               rect.height, rect.x, rect.y, rect.right(), rect.bottom(), input.spec.width,
                               input.spec.height));
  }
  return cropped(input, rect, builder);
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
  parameter.minimum = 0;
  return parameter;
}

}  // namespace

Stage crop_stage() {
  return {{.name = "crop",
           .kind = StageKind::geometry,
           .help = "A rectangle of the image. The stages before it compute only what it keeps.",
           .parameters = {corner("x", "its left edge"), corner("y", "its top edge"),
                          side_parameter("width", "in pixels", true), side_parameter("height", "in pixels", true)},
           .examples = {"crop(3, 2, 40, 30)", "median(3) | crop(5, 1, 33, 17) | invert",
                        "invert | crop(7, 4, 50, 21) | resize(scale=0.6)",
                        "crop(1, 1, 45, 40) | gaussian(1, border=wrap) | crop(0, 9, 20, 20) | box(3)"}},
          lower_crop,
          GridEffect::reframes};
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
      GridEffect::reframes};
}

}  // namespace core

Pipeline crop(const Rect& rect) {
  return stage("crop", {{"x", rect.x}, {"y", rect.y}, {"width", rect.width}, {"height", rect.height}});
}

Pipeline center_crop(const CenterCropOptions& options) {
  return stage("center_crop", {{"width", options.width}, {"height", options.height}});
}

}  // namespace pixlane
