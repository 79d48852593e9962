// The list of backends, and what the machine offers to each.
#include "engine/backends.hpp"

#include <fmt/core.h>

#include "api/src/words.hpp"
#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/reference/backend.hpp"
#include "pixlane/devices.hpp"
#include "pixlane/error.hpp"

namespace pixlane {
namespace {

const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> names{"auto", "cpu", "cuda", "reference"};
  return names;
}

const std::vector<std::string>& variant_names() {
  static const std::vector<std::string> names{"auto", "global", "readonly", "constant", "shared", "texture", "warp"};
  return names;
}

#ifndef PIXLANE_WITH_CUDA
constexpr const char* not_built = "this build of pixlane has no CUDA backend; build it where nvcc is installed";

[[noreturn]] void refuse_cuda() { throw BackendError(fmt::format("CUDA is unavailable: {}", not_built)); }
#endif

}  // namespace

std::string_view to_string(Backend backend) { return backend_names().at(static_cast<int>(backend)); }
std::string_view to_string(Variant variant) { return variant_names().at(static_cast<int>(variant)); }
Backend parse_backend(std::string_view name) {
  return static_cast<Backend>(core::index_of(name, backend_names(), "backend"));
}
Variant parse_variant(std::string_view name) {
  return static_cast<Variant>(core::index_of(name, variant_names(), "variant"));
}

std::string_view version() { return PIXLANE_VERSION; }

Devices devices() {
  Devices found;
  cpu::describe(found);
#ifdef PIXLANE_WITH_CUDA
  gpu::describe(found);
#else
  found.cuda_problem = not_built;
  found.nvrtc_problem = not_built;
#endif
  return found;
}

namespace engine {

Backends::Backends(EngineOptions options) : options_(std::move(options)) {
  if (options_.threads < 0)
    throw Error(fmt::format("threads is {}; give 0 for all, or a number from 1", options_.threads));
  if (options_.backend > Backend::reference || options_.variant > Variant::warp) {
    throw Error("the engine's options hold a value that is no backend or variant");
  }
  workers_ = std::make_shared<core::Workers>(options_.threads);
  executor(options_.backend == Backend::automatic ? Backend::cpu : options_.backend);
}

core::Executor& Backends::executor(Backend backend) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<core::Executor>& executor = executors_.at(static_cast<int>(backend));
  if (executor) return *executor;
  if (backend == Backend::cuda) {
#ifdef PIXLANE_WITH_CUDA
    executor = gpu::make_executor(options_, workers_);
#else
    refuse_cuda();
#endif
  } else {
    executor = backend == Backend::reference ? reference::make_executor() : cpu::make_executor(options_, workers_);
  }
  return *executor;
}

core::GpuMemory& gpu_memory() {
#ifdef PIXLANE_WITH_CUDA
  return gpu::memory();
#else
  refuse_cuda();
#endif
}

}  // namespace engine
}  // namespace pixlane
