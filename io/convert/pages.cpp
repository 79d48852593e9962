// Taking each page or frame of an input through the pipeline.
#include <algorithm>

#include "io/convert/conversion.hpp"
#include "io/convert/outputs.hpp"
#include "io/convert/page_source.hpp"
#include "pixlane/frame_queue.hpp"
#include "support/files/reading_thread.hpp"

namespace pixlane::converting {
namespace {

// In the order of the pipeline's results.
std::vector<Image> images_of(FrameResult& frame, const Pipeline& pipeline) {
  std::vector<Image> images;
  for (const std::string& name : pipeline.results()) images.push_back(std::move(frame.results.at(name)));
  if (images.empty()) images.push_back(std::move(frame.image));
  return images;
}

bool run_pages(const Batch& batch, InputPages& input, Outputs& outputs, core::LargeBuffer& buffer) {
  ImageReader& reader = *input.reader.pages;
  const std::vector<int> pages = input.range.listed();
  const std::vector<Route> routes = outputs.routes_from(pages);
  const auto total = static_cast<int>(pages.size());
  batch.report({input.file.path, 0, total});
  bool worked = false;
  for (int i = 0; i < total; ++i) {
    if (!outputs.wants(pages[i])) {
      batch.report({input.file.path, i + 1, total, true});
      continue;
    }
    const MemoryBudget::Share share(batch.budget, routes[i].memory());
    Timings timings;
    if (routes[i].stream) {
      outputs.stream(pages[i], routes[i], timings);
    } else {
      std::vector<Image> results = routes[i].results([&](const std::vector<NamedImages>& places) {
        return batch.engine.run_into(routes[i].pipeline, PageSource(reader, pages[i], buffer), places,
                                     batch.run_options(timings));
      });
      batch.trim(buffer);
      outputs.add(pages[i], routes[i], std::move(results), reader.info(pages[i]).metadata);
    }
    batch.report({input.file.path, i + 1, total}, &timings);
    worked = true;
  }
  return worked;
}

// One thread reads frames and this one writes them, while the queue computes.
bool run_frames(const Batch& batch, InputPages& input, Outputs& outputs) {
  const Route route = outputs.route_from_video();
  constexpr std::uint64_t most_frames = 6;
  const std::uint64_t frames = std::clamp<std::uint64_t>(batch.budget.available() / 2 / route.memory(), 1, most_frames);
  const MemoryBudget::Share share(batch.budget, frames * route.memory());
  FrameQueue queue(batch.engine, route.pipeline,
                   {.capacity = frames, .with = batch.options.with, .timings = batch.options.timings});
  batch.report({input.file.path});
  core::ReadingThread reading([&] {
    const std::unique_ptr<FrameQueue, void (*)(FrameQueue*)> closer(&queue, [](FrameQueue* open) { open->close(); });
    input.each_frame([&](Image frame) { return queue.submit(std::move(frame)).has_value(); });
  });
  bool worked = false;
  try {
    for (int page = 0, done = 1; std::optional<FrameResult> result = queue.next(); ++page, ++done) {
      if (result->error) std::rethrow_exception(result->error);
      while (!input.range.has(page)) ++page;
      const bool wanted = outputs.wants(page);
      outputs.add(page, route, images_of(*result, route.pipeline), {});
      batch.report({input.file.path, done, 0, !wanted}, &result->timings);
      worked = worked || wanted;
    }
  } catch (...) {
    queue.cancel();
    throw;
  }
  reading.finish();
  return worked;
}

}  // namespace

bool convert_pages(const Batch& batch, const InputFile& input, core::LargeBuffer& buffer) {
  InputPages pages(input, batch.options);
  Outputs outputs(batch, pages, pages.range);
  const bool worked = pages.reader.pages ? run_pages(batch, pages, outputs, buffer) : run_frames(batch, pages, outputs);
  outputs.finish();
  return worked;
}

}  // namespace pixlane::converting
