// The prebuilt kernel for any stencil: it finds the group's channels, and picks the method.
#include <algorithm>
#include <bit>
#include <vector>

#include "backends/cuda/launch/lone_window.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "backends/cuda/prebuilt/windows/windows.hpp"
#include "support/arithmetic.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {
namespace {

using core::PlaneId;

WindowMethod method_for(const core::Stencil& stencil, SampleType type) {
  const core::Overloaded choose{
      [&](const core::Separable&) {
        const bool fits = std::max(stencil.window.width, stencil.window.height) <= longest_strip_window;
        return fits ? separable_strips() : weighted_sums();
      },
      [](const core::Dense&) { return weighted_sums(); },
      [&](const core::Box&) { return type == SampleType::f32 ? float_box() : folds(); },
      [](const core::Extremum& filter) { return filter.shape == Shape::disk ? disk_extremes() : folds(); },
      [&](const core::Median&) {
        if (stencil.window == core::Size{3, 3}) return median_3x3();
        return suits_bit_median(stencil.window, type) ? bit_median() : sliding_median();
      }};
  return std::visit(choose, stencil.filter);
}

ops::u32 bits_of(float value, SampleType type) {
  if (type == SampleType::f32) return std::bit_cast<ops::u32>(value);
  return static_cast<ops::u16>(static_cast<int>(value));
}

// Calls `body` on parts that make up the windows. The kernels want many rows, so the inside of a long row of flat
// windows, such as a signal's, is laid out as an image whose rows overlap.
template <class Body>
void each_part(const Windows& windows, const Body& body) {
  constexpr int most_rows = 8;
  const Rect& rect = windows.rect;
  const int size = windows.window.width;
  // Whole windows keep the blocks of a float box where they are.
  const int length = core::round_up(2048, size);
  const int first = core::round_up(std::max(windows.left(), 0), size);
  const int rows = (std::min(windows.left() + windows.columns(), windows.size.width) - first - size + 1) / length;
  if (windows.window.height > 1 || rect.height > most_rows || rows < 2 * most_rows) return body(windows);
  Windows part = windows;
  for (const auto& [left, right] :
       {std::pair(rect.x, first + size / 2), {first + size / 2 + rows * length, rect.right()}}) {
    part.rect = {left, rect.y, right - left, rect.height};
    if (!part.rect.empty()) body(part);
  }
  part.size = {length + size - 1, rows};
  part.rect = {size / 2, 0, length, rows};
  for (int y = rect.y; y < rect.bottom(); ++y) {
    const auto folded = [&](const Channel& row) -> Channel {
      return {row.origin + y * row.row_stride + first * row.pixel_stride, length * row.pixel_stride, row.pixel_stride,
              row.type};
    };
    std::ranges::transform(windows.inputs, part.inputs, folded);
    std::ranges::transform(windows.outputs, part.outputs, folded);
    body(part);
  }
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
    std::size_t most = 0;
    if (method_.scratch_bytes == nullptr) return most;
    each_part(shape_of(filtered_, piece), [&](const Windows& part) {
      most = std::max(most, method_.scratch_bytes(part, *piece.group.nodes[0].stencil()));
    });
    return most;
  }

  void count_constants(const core::Program& program, const core::Group& group, ConstantBytes& bytes) const override {
    Kernel::count_constants(program, group, bytes);
    if (method_.constants != nullptr)
      bytes.add_upload(sizeof(ops::u32) * method_.constant_count(*group.nodes[0].stencil()));
  }

  void launch(const Launch& launch) const override {
    const core::Stencil& stencil = *launch.group.nodes[0].stencil();
    Windows windows = windows_of(filtered_, launch);
    for (int c = 0; c < windows.channels; ++c)
      windows.fills[c] = bits_of(stencil.fills[filtered_[c].index], windows.type());
    const std::byte* constants = launch.memo.once([&]() -> const std::byte* {
      if (method_.constants == nullptr) return nullptr;
      const std::vector<ops::u32> words = method_.constants(stencil);
      return launch.launcher.upload(std::as_bytes(std::span(words)));
    });
    const WindowLaunch own{stencil, sharpening_of(launch.group.nodes), constants, launch.scratch, launch.launcher};
    each_part(windows, [&](const Windows& part) { method_.run(part, own); });
    if (passing_.empty()) return;
    windows = windows_of(passing_, launch);
    windows.window = {1, 1};
    each_part(windows, [&](const Windows& part) { copy_samples(part, launch.launcher); });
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

std::unique_ptr<Kernel> make_stencil_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<StencilKernel>(program, group);
}

}  // namespace pixlane::gpu
