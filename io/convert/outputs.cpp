// The results of one input: the checked way to them, and their files.
#include "io/convert/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/convert/video_colors.hpp"
#include "io/metadata/no_data.hpp"
#include "pixlane/projection.hpp"
#include "pixlane/stages.hpp"

namespace pixlane::converting {
namespace {

// Pages that are alike in this share a route.
struct Storage {
  ImageSpec spec;
  int bands = 0;
  codecs::Access access{};
  int block_width = 0;
  int block_height = 0;
  bool mixes_bands = false;
  int orientation = 1;

  friend bool operator==(const Storage&, const Storage&) = default;
};

std::vector<Pipeline> branches_of(const Pipeline& pipeline) {
  std::vector<Pipeline> branches;
  for (const std::string& name : pipeline.results()) branches.push_back(pipeline.only(name));
  return branches.empty() ? std::vector{pipeline} : branches;
}

}  // namespace

Route Outputs::route_from(const ImageSpec& input, int bands) {
  const auto reads_no_frame = [&](const Pipeline& branch) {
    return needs_rgb(branch, input, batch_.specs, !batch_.options.raw);
  };
  const bool decodes = input_.reader.frames && !batch_.options.reading.keep_yuv &&
                       std::ranges::any_of(branches_of(batch_.pipeline), reads_no_frame);
  const Pipeline whole = decodes ? color(ColorModel::rgb).then(batch_.pipeline) : batch_.pipeline;
  const std::vector<std::string> names = whole.results();
  Route route{input, bands};
  std::vector<NamedPipeline> results;
  for (const Pipeline& pipeline : branches_of(whole)) {
    const std::size_t index = route.branches.size();
    route.pipeline = route.branches.emplace_back(branch_to(index, pipeline, route, decodes)).pipeline;
    if (!names.empty()) results.push_back({"result" + std::to_string(index), route.pipeline});
  }
  if (!names.empty()) route.pipeline = output(results);
  return route;
}

// The first call also settles the destination, whose format on standard output can depend on the result.
Branch Outputs::branch_to(std::size_t index, const Pipeline& pipeline, const Route& route, bool decodes) {
  const ImageSpec& input = route.input;
  const bool keeps_yuv = batch_.options.reading.keep_yuv;
  Branch branch{pipeline, result_of(pipeline, input)};
  if (destinations_.size() == index) {
    const std::string same = input_.reader.pages ? input_.reader.pages->format() : batch_.options.raw ? "raw" : "y4m";
    destinations_.emplace_back(batch_, batch_.names[index], input_.file, pages_,
                               branch.output.format.is_table() ? "csv" : same);
  }
  const std::string format = destinations_[index].format();
  if (format == "Y4M" || (format == "raw" && decodes)) {
    branch.pipeline = pipeline | back_to_video(branch.output.format, input.format, format == "Y4M", keeps_yuv);
    branch.output = result_of(branch.pipeline, input);
  }
  ImageSpec written = branch.output;
  branch.is_packed_as_yuyv = format == "raw" && keeps_yuv && input.format.color == ColorModel::yuyv &&
                             written.format.color == ColorModel::i422 && written.format.bits() == 8 &&
                             written.width % 2 == 0;
  if (branch.is_packed_as_yuyv) written.format.color = ColorModel::yuyv;
  destinations_[index].check(written, route.bands);
  check_pixels(written, input);
  if (format == "raw" && written != input && batch_.options.notice)
    batch_.options.notice(
        fmt::format("the raw frames from {} are {}", core::in_quotes(input_.file.path), written.name()));
  return branch;
}

// An input past the usual limit is streamed, and may have a result of twice its pixels.
void Outputs::check_pixels(const ImageSpec& result, const ImageSpec& input) const {
  const std::uint64_t most =
      batch_.options.reading.max_pixels.value_or(std::max(default_max_pixels, 2 * codecs::pixels_of(input)));
  if (codecs::pixels_of(result) > most) {
    throw Error(fmt::format("a result of {} is more than the limit of {} pixels; --max-pixels raises that",
                            result.name(), most));
  }
}

streaming::Need Outputs::writers_need(const Route& route) const {
  streaming::Need need;
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    const ImageSpec& result = route.branches[i].output;
    const std::uint64_t bytes = destinations_[i].working_memory(result);
    // A writer's own buffers can outweigh a small page, but not the tallest.
    const ImageSpec tallest{result.width, max_side, result.format};
    if (bytes > need.bytes && destinations_[i].working_memory(tallest) >= tallest.bytes())
      need.reason = fmt::format("this {} file can only be written whole", destinations_[i].format());
    need.bytes += bytes;
  }
  return need;
}

