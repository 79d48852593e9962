// What lies behind a plan or a one-off run.
#include "engine/runner/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/image/views.hpp"
#include "pixlane/error.hpp"
#include "pixlane/stop.hpp"
#include "support/printable.hpp"
#include "support/stopwatch.hpp"
#include "support/words.hpp"

namespace pixlane::engine {
namespace {

void report(Timings timings, const core::Stopwatch& stopwatch, const RunOptions& options) {
  timings.total_ms = stopwatch.milliseconds();
  if (options.timings != nullptr) *options.timings = timings;
}

}  // namespace

Runner::Runner(RunnerSetup setup)
    : setup_(std::move(setup)),
      results_(setup_.pipeline.results()),
      tables_(setup_),
      programs_(setup_),
      dispatcher_(*setup_.context, setup_.for_plan) {
  if (setup_.for_plan && setup_.program) dispatcher_.ready(programs_.fixed());
}

// Each image of the largest piece has left its place in a few lists.
std::size_t Runner::memory_held() const {
  return tables_.memory_held() + programs_.memory_held() + dispatcher_.memory_held() +
         patches_.capacity() * sizeof(core::Patch) + tasks_.capacity() * (sizeof(Task) + sizeof(core::Job)) +
         overlaps_.memory_held();
}

std::size_t Runner::working_memory() {
  Prepared& prepared = programs_.fixed();
  const ImageSpec& result = prepared.program()->output().spec;
  return prepared.working_memory({0, 0, result.width, result.height});
}

// The first image of a stack stands for all.
template <class Use>
void Runner::each_piece(const Use& use) {
  const std::size_t count = request_.is_stack() ? std::min<std::size_t>(request_.size, 1) : request_.size;
  for (std::size_t first = 0; first < count;) {
    throw_if_stopped();
    const std::span<Prepared* const> programs = programs_.of(request_, first, count - first);
    use(first, programs);
    first += programs.size();
  }
}

std::vector<ImageSpec> Runner::output_specs(const Inputs& inputs, const RunOptions& options) {
  request_.read_inputs(setup_.input, setup_.with, programs_.variables(), inputs, options);
  std::vector<ImageSpec> specs;
  each_piece([&](std::size_t /*first*/, std::span<Prepared* const> programs) {
    for (std::size_t i = 0; i < (request_.is_stack() ? request_.size : programs.size()); ++i) {
      for (const core::Result& result : programs[i % programs.size()]->program()->outputs) specs.push_back(result.spec);
    }
  });
  programs_.trim();
  return specs;
}

void Runner::check(const Images& inputs, std::span<const NamedImages> outputs, const RunOptions& options) {
  request_.read_inputs(setup_.input, setup_.with, programs_.variables(), inputs, options);
  request_.read_outputs(results_, outputs, options);
  check_request(std::nullopt);
  programs_.trim();
}

std::span<Prepared* const> Runner::check_request(const std::optional<Rect>& region) {
  request_.sizes_tables =
      !region && request_.size > 0 &&
      std::ranges::any_of(request_.outputs, [](const Images& images) { return images[0].spec().is_object_table(); });
  std::span<Prepared* const> last;
  each_piece([&](std::size_t first, std::span<Prepared* const> programs) {
    for (std::size_t i = 0; i < programs.size(); ++i) check_outputs(first + i, *programs[i]->program(), region);
    last = programs;
  });
  overlaps_.run(std::span(request_.inputs).subspan(request_.encoded.empty() ? 0 : 1), request_.outputs);
  return last;
}

void Runner::check_outputs(std::size_t index, const core::Program& program, const std::optional<Rect>& region) {
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    const ImageSpec& whole = program.outputs[i].spec;
    if (region) core::check_region(*region, whole);
    const ImageSpec expected = region ? ImageSpec{region->width, region->height, whole.format} : whole;
    const ImageView output = request_.outputs[i][index];
    if (!output.empty() && output.writable() && output.spec() == expected) continue;
    request_.about_image(index, [&] {
      try {
        check_output(output, expected, results_.empty() ? "output" : fmt::format("output '{}'", results_[i]));
      } catch (const ImageError& error) {
        throw ImageError(programs_.preface(request_, index) + error.what());
      }
    });
  }
}

