// Taking one input through the pipeline to its outputs. Whatever can be refused is, before any pixel is decoded.
#include "apps/cli/run/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/process.hpp"
#include "apps/cli/run/video_colors.hpp"
#include "pixlane/frame_queue.hpp"

namespace pixlane::cli {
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
  Conversion(const Batch& batch, const Input& input, Image& buffer)
      : batch_(batch),
        input_(input),
        buffer_(buffer),
        source_(input.path, batch.raw, read_options(batch.arguments, batch.console)),
        range_(PageRange::of(source_, batch.arguments.page)) {
    if (source_.pages && range_.end > range_.count)
      throw FileError(fmt::format("{} has only {} page(s)", in_quotes(input.path), range_.count));
  }

  bool run() { return source_.pages ? run_pages(*source_.pages) : run_frames(*source_.frames); }

 private:
  [[nodiscard]] ImageSpec result_of(const Pipeline& pipeline, const ImageSpec& input) const {
    return pipeline.output_spec(input, batch_.request.specs());
  }

  // The first call also settles the destination, whose format on standard output can depend on the result.
  Route route_from(const ImageSpec& input) {
    const bool video = source_.frames.has_value();
    Route route{input, batch_.request.pipeline, {}};
    const bool decodes = video && needs_rgb(route.pipeline, input, batch_.request.specs(), !batch_.raw);
    if (decodes) route.pipeline = color(ColorModel::rgb).then(route.pipeline);
    route.output = result_of(route.pipeline, input);
    if (!destination_) {
      const std::string same = !video ? source_.pages->format() : batch_.raw ? "raw" : "y4m";
      destination_.emplace(batch_.arguments, batch_.names, input_, range_,
                           route.output.format.is_table() ? "csv" : same);
    }
    const std::string format = destination_->format();
    if (format == "Y4M" || (format == "raw" && decodes)) {
      route.pipeline = route.pipeline | back_to_video(route.output.format, input.format, format == "Y4M");
      route.output = result_of(route.pipeline, input);
    }
    destination_->check(route.output);
    check_pixels(route);
    route.working_bytes = batch_.engine.working_memory(route.pipeline, input, batch_.request.specs());
    check_memory(route);
    if (format == "raw" && route.output != input)
      batch_.console.notice(fmt::format("the raw frames from {} are {}", in_quotes(input_.path), route.output.name()));
    return route;
  }

  void check_pixels(const Route& route) const {
    const std::uint64_t most = batch_.arguments.max_pixels.value_or(default_max_pixels);
    if (static_cast<std::uint64_t>(route.output.width) * route.output.height > most) {
      throw Error(fmt::format("a result of {} is more than the limit of {} pixels; --max-pixels raises that",
                              route.output.name(), most));
    }
  }

  void check_memory(const Route& route) const {
    const std::uint64_t bytes = route.input.bytes() + route.output.bytes() + route.working_bytes;
    if (bytes > batch_.memory) {
      throw Error(fmt::format(
          "an input of {}, its result of {} and the work between them need {} MiB of memory, and {} MiB are available",
          route.input.name(), route.output.name(), bytes >> 20, batch_.memory >> 20));
    }
  }

  void print(const Timings& timings) const {
    if (!batch_.arguments.print_timings) return;
    batch_.console.line(fmt::format("{}: {}, upload {:.3f} ms, compute {:.3f} ms, download {:.3f} ms, total {:.3f} ms",
                                    input_.path, to_string(timings.backend), timings.upload_ms, timings.compute_ms,
                                    timings.download_ms, timings.total_ms));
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
    destination_->options().big_tiff = !batch_.names.one_for_each_page() && bytes >= big_tiff_bytes;
    if (batch_.alone && routes.size() > 1) batch_.console.start_progress(routes.size(), "pages");
    bool worked = false;
    for (int page = range_.first; page < range_.end; ++page) {
      const bool wanted = !destination_->has(page);
      if (wanted) run_page(reader, page, routes[page - range_.first]);
      if (batch_.alone) batch_.console.advance(wanted);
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
    RunOptions options = batch_.request.run_options();
    options.timings = batch_.arguments.print_timings ? &timings : nullptr;
    // The buffers outlast their shares of the budget, so together they take at most a quarter of the memory.
    const bool reuses = route.input.bytes() <= batch_.memory / 8 / batch_.threads;
    const Image result = reuses
                             ? batch_.engine.run(route.pipeline, read_into_buffer(reader, page, route.input), options)
                             : batch_.engine.run(route.pipeline, reader.read(page), options);
    destination_->add(page, result, reader.info(page).metadata.after(route.pipeline, route.input, route.output));
    print(timings);
  }

  // One thread reads frames and this one writes them, while the queue computes.
  bool run_frames(VideoReader& reader) {
    const Route route = route_from(reader.spec());
    destination_->options().video = reader.info().after(route.pipeline, route.input, batch_.request.specs());
    destination_->options().big_tiff = !batch_.names.one_for_each_page();
    constexpr std::uint64_t most_frames = 6;
    const std::uint64_t frames = std::clamp<std::uint64_t>(batch_.memory / 2 / route.memory(), 1, most_frames);
    const MemoryBudget::Share share(batch_.budget, frames * route.memory());
    FrameQueue queue(
        batch_.engine, route.pipeline,
        {.capacity = frames, .with = batch_.request.run_options().with, .timings = batch_.arguments.print_timings});
    if (batch_.alone) batch_.console.start_progress(0, "frames");
    ReadingThread reading([&] { feed(reader, queue); });
    bool worked = false;
    try {
      for (int page = range_.first; const std::optional<FrameResult> result = queue.next(); ++page) {
        if (result->error) std::rethrow_exception(result->error);
        const bool wanted = !destination_->has(page);
        if (wanted) destination_->add(page, result->image, {});
        print(result->timings);
        if (batch_.alone) batch_.console.advance();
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
        throw FileError(fmt::format("{} has only {} frame(s)", in_quotes(input_.path), page));
      if (!frame || (page >= range_.first && !queue.submit(std::move(*frame)))) return;
    }
  }

  const Batch& batch_;
  const Input& input_;
  Image& buffer_;
  OpenInput source_;
  PageRange range_;
  std::optional<Destination> destination_;
};

}  // namespace

bool convert_input(const Batch& batch, const Input& input, Image& buffer) {
  const bool done =
      batch.arguments.skip_existing && !batch.names.one_for_each_page() && is_written(batch.names.name(input));
  return !done && Conversion(batch, input, buffer).run();
}

}  // namespace pixlane::cli
