// The small images of a call, and those with new values, in rounds that each share their transfers and launches.
//
// Threads bind each image to the kernels of its class and record its launches; like launches are then joined.
#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "backends/cuda/batch/binder.hpp"
#include "backends/cuda/batch/joiner.hpp"
#include "backends/cuda/launch/program_kernels.hpp"
#include "backends/cuda/streams/timeline.hpp"
#include "backends/cuda/streams/transfers.hpp"

namespace pixlane::gpu {

/// One call at a time, with the GPU current. It keeps its memory for the next.
class Batch {
 public:
  /// Both must outlive it.
  Batch(Resources& resources, const core::Workers& workers) : resources_(resources), workers_(workers) {}

  /// Sorts the jobs, which must stay until the call is over, into rounds and lone ones.
  void plan(std::span<const core::GpuJob> jobs, bool wait, bool asynchronous);
  void leave_all_alone(std::span<const core::GpuJob> jobs);
  [[nodiscard]] std::span<const core::GpuJob* const> lone_jobs() const { return lone_; }
  [[nodiscard]] std::size_t rounds() const { return rounds_.size(); }
  /// Whether the launches read or write memory of the library's.
  [[nodiscard]] bool uses_own_memory() const;
  /// Calls `visit` with the sequence of each item.
  template <class Visit>
  void each_sequence(const Visit& visit) const {
    for (const Item& item : placed_) visit(*item.sequence);
  }

  struct Route {
    StreamSlot& slot;
    cudaStream_t stream;
    Timeline& timeline;
    Transfers& transfers;
    ops::u64* label_fault;
    Constants* captured = nullptr;  ///< For a CUDA graph: what would be uploaded in the stream goes here at once.
  };

  void queue(std::size_t index, const Route& route);
  /// Waits for the results that go to host images, and delivers them.
  void finish() { parcels_.finish(workers_); }
  void abandon() { parcels_.abandon(); }

 private:
  struct Round {
    std::size_t first_task = 0;
    std::size_t tasks = 0;
    std::size_t images = 0;
    std::size_t crossing = 0;
    Areas bytes{};
    bool has_host_images = false;  // Else only constants cross.
  };

  [[nodiscard]] bool needs_own_launches(const core::Program& program) const;
  void add_items(const core::GpuJob& job);
  void make_rounds(std::size_t images);
  void place(Item item, std::size_t most_bytes);
  void record(const Round& round, const RoundMemory& memory);
  void transfer(bool uploads, const Route& route) const;

  Resources& resources_;
  const core::Workers& workers_;
  bool takes_tables_ = false;
  std::deque<Binder> binders_;  // For each thread.
  std::vector<Recorder*> recorders_;
  std::vector<const core::GpuJob*> lone_;
  std::vector<Item> items_;
  std::vector<Item> placed_;
  std::vector<std::size_t> task_ends_;  // Among the placed items.
  std::vector<Round> rounds_;
  Joiner joiner_;
  Parcels parcels_;
};

}  // namespace pixlane::gpu
