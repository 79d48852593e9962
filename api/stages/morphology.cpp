// The stages `erode`, `dilate`, `open`, `close`, `tophat` and `blackhat`.
#include "api/stages/channels.hpp"
#include "api/stages/stencils.hpp"

namespace pixlane {
namespace core {
namespace {

const std::vector<std::string>& shape_names() {
  static const auto& names = lasting_words({"rect", "cross", "disk"});
  return names;
}

// Under any border, a radius of the image's own side reaches every sample and the fill, so more adds nothing.
// Shrinking a disk changes its shape, unless it holds that whole rectangle.
void fit_to_image(Size& window, Shape& shape, const ImageSpec& image) {
  const int radius_x = window.width / 2;
  const int radius_y = window.height / 2;
  if (shape == Shape::disk) {
    if (radius_y <= image.height || ops::half_width(shape, radius_x, radius_y, image.height) < image.width) return;
    shape = Shape::rect;
  }
  window = {2 * std::min(radius_x, image.width) + 1, 2 * std::min(radius_y, image.height) + 1};
}

// Under any border, rectangles one after another are one whose radius is the sum of theirs. Returns the iterations
// that remain.
int join_rectangles(Size& window, int iterations, const ImageSpec& image) {
  const auto joined = [&](int side, int of_image) { return 2 * std::min(side / 2 * iterations, of_image) + 1; };
  const Size whole{joined(window.width, image.width), joined(window.height, image.height)};
  if (std::max(whole.width, whole.height) > max_window) return iterations;
  window = whole;
  return 1;
}

// Each flag is one step: true dilates, false erodes.
template <bool... Greatest>
Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  Size window = arguments.window("size");
  const bool line = window.width == 1 || window.height == 1;
  auto shape = line ? Shape::rect : arguments.choice<Shape>("shape");
  fit_to_image(window, shape, input.spec);
  int iterations = arguments.integer("iterations");
  if (shape == Shape::rect) iterations = join_rectangles(window, iterations, input.spec);
  Planes image = input;
  for (const bool greatest : {Greatest...}) {
    const Stencil stencil = with_border({Extremum{greatest, shape}, window}, arguments, input);
    if (window != Size{1, 1}) image = repeat(stencil, iterations, image, builder);
  }
  return image;
}

// What `open` takes away, or `close` adds.
template <bool Bright>
Planes lower_hat(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const Planes smooth = lower<!Bright, Bright>(arguments, input, builder);
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    return builder.map(ops::Subtract{}, {Bright ? plane : smooth.ids[c], Bright ? smooth.ids[c] : plane}, type);
  });
}

StageInfo describe(const std::string& name, const char* help) {
  return describe_stencil(
      {.name = name,
       .help = help,
       .parameters = {{.name = "size", .kind = ParameterKind::window, .help = "the window", .default_value = 3},
                      {.name = "shape",
                       .kind = ParameterKind::word,
                       .help = "the part of the window that counts; an oblong disk is an ellipse",
                       .default_value = "rect",
                       .words = shape_names()},
                      iterations_parameter()},
       .examples = {name, name + "([15, 5], border=wrap)", name + "(5, cross, 2, fill=50%)",
                    name + "(7, disk, border=reflect101)"}});
}

// No one size suits most images.
StageInfo describe_hat(const std::string& name, const char* help) {
  StageInfo info = describe(name, help);
  info.parameters[0] = {.name = "size", .kind = ParameterKind::window, .help = "the window", .required = true};
  info.examples[0] += "(15)";
  return info;
}

Pipeline call(const char* name, const MorphologyOptions& options) {
  return bordered(
      name,
      {{"size", options.size}, {"shape", word_for(options.shape, shape_names())}, {"iterations", options.iterations}},
      options);
}

}  // namespace

Stage erode_stage() {
  return {describe("erode", "The least sample under the shape."), lower<false>, GridEffect::none, check_border};
}

Stage dilate_stage() {
  return {describe("dilate", "The greatest sample under the shape."), lower<true>, GridEffect::none, check_border};
}

Stage open_stage() {
  return {describe("open", "Every iteration of erode, then every one of dilate: removes bright specks."),
          lower<false, true>, GridEffect::none, check_border};
}

Stage close_stage() {
  return {describe("close", "Every iteration of dilate, then every one of erode: fills dark specks."),
          lower<true, false>, GridEffect::none, check_border};
}

Stage tophat_stage() {
  return {describe_hat("tophat", "v - open: keeps bright details that are smaller than the shape."), lower_hat<true>,
          GridEffect::none, check_border};
}

Stage blackhat_stage() {
  return {describe_hat("blackhat", "close - v: shows dark details that are smaller than the shape."), lower_hat<false>,
          GridEffect::none, check_border};
}

}  // namespace core

Pipeline erode(const MorphologyOptions& options) { return core::call("erode", options); }
Pipeline dilate(const MorphologyOptions& options) { return core::call("dilate", options); }
Pipeline open(const MorphologyOptions& options) { return core::call("open", options); }
Pipeline close(const MorphologyOptions& options) { return core::call("close", options); }
Pipeline tophat(const MorphologyOptions& options) { return core::call("tophat", options); }
Pipeline blackhat(const MorphologyOptions& options) { return core::call("blackhat", options); }

}  // namespace pixlane
