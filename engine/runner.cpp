// What lies behind a plan or a one-off run.
#include "engine/runner.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "api/image/views.hpp"
#include "api/language/lowering.hpp"
#include "pixlane/error.hpp"

namespace pixlane::engine {
namespace {

// A batch keeps its programs for the next one. Each takes some tens of kilobytes, and a few keep working memory too.
constexpr std::size_t most_kept_bytes = std::size_t{96} << 20;

void check_view(const ImageView& view, const ImageSpec& expected, std::string_view role) {
  if (view.empty()) throw ImageError(fmt::format("the {} is a null view; it should be {}", role, expected.name()));
  if (view.spec() != expected) {
    throw ImageError(fmt::format("the {} is {}, but it should be {}", role, view.spec().name(), expected.name()));
  }
}

const ImageView& find_input(const NamedSpec& wanted, const RunOptions& options) {
  const auto found =
      std::ranges::find_if(options.with, [&](const NamedImage& given) { return same_name(given.name, wanted.name); });
  if (found == options.with.end()) {
    throw ImageError(fmt::format("the plan needs an input named '{}', of {}", wanted.name, wanted.spec.name()));
  }
  if (found->image.spec() != wanted.spec) check_view(found->image, wanted.spec, fmt::format("input '{}'", wanted.name));
  return found->image;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

bool Runner::BySpec::operator()(const ImageSpec& a, const ImageSpec& b) const {
  if (a.width != b.width || a.height != b.height) return std::tie(a.width, a.height) < std::tie(b.width, b.height);
  return a.format != b.format && a.format.name() < b.format.name();
}

Runner::Runner(RunnerSetup setup) : setup_(std::move(setup)), dispatcher_(*setup_.context, setup_.for_plan) {
  if (!setup_.program) return;
  Kept& only = keep(setup_.program);
  if (setup_.for_plan) dispatcher_.ready(only.prepared);
}

Runner::Kept& Runner::keep(std::shared_ptr<const core::Program> program) {
  const ImageSpec spec = program->inputs[0].spec;
  Kept& kept = prepared_.emplace(spec, Kept{{std::move(program), *setup_.context}}).first->second;
  recount(kept);
  return kept;
}

void Runner::recount(Kept& kept) {
  held_ -= kept.counted_bytes;
  held_ += kept.counted_bytes = kept.prepared.memory_held();
  kept.last_call = calls_;
}

// Those of the last call stay, so that a loop over one batch never plans again.
void Runner::forget_old_programs() {
  ++calls_;
  const Prepared* previous = nullptr;
  for (const Task& task : tasks_) {
    if (std::exchange(previous, task.prepared) != task.prepared)
      recount(prepared_.at(task.prepared->program()->inputs[0].spec));
  }
  const auto is_old = [&](const auto& entry) { return entry.second.last_call != calls_; };
  if (setup_.program || held_ <= most_kept_bytes || std::ranges::none_of(prepared_, is_old)) return;
  dispatcher_.settle();
  for (const auto& entry : prepared_) held_ -= is_old(entry) ? entry.second.counted_bytes : 0;
  std::erase_if(prepared_, is_old);
}

// Each image of the largest batch has left its place in a few lists.
std::size_t Runner::memory_held() const {
  return held_ + dispatcher_.memory_held() + patches_.capacity() * sizeof(core::Patch) +
         tasks_.capacity() * (sizeof(Task) + sizeof(core::Job));
}

std::size_t Runner::working_memory() {
  const Backend backend = setup_.context->options().backend;
  if (backend == Backend::cuda) return 0;
  return prepared_.begin()
      ->second.prepared.on_host(backend == Backend::reference ? backend : Backend::cpu)
      .memory_needed();
}

Prepared& Runner::prepared_for(const ImageView& input) {
  if (setup_.program) {
    check_view(input, setup_.program->inputs[0].spec, "input");
    return prepared_.begin()->second.prepared;
  }
  if (input.empty()) throw ImageError("the input is a null view");
  if (const auto found = prepared_.find(input.spec()); found != prepared_.end()) return found->second.prepared;
  // One notice serves a whole batch.
  if (prepared_.empty()) return keep(setup_.context->lower(setup_.pipeline, input.spec(), setup_.with)).prepared;
  return keep(std::make_shared<const core::Program>(core::lower(setup_.pipeline, input.spec(), setup_.with))).prepared;
}

void Runner::run(std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                 const std::optional<Rect>& region, const RunOptions& options) {
  const core::Stopwatch stopwatch;
  make_tasks(inputs, outputs, region, options);
  run_tasks(options, stopwatch);
}

std::span<const Rect> Runner::input_regions(const Rect& region) {
  if (!input_regions_) input_regions_ = std::make_unique<InputRegions>(setup_.program, *setup_.context);
  return input_regions_->of(region);
}

Rect Runner::input_region(const Rect& region, std::string_view input) {
  if (same_name(input, "input")) return input_regions(region)[0];
  for (std::size_t i = 0; i < setup_.with.size(); ++i) {
    if (same_name(input, setup_.with[i].name)) return input_regions(region)[i + 1];
  }
  throw ImageError(fmt::format("the plan has no input named '{}'", input));
}

void Runner::run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options) {
  const core::Stopwatch stopwatch;
  const std::span<const Rect> needed = input_regions(region);
  patches_.clear();
  tasks_.clear();
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const ImageSpec spec{needed[i].width, needed[i].height, setup_.program->inputs[i].spec.format};
    if (i == 0) check_view(part, spec, "part of the input");
    patches_.push_back(
        {i == 0 ? part : find_input({setup_.with[i - 1].name, spec}, options), needed[i].x, needed[i].y});
  }
  add_task(prepared_.begin()->second.prepared, region, output);
  run_tasks(options, stopwatch);
}

// Its inputs are the last of the patches.
void Runner::add_task(Prepared& prepared, const Rect& region, const ImageView& output) {
  check_view(output, {region.width, region.height, prepared.program()->output.spec.format}, "output");
  if (!output.writable()) throw ImageError("the output is a read-only view");
  tasks_.push_back({&prepared, {std::span(patches_).last(1 + setup_.with.size()), {output, region.x, region.y}}});
}

void Runner::run_tasks(const RunOptions& options, const core::Stopwatch& stopwatch) {
  refuse_overlaps();
  const Backend asked = setup_.context->options().backend;
  Timings timings{.backend = asked == Backend::automatic ? Backend::cpu : asked};
  if (!tasks_.empty()) dispatcher_.run(tasks_, options, timings);
  forget_old_programs();
  timings.total_ms = stopwatch.milliseconds();
  if (options.timings != nullptr) *options.timings = timings;
}

void Runner::make_tasks(std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                        const std::optional<Rect>& region, const RunOptions& options) {
  if (inputs.size() != outputs.size()) {
    throw ImageError(fmt::format("there are {} inputs but {} outputs", inputs.size(), outputs.size()));
  }
  patches_.clear();
  patches_.reserve(inputs.size() * (1 + setup_.with.size()));  // The tasks point into it.
  tasks_.clear();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Prepared& prepared = prepared_for(inputs[i]);
    const ImageSpec& whole = prepared.program()->output.spec;
    const Rect part = region.value_or(Rect{0, 0, whole.width, whole.height});
    core::check_region(part, whole);
    patches_.push_back({inputs[i]});
    for (const NamedSpec& further : setup_.with) patches_.push_back({find_input(further, options)});
    add_task(prepared, part, outputs[i]);
  }
  if (prepared_.size() > 1) {
    // Largest first, so that the threads end together; and those of one program side by side.
    std::ranges::stable_sort(tasks_, std::greater(), [](const Task& task) {
      return std::pair(task.job.inputs[0].view.spec().bytes(), reinterpret_cast<std::uintptr_t>(task.prepared));
    });
  }
}

void Runner::refuse_overlaps() {
  overlaps_.clear();
  for (const core::Patch& input : patches_) overlaps_.add_input(input.view);
  for (const Task& task : tasks_) overlaps_.add_output(task.job.output.view);
  overlaps_.run();
}

}  // namespace pixlane::engine
