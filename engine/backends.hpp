// The list of backends. Nothing else outside backends/cuda knows whether CUDA was built.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "api/src/backend.hpp"
#include "api/src/workers.hpp"

namespace pixlane::engine {

/// One engine's backends, each set up when it is first needed.
class Backends {
 public:
  explicit Backends(EngineOptions options);

  [[nodiscard]] const EngineOptions& options() const { return options_; }

  /// Throws `BackendError` with the reason if the backend is unavailable.
  core::Executor& executor(Backend backend);

 private:
  EngineOptions options_;
  std::shared_ptr<core::Workers> workers_;
  std::mutex mutex_;
  std::array<std::unique_ptr<core::Executor>, 4> executors_;
};

/// Throws `BackendError` with the reason if there is no usable GPU.
core::GpuMemory& gpu_memory();

}  // namespace pixlane::engine
