// The list of backends, and what the machine offers to each.
#include "engine/backends.hpp"

#include <fmt/core.h>

#include "backends/cpu/executor/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "pixlane/devices.hpp"
#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

#ifndef PIXLANE_WITH_CUDA
constexpr const char* not_built = "this build of pixlane has no CUDA backend; build it where nvcc is installed";

[[noreturn]] void refuse_cuda() { throw BackendError(fmt::format("CUDA is unavailable: {}", not_built)); }

class NoDriver final : public core::GpuDriver {
 public:
  [[nodiscard]] bool started() const override { return false; }
  [[nodiscard]] bool inherited() const override { return false; }
  [[nodiscard]] bool can_compile() const override { return false; }
  [[nodiscard]] core::GpuInfo probe(int /*device*/) const override { return {.problem = not_built}; }
  [[nodiscard]] std::unique_ptr<core::Accelerator> start(const EngineOptions& /*options*/,
                                                         std::shared_ptr<core::Workers> /*workers*/) const override {
    refuse_cuda();
  }
  [[nodiscard]] std::optional<core::Outline> outline(std::shared_ptr<const core::Program> /*program*/,
                                                     const EngineOptions& /*options*/,
                                                     bool /*compiled*/) const override {
    return std::nullopt;
  }
};
#endif

}  // namespace

const std::vector<std::string>& engine::backend_names() {
  static const auto& names = core::lasting_words({"auto", "cpu", "cuda", "reference", "hybrid"});
  return names;
}

const std::vector<std::string>& engine::variant_names() {
  static const auto& names =
      core::lasting_words({"auto", "global", "readonly", "constant", "shared", "texture", "warp"});
  return names;
}

std::string_view to_string(Backend backend) { return engine::backend_names().at(static_cast<int>(backend)); }
std::string_view to_string(Variant variant) { return engine::variant_names().at(static_cast<int>(variant)); }
Backend parse_backend(std::string_view name) {
  return static_cast<Backend>(core::index_of(name, engine::backend_names(), "backend"));
}
Variant parse_variant(std::string_view name) {
  return static_cast<Variant>(core::index_of(name, engine::variant_names(), "variant"));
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

const core::GpuDriver& gpu_driver() {
#ifdef PIXLANE_WITH_CUDA
  return gpu::driver();
#else
  static const auto* const instance = new NoDriver;  // Never destroyed: engines may outlive static objects.
  return *instance;
#endif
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
