// What `bench`, `explain` and `crossover` are asked about.
#include "apps/cli/measure/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "apps/cli/measure/images.hpp"
#include "support/words.hpp"

namespace pixlane::cli {
namespace {

const std::string& file_of(const Arguments& arguments) {
  if (!arguments.size.empty() || !arguments.format.empty())
    throw UsageError("--size and --format describe a generated image; leave them out with an input file");
  return arguments.inputs[0];
}

}  // namespace

Format format_of(const Arguments& arguments) {
  return arguments.format.empty() ? rgb8 : as_usage([&] { return Format::parse(arguments.format); });
}

ImageSpec parse_size(std::string_view text, Format format, std::string_view flag, bool square_allowed) {
  const auto side = [&](std::string_view digits) {
    int value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error == std::errc{} && end == digits.data() + digits.size() && value >= 1) return value;
    throw UsageError(fmt::format("{} takes WIDTHxHEIGHT, such as 1920x1080{}, not '{}'", flag,
                                 square_allowed ? ", or the side of a square" : "", text));
  };
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string_view::npos) return {side(text), side(square_allowed ? text : ""), format};
  return {side(text.substr(0, cross)), side(text.substr(cross + 1)), format};
}

ImageSpec generated_spec(const Arguments& arguments) {
  return parse_size(arguments.size.empty() ? "7680x4320" : arguments.size, format_of(arguments), "--size");
}

Image input_of(const Arguments& arguments) {
  return arguments.inputs.empty() ? apps::noise(generated_spec(arguments), 1) : read_one(file_of(arguments));
}

ImageSpec spec_of(const Arguments& arguments) {
  return arguments.inputs.empty() ? generated_spec(arguments) : ImageReader(file_of(arguments)).info().spec;
}

Memory memory_named(const std::string& name) {
  const std::vector<std::string> memories{"pageable", "pinned", "device"};
  return static_cast<Memory>(as_usage([&] { return core::index_of(name, memories, "kind of memory"); }));
}

Location location_of(const Arguments& arguments, Memory otherwise) {
  return {arguments.data.empty() ? otherwise : memory_named(arguments.data), arguments.device};
}

std::vector<std::string> missing_inputs(const Request& request) {
  std::vector<std::string> names = request.pipeline.inputs();
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(request.names, name, core::lowercase) != 0; });
  return names;
}

FurtherInputs::FurtherInputs(const Request& request, const ImageSpec& spec)
    : names_(missing_inputs(request)), all_(request.run_options().with) {
  for (const std::string& name : names_)
    all_.push_back({name, images_.emplace_back(apps::noise(spec, all_.size() + 3))});
}

}  // namespace pixlane::cli
