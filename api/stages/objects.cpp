// What the stages for objects share: masks, labels and connectivity.
#include "api/stages/objects.hpp"

#include <fmt/core.h>

#include "api/program/sample_types.hpp"
#include "api/stages/calculator.hpp"
#include "pixlane/advice.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::core {

Operand::Operand(const Arguments& call, const Planes& input, StageBuilder& its_builder, std::string_view name)
    : arguments(call),
      builder(its_builder),
      parameter(name),
      image(name.empty() ? input : builder.image(call.value(name))) {
  if (extent_of(image) == extent_of(input)) return;
  fail(fmt::format("it is {}x{}, and the input is {}x{}", image.spec.width, image.spec.height, input.spec.width,
                   input.spec.height),
       fmt::format("resize({}, {}, filter=nearest)", input.spec.width, input.spec.height));
}

void Operand::fail(const std::string& problem, const std::string& stages) const {
  if (parameter.empty()) arguments.fail(fmt::format("{}; put {} before it", problem, stages));
  arguments.fail(parameter, fmt::format("{}; put {} on that image", problem, stages));
}

void Operand::refuse_integers() const {
  if (image.spec.format.type == SampleType::i32) fail("it cannot read i32 here", "convert(f32)");
}

PlaneId Operand::only_plane(std::string_view what) const {
  const Format format = image.spec.format;
  if (format.channels() == 1) return image.ids[0];
  fail(fmt::format("{} one channel, and {} has {}", what, format.name(), format.channels()),
       format.type == SampleType::i32 ? "channel(0)" : advice::stages_to_gray(format));
}

PlaneId Operand::samples() const {
  refuse_integers();
  return only_plane("it takes");
}

PlaneId Operand::mask() const {
  PlaneId plane = only_plane("a mask has");
  const SampleType type = image.spec.format.type;
  // Saturating keeps these apart from 0.
  if (type == SampleType::u8 || type == SampleType::u16) return builder.cast(plane, SampleType::u8);
  if (type == SampleType::i32) plane = builder.map(ops::WideAffine{{}, 1, 0, true, false}, {plane}, SampleType::f32);
  Calculator calculate(builder, plane);
  return calculate.result(calculate(ops::Unequal{}, {calculate.samples(plane), calculate.number(0)}), SampleType::u8);
}

PlaneId Operand::labels(ops::LabelCheck::Reader reader) const {
  PlaneId plane = only_plane("labels have");
  const SampleType type = image.spec.format.type;
  if (type == SampleType::f32) fail("labels are integers, and these are f32", "convert(i32)");
  if (type != SampleType::i32) plane = builder.map(ops::WideAffine{{}, 1, 0, false, true}, {plane}, SampleType::f32);
  if (type == SampleType::u8 || type == SampleType::u16 || builder.has_numbered(plane)) return plane;
  return builder.node(ops::LabelCheck{reader}, {plane}, 1, SampleType::f32, extent_of(image))[0];
}

Planes from_whole_image(const Arguments& arguments, const Operation& operation, std::vector<PlaneId> planes,
                        const ImageSpec& result, StageBuilder& builder) {
  // The backends number pixels in 31 bits, with some margins.
  const Size size = builder.extent_of(planes[0]);
  if (round_up<std::int64_t>(size.width + 1, 32) * (size.height + 4) >= std::int64_t{1} << 31) {
    arguments.fail(
        fmt::format("an image of {}x{} is too large; the limit is about 2^31 pixels, with each row counted up "
                    "to a multiple of 32, so crop it into parts",
                    size.width, size.height));
  }
  return {result, builder.node(operation, std::move(planes), 1, storage_type(result.format.type),
                               {result.width, result.height})};
}

ParameterInfo connectivity_parameter(int usual) {
  return {.name = "connectivity",
          .kind = ParameterKind::integer,
          .help = "4 joins pixels that share a side, and 8 also those that share a corner",
          .default_value = usual,
          .minimum = 4,
          .maximum = 8};
}

void check_connectivity(const Arguments& arguments) {
  if (arguments.integer("connectivity") % 4 != 0) arguments.fail("connectivity", "connectivity must be 4 or 8");
}

}  // namespace pixlane::core
