// Runs tasks whose main inputs have yet to be decoded, and decodes only the parts that they read.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/dispatch/host.hpp"
#include "engine/first_failure.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::engine {

/// One call at a time. Each function adds to `timings`. The context and the host must outlive it.
class FileRunner {
 public:
  /// Calls its argument with streams on the GPU, which may have to be waited for.
  using WithStreams = std::function<void(const std::function<void(core::StreamSet&)>&)>;

  FileRunner(const Context& context, Host& host) : context_(&context), host_(&host) {}

  void run_on_host(std::span<const Task> tasks, Backend backend, Timings& timings);
  /// What the GPU cannot decode, the host's threads do.
  void run_on_gpu(std::span<const Task> tasks, const WithStreams& with_streams, const RunOptions& options,
                  Timings& timings);
  /// The CPU takes all that the GPU cannot decode, and `cpu_share` of the rest. No image may be on the GPU.
  void run_on_both(std::span<const Task> tasks, double cpu_share, const WithStreams& with_streams,
                   const RunOptions& options, Timings& timings);

  /// Of the host's memory, in bytes.
  [[nodiscard]] std::size_t memory_held() const;

 private:
  struct Item {
    Task task;
    Rect part;
    std::span<core::Patch> inputs;  // The task's. The first has no pixels until they are decoded.

    [[nodiscard]] ImageSpec spec() const { return {part.width, part.height, task.encoded->info.spec.format}; }
    void take(const ImageView& pixels) const { inputs[0] = {pixels, part.x, part.y}; }
  };

  // What one thread needs to take whole images from their files to their results.
  struct Worker {
    core::LargeBuffer memory;
    std::unique_ptr<core::Executable> executable;
    const core::Program* program = nullptr;  // The executable keeps it alive.
    double decode_ms = 0;
    double compute_ms = 0;
  };

  void make_items(std::span<const Task> tasks, bool on_gpu);
  [[nodiscard]] std::size_t host_budget(std::size_t wanted);
  [[nodiscard]] bool fits_one_a_thread(std::span<const Item> items);
  /// Calls `use` with as many items at a time as fit into `budget` bytes, until one has failed.
  template <class Use>
  void each_round(std::span<Item> items, std::size_t budget, const FirstFailure& failure, const Use& use);

  static bool decode(Item& item, std::byte* memory, FirstFailure& failure);
  void decode_together(const std::vector<Item*>& items, core::LargeBuffer& memory, FirstFailure& failure) const;
  void run_one_a_thread(std::span<Item> items, Backend backend, FirstFailure& failure, Timings& timings,
                        const std::function<void()>& beside = {});
  void run_rounds_on_gpu(std::span<Item> items, const WithStreams& with_streams, const RunOptions& options,
                         FirstFailure& failure, Timings& timings);
  void run_round_on_gpu(std::span<Item> items, const WithStreams& with_streams, const RunOptions& options,
                        FirstFailure& failure, Timings& timings);

  const Context* context_;
  Host* host_;
  std::size_t host_budget_ = 0;  // 0 until it is needed.
  std::vector<Item> items_;
  std::vector<core::Patch> patches_;
  std::vector<Worker> workers_;
  core::LargeBuffer round_memory_;
  core::LargeBuffer declined_memory_;  // For the files of a round that the GPU has tried, and left.
  std::vector<std::vector<std::byte>> contents_;
};

}  // namespace pixlane::engine
