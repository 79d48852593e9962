// Timing work on the GPU.
#include "bench/cuda/timing.hpp"

#include <memory>

#include "backends/cuda/device/runtime.hpp"

namespace pixlane::bench {

Trial on_gpu(std::function<void()> queue) {
  return
      [queue = std::move(queue), begin = std::make_shared<gpu::Event>(true), end = std::make_shared<gpu::Event>(true)] {
        constexpr int batch = 16;
        queue();  // The GPU is then busy while the first timed run is being queued.
        begin->record(nullptr);
        for (int i = 0; i < batch; ++i) queue();
        end->record(nullptr);
        end->wait();
        gpu::check(cudaGetLastError(), "running a benchmark");
        float milliseconds = 0;
        gpu::check(cudaEventElapsedTime(&milliseconds, begin->get(), end->get()), "reading a timer");
        return milliseconds / 1e3 / batch;
      };
}

Trial on_gpu(const Case& each, Variant variant) {
  return on_gpu(each.runner({.backend = Backend::cuda, .variant = variant}, Memory::device));
}

Trial device_copy(std::size_t bytes) {
  const ImageSpec spec{1024, static_cast<int>(bytes / 1024), gray8};
  return on_gpu([bytes, rotation = Rotation(spec, spec, Memory::device)]() mutable {
    const Rotation::Pair& pair = rotation.next();
    gpu::check(cudaMemcpyAsync(pair.output.address(0, 0), pair.input.address(0, 0), bytes, cudaMemcpyDeviceToDevice),
               "copying");
  });
}

}  // namespace pixlane::bench
