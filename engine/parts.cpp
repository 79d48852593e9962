// Running a program on a part of an image.
#include "engine/parts.hpp"

#include <algorithm>

#include "api/image/views.hpp"
#include "backends/cpu/executor/backend.hpp"

namespace pixlane::engine {

InputRegions::InputRegions(const std::shared_ptr<const core::Program>& program, const Context& context)
    : program_(program), needed_(program->inputs.size()) {
  const EngineOptions& options = context.options();
  outlines_.push_back({program, cpu::schedule_for(*program, options.fusion), {}});
  for (const bool compiled : {false, true}) {
    if (auto outline = context.driver().outline(program, {.fusion = options.fusion}, compiled))
      outlines_.push_back(std::move(*outline));
  }
  if (options.variant != Variant::automatic && options.backend != Backend::cpu) {
    if (auto outline = context.driver().outline(program, options, true)) outlines_.push_back(std::move(*outline));
  }
  for (const core::Outline& outline : outlines_) regions_.emplace_back(outline.schedule);
}

std::span<const Rect> InputRegions::of(const Rect& region) {
  core::check_region(region, program_->output().spec);
  for (core::Regions& regions : regions_) regions.update(region);
  for (std::size_t i = 0; i < needed_.size(); ++i) {
    Rect& needed = needed_[i] = {};
    for (const core::Regions& regions : regions_) needed = core::unite(needed, regions.input(i));
    // A view cannot be empty, so an input that is not read gives its first pixels.
    const ImageSpec& spec = program_->inputs[i].spec;
    if (needed.empty()) needed = {0, 0, std::min(spec.width, 2), std::min(spec.height, 2)};
  }
  return needed_;
}

Rect cropped_part(const core::Program& program) {
  const core::Planes& main = program.inputs[0];
  const Rect whole{0, 0, main.spec.width, main.spec.height};
  Rect part;
  const auto add = [&](core::PlaneId plane) {
    if (std::ranges::count(main.ids, program.stored(plane)) == 0) return;
    const auto& [type, size, constant, view] = program.planes[plane];
    part = core::unite(part, view ? core::intersect({view->x, view->y, size.width, size.height}, whole) : whole);
  };
  for (const core::Node& node : program.nodes) std::ranges::for_each(node.inputs, add);
  for (const core::Result& result : program.outputs) std::ranges::for_each(result.ids, add);
  return main.spec.format.is_camera() ? whole : part.empty() ? Rect{0, 0, 1, 1} : part;
}

std::string widest_stage(const core::Program& program, const Rect& region) {
  const core::Schedule schedule = cpu::schedule_for(program, false);
  core::Regions regions(schedule);
  regions.update(region);
  const auto pixels = [](const Rect& rect) { return std::int64_t{rect.width} * rect.height; };
  std::string widest;
  std::int64_t most = 0;
  for (std::size_t index = 0; index < schedule.groups.size(); ++index) {
    const core::Group& group = schedule.groups[index];
    for (const core::Port& load : group.loads) {
      const Rect stored = regions.group(index);
      const std::int64_t added = pixels(core::footprint(program, group, load, stored)) - pixels(stored);
      if (added > most) most = added, widest = group.name();
    }
  }
  return widest;
}

std::string whole_image_stage(const core::Program& program) {
  for (const core::Node& node : program.nodes) {
    if (node.needs_whole_image()) return node.stage;
    const auto wraps = [&](core::PlaneId plane) {
      return program.planes[plane].view.value_or(core::View{}).neighbour.border == Border::wrap;
    };
    if (node.border() == Border::wrap || std::ranges::any_of(node.inputs, wraps)) return node.stage + "(border=wrap)";
  }
  return {};
}

}  // namespace pixlane::engine
