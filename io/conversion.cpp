// Taking one input through the pipeline to its outputs. Whatever can be refused is, before any pixel is decoded.
#include "io/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/video_colors.hpp"
#include "pixlane/frame_queue.hpp"
#include "support/printable.hpp"
#include "support/reading_thread.hpp"

namespace pixlane::converting {
namespace {

// The checked way from one size and format of input to the destination.
struct Route {
  ImageSpec input;
  Pipeline pipeline;
  ImageSpec output;
  std::uint64_t working_bytes = 0;

  // Turning, decoding and encoding can each take a second copy.
  [[nodiscard]] std::uint64_t memory() const { return 2 * (input.bytes() + output.bytes()) + working_bytes; }
};

class Conversion {
 public:
  Conversion(const Batch& batch, const InputFile& input, Image& buffer)
      : batch_(batch),
        input_(input),
        buffer_(buffer),
        source_(input.path, batch.options.raw, batch.options.reading),
        range_(PageRange::of(source_, batch.options.page)) {
    if (source_.pages && range_.end > range_.count)
      throw FileError(fmt::format("{} has only {} page(s)", core::in_quotes(input.path), range_.count));
  }

  bool run() { return source_.pages ? run_pages(*source_.pages) : run_frames(*source_.frames); }

 private:
  [[nodiscard]] ImageSpec result_of(const Pipeline& pipeline, const ImageSpec& input) const {
    return pipeline.output_spec(input, batch_.specs);
  }

  // The first call also settles the destination, whose format on standard output can depend on the result.
  Route route_from(const ImageSpec& input) {
    const bool video = source_.frames.has_value();
    Route route{input, batch_.pipeline, {}};
    const bool decodes = video && needs_rgb(route.pipeline, input, batch_.specs, !batch_.options.raw);
    if (decodes) route.pipeline = color(ColorModel::rgb).then(route.pipeline);
    route.output = result_of(route.pipeline, input);
    if (!destination_) {
      const std::string same = !video ? source_.pages->format() : batch_.options.raw ? "raw" : "y4m";
      destination_.emplace(batch_.options, batch_.names, input_, range_, route.output.format.is_table() ? "csv" : same);
    }
    const std::string format = destination_->format();
    if (format == "Y4M" || (format == "raw" && decodes)) {
      route.pipeline = route.pipeline | back_to_video(route.output.format, input.format, format == "Y4M");
      route.output = result_of(route.pipeline, input);
    }
    destination_->check(route.output);
    check_pixels(route);
    route.working_bytes = batch_.engine.working_memory(route.pipeline, input, batch_.specs);
    check_memory(route);
    if (format == "raw" && route.output != input && batch_.options.notice)
      batch_.options.notice(
          fmt::format("the raw frames from {} are {}", core::in_quotes(input_.path), route.output.name()));
    return route;
  }

  void check_pixels(const Route& route) const {
    const std::uint64_t most = batch_.options.reading.max_pixels.value_or(default_max_pixels);
    if (static_cast<std::uint64_t>(route.output.width) * route.output.height > most) {
      throw Error(fmt::format("a result of {} is more than the limit of {} pixels; --max-pixels raises that",
                              route.output.name(), most));
    }
  }

  void check_memory(const Route& route) const {
    const std::uint64_t bytes = route.input.bytes() + route.output.bytes() + route.working_bytes;
    if (bytes > batch_.budget.available()) {
      throw Error(fmt::format(
          "an input of {}, its result of {} and the work between them need {} MiB of memory, and {} MiB are available",
          route.input.name(), route.output.name(), bytes >> 20, batch_.budget.available() >> 20));
    }
  }

  // Says that the work has come as far as `next_page`.
  void report(int next_page, bool skipped = false, const Timings* timings = nullptr) const {
    if (!batch_.options.progress) return;
    PageProgress progress{input_.path, next_page - range_.first, source_.pages ? range_.end - range_.first : 0,
                          skipped};
    if (timings != nullptr && batch_.options.timings) progress.timings = *timings;
    batch_.options.progress(progress);
  }

  // One for each wanted page.
  std::vector<Route> routes_of(ImageReader& reader) {
    std::vector<Route> routes;
    for (int page = range_.first; page < range_.end; ++page) {
      const ImageSpec spec = reader.info(page).spec;
      // What is available depends on what the other files hold just now.
      const MemoryBudget::Share share(batch_.budget, 2 * spec.bytes());
      reader.check_limits(page);
      routes.push_back(!routes.empty() && routes.back().input == spec ? routes.back() : route_from(spec));
    }
    return routes;
  }

