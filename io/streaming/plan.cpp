// Planning a page's way through a pipeline: what streams, what is held, and whether a temporary file is needed.
#include <algorithm>

#include "io/parallel.hpp"
#include "io/streaming/stream.hpp"
#include "pixlane/catalog.hpp"

namespace pixlane::streaming {
namespace {

// Up to here, memory is a smaller burden than a temporary file.
constexpr std::uint64_t bytes_worth_a_spool = std::uint64_t{256} << 20;

Need sum_of(std::initializer_list<Need> needs) {
  Need sum{0, std::ranges::max(needs, {}, &Need::bytes).reason};
  for (const Need& need : needs) sum.bytes += need.bytes;
  return sum;
}

MemoryLimits less(MemoryLimits limits, std::uint64_t bytes) {
  return {limits.wanted - std::min(limits.wanted, bytes), limits.most - std::min(limits.most, bytes)};
}

// The cut at the smallest image that can be streamed, such as a crop or a thumbnail, or else at the input.
Halves smallest_cut(const StreamJob& job, const ImageSpec& input) {
  const std::vector<std::string> results = job.pipeline.results();
  Halves best{Pipeline(), job.pipeline};
  std::uint64_t least = input.bytes();
  for (const Step& step : steps_of(results.empty() ? job.pipeline : job.pipeline.only(results[0]))) {
    if (step.effect == GridEffect::none) continue;
    const std::uint64_t bytes = step.after.output_spec(input, job.specs).bytes();
    const std::optional<Halves> halves = bytes < least ? cut_after(job.pipeline, step) : std::nullopt;
    if (!halves) continue;
    if (!Passes(job.engine, halves->before, input, job.options).whole_image_stage().empty()) break;
    best = *halves;
    least = bytes;
  }
  return best;
}

std::uint64_t bytes_to_run_whole(const StreamJob& job, const Pipeline& pipeline, const ImageSpec& input) {
  std::uint64_t bytes = input.bytes() + job.engine.working_memory(pipeline, input, job.specs);
  for (const std::string& name : pipeline.results()) bytes += pipeline.only(name).output_spec(input, job.specs).bytes();
  return bytes + (pipeline.results().empty() ? pipeline.output_spec(input, job.specs).bytes() : 0);
}

// Gives the plan its cuts, and returns what the costliest pass needs.
Need cut_passes(StreamPlan& plan, Passes& passes, const PageParts& parts, MemoryLimits limits, int threads) {
  Need need{plan.spools ? parts.spooling_bytes() : 0};
  for (std::size_t pass = 0; pass < passes.all().size(); ++pass) {
    const Cuts& cuts = plan.cuts.emplace_back(cut_pass(passes, pass, parts, plan.spools, limits, threads));
    if (cuts.memory <= need.bytes) continue;
    need = {cuts.memory};
    if (cuts.costliest.empty()) continue;
    const Rect read = passes.input_region(pass, cuts.costliest);
    const std::string stage = passes.widest_stage(pass, cuts.costliest);
    const std::uint64_t bytes = parts.bytes_of(read);
    if (stage.empty() || bytes < std::min(cuts.memory / 4, 2 * parts.bytes_of(cuts.costliest))) continue;
    need.reason = fmt::format("{} reads {}x{} pixels at once", stage, read.width, read.height);
  }
  return need;
}

}  // namespace

RunOptions options_for(const StreamJob& job, const PageParts& parts) {
  return {.with = job.options.with, .shrink_on_load = job.options.shrink_on_load && parts.can_shrink()};
}

StreamPlan plan_stream(const StreamJob& job, PageParts& parts, const Need& beside, MemoryLimits limits) {
  const ImageSpec& input = parts.info().spec;
  const codecs::Header& header = parts.header();
  StreamPlan plan{job.pipeline};
  Passes passes(job.engine, job.pipeline, input, options_for(job, parts));
  Need held;
  if (const std::string stage = passes.whole_image_stage(); !stage.empty()) {
    const Halves halves = smallest_cut(job, input);
    plan = {halves.before, halves.after};
    held = {bytes_to_run_whole(job, halves.after, halves.before.output_spec(input, job.specs)),
            stage + " needs the whole image at once"};
    passes = Passes(job.engine, plan.streamed, input, options_for(job, parts));
  }
  parts.shrink_by(passes.shrink());
  const bool grows_with_page =
      header.access == codecs::Access::whole ||
      (header.access == codecs::Access::rows_in_order && header.working_bytes > header.spec.bytes() / 8);
  const Need decoder{parts.decoder_bytes(),
                     grows_with_page ? fmt::format("this {} file can only be decoded whole", parts.format()) : ""};
  limits = less(limits, beside.bytes + held.bytes + decoder.bytes);
  const int threads = codecs::thread_count(job.engine.options().threads);

  StreamPlan spooled = plan;
  spooled.spools = true;
  Need passing = header.mixes_bands ? Need{UINT64_MAX} : cut_passes(plan, passes, parts, limits, threads);
  if (passing.bytes > std::min(limits.wanted, bytes_worth_a_spool) && header.access != codecs::Access::whole) {
    const Need through_spool = cut_passes(spooled, passes, parts, limits, threads);
    const bool helps = through_spool.bytes < (passing.bytes > limits.most ? passing.bytes : passing.bytes / 2);
    if (helps && codecs::Spool::has_room_for(header.spec.bytes() * std::max(header.bands, 1))) {
      plan = std::move(spooled);
      passing = through_spool;
    } else if (header.mixes_bands) {
      passing = cut_passes(plan, passes, parts, limits, threads);
    } else if (helps) {
      passing.reason =
          "the temporary folder, which TMPDIR names, has no room for pixels that are wanted out of their order";
    }
  }
  plan.need = sum_of({passing, held, decoder, beside});
  return plan;
}

}  // namespace pixlane::streaming
