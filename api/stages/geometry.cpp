// What geometry stages share: their parameters, the limit on a result's size, and weighting colour by alpha.
#include "api/stages/geometry.hpp"

#include <fmt/core.h>

#include "api/stages/channels.hpp"
#include "api/stages/frames.hpp"
#include "support/words.hpp"

namespace pixlane::core {
namespace {

const std::vector<std::string>& filter_names() {
  static const auto& names = lasting_words({"nearest", "linear", "cubic", "lanczos", "area"});
  return names;
}

}  // namespace

Size checked_size(const Arguments& arguments, double width, double height) {
  if (width < 1 || height < 1) arguments.fail(fmt::format("a result of {:.0f}x{:.0f} has no pixels", width, height));
  if (width > max_side || height > max_side || width * height > max_result_pixels) {
    arguments.fail(
        fmt::format("a result of {:.0f}x{:.0f} is too large; the limits are {} a side and {:.0f} pixels in all", width,
                    height, max_side, max_result_pixels));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

ParameterInfo side_parameter(std::string name, std::string help, bool required) {
  return {.name = std::move(name),
          .kind = ParameterKind::integer,
          .help = std::move(help),
          .required = required,
          .minimum = 1,
          .maximum = max_side};
}

ParameterInfo flag_parameter(std::string name, std::string help, bool usual) {
  return {.name = std::move(name),
          .kind = ParameterKind::word,
          .help = std::move(help),
          .default_value = flag_argument({}, usual).value,
          .named_only = true,
          .words = {"true", "false"}};
}

ParameterInfo filter_parameter(std::initializer_list<Filter> filters, std::string help) {
  return {.name = "filter",
          .kind = ParameterKind::word,
          .help = std::move(help),
          .default_value = "linear",
          .named_only = true,
          .words = names_of(filters, filter_names())};
}

Filter filter_of(const Arguments& arguments) { return arguments.choice<Filter>("filter", filter_names()); }

void refuse_interpolating_labels(const Arguments& arguments, const Planes& input) {
  if (input.spec.format.type == SampleType::i32 && filter_of(arguments) != Filter::nearest)
    arguments.fail(
        "it cannot interpolate i32, so labels need filter=nearest; put convert(f32) before it for other values");
}

ParameterInfo alpha_parameter() {
  return {.name = "alpha",
          .kind = ParameterKind::word,
          .help = "independent stops colour from being weighted by alpha",
          .default_value = "weighted",
          .named_only = true,
          .words = {"weighted", "independent"}};
}

Argument flag_argument(std::string name, bool value) { return {std::move(name), value ? "true" : "false"}; }

Argument filter_argument(Filter filter) { return {"filter", word_for(filter, filter_names())}; }

Argument alpha_argument(Alpha alpha) { return {"alpha", word_for(alpha, alpha_parameter().words)}; }

bool weighs_by_alpha(const Arguments& arguments, const Planes& input) {
  return input.spec.format.has_alpha() && arguments.choice<Alpha>("alpha") == Alpha::weighted &&
         filter_of(arguments) != Filter::nearest;
}

Planes weighted_by_alpha(const Planes& input, StageBuilder& builder,
                         const std::function<Planes(const Planes&)>& filter) {
  constexpr SampleType f32 = SampleType::f32;
  const SampleType type = input.spec.format.type;
  // Full scale times this is exactly 1 for every type, so opaque pixels keep their colour.
  const auto inverse = static_cast<float>(1 / full_scale(type));
  Planes image = input;
  image.spec.format.type = f32;
  image.ids.back() = builder.cast(input.ids.back(), f32);
  for (int c = 0; c < colors_of(input); ++c)
    image.ids[c] = builder.map(ops::Multiply{{}, inverse}, {input.ids[c], image.ids.back()}, f32);
  image = filter(image);
  const PlaneId opacity = builder.map(ops::Affine{inverse, 0}, {image.ids.back()}, f32);
  for (int c = 0; c < colors_of(input); ++c)
    image.ids[c] = builder.map(ops::Divide{{}, 1, 1}, {image.ids[c], opacity}, type);
  image.ids.back() = builder.cast(image.ids.back(), type);
  image.spec.format.type = type;
  return image;
}

Planes placed(const Planes& input, int left, int top, Size size, Gather gather, StageBuilder& builder) {
  if (input.spec.format.is_camera()) {
    return reframed(input, {-left, -top, size.width, size.height}, builder, [&](const Planes& part, const Rect& rect) {
      Gather own = gather;
      own.fills = part.ids.size() == 1 ? std::vector{gather.fills[0]} : std::vector{gather.fills[1], gather.fills[2]};
      return placed(part, -rect.x, -rect.y, {rect.width, rect.height}, own, builder);
    });
  }
  if (left == 0 && top == 0 && size == extent_of(input)) return input;
  gather.rule = ops::Move{{.offset = -left}, {.offset = -top}};
  return builder.reshaped(std::move(gather), input, size);
}

}  // namespace pixlane::core
