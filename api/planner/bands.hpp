// Cutting a job into bands for the GPU: so that its transfers overlap its kernels, and so that it fits in memory.
#pragma once

#include <cstddef>
#include <functional>

#include "api/planner/grid.hpp"
#include "api/program/program.hpp"

namespace pixlane::core {

/// One band each can be uploading, computing and downloading.
constexpr std::size_t most_slots = 3;

/// Host images that bring no more than this across the bus, both ways, are not cut but joined: into rounds of about
/// the second size, which share their transfers and launches.
constexpr std::size_t largest_batched_bytes = std::size_t{4} << 20;
constexpr std::size_t batch_round_bytes = std::size_t{16} << 20;

/// What one rectangle of the output takes, in bytes.
struct BandMemory {
  std::size_t upload = 0;
  std::size_t download = 0;
  std::size_t working = 0;

  [[nodiscard]] std::size_t total() const { return upload + download + working; }
};

struct Bands {
  Grid grid;
  std::size_t slots = most_slots;  ///< How many may be in flight at once.
  std::size_t slot_bytes = 0;
};

/// The number of bands that is fastest, if they cost no halo.
double ideal_band_count(double upload_bytes, double download_bytes);

using MemoryOf = std::function<BandMemory(const Rect& band)>;

/// If no cut brings the job under `memory_limit`, as when every band needs the whole image, it stays in one piece.
Bands cut_into_bands(const Rect& whole, Format format, std::size_t memory_limit, const MemoryOf& memory_of);
/// The same for a program's output, which stays in one piece unless it can be cut.
Bands cut_into_bands(const Rect& whole, const Program& program, std::size_t memory_limit, const MemoryOf& memory_of);

}  // namespace pixlane::core
