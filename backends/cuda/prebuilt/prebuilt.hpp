// The prebuilt kernels, which take types, strides, borders and windows at run time.
#pragma once

#include <memory>
#include <span>

#include "backends/cuda/kernels/patches.hpp"
#include "backends/cuda/prebuilt/channel.hpp"

namespace pixlane::gpu {

/// Whether one prebuilt kernel runs these nodes: any single node, a run of point operations, luma into the ranks of
/// tiles of 32, or `unsharp`.
bool is_prebuilt(const core::Program& program, std::span<const core::Node> nodes, std::span<const core::PlaneId> kept);

/// The groups of a program that runs without NVRTC.
core::Schedule prebuilt_schedule(const core::Program& program, bool fusion);

std::unique_ptr<Kernel> make_prebuilt(const core::Program& program, const core::Group& group);

/// Whether the kernel that keeps a tile of 32 in registers computes this on aligned images.
bool has_register_kernel(const ops::Tile& tile, SampleType type);

/// Whether a node is a warp with `sampler=hardware`, which only a prebuilt kernel runs.
bool uses_texture_unit(const core::Node& node);

/// Copies a launch's rectangle of the totals to its stores.
void store_counts(const kernels::Counting& counting, const Channels& outputs, const Launch& launch);

/// Sets words of device memory to 0.
void clear_words(ops::u64* words, std::size_t count, Launcher& launcher);
/// Has the GPU work out weights, into the memory that `weights` points to.
void compute_weights(const core::Resample& resample, const ResampleWeights& weights, Launcher& launcher);

/// Entries of a table of arguments, for the images of a stack. Word w of entry i is first[w] + i * steps[w].
struct Progression {
  ops::u64* entries;
  const ops::u64* first;
  const ops::u64* steps;
  ops::u32 words, count;
};
void write_entries(const Progression& progression, Launcher& launcher);

// The kinds, behind `make_prebuilt`.
bool fits_interpreter(const core::Program& program, std::span<const core::Node> nodes,
                      std::span<const core::PlaneId> kept);
std::unique_ptr<Kernel> make_point_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_stencil_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_tile_kernel(const core::Program& program, const core::Group& group);

std::unique_ptr<Kernel> make_gather_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_texture_warp_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_resample_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_count_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_moments_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_percentiles_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_derive_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_table_lookup_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_hysteresis_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_sets_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_distance_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_watershed_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_census_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_label_check_kernel(const core::Program& program, const core::Group& group);
std::unique_ptr<Kernel> make_column_median_kernel(const core::Program& program, const core::Group& group);

}  // namespace pixlane::gpu
