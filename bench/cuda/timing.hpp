// Timing work on the GPU.
#pragma once

#include <cstddef>

#include "bench/cases.hpp"

namespace pixlane::bench {

/// A trial that calls `queue` several times without waiting, and takes the mean of their time on the GPU.
Trial on_gpu(std::function<void()> queue);

/// A case with its images in device memory.
Trial on_gpu(const Case& each, Variant variant = Variant::automatic);

/// `cudaMemcpyAsync` within device memory.
Trial device_copy(std::size_t bytes);

}  // namespace pixlane::bench
