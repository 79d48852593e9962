// What `bench`, `explain` and `crossover` are asked about.
#include "apps/cli/measure/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "apps/cli/measure/images.hpp"
#include "support/quantities.hpp"
#include "support/words.hpp"

namespace pixlane::cli {
namespace {

const std::string& file_of(const Arguments& arguments) {
  if (!arguments.size.empty() || !arguments.format.empty())
    throw UsageError("--size and --format describe a generated image; leave them out with an input file");
  return arguments.inputs[0];
}

// A pipe cannot be looked at, and then read.
bool is_jpeg(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) && ImageReader(path).format() == "JPEG";
}

}  // namespace

std::optional<SourceInfo> Subject::source() const {
  return jpeg.empty() ? std::nullopt : std::optional(EncodedImage(jpeg).info());
}

bool counts_decoding(const Arguments& arguments) {
  if (!arguments.data.empty()) {
    const std::vector<std::string> kinds{"pageable", "pinned", "device", "jpeg"};
    return kinds[as_usage([&] { return core::index_of(arguments.data, kinds, "kind of data"); })] == "jpeg";
  }
  return !arguments.inputs.empty() && is_jpeg(file_of(arguments));
}

Subject subject_of(const ImageSpec& spec, const Image& picture, bool as_jpeg) {
  if (as_jpeg && spec.format != rgb8 && spec.format != gray8)
    throw UsageError(fmt::format("a JPEG holds rgb8 or gray8, not {}", spec.format.name()));
  const Engine engine({.backend = Backend::cpu});
  Subject subject{spec};
  if (!picture.empty()) {
    subject.pixels = engine.run(crop(0, 0, spec.width, spec.height, {.border = Border::reflect101}), picture);
  } else {
    // Noise would make a file several times as large as a photograph's.
    subject.pixels = as_jpeg ? engine.run(color(spec.format.color), apps::terrain({spec.width, spec.height, rgb8}, 1))
                             : apps::noise(spec, 1);
  }
  if (as_jpeg) subject.jpeg = encode(subject.pixels, "jpg");
  return subject;
}

Subject subject_of(const Arguments& arguments, bool as_jpeg, Request::Reads reads) {
  const bool needs_pixels = as_jpeg || reads == Request::Reads::pixels;
  if (arguments.inputs.empty()) {
    const ImageSpec spec =
        parse_size(arguments.size.empty() ? "7680x4320" : arguments.size, format_of(arguments), "--size");
    return needs_pixels ? subject_of(spec, {}, as_jpeg) : Subject{spec};
  }
  const std::string& path = file_of(arguments);
  if (!needs_pixels) return {ImageReader(path, arguments.reading).info().spec};
  if (!as_jpeg || !is_jpeg(path)) {
    Image pixels = read_one(path, arguments.reading);
    return as_jpeg ? subject_of(pixels.spec(), pixels, true) : Subject{pixels.spec(), std::move(pixels)};
  }
  ImageReader reader(path);
  Subject subject{reader.info().spec, reads == Request::Reads::pixels ? reader.read() : Image()};
  std::ignore = reader.content(subject.jpeg);
  return subject;
}

Memory memory_named(const std::string& name) {
  const std::vector<std::string> memories{"pageable", "pinned", "device"};
  return static_cast<Memory>(as_usage([&] { return core::index_of(name, memories, "kind of memory"); }));
}

Placement placement_of(const Arguments& arguments, Memory otherwise) {
  const Memory input = arguments.data.empty()       ? otherwise
                       : counts_decoding(arguments) ? Memory::pageable
                                                    : memory_named(arguments.data);
  const Memory results = arguments.results.empty() ? input : memory_named(arguments.results);
  return {{input, arguments.device}, {results, arguments.device}, arguments.batch};
}

std::string text_of(const Subject& subject, const Placement& placement) {
  const std::string images =
      (placement.batch > 1 ? fmt::format("batches of {} of ", placement.batch) : "") + subject.spec.name();
  const std::string_view results = to_string(placement.results.memory);
  if (!subject.jpeg.empty())
    return fmt::format("{} from {} of JPEG to {} memory", images, core::size_text(subject.jpeg.size()), results);
  if (placement.input.memory == placement.results.memory) return fmt::format("{} in {} memory", images, results);
  return fmt::format("{} from {} to {} memory", images, to_string(placement.input.memory), results);
}

ExplainOptions explain_options(const Request& request, const Subject& subject, const Placement& placement) {
  ExplainOptions options{.memory = placement.input.memory,
                         .with = request.specs(),
                         .result_memory = placement.results.memory,
                         .batch = placement.batch,
                         .source = subject.source(),
                         .shrink_on_load = request.shrink_on_load};
  for (const std::string& name : missing_inputs(request)) options.with.push_back({name, subject.spec});
  return options;
}

std::vector<std::string> missing_inputs(const Request& request) {
  std::vector<std::string> names = request.pipeline.inputs();
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(request.names, name, core::lowercase) != 0; });
  return names;
}

FurtherInputs::FurtherInputs(const Request& request, const ImageSpec& spec)
    : names_(missing_inputs(request)), options_(request.run_options()) {
  for (const std::string& name : names_)
    options_.with.push_back({name, images_.emplace_back(apps::noise(spec, options_.with.size() + 3))});
}

}  // namespace pixlane::cli
