// What a program asks of any processor.
#include "engine/cost/work.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "api/planner/regions.hpp"

namespace pixlane::engine {
namespace {

double area_of(core::Size size) { return static_cast<double>(size.width) * size.height; }

// Has each node of a group name its work.
ops::Meter meter_of(const core::Program& program, const core::Group& group) {
  ops::Meter meter{};
  meter.shares_group = group.nodes.size() > 1;
  for (const core::Node& node : group.nodes) {
    program.price(node, meter);
    meter.follows_point = node.point() != nullptr;
  }
  return meter;
}

std::size_t bytes_of(const core::Schedule& schedule, const core::Port& port) {
  // The chroma of yuyv lies between its luma, whose port counts both.
  if (port.chroma && port.image_plane == 0) return 0;
  const core::Size size = schedule.program->planes[port.any_plane()].size;
  const std::size_t columns = port.view.column(size.width - 1) + 1;
  return columns * (port.view.row(size.height - 1) + 1) * port.pixel_bytes();
}

// `stored` is less than the group's planes where a later stage crops them.
Pass pass_of(const core::Schedule& schedule, const core::Group& group, const Rect& stored, Work& work) {
  const ops::Meter meter = meter_of(*schedule.program, group);
  work.prebuilt_launches += meter.prebuilt_launches;
  work.compiled_launches += 1 + meter.compiled_launches;
  Pass pass{.pixels = area_of(group.size), .amounts = std::to_array(meter.amounts)};
  for (const std::vector<core::Port>* ports : {&group.loads, &group.stores}) {
    for (const core::Port& port : *ports) {
      const auto bytes = static_cast<double>(bytes_of(schedule, port));
      const bool luma = ports == &group.loads && !group.nodes.empty() && core::is_byte_luma(group.nodes[0], port);
      pass.bytes += bytes;
      pass.halo = std::max(pass.halo, 2.0 * port.reach.y / group.size.height);
      if (port.channels > 1 && !luma) pass[Effort::interleave] += bytes;
    }
  }
  const core::Size whole = schedule.program->planes[group.stores[0].any_plane()].size;
  const double share = std::min(area_of({stored.width, stored.height}) / area_of(whole), 1.0);
  const double windows = pass[Effort::window];
  for (double& amount : pass.amounts) amount *= share;
  pass[Effort::window] = windows;
  pass.pixels *= share;
  pass.bytes *= share;
  return pass;
}

double bytes_read(const core::Program& program, core::Regions& regions, const Rect& output) {
  regions.update(output);
  double bytes = 0;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    const Rect& part = regions.input(i);
    bytes += static_cast<double>(ImageSpec{part.width, part.height, program.inputs[i].spec.format}.bytes());
  }
  return bytes;
}

}  // namespace

std::size_t bytes_of(const core::Schedule& schedule, const std::vector<core::Port>& ports) {
  std::size_t bytes = 0;
  for (const core::Port& port : ports) bytes += bytes_of(schedule, port);
  return bytes;
}

Work::Work(const core::Schedule& schedule) {
  const core::Program& program = *schedule.program;
  const auto [width, height, format] = program.output().spec;
  core::Regions regions(schedule);
  input_bytes = bytes_read(program, regions, {0, 0, width, height});
  main_input_bytes = static_cast<double>(
      ImageSpec{regions.input(0).width, regions.input(0).height, program.inputs[0].spec.format}.bytes());
  for (const core::Result& result : program.outputs) output_bytes += static_cast<double>(result.spec.bytes());
  for (int i = 0; i < schedule.buffers; ++i) working_bytes += static_cast<double>(regions.buffer_bytes(i));
  for (const core::Group& group : schedule.groups)
    passes.push_back(pass_of(schedule, group, regions.group(passes.size()), *this));
  prebuilt_launches = std::max(prebuilt_launches, 1.0);
  // Only the first band shows a border that wraps.
  for (int rows = height / 2; rows >= 1 && program.can_be_cut(); rows /= 2) {
    const double band = std::max(bytes_read(program, regions, {0, 0, width, rows}),
                                 bytes_read(program, regions, {0, (height - rows) / 2, width, rows}));
    if (band * height / rows > 1.125 * input_bytes) break;
    most_bands = height / rows;  // NOLINT(bugprone-integer-division)
  }
}

}  // namespace pixlane::engine
