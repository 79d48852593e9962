// Finding a usable GPU, and the memory that images get from it.
#include "backends/cuda/device/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/compiler/compiler.hpp"
#include "backends/cuda/device/architectures.hpp"
#include "backends/cuda/device/current_device.hpp"
#include "backends/cuda/device/driver.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "backends/cuda/streams/transfers.hpp"
#include "pixlane/error.hpp"
#include "support/forks.hpp"
#include "support/lasting.hpp"

namespace pixlane::gpu {
namespace {

struct GpuCount {
  int count = 0;
  std::string problem;
};

core::Started driver_started;
std::atomic<bool> found_none{false};

// Any failure means that there is no GPU: without a driver the error is about the driver's version.
const GpuCount& gpu_count() {
  const CudaUse use;
  if (is_inherited()) {
    static const auto& none =
        core::lasting(GpuCount{0,
                               "this process was forked after CUDA had started, and CUDA does not survive a fork; "
                               "start the process afresh (spawn), or fork earlier"});
    return none;
  }
  if (is_exiting()) {
    static const auto& none = core::lasting(GpuCount{0, "the process is ending"});
    return none;
  }
  driver_started.mark();
  static const auto& result = core::lasting([]() -> GpuCount {
    int count = 0;
    const cudaError_t status =
        driver_version() < oldest_cuda ? cudaErrorInsufficientDriver : cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0) return {count, {}};
    cudaGetLastError();
    return {0, driver_problem(status, driver_version())};
  }());
  if (result.count == 0) found_none = true;
  return result;
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "asking about the GPU");
  return value;
}

int compute_capability(int device) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
         attribute(cudaDevAttrComputeCapabilityMinor, device);
}

std::string problem_with(int device) {
  static const auto& built = core::lasting(built_architectures());
  const CudaUse use;
  if (!gpu_count().problem.empty()) return gpu_count().problem;
  if (device < 0 || device >= gpu_count().count)
    return fmt::format("there is no GPU {}; this machine has {}, counted from 0", device, gpu_count().count);
  const int capability = compute_capability(device);
  const Code code = code_for(capability, built);
  if (code == Code::none) return fmt::format("GPU {} {}", device, no_code_text(capability, built));
  if (attribute(cudaDevAttrMemoryPoolsSupported, device) == 0) return fmt::format("GPU {} has no memory pools", device);
  static const bool forced = std::getenv("CUDA_FORCE_PTX_JIT") != nullptr;
  if (forced || code == Code::ptx) expect_ptx();
  return {};
}

void refuse_if(const std::string& problem) {
  if (!problem.empty()) throw BackendError("CUDA is unavailable: " + problem);
}

class DriverMemory final : public core::GpuMemory {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes, Location location) override {
    refuse_if(problem_with(location.device));
    const CurrentDevice current(location.device);
    void* data = nullptr;
    const bool pinned = location.memory == Memory::pinned;
    check(pinned ? cudaHostAlloc(&data, bytes, cudaHostAllocPortable) : cudaMalloc(&data, bytes),
          fmt::format("allocating {} bytes of {} memory", bytes, to_string(location.memory)));
    return {data, [pinned, device = location.device](void* memory) {
              if (const CurrentDevice owner(device, std::nothrow); owner) (pinned ? cudaFreeHost : cudaFree)(memory);
            }};
  }

  void copy(const ImageView& from, const ImageView& to) override {
    const int device = (from.location().memory == Memory::device ? from : to).location().device;
    refuse_if(problem_with(device));
    const CurrentDevice current(device);
    copy_rows(from, to, nullptr);
    wait(nullptr, device);
  }

  void wait(cudaStream_t stream, int device) override {
    const CudaUse use;
    std::optional<CurrentDevice> current;
    if (is_exiting() || !thread_has_context()) current.emplace(device);
    check(cudaStreamSynchronize(stream), "waiting for a stream");
  }
};

}  // namespace

bool imitates_turing() {
  static const bool wanted = std::getenv("PIXLANE_TEST_TURING") != nullptr;
  return wanted;
}

std::string driver_problem(cudaError_t status, int version) {
  if (version == 0) return "no NVIDIA driver is installed";
  if (status == cudaErrorInsufficientDriver) {
    // A runtime works with any driver of its major version.
    const int needed = std::max(oldest_cuda, CUDART_VERSION / 1000 * 1000);
    return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}", version_text(version),
                       version_text(needed));
  }
  return fmt::format("the NVIDIA driver found no usable GPU ({}){}", cudaGetErrorString(status),
                     status == cudaErrorInitializationError ? "; was this process forked after CUDA started?" : "");
}

Code code_for(int capability, const std::string& built) {
  Code best = Code::none;
  std::istringstream words(built);
  for (std::string word; words >> word;) {
    std::size_t digits = 0;
    const int target = std::stoi(word, &digits);
    // The driver compiles PTX for any later GPU. Machine code, and PTX for a family (f), serve only the same major
    // version, and code for one architecture (a) only that.
    if (word[digits] == 'a' ? capability != target : capability < target) continue;
    const bool same_major = capability / 10 == target / 10;
    if (same_major && !word.ends_with("-virtual")) return Code::machine;
    if (!word.ends_with("-real") && (same_major || word[digits] != 'f')) best = Code::ptx;
  }
  return best;
}

std::string no_code_text(int capability, const std::string& built) {
  return fmt::format(
      "has compute capability {}.{}, and {}", capability / 10, capability % 10,
      capability < turing.compute_capability
          ? "pixlane needs 7.5 (Turing) or later"
          : fmt::format("this build is for {}; rebuild with -DCMAKE_CUDA_ARCHITECTURES={}", built, capability));
}

bool is_inherited() { return driver_started.in_parent() && !found_none; }

core::GpuInfo probe(int device) {
  const CudaUse use;
  if (std::string problem = problem_with(device); !problem.empty()) return {.problem = std::move(problem)};
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "asking about the GPU");
  return {.name = properties.name, .memory_bytes = properties.totalGlobalMem};
}

Architecture require_device(int device) {
  const CudaUse use;
  refuse_if(problem_with(device));
  const int multiprocessors = attribute(cudaDevAttrMultiProcessorCount, device);
  if (imitates_turing()) return {turing.compute_capability, turing.shared_bytes, multiprocessors};
  return {compute_capability(device),
          static_cast<std::size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)), multiprocessors};
}

core::GpuMemory& memory() {
  refuse_if(gpu_count().problem);
  static auto& instance = *new DriverMemory;  // Never destroyed: images may outlive static objects.
  return instance;
}

void describe(Devices& devices) {
  const CudaUse use;
  devices.cuda_built = true;
  devices.nvrtc_problem = compiler_problem();
  devices.cuda_problem = problem_with(0);
  for (int index = 0; index < gpu_count().count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "asking about the GPU");
    devices.gpus.push_back({index, properties.name, compute_capability(index), properties.multiProcessorCount,
                            properties.totalGlobalMem, problem_with(index)});
    if (devices.gpus.back().problem.empty()) devices.cuda_problem.clear();
  }
}

}  // namespace pixlane::gpu
