// Compares a backend with the reference, on images laid out in every way that a view allows.
#include "tests/helpers/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <utility>

namespace pixlane::test {
namespace {

constexpr std::byte guard{0xA5};

Rect draw_region(Random& random, const ImageSpec& spec) {
  const int unit = spec.format.is_camera() ? 2 : 1;
  const int x = random.between(0, spec.width - 1) / unit * unit;
  const int y = random.between(0, spec.height - 1) / unit * unit;

  const int width = random.between(1, spec.width - x);
  return {x, y, width, random.between(1, spec.height - y)};
}

}  // namespace

Arrangement Arrangement::draw(Random& random, SampleType type, bool with_gpu, bool adjacent_pixels) {
  Arrangement drawn;
  if (with_gpu)
    drawn.memory =
        random.pick<Memory>({Memory::pageable, Memory::pinned, Memory::device, Memory::device, Memory::device});
  const int style = random.between(0, 7);
  if (style <= 1) return drawn;  // With nothing round it, a sanitizer sees the smallest overrun.
  const int unit = style == 2 ? 16 : (style == 3 ? 1 : size_of(type));
  drawn.offset = unit * random.between(1, 40);
  drawn.padding = unit * random.between(0, 9);
  drawn.tail = 64;
  drawn.upside_down = style == 4;
  if (style == 5 && !adjacent_pixels) {
    drawn.gap = random.between(0, 2) * unit;
    drawn.mirrored = random.one_in(2);
    drawn.by_columns = random.one_in(2);
  }
  return drawn;
}

std::string Arrangement::text() const {
  return fmt::format("{} +{} padding {} gap {}{}{}{}", to_string(memory), offset, padding, gap,
                     upside_down ? " upside down" : "", mirrored ? " mirrored" : "", by_columns ? " by columns" : "");
}

Arranged::Arranged(const ImageSpec& spec, const Arrangement& arrangement)
    : spec_(spec), arrangement_(arrangement), memory_(guards().to({arrangement.memory})) {}

Arranged::Steps Arranged::steps(int index) const {
  const ImageSpec own = spec_.plane(index);
  const std::ptrdiff_t pixel = own.format.plane_pixel_bytes() + arrangement_.gap;
  const std::ptrdiff_t line = pixel * (arrangement_.by_columns ? own.height : own.width) + arrangement_.padding;
  return {pixel, line, line * (arrangement_.by_columns ? own.width : own.height)};
}

Arranged::Arranged(const ImageView& content, const Arrangement& arrangement) : Arranged(content.spec(), arrangement) {
  const Image host = guards();
  copy(content, view_of(host));
  copy(host, memory_);
}

Image Arranged::guards() const {
  std::ptrdiff_t bytes = arrangement_.offset + arrangement_.tail;
  for (int index = 0; index < spec_.format.planes(); ++index) bytes += steps(index).plane;
  Image memory({static_cast<int>(bytes), 1, gray8});
  std::ranges::fill(memory.bytes(), guard);
  return memory;
}

ImageView Arranged::view_of(const Image& memory) const {
  std::vector<Plane> planes;
  std::byte* next = memory.view().address(arrangement_.offset, 0);
  for (int index = 0; index < spec_.format.planes(); ++index) {
    const Steps step = steps(index);
    std::byte* first = std::exchange(next, next + step.plane);
    std::ptrdiff_t down = arrangement_.by_columns ? step.pixel : step.line;
    std::ptrdiff_t across = arrangement_.by_columns ? step.line : step.pixel;
    if (arrangement_.upside_down) first += (spec_.plane(index).height - 1) * std::exchange(down, -down);
    if (arrangement_.mirrored) first += (spec_.plane(index).width - 1) * std::exchange(across, -across);
    planes.push_back({first, down, across});
  }
  return {spec_, planes, memory.location()};
}

testing::AssertionResult Arranged::holds(const ImageView& expected) const {
  const Image found = memory_.to({});
  if (testing::AssertionResult pixels = same(expected, view_of(found)); !pixels) return pixels;
  const Image untouched = guards();
  copy(view_of(untouched), view_of(found));
  testing::AssertionResult rest = same(untouched, found);
  return rest ? rest : rest << " (a guard byte)";
}

testing::AssertionResult matches_reference(const Pipeline& pipeline, const ImageSpec& spec,
                                           std::span<const Setting> settings, Random& random,
                                           const std::vector<NamedSpec>& with, int* ran) {
  std::deque<Image> inputs;
  inputs.push_back(random.image(spec));
  for (const NamedSpec& further : with) inputs.push_back(random.image(further.spec));
  return matches_reference_on(pipeline, inputs, settings, random, with, ran);
}

testing::AssertionResult matches_reference_on(const Pipeline& pipeline, const std::deque<Image>& inputs,
                                              std::span<const Setting> settings, Random& random,
                                              const std::vector<NamedSpec>& with, int* ran) {
  const ImageSpec& spec = inputs[0].spec();
  RunOptions plain;
  for (std::size_t i = 0; i < with.size(); ++i) plain.with.push_back({with[i].name, inputs[i + 1]});
  // A table of objects then has its usual room, even where that is too little.
  const Image expected(pipeline.output_spec(spec, with));
  reference_engine().run(pipeline, inputs[0], expected, plain);

  for (const Setting& setting : settings) {
    std::string trace = fmt::format("\n  {}\n  on {}, {}", pipeline.text().substr(0, 600), spec.name(), setting.name);
    const auto draw = [&](Format format) {
      const Arrangement drawn = Arrangement::draw(
          random, format.type, setting.engine.options().backend == Backend::cuda, format.color == ColorModel::yuyv);
      trace += "\n  " + drawn.text();
      return drawn;
    };
    std::deque<Arranged> arranged;
    for (const Image& input : inputs) arranged.emplace_back(input, draw(input.format()));
    RunOptions options;
    for (std::size_t i = 0; i < with.size(); ++i) options.with.push_back({with[i].name, arranged[i + 1].view()});
    const Rect whole{0, 0, expected.width(), expected.height()};
    try {
      Plan plan = setting.engine.prepare(pipeline, spec, with);
      for (const Rect& region : {whole, draw_region(random, expected.spec())}) {
        const Arranged output({region.width, region.height, expected.format()}, draw(expected.format()));
        trace += fmt::format(" for {}x{} at ({}, {})", region.width, region.height, region.x, region.y);
        plan.run(arranged[0].view(), region, output.view(), options);
        if (testing::AssertionResult result = output.holds(expected.view().region(region)); !result)
          return result << trace;
      }
      if (random.one_in(3)) {
        const Rect region = draw_region(random, expected.spec());
        trace +=
            fmt::format("\n  from parts alone, for {}x{} at ({}, {})", region.width, region.height, region.x, region.y);
        const auto part_of = [&](std::size_t index, std::string_view name) {
          const ImageView part = inputs[index].view().region(plan.input_region(region, name));
          return arranged.emplace_back(part, draw(part.format())).view();
        };
        for (std::size_t i = 0; i < with.size(); ++i) options.with[i].image = part_of(i + 1, with[i].name);
        const Arranged output({region.width, region.height, expected.format()}, draw(expected.format()));
        plan.run_part(part_of(0, "input"), region, output.view(), options);
        if (testing::AssertionResult result = output.holds(expected.view().region(region)); !result)
          return result << trace;
      }
      if (ran != nullptr) ++*ran;
    } catch (const VariantError&) {
      continue;
    } catch (const Error& error) {
      return testing::AssertionFailure() << error.what() << trace;
    }
  }
  return testing::AssertionSuccess();
}

bool accepts(const Pipeline& pipeline, const ImageSpec& spec, const std::vector<NamedSpec>& with) {
  try {
    return pipeline.output_spec(spec, with).width > 0;
  } catch (const PipelineError&) {
    return false;
  }
}

bool small_cases_only() {
  const char* value = std::getenv("PIXLANE_TEST_SMALL");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace pixlane::test
