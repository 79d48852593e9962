// Generates the kernel for a group of point operations: a thread loads a chunk of pixels, computes, and stores it.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "backends/cuda/fused/code_size.hpp"
#include "backends/cuda/fused/generators.hpp"
#include "backends/cuda/fused/port_kernel.hpp"

namespace pixlane::gpu {
namespace {

class PointKernel final : public PortKernel {
 public:
  PointKernel(const core::Program& program, const core::Group& group, Variant table_variant)
      : PortKernel(program, group, table_variant) {
    // Beyond 32 bytes a thread, a warp's stores are too scattered: RGBA took 94 us at 64 bytes and 84 at 32 on an H100.
    for (const core::Port& port : group.stores) {
      const int fewest = port.pixel_bytes() == 16 ? shortest_chunk : 4;
      while (chunk_ > fewest && chunk_ * port.pixel_bytes() > 32) chunk_ /= 2;
    }
    while (code_size(program, group.nodes) * chunk_ > largest_code_size * longest_chunk) chunk_ /= 2;
    // Neighbours in a row share their loads only where those of a warp are one run of memory.
    for (const core::Port& port : group.loads) {
      while (port.view.is_neighbour() && chunk_ > 4 && chunk_ * port.pixel_bytes() > 16) chunk_ /= 2;
    }
    const Pass pass = write_pass(stored_planes(), std::to_string(chunk_), {});
    const std::string fetches = write_fetches(pass, "1", false);
    const std::string stores = write_stores(extent_.name + ".rect");
    write_source(
        Kind::point, kernels::point_threads,
        fmt::format("{0}  constexpr int r = 0;\n  int x, y;\n  if (find_chunk<{2}>({1}, x, y)) {{\n{3}{4}{5}  }}\n",
                    write_preamble(), extent_.name, chunk_, fetches, pass.statements, stores));
  }

  void launch(const Launch& launch) const override {
    const ArgumentBlock::Bytes arguments = arguments_.bound_to(launch);
    Rect rect = launch.rect;
    const std::int64_t pixels = std::int64_t{rect.width} * rect.height;
    const auto continuous = [&](const core::Surface& surface) {
      return surface.row_stride == surface.pixel_stride * rect.width;
    };
    const auto is_one_pixel = [&](std::size_t load) {
      return group_.loads[load].view.spreads_x && group_.loads[load].view.spreads_y;
    };
    bool joins = pixels <= max_side && std::ranges::all_of(launch.stores, continuous);
    for (std::size_t i = 0; i < loads_.size(); ++i)
      joins = joins && (is_one_pixel(i) || (group_.loads[i].view.is_crop() && continuous(launch.loads[i])));
    if (joins) {
      // Rows without padding are one long row, in which an odd width misaligns nothing.
      rect = {0, 0, static_cast<int>(pixels), 1};
      const auto flat = [&](const core::Surface& surface) {
        return surface_of({surface.at(launch.rect.x, launch.rect.y), 0, 0, rect});
      };
      for (std::size_t i = 0; i < loads_.size(); ++i)
        arguments.set(loads_[i], is_one_pixel(i) ? surface_of(launch.loads[i]) : flat(launch.loads[i]));
      for (std::size_t i = 0; i < stores_.size(); ++i) arguments.set(stores_[i], flat(launch.stores[i]));
    } else {
      set_surfaces(launch, arguments);
    }
    start_chunks(launch, arguments, rect, chunk_, aligning_shift(launch.stores[0], launch.rect));
  }

 private:
  // Unaligned loads cost little, since the cache joins them; unaligned stores each reach memory on their own.
  [[nodiscard]] int aligning_shift(const core::Surface& store, const Rect& rect) const {
    const auto address = reinterpret_cast<std::uintptr_t>(store.at(rect.x, rect.y));
    const std::ptrdiff_t alignment = std::gcd(chunk_ * store.pixel_stride, 32);
    for (int shift = 0; shift < chunk_; ++shift) {
      if ((address - shift * store.pixel_stride) % alignment == 0) return shift;
    }
    return 0;
  }

  int chunk_ = longest_chunk;
};

}  // namespace

std::unique_ptr<Generated> generate_point(const core::Program& program, const core::Group& group,
                                          Variant table_variant) {
  return std::make_unique<PointKernel>(program, group, table_variant);
}

}  // namespace pixlane::gpu
