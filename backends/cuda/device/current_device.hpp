// Making a GPU current for the length of a call, and freeing its resources at any moment of a process's life.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <new>

#include "backends/cuda/device/process_end.hpp"

namespace pixlane::gpu {

/// Whether a `CurrentDevice` has been made, and so CUDA's context.
bool has_context();
bool thread_has_context();

/// Makes a GPU current, and then leaves the thread exactly as it was. The process's exit waits for it to end.
class CurrentDevice {
 public:
  /// Throws `BackendError` if it cannot.
  explicit CurrentDevice(int device);
  /// For destructors, which test the result.
  CurrentDevice(int device, std::nothrow_t /*tag*/) noexcept;
  ~CurrentDevice();
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;

  explicit operator bool() const { return status_ == cudaSuccess; }

 private:
  cudaError_t enter(int device);

  CudaUse use_;
  int handle_ = 0;  // The driver's, for the GPU.
  bool retained_ = false;
  // Swapped with the thread's. In any other mode, waiting for the library's own streams or freeing its memory would
  // fail while a graph is being captured, and ruin that capture.
  cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
  cudaError_t status_ = cudaErrorCudartUnloading;
};

/// Deletes with the object's GPU current. Where CUDA is out of reach it leaks, since the process is ending or forked.
struct DeleteOnDevice {
  int device = 0;

  template <class T>
  void operator()(T* object) const noexcept {
    if (const CurrentDevice current(device, std::nothrow); current) delete object;
  }
};
template <class T>
using OnDevice = std::unique_ptr<T, DeleteOnDevice>;

}  // namespace pixlane::gpu