std::vector<Route> Outputs::routes_from(std::span<const int> input_pages) {
  codecs::Reader& reader = input_.reader.pages->inner();
  std::vector<Route> routes;
  std::optional<Storage> last;
  for (const int page : input_pages) {
    const Storage storage = reader.with_page(page, [&](codecs::StoredPage& own) {
      const codecs::Header& header = own.header();
      // What is available depends on what the other files hold just now.
      const MemoryBudget::Share share(batch_.budget,
                                      reader.gives_parts(own) ? header.working_bytes : 2 * header.spec.bytes());
      reader.check_convertible(own);
      return Storage{reader.info(own).spec, header.bands,       header.access,     header.block_width,
                     header.block_height,   header.mixes_bands, header.orientation};
    });
    if (std::exchange(last, storage) == storage) {
      routes.push_back(routes.back());
      continue;
    }
    Route& route = routes.emplace_back(route_from(storage.spec, storage.bands));
    settle_memory(route, batch_, reader, page, writers_need(route));
  }
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    if (batch_.names[i].one_for_each_page()) continue;
    std::uint64_t bytes = 0;
    for (const Route& route : routes) bytes += route.branches[i].output.bytes() * std::max(route.bands, 1);
    WriteOptions& writing = destinations_[i].writing();
    writing.big_tiff = writing.big_tiff || codecs::needs_big_tiff(bytes, writing);
    writing.pages = std::max(static_cast<int>(routes.size()), 1);
  }
  return routes;
}

Route Outputs::route_from_video() {
  const VideoReader& reader = *input_.reader.frames;
  Route route = route_from(reader.spec(), 0);
  require_memory(route, batch_);
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    destinations_[i].writing().video = reader.info().after(route.branches[i].pipeline, route.input, batch_.specs);
    destinations_[i].writing().big_tiff = !batch_.names[i].one_for_each_page() && pages_.count() == 0;
  }
  return route;
}

bool Outputs::wants(int page) const {
  return !std::ranges::all_of(destinations_, [&](const Destination& destination) { return destination.has(page); });
}

Metadata Outputs::carried(const Metadata& metadata, const Route& route, std::size_t result) {
  const Branch& branch = route.branches[result];
  const Destination& destination = destinations_[result];
  if (metadata == Metadata{} || batch_.options.writing.strip) return {};
  codecs::Reader& reader = input_.reader.pages->inner();
  const auto counts_no_data = [&] {
    if (!metadata.no_data || std::isnan(*metadata.no_data) || !codecs::computes_with_samples(branch.pipeline)) return;
    reader.notice(fmt::format("its no-data value, {}, counts as an ordinary sample; --nodata nan reads it as NaN",
                              *metadata.no_data));
  };
  if (branch.output.format.is_table() || destination.holds_only_tables()) return counts_no_data(), Metadata{};
  const Metadata after = metadata.after(branch.pipeline, route.input, branch.output, batch_.specs);
  const Metadata kept = destination.kept(after, branch.output.format);
  Metadata meant = metadata;
  // A fold uses its axis up, which is no loss.
  if (projects(batch_.pipeline)) meant.axes = after.axes;
  for (const std::string& loss : meant.losses(kept)) reader.notice(loss);
  if (kept.no_data) counts_no_data();
  return kept;
}

void Outputs::add(int page, const Route& route, std::vector<Image> results, const Metadata& metadata) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (destinations_[i].has(page)) continue;
    destinations_[i].add(page, route.branches[i].is_packed_as_yuyv ? packed_as_yuyv(results[i]) : std::move(results[i]),
                         carried(metadata, route, i));
  }
}

void Outputs::stream(int page, const Route& route, Timings& timings) {
  streaming::PageParts parts(input_.reader.pages->inner(), page);
  std::vector<bool> wanted;
  for (Destination& destination : destinations_) {
    const std::size_t i = wanted.size();
    wanted.push_back(!destination.has(page));
    if (wanted[i])
      destination.begin(page, {.spec = route.branches[i].output,
                               .metadata = carried(parts.info().metadata, route, i),
                               .bands = route.bands});
  }
  const auto& progress = batch_.options.progress_in_page;
  run_stream(
      route.stream_job(batch_, timings), *route.stream, parts,
      {.wants = [&](std::size_t result) -> bool { return wanted[result]; },
       .take = [&](std::size_t result, int band, const ImageView& rows) { destinations_[result].add_part(band, rows); },
       .progress = [&](double share) { progress ? progress(input_.file.path, share) : void(); }});
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) destinations_[i].end();
  }
}

void Outputs::finish() {
  for (Destination& destination : destinations_) destination.finish();
}

}  // namespace pixlane::converting