Timings Runner::no_time_yet() const {
  const Backend asked = setup_.context->options().backend;
  return {.backend = asked == Backend::automatic ? Backend::cpu : asked};
}

void Runner::run(const Inputs& inputs, std::span<const NamedImages> outputs, const std::optional<Rect>& region,
                 const RunOptions& options) {
  const core::Stopwatch stopwatch;
  if (setup_.pipeline.result()->projects && inputs.images.size() > 1)
    throw PipelineError("project: a plan folds no stack; give the images to Engine::run, or to a Projection");
  request_.read_inputs(setup_.input, setup_.with, programs_.variables(), inputs, options);
  request_.read_outputs(results_, outputs, options);
  Timings timings = no_time_yet();
  const auto run_piece = [&](std::size_t first, std::span<Prepared* const> programs) {
    make_tasks(first, programs, region);
    dispatcher_.run(tasks_, options, timings);
  };
  // Where the programs are too many to hold, they are lowered once to check them all, and again to run.
  const std::span<Prepared* const> last = check_request(region);
  if (last.empty() || (last.size() < request_.size && !request_.is_stack())) {
    each_piece(run_piece);
  } else {
    run_piece(0, last);
  }
  programs_.trim();
  report(timings, stopwatch, options);
}

void Runner::make_tasks(std::size_t first, std::span<Prepared* const> programs, const std::optional<Rect>& region) {
  const std::size_t inputs = request_.inputs.size();
  const std::size_t each = inputs + request_.outputs.size() - 1;
  const std::size_t images = request_.is_stack() ? request_.size : 1;
  const Rect corner = region.value_or(Rect{});
  patches_.clear();
  patches_.reserve(programs.size() * each);  // The tasks point into it.
  tasks_.clear();
  for (std::size_t i = 0; i < programs.size(); ++i) {
    const auto patch = [&](const Images& all, int x = 0, int y = 0) {
      return core::Patch{all[first + i], x, y, all.step()};
    };
    for (const Images& all : request_.inputs) patches_.push_back(patch(all));
    for (const Images& all : std::span(request_.outputs).subspan(1)) patches_.push_back(patch(all));
    const std::span<const core::Patch> own = std::span(patches_).last(each);
    tasks_.push_back({programs[i],
                      {own.first(inputs), patch(request_.outputs[0], corner.x, corner.y), own.subspan(inputs), images},
                      request_.encoded.empty() ? nullptr : &request_.encoded[first + i]});
  }
}

std::span<const Rect> Runner::input_regions(const Rect& region) {
  if (!results_.empty()) throw PipelineError("a part can be computed of only one result; take one with `only`");
  if (!input_regions_) input_regions_ = std::make_unique<InputRegions>(programs_.fixed().program(), *setup_.context);
  return input_regions_->of(region);
}

Rect Runner::input_region(const Rect& region, std::string_view input) {
  if (core::same_name(input, "input")) return input_regions(region)[0];
  for (std::size_t i = 0; i < setup_.with.size(); ++i) {
    if (core::same_name(input, setup_.with[i].name)) return input_regions(region)[i + 1];
  }
  throw ImageError(fmt::format("the plan has no input named '{}'", core::printable(input)));
}

void Runner::run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options) {
  const core::Stopwatch stopwatch;
  const std::span<const Rect> needed = input_regions(region);
  Prepared& prepared = programs_.fixed();
  const core::Program& program = *prepared.program();
  const auto spec_of = [&](std::size_t i) {
    return ImageSpec{needed[i].width, needed[i].height, program.inputs[i].spec.format};
  };
  check_view(part, spec_of(0), "part of the input");
  part_specs_ = setup_.with;
  for (std::size_t i = 1; i < needed.size(); ++i) part_specs_[i - 1].spec = spec_of(i);
  request_.read_inputs({}, part_specs_, {}, Images(part), options);
  check_output(output, {region.width, region.height, program.output().spec.format}, "output");
  request_.outputs.assign(1, output);
  overlaps_.run(request_.inputs, request_.outputs);

  make_tasks(0, std::array{&prepared}, region);
  for (std::size_t i = 0; i < needed.size(); ++i) patches_[i] = {patches_[i].view, needed[i].x, needed[i].y};
  Timings timings = no_time_yet();
  dispatcher_.run(tasks_, options, timings);
  report(timings, stopwatch, options);
}

}  // namespace pixlane::engine
