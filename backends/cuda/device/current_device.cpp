// Making a GPU current. `cudaSetDevice` cannot be undone on a thread that has not used CUDA: going back to GPU 0 starts
// a context there, which takes a third of a second and half a gigabyte. So this uses the driver's stack of contexts.
#include "backends/cuda/device/current_device.hpp"

#include <atomic>
#include <mutex>
#include <set>

#include "backends/cuda/device/device.hpp"
#include "backends/cuda/device/driver.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {
namespace {

std::atomic<bool> context_made{false};

// The first use of a GPU keeps its context alive between calls.
cudaError_t start_once(int device, CUdevice handle) {
  static std::mutex mutex;
  static auto& started = *new std::set<int>;
  const std::scoped_lock lock(mutex);
  if (started.contains(device)) return cudaSuccess;
  CUcontext context = nullptr;
  if (const cudaError_t status = cudaInitDevice(device, 0, 0); status != cudaSuccess) return status;
  if (const cudaError_t status = PIXLANE_DRIVER(cuDevicePrimaryCtxRetain, &context, handle); status != cudaSuccess)
    return status;
  guard_exit();
  started.insert(device);
  context_made = true;
  return cudaSuccess;
}

}  // namespace

bool has_context() { return context_made; }

bool thread_has_context() {
  CUcontext context = nullptr;
  return PIXLANE_DRIVER(cuCtxGetCurrent, &context) == cudaSuccess && context != nullptr;
}

CurrentDevice::CurrentDevice(int device, std::nothrow_t /*tag*/) noexcept {
  if (!is_exiting() && !is_inherited()) status_ = enter(device);
}

CurrentDevice::CurrentDevice(int device) : CurrentDevice(device, std::nothrow) {
  if (is_exiting()) throw BackendError("CUDA is unavailable: the process is ending");
  check(status_, "selecting the GPU");
}

// Retaining it each time also revives a context that the program has reset.
cudaError_t CurrentDevice::enter(int device) {
  CUcontext context = nullptr;
  cudaError_t status = PIXLANE_DRIVER(cuDeviceGet, &handle_, device);
  if (status == cudaSuccess) status = start_once(device, handle_);
  if (status == cudaSuccess) status = PIXLANE_DRIVER(cuDevicePrimaryCtxRetain, &context, handle_);
  retained_ = status == cudaSuccess;
  if (retained_) status = PIXLANE_DRIVER(cuCtxPushCurrent, context);
  if (status == cudaSuccess) cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  return status;
}

CurrentDevice::~CurrentDevice() {
  CUcontext popped = nullptr;
  if (status_ == cudaSuccess) {
    cudaThreadExchangeStreamCaptureMode(&capture_mode_);
    PIXLANE_DRIVER(cuCtxPopCurrent, &popped);
  }
  if (retained_) PIXLANE_DRIVER(cuDevicePrimaryCtxRelease, handle_);
}

}  // namespace pixlane::gpu
