// Taking one input through the pipeline to its outputs. Whatever can be refused is, before any pixel is decoded.
#include "io/convert/conversion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "io/convert/page_source.hpp"
#include "io/convert/video_colors.hpp"
#include "pixlane/frame_queue.hpp"
#include "support/printable.hpp"
#include "support/reading_thread.hpp"

namespace pixlane::converting {
namespace {

// One result of a route.
struct Branch {
  Pipeline pipeline;
  ImageSpec output;
};

// The checked way from one size and format of input to the destinations.
struct Route {
  ImageSpec input;
  Pipeline pipeline{};
  std::vector<Branch> branches{};
  std::uint64_t working_bytes = 0;

  [[nodiscard]] std::uint64_t output_bytes() const {
    std::uint64_t bytes = 0;
    for (const Branch& branch : branches) bytes += branch.output.bytes();
    return bytes;
  }
  // Turning, decoding and encoding can each take a second copy.
  [[nodiscard]] std::uint64_t memory() const { return 2 * (input.bytes() + output_bytes()) + working_bytes; }
};

std::vector<Pipeline> branches_of(const Pipeline& pipeline) {
  std::vector<Pipeline> branches;
  for (const std::string& name : pipeline.results()) branches.push_back(pipeline.only(name));
  return branches.empty() ? std::vector{pipeline} : branches;
}

// In the order of the pipeline's results.
std::vector<Image> images_of(Results results, const Pipeline& pipeline) {
  std::vector<Image> images;
  for (const std::string& name : pipeline.results()) images.push_back(std::move(results.at(name)));
  return images;
}

class Conversion {
 public:
  Conversion(const Batch& batch, const InputFile& input, core::LargeBuffer& buffer)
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

  Route route_from(const ImageSpec& input) {
    const auto reads_no_frame = [&](const Pipeline& branch) {
      return needs_rgb(branch, input, batch_.specs, !batch_.options.raw);
    };
    const bool decodes = source_.frames && std::ranges::any_of(branches_of(batch_.pipeline), reads_no_frame);
    const Pipeline whole = decodes ? color(ColorModel::rgb).then(batch_.pipeline) : batch_.pipeline;
    const std::vector<std::string> names = whole.results();
    Route route{input};
    std::vector<NamedPipeline> results;
    for (const Pipeline& pipeline : branches_of(whole)) {
      const std::size_t index = route.branches.size();
      route.pipeline = route.branches.emplace_back(branch_to(index, pipeline, input, decodes)).pipeline;
      if (!names.empty()) results.push_back({"result" + std::to_string(index), route.pipeline});
    }
    if (!names.empty()) route.pipeline = output(results);
    route.working_bytes = batch_.engine.working_memory(route.pipeline, input, batch_.specs);
    check_memory(route);
    return route;
  }

  // The first call also settles the destination, whose format on standard output can depend on the result.
  Branch branch_to(std::size_t index, const Pipeline& pipeline, const ImageSpec& input, bool decodes) {
    Branch branch{pipeline, result_of(pipeline, input)};
    if (destinations_.size() == index) {
      const std::string same = source_.pages ? source_.pages->format() : batch_.options.raw ? "raw" : "y4m";
      destinations_.emplace_back(batch_.options, batch_.names[index], input_, range_,
                                 branch.output.format.is_table() ? "csv" : same);
    }
    const std::string format = destinations_[index].format();
    if (format == "Y4M" || (format == "raw" && decodes)) {
      branch.pipeline = pipeline | back_to_video(branch.output.format, input.format, format == "Y4M");
      branch.output = result_of(branch.pipeline, input);
    }
    destinations_[index].check(branch.output);
    check_pixels(branch.output);
    if (format == "raw" && branch.output != input && batch_.options.notice)
      batch_.options.notice(
          fmt::format("the raw frames from {} are {}", core::in_quotes(input_.path), branch.output.name()));
    return branch;
  }

  void check_pixels(const ImageSpec& result) const {
    const std::uint64_t most = batch_.options.reading.max_pixels.value_or(default_max_pixels);
    if (static_cast<std::uint64_t>(result.width) * result.height > most) {
      throw Error(fmt::format("a result of {} is more than the limit of {} pixels; --max-pixels raises that",
                              result.name(), most));
    }
  }

