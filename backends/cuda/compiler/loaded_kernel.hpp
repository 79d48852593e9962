// A compiled kernel in the driver's hands. CUDA's runtime takes such kernels only from 12.8 on.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <string>

struct CUlib_st;  // NOLINT(readability-identifier-naming): what a CUlibrary points to.

namespace pixlane::gpu {

/// It serves every GPU. The two functions that ask or tell something do so for the current one.
class LoadedKernel {
 public:
  /// `code` is a cubin or PTX, and must outlive this.
  LoadedKernel(const std::string& code, const char* name);
  /// The driver waits for launches that are still in a stream.
  ~LoadedKernel();
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;

  /// For `Start::kernel`.
  [[nodiscard]] const void* handle() const { return kernel_; }
  /// Lets launches ask for this much shared memory, or for more if that was allowed before.
  void allow_shared_bytes(std::size_t bytes) const;
  [[nodiscard]] int blocks_per_multiprocessor(int threads) const;

 private:
  CUlib_st* library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace pixlane::gpu
