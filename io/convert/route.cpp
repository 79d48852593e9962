// Whether a page is held whole or streamed, and whether it fits.
#include "io/convert/route.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pixlane/projection.hpp"

namespace pixlane::converting {
namespace {

using streaming::Need;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
// A stream takes about half of this, and is no slower from here on.
constexpr std::uint64_t large_bytes = 128 * mebibyte;
// A cap is meant for the whole process, whose code and stacks take up to this much.
constexpr std::uint64_t program_bytes = 32 * mebibyte;

bool is_capped(const Batch& batch) { return batch.options.memory == batch.budget.available(); }

// They are in memory already, so only a cap counts them.
std::uint64_t further_bytes(const Batch& batch) {
  std::uint64_t bytes = 0;
  for (const NamedSpec& further : batch.specs) bytes += is_capped(batch) ? further.spec.bytes() : 0;
  return bytes;
}

// It readies the pipeline for the whole image, which takes some memory for each row.
std::uint64_t whole_bytes(Route& route, const Batch& batch) {
  route.working_bytes = batch.engine.working_memory(route.pipeline, route.input, batch.specs);
  return route.input.bytes() + route.output_bytes() + route.working_bytes + further_bytes(batch);
}

[[noreturn]] void refuse(const Route& route, const Batch& batch, const Need& need) {
  const std::uint64_t most = batch.budget.available();
  throw Error(
      fmt::format("an input of {}, its result of {} and the work between them need {} MiB of memory, and {}{}{}",
                  route.input.name(), route.branches[0].output.name(), core::divide_up(need.bytes, mebibyte),
                  is_capped(batch) ? fmt::format("--memory allows {} MiB", most / mebibyte)
                                   : fmt::format("{} MiB are available", most / mebibyte),
                  need.reason.empty() ? "" : "; ", need.reason));
}

}  // namespace

std::uint64_t Route::output_bytes() const {
  std::uint64_t bytes = 0;
  for (const Branch& branch : branches) bytes += branch.output.bytes();
  return bytes;
}

std::vector<Image> Route::results(const std::function<Tables(const std::vector<NamedImages>& outputs)>& run) const {
  const std::vector<std::string> names = pipeline.results();
  const auto name_of = [&](std::size_t i) { return names.empty() ? std::string_view() : names[i]; };
  std::vector<Image> made(branches.size());
  std::vector<NamedImages> outputs;
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (!branches[i].output.is_object_table()) outputs.push_back({name_of(i), made[i] = Image(branches[i].output)});
  }
  Tables tables = run(outputs);
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (made[i].empty()) made[i] = std::move(tables.find(name_of(i))->second[0]);
  }
  return made;
}

void require_memory(Route& route, const Batch& batch) {
  const Need need{whole_bytes(route, batch), projects(batch.pipeline) ? "project needs each image whole" : ""};
  if (need.bytes > batch.budget.available()) refuse(route, batch, need);
}

void settle_memory(Route& route, const Batch& batch, codecs::Reader& reader, int page, const Need& writers) {
  if (projects(batch.pipeline) || reader.options().shrink > 1) {
    reader.with_page(page, [&](const codecs::StoredPage& own) { reader.check_limits(own); });
    return require_memory(route, batch);
  }
  streaming::PageParts parts(reader, page);
  const codecs::Header& header = parts.header();
  const std::uint64_t most = batch.budget.available();
  const std::uint64_t images = route.input.bytes() + route.output_bytes();
  const auto whole = [&] {
    return whole_bytes(route, batch) + header.working_bytes + parts.turned_bytes(codecs::whole(route.input));
  };
  const bool may_be_whole =
      route.bands == 0 && codecs::pixels_of(header.spec) <= reader.options().max_pixels.value_or(default_max_pixels);
  // The GPU decodes the JPEGs of a batch, if they come whole.
  const std::uint64_t small =
      header.coding == Coding::sequential_jpeg && batch.threads > 1 ? most : std::min(most, large_bytes);
  if (may_be_whole && images <= small && whole() <= small && route.memory() <= most) return;

  Timings unused;
  const Need further{further_bytes(batch), "the images of --with are held whole"};
  const Need beside{writers.bytes + further.bytes, (writers.bytes > further.bytes ? writers : further).reason};
  const std::uint64_t wanted = std::min(most / 2, most - std::min(most, program_bytes));
  streaming::StreamPlan plan = plan_stream(route.stream_job(batch, unused), parts, beside, {wanted, most});
  Need need = plan.need;
  if (may_be_whole && need.bytes >= images) need.bytes = std::min(need.bytes, whole());
  if (need.bytes > most) refuse(route, batch, need);
  if (need.bytes < plan.need.bytes) return;
  route.stream = std::make_shared<const streaming::StreamPlan>(std::move(plan));
}

}  // namespace pixlane::converting
