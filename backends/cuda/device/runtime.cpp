// Thin owners of CUDA resources.
#include "backends/cuda/device/runtime.hpp"

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include "pixlane/error.hpp"

namespace pixlane::gpu {

namespace {

std::atomic<int> checks_until_failure{-1};

}  // namespace

bool inject_failure(int after) { return checks_until_failure.exchange(after) >= 0; }

void check(cudaError_t status, std::string_view doing) {
  if (checks_until_failure >= 0 && checks_until_failure.fetch_sub(1) == 0) status = cudaErrorMemoryAllocation;
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The caller's next check should not see this error again.
  throw BackendError(fmt::format("CUDA failed while {}: {}", doing, cudaGetErrorString(status)));
}

Range::Range(const char* name) { nvtxRangePushA(name); }

Range::~Range() { nvtxRangePop(); }

Event::Event(Kind kind) {
  const unsigned untimed = cudaEventDisableTiming | (kind == Kind::sleeping ? cudaEventBlockingSync : 0);
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, kind == Kind::timed ? cudaEventDefault : untimed), "making an event");
  event_.reset(event);
}

Stream::Stream(Kind kind) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, kind == Kind::plain ? cudaStreamDefault : cudaStreamNonBlocking),
        "making a stream");
  stream_.reset(stream);
}

}  // namespace pixlane::gpu
