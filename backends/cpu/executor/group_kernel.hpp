// What runs one group on the CPU.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "api/planner/grid.hpp"
#include "api/planner/regions.hpp"
#include "backends/cpu/executor/targets.hpp"
#include "backends/interface/workers.hpp"

namespace pixlane::cpu {

/// A rectangle of what a group stores, for one image.
struct Part {
  Rect rect;
  std::span<const core::Surface> loads;
  std::span<const core::Surface> stores;
  int slot = 0;                 ///< Of the thread that computes it.
  std::byte* memory = nullptr;  ///< That thread's own.

  /// Side by side, or one above the other. It has at least two pixels that way.
  [[nodiscard]] std::array<Part, 2> halves(bool side_by_side) const {
    const core::Grid grid = side_by_side ? core::Grid{rect, (rect.width + 1) / 2, rect.height}
                                         : core::Grid{rect, rect.width, (rect.height + 1) / 2};
    return {Part{grid.block(0), loads, stores, slot, memory}, Part{grid.block(1), loads, stores, slot, memory}};
  }
};

/// The same rectangle of several images.
struct Parts {
  Rect rect;
  std::span<const core::Surface> surfaces;  ///< The loads, then the stores, of each image.
  std::size_t images = 1;
  std::size_t loads = 0;
  std::byte* memory = nullptr;
  std::size_t slot_bytes = 0;

  [[nodiscard]] Part part(std::size_t image, const Rect& own, int slot) const {
    const std::size_t ports = surfaces.size() / images;
    const std::span<const core::Surface> all = surfaces.subspan(image * ports, ports);
    return {own, all.first(loads), all.subspan(loads), slot, memory + slot * slot_bytes};
  }
};

class GroupKernel {
 public:
  virtual ~GroupKernel() = default;
  /// For each thread.
  [[nodiscard]] virtual std::size_t memory_needed() const = 0;
  /// What it allocates for itself at its first run.
  [[nodiscard]] virtual std::size_t own_memory() const { return 0; }
  /// On all threads.
  virtual void run(const Parts& parts, const core::Workers& workers) = 0;
};

/// A kernel that can compute any rectangle by itself, on one thread.
class LocalKernel : public GroupKernel {
 public:
  virtual void run_part(const Part& part) = 0;

  void run(const Parts& parts, const core::Workers& workers) final {
    const core::Grid grid = split(parts.rect, parts.images, workers.threads());
    const std::size_t blocks = grid.blocks();
    workers.run(blocks * parts.images, [&](std::size_t task, int slot) {
      run_part(parts.part(task / blocks, grid.block(task % blocks), slot));
    });
  }

 protected:
  [[nodiscard]] virtual core::Grid split(const Rect& rect, std::size_t images, int threads) const = 0;
};

/// What a kernel is made from. The program and the group outlive it.
struct KernelSetup {
  const core::Program& program;
  const core::Group& group;
  Target target;
  int slots;
  GroupKernel* earlier = nullptr;  ///< One that will not run again, whose memory it may take.
};

/// Point operations and stencils, perhaps into tiles, as rows that pass through rings.
std::unique_ptr<GroupKernel> make_row_kernel(const KernelSetup& setup);
/// The same, into counts, moments or percentiles.
std::unique_ptr<GroupKernel> make_count_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_moments_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_percentiles_kernel(const KernelSetup& setup);

// Each of the rest takes a group of one node.
std::unique_ptr<GroupKernel> make_derive_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_hysteresis_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_sets_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_distance_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_watershed_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_census_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_label_check_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_column_median_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_transpose_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_resample_kernel(const KernelSetup& setup);
/// For a `weighted_sampler`.
std::unique_ptr<GroupKernel> make_alpha_resample_kernel(const KernelSetup& setup);
/// Null if a result has too many taps for picking them out of their rows to pay.
std::unique_ptr<GroupKernel> make_picking_resample_kernel(const KernelSetup& setup);

/// Null if the window is too large for a selection network to pay.
std::unique_ptr<GroupKernel> make_network_median_kernel(const KernelSetup& setup);
std::unique_ptr<GroupKernel> make_sliding_median_kernel(const KernelSetup& setup);

/// The kernels of the gathers that have their own.
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Move& rule);
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Warp& rule);
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::TableLookup& rule);
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Bilateral& rule);
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Demosaic& rule);
std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Ridges& rule);

template <class Rule>
concept HasTunedKernel = requires(const KernelSetup& setup, const Rule& rule) { make_tuned_kernel(setup, rule); };

/// One of those, or else the general kernel.
std::unique_ptr<GroupKernel> make_gather_kernel(const KernelSetup& setup);

}  // namespace pixlane::cpu
