// The stage `roll`.
#include "api/stages/common.hpp"

namespace pixlane {
namespace core {
namespace {

ops::Roll::Axis axis_of(int shift, int length) { return {(shift % length + length) % length, length}; }

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const ops::Roll roll{axis_of(arguments.integer("x"), input.spec.width),
                       axis_of(arguments.integer("y"), input.spec.height)};
  return builder.reshaped(Gather{.rule = roll, .fills = std::vector<float>(input.ids.size())}, input, extent_of(input));
}

ParameterInfo shift_parameter(const char* name, const char* help) {
  return {.name = name,
          .kind = ParameterKind::integer,
          .help = help,
          .default_value = 0,
          .minimum = -std::numeric_limits<int>::max(),
          .maximum = std::numeric_limits<int>::max()};
}

}  // namespace

Stage roll_stage() {
  return {{.name = "roll",
           .kind = StageKind::geometry,
           .help = "Moves the image, and brings what leaves it on one side back on the other, as NumPy's roll does.",
           .parameters = {shift_parameter("x", "pixels to the right, or to the left if negative"),
                          shift_parameter("y", "pixels down, or up if negative")},
           .examples = {"roll(40, 25)", "roll(-3)", "roll(y=1000)", "roll(-129, -64)"}},
          lower,
          GridEffect::none,
          nullptr,
          Stage::Reads::labels};
}

}  // namespace core

Pipeline roll(int x, int y) { return stage("roll", {{"x", x}, {"y", y}}); }

}  // namespace pixlane
