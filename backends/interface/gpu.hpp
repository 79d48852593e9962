// What the engine asks of a GPU.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/interface/backend.hpp"
#include "backends/interface/workers.hpp"

namespace pixlane::core {

/// A program's kernels and weights. It holds no working memory, and serves one stream set at a time.
class GpuProgram {
 public:
  virtual ~GpuProgram() = default;
  /// Whether the kernels that are compiled for it are ready; until then, prebuilt ones run.
  [[nodiscard]] virtual bool compiled() = 0;
};

struct GpuJob {
  const Program* program = nullptr;  ///< It need last only as long as the call.
  GpuProgram* kept = nullptr;        ///< The same program, if it may run again.
  bool has_variables = false;        ///< Whether the next call is likely to bring other values.
  Job job;
};

/// A JPEG for the GPU to decode.
struct JpegJob {
  std::span<const std::byte> content;
  const SourceInfo* info = nullptr;
  Rect part{};  ///< This and `shrink` are as in `ImageSource::decode`.
  int shrink = 1;
  /// Afterwards, the part in device memory. It stays null for a file that has to be left to libjpeg.
  ImageView pixels{};
};

/// Streams and working memory that carry jobs through the GPU, one call at a time. Its destructor waits for work that
/// is still in a caller's stream.
class StreamSet {
 public:
  virtual ~StreamSet() = default;
  virtual void run(std::span<const GpuJob> jobs, const RunContext& context) = 0;
  /// Asks for a job whenever the GPU has room for one, until there is none. It leaves the host's cores to other work:
  /// it sleeps while it waits, and copies pageable memory on its own thread.
  virtual void serve(const std::function<std::optional<GpuJob>()>& next, Timings* timings) = 0;
  /// Waits for the end. The pixels serve the next `run`, which will be in `stream`.
  virtual void decode(std::span<JpegJob> jobs, std::optional<CUstream_st*> stream) = 0;
  /// Whether a CUDA graph uses its memory.
  [[nodiscard]] virtual bool is_captured() const { return false; }
};

/// One GPU, set up with an engine's options. It serves many threads at once. What it makes keeps it alive.
class Accelerator {
 public:
  virtual ~Accelerator() = default;
  /// With `wait`, all compiling for a lone image is done on return. Without, next to nothing is done yet.
  [[nodiscard]] virtual std::unique_ptr<GpuProgram> prepare(std::shared_ptr<const Program> program, bool wait) = 0;
  /// It has the memory of one that was destroyed, if there is any.
  [[nodiscard]] virtual std::unique_ptr<StreamSet> open() = 0;
};

/// How a backend would run a program.
struct Outline {
  std::shared_ptr<const Program> program;  ///< The one that `schedule` points into.
  Schedule schedule;
  std::vector<std::string> kernels;  ///< For each group.
};

struct GpuInfo {
  std::string problem{};  ///< Why it cannot be used; else empty.
  std::string name{};
  std::size_t memory_bytes = 0;
};

/// The way to the process's GPUs. Only `probe` and `start` touch the driver.
class GpuDriver {
 public:
  virtual ~GpuDriver() = default;
  /// Whether the process has paid for starting CUDA.
  [[nodiscard]] virtual bool started() const = 0;
  /// Whether CUDA was started before this process was forked. Nothing of the GPU may then be used, or even freed.
  [[nodiscard]] virtual bool inherited() const = 0;
  [[nodiscard]] virtual bool can_compile() const = 0;
  [[nodiscard]] virtual GpuInfo probe(int device) const = 0;
  /// Throws `BackendError` with the reason if the GPU is not usable.
  [[nodiscard]] virtual std::unique_ptr<Accelerator> start(const EngineOptions& options,
                                                           std::shared_ptr<Workers> workers) const = 0;
  /// For a recent GPU, which need not be there. Nothing if this build has no kernels.
  [[nodiscard]] virtual std::optional<Outline> outline(std::shared_ptr<const Program> program,
                                                       const EngineOptions& options, bool compiled) const = 0;
};

}  // namespace pixlane::core
