// Thin owners of CUDA resources.
#include "backends/cuda/runtime.hpp"

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include "pixlane/error.hpp"

namespace pixlane::gpu {

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The caller's next check should not see this error again.
  throw BackendError(fmt::format("CUDA failed while {}: {}", doing, cudaGetErrorString(status)));
}

CurrentDevice::CurrentDevice(int device) : device_(device) {
  check(cudaGetDevice(&previous_), "finding the current GPU");
  check(cudaSetDevice(device), "selecting the GPU");
}

CurrentDevice::~CurrentDevice() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

Range::Range(const char* name) { nvtxRangePushA(name); }

Range::~Range() { nvtxRangePop(); }

Event::Event(bool timed) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming), "making an event");
  event_.reset(event);
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "making a stream");
  stream_.reset(stream);
}

}  // namespace pixlane::gpu
