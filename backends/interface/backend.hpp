// What the engine asks of a backend.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "api/planner/job.hpp"
#include "api/program/program.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::core {

struct RunContext {
  std::optional<CUstream_st*> stream{};  ///< Only a backend that reads device memory is given one.
  Timings* timings = nullptr;            ///< A backend adds the times of the parts that it has.
  bool for_plan = false;                 ///< Whether the caller decides how long the working memory lasts.
};

/// A program made ready on one backend, with its own working memory. It runs one call at a time.
class Executable {
 public:
  virtual ~Executable() = default;
  /// Each job is for one image.
  virtual void run(std::span<const Job> jobs, const RunContext& context) = 0;
  /// The working memory that a region of the first result takes, in bytes. None is taken before the first run.
  [[nodiscard]] virtual std::size_t memory_needed(const Rect& region) = 0;
  /// What it holds just now.
  [[nodiscard]] virtual std::size_t memory_held() const = 0;
};

struct PrepareOptions {
  bool one_thread = false;        ///< For an image that is small beside the rest of its call.
  Executable* earlier = nullptr;  ///< One of the same backend that will not run again, and may be robbed of its memory.
};

/// A backend, set up with an engine's options. It serves many threads at once.
class Executor {
 public:
  virtual ~Executor() = default;
  /// The executable keeps alive whatever it needs.
  [[nodiscard]] virtual std::unique_ptr<Executable> prepare(std::shared_ptr<const Program> program,
                                                            const PrepareOptions& options) = 0;
};

/// Memory that only a GPU's driver can provide.
class GpuMemory {
 public:
  virtual ~GpuMemory() = default;
  /// Pinned or device memory.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes, Location location) = 0;
  /// Copies between views of one size and format that have plain rows, and waits for the end.
  virtual void copy(const ImageView& from, const ImageView& to) = 0;
  /// Waits for all work in a stream. On a thread that has no current GPU, a default stream is that of `device`.
  virtual void wait(CUstream_st* stream, int device) = 0;
};

}  // namespace pixlane::core