  bool run_pages(ImageReader& reader) {
    const std::vector<Route> routes = routes_of(reader);
    std::uint64_t bytes = 0;
    for (const Route& route : routes) bytes += route.output.bytes();
    destination_->writing().big_tiff = !batch_.names.one_for_each_page() && bytes >= big_tiff_bytes;
    report(range_.first);
    bool worked = false;
    for (int page = range_.first; page < range_.end; ++page) {
      const bool wanted = !destination_->has(page);
      if (wanted) run_page(reader, page, routes[page - range_.first]);
      if (!wanted) report(page + 1, true);
      worked = worked || wanted;
    }
    destination_->finish();
    return worked;
  }

  ImageView read_into_buffer(ImageReader& reader, int page, const ImageSpec& spec) {
    if (buffer_.spec().bytes() < spec.bytes()) {
      buffer_ = {};
      // Room to spare costs nothing until it is used, and saves starting again for a slightly larger image.
      buffer_ = Image({spec.width, std::min(2 * spec.height, max_side), spec.format});
    }
    const ImageView view(buffer_.bytes(), spec);
    reader.read(page, view);
    return view;
  }

  void run_page(ImageReader& reader, int page, const Route& route) {
    const MemoryBudget::Share share(batch_.budget, route.memory());
    Timings timings;
    RunOptions options{.with = batch_.options.with};
    options.timings = batch_.options.timings ? &timings : nullptr;
    // The buffers outlast their shares of the budget, so together they take at most a quarter of the memory.
    const bool reuses = route.input.bytes() <= batch_.budget.available() / 8 / batch_.threads;
    const Image result = reuses
                             ? batch_.engine.run(route.pipeline, read_into_buffer(reader, page, route.input), options)
                             : batch_.engine.run(route.pipeline, reader.read(page), options);
    destination_->add(page, result, reader.info(page).metadata.after(route.pipeline, route.input, route.output));
    report(page + 1, false, &timings);
  }

  // One thread reads frames and this one writes them, while the queue computes.
  bool run_frames(VideoReader& reader) {
    const Route route = route_from(reader.spec());
    destination_->writing().video = reader.info().after(route.pipeline, route.input, batch_.specs);
    destination_->writing().big_tiff = !batch_.names.one_for_each_page();
    constexpr std::uint64_t most_frames = 6;
    const std::uint64_t frames =
        std::clamp<std::uint64_t>(batch_.budget.available() / 2 / route.memory(), 1, most_frames);
    const MemoryBudget::Share share(batch_.budget, frames * route.memory());
    FrameQueue queue(batch_.engine, route.pipeline,
                     {.capacity = frames, .with = batch_.options.with, .timings = batch_.options.timings});
    report(range_.first);
    core::ReadingThread reading([&] { feed(reader, queue); });
    bool worked = false;
    try {
      for (int page = range_.first; const std::optional<FrameResult> result = queue.next(); ++page) {
        if (result->error) std::rethrow_exception(result->error);
        const bool wanted = !destination_->has(page);
        if (wanted) destination_->add(page, result->image, {});
        report(page + 1, !wanted, &result->timings);
        worked = worked || wanted;
      }
    } catch (...) {
      queue.cancel();
      throw;
    }
    reading.finish();
    destination_->finish();
    return worked;
  }

  void feed(VideoReader& reader, FrameQueue& queue) const {
    const std::unique_ptr<FrameQueue, void (*)(FrameQueue*)> closer(&queue, [](FrameQueue* open) { open->close(); });
    for (int page = 0; page < range_.end; ++page) {
      std::optional<Image> frame = reader.read();
      if (!frame && page <= range_.first)
        throw FileError(fmt::format("{} has only {} frame(s)", core::in_quotes(input_.path), page));
      if (!frame || (page >= range_.first && !queue.submit(std::move(*frame)))) return;
    }
  }

  const Batch& batch_;
  const InputFile& input_;
  Image& buffer_;
  InputReader source_;
  PageRange range_;
  std::optional<Destination> destination_;
};

}  // namespace

bool convert_input(const Batch& batch, const InputFile& input, Image& buffer) {
  const bool done =
      batch.options.skip_existing && !batch.names.one_for_each_page() && is_written(batch.names.name(input));
  return !done && Conversion(batch, input, buffer).run();
}

}  // namespace pixlane::converting
