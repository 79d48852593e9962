// What lies behind a plan: checks the caller's views, picks a backend and hands it the jobs.
#include "engine/runner.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>

#include "api/src/stopwatch.hpp"
#include "api/src/views.hpp"
#include "pixlane/error.hpp"

namespace pixlane::engine {
namespace {

using core::on_device;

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

core::Executable& Runner::executable(Backend backend) {
  std::unique_ptr<core::Executable>& executable = executables_.at(static_cast<int>(backend));
  if (!executable) executable = recipe_.backends->executor(backend).prepare(recipe_.program, recipe_.wait_for_kernels);
  return *executable;
}

void Runner::run(std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                 const std::optional<Rect>& region, const RunOptions& options) {
  const core::Stopwatch stopwatch;
  const ImageSpec& whole = recipe_.program->output.spec;
  make_jobs(inputs, outputs, region.value_or(Rect{0, 0, whole.width, whole.height}), options);
  refuse_overlaps();
  Timings timings{.backend = recipe_.backends->options().backend};
  if (timings.backend == Backend::automatic) timings.backend = touches_device() ? Backend::cuda : Backend::cpu;
  if (timings.backend == Backend::cuda) {
    executable(Backend::cuda).run(jobs_, {options.stream, options.timings != nullptr ? &timings : nullptr});
  } else {
    // Earlier work in the stream may still be writing the input, or reading the output.
    if (options.stream) gpu_memory().wait(*options.stream);
    run_on_host(timings.backend, timings);
  }
  timings.total_ms = stopwatch.milliseconds();
  if (options.timings != nullptr) *options.timings = timings;
}

void Runner::make_jobs(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const Rect& region,
                       const RunOptions& options) {
  const core::Program& program = *recipe_.program;
  if (inputs.size() != outputs.size()) {
    throw ImageError(fmt::format("there are {} inputs but {} outputs", inputs.size(), outputs.size()));
  }
  core::check_region(region, program.output.spec);
  patches_.clear();
  jobs_.clear();
  for (const ImageView& input : inputs) {
    check_view(input, program.inputs[0].spec, "input");
    patches_.push_back({input});
    for (const NamedSpec& further : recipe_.with) patches_.push_back({find_input(further, options)});
  }
  const std::size_t count = program.inputs.size();
  for (const ImageView& output : outputs) {
    check_view(output, {region.width, region.height, program.output.spec.format}, "output");
    if (!output.writable()) throw ImageError("the output is a read-only view");
    jobs_.push_back({std::span(patches_).subspan(jobs_.size() * count, count), {output, region.x, region.y}});
  }
}

void Runner::refuse_overlaps() const {
  for (const core::Job& job : jobs_) {
    for (const core::Patch& input : patches_) {
      if (core::overlap(job.output.view, input.view)) {
        throw ImageError("the output overlaps an input; stages do not run in place, so give it memory of its own");
      }
    }
    for (const core::Job& earlier : std::span(jobs_.data(), &job)) {
      if (core::overlap(job.output.view, earlier.output.view)) throw ImageError("two outputs overlap");
    }
  }
}

bool Runner::touches_device() const {
  return std::ranges::any_of(patches_, on_device, &core::Patch::view) ||
         std::ranges::any_of(jobs_, [](const core::Job& job) { return on_device(job.output.view); });
}

void Runner::run_on_host(Backend backend, Timings& timings) {
  core::Executable& host = executable(backend);
  if (!touches_device()) {
    host.run(jobs_, {.timings = &timings});
    return;
  }
  const std::size_t count = recipe_.program->inputs.size();
  staging_.resize(count + 1);
  const auto stand_in = [&](std::size_t slot, const ImageView& view) {
    if (staging_[slot].spec() != view.spec()) staging_[slot] = Image(view.spec(), {Memory::pinned});
    return staging_[slot].view();
  };
  for (std::size_t j = 0; j < jobs_.size(); ++j) {
    const core::Stopwatch download;
    for (std::size_t i = 0; i < count; ++i) {
      ImageView& view = patches_[j * count + i].view;
      if (!on_device(view)) continue;
      copy(view, stand_in(i, view));
      view = staging_[i];
    }
    timings.download_ms += download.milliseconds();
    const ImageView output = jobs_[j].output.view;
    if (on_device(output)) jobs_[j].output.view = stand_in(count, output);
    host.run({&jobs_[j], 1}, {.timings = &timings});
    const core::Stopwatch upload;
    if (on_device(output)) copy(staging_[count], output);
    timings.upload_ms += upload.milliseconds();
  }
}

}  // namespace pixlane::engine
