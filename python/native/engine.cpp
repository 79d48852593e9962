// Engines, plans and what they say of the machine. Nothing that takes long holds the GIL.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "support/lasting.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::python {
namespace {

using Corners = std::array<int, 4>;  // x, y, width and height.

Rect rect_of(const Corners& corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

// The views have the layouts that the arrays' memory has, so the result's must be said outright.
Pipeline in_layout_of(const Pipeline& pipeline, Format output) {
  static const auto& layouts = core::lasting(std::array{layout(Layout::interleaved), layout(Layout::planar)});
  if (output.channels() == 1 || output.is_camera() || output.is_table()) return pipeline;
  return pipeline | layouts[static_cast<int>(output.layout)];
}

bool need_one_pipeline(Format a, Format b) {
  return a.layout == b.layout && (a.channels() == 1) == (b.channels() == 1);
}

// A batch runs in pieces of about this long, between which Python's handlers of other signals than Ctrl-C run.
constexpr double piece_ms = 100;
// The first piece is one image, whose time says little about many.
constexpr double most_growth = 16;

// The engine sees only one piece at a time.
void refuse_overlaps_in_all(std::vector<ImageView> inputs, const RunOptions& options,
                            std::span<const ImageView> outputs) {
  for (const NamedImage& further : options.with) inputs.push_back(further.image);
  refuse_overlaps(inputs, outputs);
}

void run(const CountingEngine& engine, const Pipeline& pipeline, const std::vector<const Images*>& input_arrays,
         const std::vector<const Images*>& output_arrays, const NamedImages& further,
         std::optional<std::uintptr_t> stream) {
  const std::vector<ImageView> inputs = joined(input_arrays);
  const std::vector<ImageView> outputs = joined(output_arrays);
  if (inputs.size() != outputs.size()) throw ImageError("there must be an output for each input");
  RunOptions options{.with = views_of(further)};
  if (stream) options.stream = reinterpret_cast<CUstream_st*>(*stream);
  if (inputs.size() > 1) refuse_overlaps_in_all(inputs, options, outputs);
  // Work on the GPU is only queued here.
  const bool queues =
      std::ranges::all_of(outputs, [](const auto& view) { return view.location().memory == Memory::device; });
  double budget = 0;
  for (std::size_t first = 0, end = 0; first < inputs.size(); first = end) {
    const Format format = outputs[first].format();
    double bytes = 0;
    const auto size_at = [&](std::size_t index) { return static_cast<double>(inputs[index].spec().bytes()); };
    do {
      bytes += size_at(end++);
    } while (end < inputs.size() && (queues || bytes + size_at(end) <= budget) &&
             need_one_pipeline(format, outputs[end].format()));
    const core::Stopwatch stopwatch;
    const auto run_piece = [&] {
      engine.get().run(in_layout_of(pipeline, format), std::span(inputs).subspan(first, end - first),
                       std::span(outputs).subspan(first, end - first), options);
    };
    without_gil(Repeat::safely, std::cref(run_piece));
    budget = bytes * std::min(most_growth, piece_ms / std::max(stopwatch.milliseconds(), 1.0));
  }
}

void run_part(Plan& plan, const Images& parts, const Corners& region, const Images& outputs,
              const NamedImages& further) {
  const RunOptions options{.with = views_of(further)};
  if (parts.views().size() != outputs.views().size()) throw ImageError("there must be an output for each input");
  without_gil(Repeat::safely, [&] {
    for (std::size_t i = 0; i < parts.views().size(); ++i)
      plan.run_part(parts.views()[i], rect_of(region), outputs.views()[i], options);
  });
}

Plan prepare(const CountingEngine& engine, const Pipeline& pipeline, const ImageSpec& spec, const NamedSpecs& further) {
  std::optional<Plan> plan;
  without_gil(Repeat::safely, [&] { plan = engine.get().prepare(pipeline, spec, specs_of(further)); });
  return std::move(*plan);
}

void make_engine(CountingEngine* engine, std::string_view backend, int device, int threads) {
  without_gil(Repeat::safely, [&] { new (engine) CountingEngine(backend, device, threads); });
}

nb::tuple explain(const CountingEngine& engine, const Pipeline& pipeline, const ImageSpec& spec,
                  const NamedSpecs& further, int memory, std::size_t images,
                  const std::optional<std::filesystem::path>& profile) {
  Explanation found;
  without_gil(Repeat::never, [&] {
    ExplainOptions options{.memory = static_cast<Memory>(memory), .images = images, .with = specs_of(further)};
    if (profile) options.profile = *profile == "h100" ? Profile::h100() : Profile::load(*profile);
    found = engine.get().explain(pipeline, spec, options);
  });
  nb::list forecasts;
  for (const Forecast& each : found.forecasts) {
    nb::list groups;
    for (const FusedGroup& group : each.groups)
      groups.append(nb::make_tuple(group.stages, group.kernel, group.bytes_read, group.bytes_written));
    forecasts.append(nb::make_tuple(to_string(each.backend), each.problem, groups, each.time.upload_ms,
                                    each.time.compute_ms, each.time.download_ms, each.time.total_ms, each.startup_ms,
                                    each.memory_bytes));
  }
  return nb::make_tuple(to_string(found.choice), found.reason, found.calibrated, forecasts, text_of(found.text()));
}

nb::tuple describe_devices() {
  Devices found;
  without_gil(Repeat::safely, [&] { found = devices(); });
  nb::list gpus;
  for (const Gpu& gpu : found.gpus)
    gpus.append(nb::make_tuple(gpu.index, gpu.name, gpu.compute_capability, gpu.memory_bytes, gpu.problem));
  return nb::make_tuple(found.cpu_name, found.threads, found.simd_targets, gpus, found.cuda_problem,
                        found.nvrtc_problem);
}

}  // namespace

CountingEngine::CountingEngine(std::string_view backend, int device, int threads)
    : engine_({.backend = parse_backend(backend),
               .device = device,
               .threads = threads,
               .notify = [unread = unread_](std::string_view /*notice*/) { ++*unread; }}) {}

std::vector<std::string> CountingEngine::take_notices() {
  const std::size_t count = unread_->exchange(0);
  if (count == 0) return {};
  std::vector<std::string> notices = engine_.notices();
  notices.erase(notices.begin(), notices.end() - static_cast<std::ptrdiff_t>(std::min(count, notices.size())));
  return notices;
}

void bind_engine(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def("input_region",
           [](const Plan& plan, const Corners& region, std::string_view name) {
             const Rect found = plan.input_region(rect_of(region), name);
             return nb::make_tuple(found.x, found.y, found.width, found.height);
           })
      .def("whole_image_stage", &Plan::whole_image_stage)
      .def("memory_held", &Plan::memory_held)
      .def("run_part", &run_part);
  nb::class_<CountingEngine>(module, "Engine")
      .def("__init__", &make_engine)
      .def("run", &run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("prepare", &prepare)
      .def("explain", &explain, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("take_notices", [](CountingEngine& engine) {
        nb::list notices;
        for (const std::string& notice : engine.take_notices()) notices.append(text_of(notice));
        return notices;
      });
  module.def("devices", &describe_devices);
}

}  // namespace pixlane::python
