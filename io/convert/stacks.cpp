// Folding the pages or frames of inputs, which are decoded one at a time.
#include <fmt/core.h>

#include <algorithm>

#include "io/convert/conversion.hpp"
#include "io/convert/outputs.hpp"
#include "io/convert/page_source.hpp"
#include "pixlane/projection.hpp"

namespace pixlane::converting {
namespace {

class Stacks {
 public:
  Stacks(const Batch& batch, std::span<const InputFile> inputs, core::LargeBuffer& buffer)
      : batch_(batch),
        others_(inputs.subspan(1)),
        buffer_(buffer),
        first_(inputs[0], batch.options),
        stacks_(stacks_of_first()),
        outputs_(batch, first_, PageRange(static_cast<int>(stacks_.size()))) {}

  bool run() {
    std::vector<int> first_pages;
    for (const std::vector<int>& pages : stacks_) {
      first_pages.push_back(pages[0]);
      // The pages of other files are not known yet.
      if (first_.reader.pages && others_.empty()) progress_.total += static_cast<int>(pages.size());
    }
    const std::vector<Route> routes =
        first_.reader.pages ? outputs_.routes_from(first_pages) : std::vector{outputs_.route_from_video()};
    batch_.report(progress_);
    bool worked = false;
    for (int index = 0; index < std::ssize(stacks_); ++index) {
      if (!outputs_.wants(index)) continue;
      fold(index, routes[index]);
      worked = true;
    }
    outputs_.finish();
    return worked;
  }

 private:
  // The wanted pages of each.
  std::vector<std::vector<int>> stacks_of_first() {
    const std::string axis = projected_axis(batch_.pipeline);
    if (axis.empty()) return {first_.range.listed()};
    if (!others_.empty() || !first_.reader.pages)
      throw PipelineError(
          fmt::format("project(axis={}): only one ImageJ file names its axes; without axis=, all is folded", axis));
    std::vector<std::vector<int>> stacks = first_.reader.pages->stacks(axis);
    for (std::vector<int>& pages : stacks) std::erase_if(pages, [&](int page) { return !first_.range.has(page); });
    std::erase(stacks, std::vector<int>());
    return stacks;
  }

  void fold(int index, const Route& route) {
    const std::vector<int>& pages = stacks_[index];
    const std::size_t slices = pages.size() * (others_.size() + 1);
    // A sum is two floats, before and after each slice.
    const std::uint64_t held = keeps_slices(route.pipeline) ? slices : 4 * sizeof(float);
    const MemoryBudget::Share share(batch_.budget, route.memory() + held * route.input.bytes());
    Projection projection(batch_.engine, route.pipeline, slices);
    add(projection, first_, pages);
    for (const InputFile& file : others_) {
      InputPages other(file, batch_.options);
      add(projection, other, other.range.listed());
    }
    batch_.trim(buffer_);
    std::vector<Image> results = route.results([&](const std::vector<NamedImages>& places) {
      return projection.run_into(places, {.with = batch_.options.with});
    });
    outputs_.add(index, route, std::move(results),
                 first_.reader.pages ? first_.reader.pages->info(pages[0]).metadata : Metadata{});
  }

  void add(Projection& projection, InputPages& input, const std::vector<int>& pages) {
    const auto add_one = [&](const auto& slice) {
      Timings timings;
      projection.add(slice, batch_.run_options(timings));
      ++progress_.done;
      batch_.report(progress_, &timings);
      return true;
    };
    try {
      if (input.reader.frames) return input.each_frame([&](const Image& frame) { return add_one(frame.view()); });
      for (const int page : pages) add_one(PageSource(*input.reader.pages, page, buffer_));
    } catch (const ImageError& error) {
      if (others_.empty()) throw;
      throw ImageError(fmt::format("{}: {}", core::printable(input.file.path), error.what()));
    }
  }

  const Batch& batch_;
  std::span<const InputFile> others_;
  core::LargeBuffer& buffer_;
  InputPages first_;
  std::vector<std::vector<int>> stacks_;
  Outputs outputs_;
  PageProgress progress_{first_.file.path};
};

}  // namespace

bool convert_stacks(const Batch& batch, std::span<const InputFile> inputs, core::LargeBuffer& buffer) {
  return Stacks(batch, inputs, buffer).run();
}

}  // namespace pixlane::converting
