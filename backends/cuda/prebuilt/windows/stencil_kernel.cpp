// The prebuilt kernel for any stencil: it finds the group's channels, and picks the method.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "api/program/sample_types.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "backends/cuda/prebuilt/windows/windows.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {
namespace {

using core::Node;
using core::PlaneId;

WindowMethod method_for(const core::Stencil& stencil, SampleType type) {
  const core::Overloaded choose{
      [](const core::Separable&) { return weighted_sums(); }, [](const core::Dense&) { return weighted_sums(); },
      [&](const core::Box&) { return type == SampleType::f32 ? float_box() : folds(); },
      [](const core::Extremum& filter) { return filter.shape == Shape::disk ? disk_extremes() : folds(); },
      [&](const core::Median&) { return suits_bit_median(stencil.window, type) ? bit_median() : sliding_median(); }};
  return std::visit(choose, stencil.filter);
}

// For each of the first node's planes, what the group makes of it; empty if the other nodes do anything but sharpen.
std::vector<PlaneId> results_of(std::span<const Node> nodes) {
  const Node& blur = nodes[0];
  if (nodes.size() == 1) return blur.outputs;
  // Integer samples are cast before and after.
  const std::size_t steps = (nodes.size() - 1) / blur.outputs.size();
  if ((steps != 1 && steps != 3) || nodes.size() != 1 + steps * blur.outputs.size()) return {};
  std::vector<PlaneId> results;
  for (std::size_t c = 0; c < blur.outputs.size(); ++c) {
    PlaneId plane = blur.inputs[c];
    for (std::size_t step = 0; step < steps; ++step) {
      const Node& node = nodes[1 + c * steps + step];
      const bool fits = step == steps / 2
                            ? node.point_as<ops::Sharpen>() != nullptr && node.inputs[1] == blur.outputs[c]
                            : node.point_as<ops::Cast>() != nullptr;
      if (!fits || node.inputs[0] != plane || node.pass != blur.pass) return {};
      plane = node.outputs[0];
    }
    results.push_back(plane);
  }
  return results;
}

ops::u32 bits_of(float value, SampleType type) {
  if (type == SampleType::f32) return std::bit_cast<ops::u32>(value);
  return static_cast<ops::u16>(static_cast<int>(value));
}

class StencilKernel final : public Kernel {
 public:
  StencilKernel(const core::Program& program, const core::Group& group)
      : method_(method_for(*group.nodes[0].stencil(), program.planes[group.nodes[0].inputs[0]].type)) {
    const std::vector<PlaneId> results = results_of(group.nodes);
    for (const ChannelPlace& store : ChannelPlace::of_stores(group)) {
      // The output may also have channels that only pass through this group.
      const std::size_t index = std::ranges::find(results, store.plane) - results.begin();
      const bool filtered = index < results.size();
      const PlaneId from = filtered ? group.nodes[0].inputs[index] : store.plane;
      (filtered ? filtered_ : passing_).push_back({ChannelPlace::of_input(program, group, from), store, index});
    }
  }

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return method_.scratch_bytes(shape_of(filtered_, piece), *piece.group.nodes[0].stencil());
  }

  void count_constants(const core::Program& program, const core::Group& group, ConstantBytes& bytes) const override {
    Kernel::count_constants(program, group, bytes);
    bytes.add_upload(method_.uploaded_bytes(*group.nodes[0].stencil()));
  }

  void launch(const Launch& launch) const override {
    const core::Stencil& stencil = *launch.group.nodes[0].stencil();
    Windows windows = windows_of(filtered_, launch);
    for (int c = 0; c < windows.channels; ++c)
      windows.fills[c] = bits_of(stencil.fills[filtered_[c].index], windows.type());
    method_.run(windows, stencil, launch);
    if (passing_.empty()) return;
    windows = windows_of(passing_, launch);
    windows.window = {1, 1};
    copy_samples(windows, launch.launcher);
  }

 private:
  struct Route {
    ChannelPlace from;
    ChannelPlace to;
    std::size_t index;  // Among the stencil's planes.
  };

  static Windows shape_of(std::span<const Route> routes, const Piece& piece) {
    const core::Stencil& stencil = *piece.group.nodes[0].stencil();
    Windows windows{};
    windows.inputs[0].type = routes[0].from.type;
    windows.channels = static_cast<int>(routes.size());
    windows.together = routes.front().to.port == routes.back().to.port ? windows.channels : 1;
    windows.size = piece.group.size;
    windows.window = stencil.window;
    windows.border = stencil.border;
    windows.rect = piece.rect;
    return windows;
  }

  static Windows windows_of(std::span<const Route> routes, const Launch& launch) {
    Windows windows = shape_of(routes, launch);
    for (int c = 0; c < windows.channels; ++c) {
      windows.inputs[c] = routes[c].from.loaded(launch);
      windows.outputs[c] = routes[c].to.stored(launch);
    }
    return windows;
  }

  WindowMethod method_;
  std::vector<Route> filtered_;
  std::vector<Route> passing_;
};

}  // namespace

bool is_unsharp(std::span<const Node> nodes) {
  return nodes.size() > 1 && nodes[0].stencil() != nullptr && !results_of(nodes).empty();
}

std::unique_ptr<Kernel> make_stencil_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<StencilKernel>(program, group);
}

}  // namespace pixlane::gpu
