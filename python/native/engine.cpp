// Engines, plans and what they say of the machine. Nothing that takes long holds the GIL.
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "pixlane/pixlane.hpp"
#include "python/native/bindings.hpp"
#include "python/native/encoded.hpp"

namespace pixlane::python {
namespace {

using Corners = std::array<int, 4>;  // x, y, width and height.

Rect rect_of(const Corners& corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

void run_part(Plan& plan, const Arrays& parts, const Corners& region, const Arrays& outputs,
              const NamedArrays& further) {
  const RunOptions options{.with = views_of(further)};
  if (parts.images().size() != outputs.images().size()) throw ImageError("there must be an output for each input");
  without_gil(Repeat::safely, [&] {
    for (std::size_t i = 0; i < parts.images().size(); ++i)
      plan.run_part(parts.images()[i], rect_of(region), outputs.images()[i], options);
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
                  const NamedSpecs& further, std::pair<int, int> memories, const nb::list& given,
                  std::pair<std::size_t, std::size_t> counts, const std::optional<std::filesystem::path>& profile,
                  const Files* file, bool shrink_on_load) {
  Explanation found;
  const Values values = arguments_of(given);
  without_gil(Repeat::never, [&] {
    ExplainOptions options{.memory = static_cast<Memory>(memories.first),
                           .images = counts.first,
                           .with = specs_of(further),
                           .result_memory = static_cast<Memory>(memories.second),
                           .values = values,
                           .batch = counts.second,
                           .shrink_on_load = shrink_on_load};
    if (file != nullptr) options.source = file->images().at(0).info();
    if (profile) options.profile = Profile::named(*profile);
    found = engine.get().explain(pipeline, spec, options);
  });
  nb::list forecasts;
  for (const Forecast& each : found.forecasts) {
    nb::list groups;
    for (const FusedGroup& group : each.groups)
      groups.append(nb::make_tuple(group.stages, group.kernel, group.bytes_read, group.bytes_written));
    forecasts.append(nb::make_tuple(to_string(each.backend), each.problem, groups, each.time.upload_ms,
                                    each.time.compute_ms, each.time.download_ms, each.time.total_ms, each.startup_ms,
                                    each.memory_bytes, each.time.decode_ms));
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

      .def("prepare", &prepare)
      .def("explain", &explain, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none(), nb::arg())
      .def("take_notices", [](CountingEngine& engine) {
        nb::list notices;
        for (const std::string& notice : engine.take_notices()) notices.append(text_of(notice));
        return notices;
      });
  module.def("devices", &describe_devices);
}

}  // namespace pixlane::python
