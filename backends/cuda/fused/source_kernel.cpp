// Writes the source, the aligned planes and the sink of a group.
#include "backends/cuda/fused/source_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/planner/grid.hpp"

namespace pixlane::gpu {
std::string SourceKernel::bundle_of(std::span<const core::PlaneId> planes) {
  std::string names;
  for (const core::PlaneId plane : planes) names += (names.empty() ? "" : ", ") + name_of(plane);
  return fmt::format("bundle({})", names);
}

SourceKernel::SourceKernel(const core::Program& program, const core::Group& group, Variant table_variant)
    : PortKernel(program, group, table_variant),
      node_(group.reduces() ? group.nodes.back() : *group.sampler()),
      source_(program.planes[node_.inputs[0]]) {}

std::string SourceKernel::declare_source() {
  const Pass pass = write_pass(node_.source(), "N", {}, node_.samples());
  return fmt::format(
      "  const auto source = [&]<int N, int Rows>(Chunk<N, Rows>, int x, int y, const auto& take) {{\n{}"
      "    PIXLANE_UNROLL\n    for (int r = 0; r < Rows; ++r) {{\n{}    take(r, {});\n    }}\n  }};\n",
      write_fetches(pass, "Rows", false), pass.statements, bundle_of(node_.source()));
}

std::string SourceKernel::declare_aligned(int chunk) {
  if (node_.aligned().empty())
    return fmt::format("  const auto aligned = [](int, int) {{ return Results<u8, {}, 1>{{}}; }};\n", chunk);
  const Pass pass = write_pass(node_.aligned(), std::to_string(chunk), {});
  return fmt::format(
      "  const auto aligned = [&](int x, int y) {{\n    constexpr int r = 0;\n{}{}    return {};\n  }};\n",
      write_fetches(pass, "1", false), pass.statements, bundle_of(node_.aligned()));
}

std::string SourceKernel::declare_sink(int chunk) {
  std::map<core::PlaneId, std::string> made;
  for (std::size_t c = 0; c < node_.outputs.size(); ++c) made[node_.outputs[c]] = fmt::format("made.planes[{}]", c);
  const Pass pass = write_pass(stored_planes(), std::to_string(chunk), made);
  return fmt::format(
      "  const auto sink = [&](int x, int y, const Area& wanted, const auto& made) {{\n    constexpr int r = "
      "0;\n{}{}{}  }};\n",
      write_fetches(pass, "1", false), pass.statements, write_stores("wanted"));
}

int SourceKernel::pixel_bytes() const {
  int bytes = 0;
  for (const core::Port& port : group_.loads) bytes += port.sampled == node_.samples() ? port.pixel_bytes() : 0;
  return std::max(bytes, 1);
}

std::pair<kernels::Patches, std::size_t> SourceKernel::patches_of(const Rect& rect, core::Size patch) {
  const core::Grid grid{rect, patch.width, patch.height};
  return {{core::area_of(rect), patch.width, patch.height, static_cast<ops::u32>(grid.columns())}, grid.blocks()};
}

}  // namespace pixlane::gpu