  [[nodiscard]] bool wants(int page) const {
    return !std::ranges::all_of(destinations_, [&](const Destination& destination) { return destination.has(page); });
  }

  void finish() {
    for (Destination& destination : destinations_) destination.finish();
  }

  void check_memory(const Route& route) const {
    const std::uint64_t bytes = route.input.bytes() + route.output_bytes() + route.working_bytes;
    if (bytes > batch_.budget.available()) {
      throw Error(fmt::format(
          "an input of {}, its result of {} and the work between them need {} MiB of memory, and {} MiB are available",
          route.input.name(), route.branches[0].output.name(), bytes >> 20, batch_.budget.available() >> 20));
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
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      std::uint64_t bytes = 0;
      for (const Route& route : routes) bytes += route.branches[i].output.bytes();
      destinations_[i].writing().big_tiff = !batch_.names[i].one_for_each_page() && bytes >= big_tiff_bytes;
    }
    report(range_.first);
    bool worked = false;
    for (int page = range_.first; page < range_.end; ++page) {
      const bool wanted = wants(page);
      if (wanted) run_page(reader, page, routes[page - range_.first]);
      if (!wanted) report(page + 1, true);
      worked = worked || wanted;
    }
    finish();
    return worked;
  }

  void run_page(ImageReader& reader, int page, const Route& route) {
    const MemoryBudget::Share share(batch_.budget, route.memory());
    Timings timings;
    const RunOptions options{.with = batch_.options.with,
                             .timings = batch_.options.timings ? &timings : nullptr,
                             .shrink_on_load = batch_.options.shrink_on_load,
                             .callers = static_cast<int>(batch_.threads)};
    std::vector<Image> results(route.branches.size());
    std::vector<NamedImages> outputs;
    const std::vector<std::string> names = route.pipeline.results();
    const auto name_of = [&](std::size_t i) { return names.empty() ? std::string_view() : names[i]; };
    for (std::size_t i = 0; i < results.size(); ++i) {
      const ImageSpec& spec = route.branches[i].output;
      if (!spec.is_object_table()) outputs.push_back({name_of(i), results[i] = Image(spec)});
    }
    Tables tables = batch_.engine.run_into(route.pipeline, PageSource(reader, page, buffer_), outputs, options);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].empty()) results[i] = std::move(tables.find(name_of(i))->second[0]);
    }
    // The buffers outlast their shares of the budget, so together they take at most a quarter of the memory.
    if (buffer_.capacity() > batch_.budget.available() / 4 / batch_.threads) buffer_.release();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Branch& branch = route.branches[i];
      if (!destinations_[i].has(page))
        destinations_[i].add(page, results[i],
                             reader.info(page).metadata.after(branch.pipeline, route.input, branch.output));
    }
    report(page + 1, false, &timings);
  }

  // One thread reads frames and this one writes them, while the queue computes.
  bool run_frames(VideoReader& reader) {
    const Route route = route_from(reader.spec());
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      destinations_[i].writing().video = reader.info().after(route.branches[i].pipeline, route.input, batch_.specs);
      destinations_[i].writing().big_tiff = !batch_.names[i].one_for_each_page();
    }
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
      for (int page = range_.first; std::optional<FrameResult> result = queue.next(); ++page) {
        if (result->error) std::rethrow_exception(result->error);
        const bool wanted = wants(page);
        std::vector<Image> results = images_of(std::move(result->results), route.pipeline);
        if (results.empty()) results.push_back(std::move(result->image));
        for (std::size_t i = 0; i < results.size(); ++i) {
          if (!destinations_[i].has(page)) destinations_[i].add(page, results[i], {});
        }
        report(page + 1, !wanted, &result->timings);
        worked = worked || wanted;
      }
    } catch (...) {
      queue.cancel();
      throw;
    }
    reading.finish();
    finish();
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
  core::LargeBuffer& buffer_;
  InputReader source_;
  PageRange range_;
  std::deque<Destination> destinations_;  // For each result.
};

}  // namespace

bool convert_input(const Batch& batch, const InputFile& input, core::LargeBuffer& buffer) {
  const auto has_all = [&](const OutputNames& names) {
    return !names.one_for_each_page() && is_written(names.name(input));
  };
  const bool done = batch.options.skip_existing && std::ranges::all_of(batch.names, has_all);
  return !done && Conversion(batch, input, buffer).run();
}

}  // namespace pixlane::converting
