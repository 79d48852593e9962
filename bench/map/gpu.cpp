// The GPU's copy, peak and clock.
#include "backends/cuda/device/runtime.hpp"
#include "bench/map/machine.hpp"

namespace pixlane::bench::map {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  gpu::check(cudaDeviceGetAttribute(&value, which, 0), "asking about the GPU");
  return value;
}

class Device final : public Machine {
 public:
  [[nodiscard]] Location location() const override { return {Memory::device}; }
  [[nodiscard]] RunOptions run_options() const override { return {.stream = stream_.get()}; }

  double peak() override {
    const int capability =
        10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor);
    const double lanes = capability > 80 ? 128 : 64;
    return lanes * attribute(cudaDevAttrMultiProcessorCount) * attribute(cudaDevAttrClockRate) / 1e3;
  }

  void copy(const std::byte* from, std::byte* to, std::size_t bytes) override {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.get()), "copying");
  }

  double time(const std::function<void()>& call, int runs) override {
    if (runs > 1) call();  // The GPU is then busy while the first timed run is being queued.
    begin_.record(stream_.get());
    for (int run = 0; run < runs; ++run) call();
    end_.record(stream_.get());
    end_.wait();
    float milliseconds = 0;
    gpu::check(cudaEventElapsedTime(&milliseconds, begin_.get(), end_.get()), "reading a timer");
    return 1e3 * milliseconds / runs;
  }

 private:
  gpu::Stream stream_;
  gpu::Event begin_{gpu::Event::Kind::timed};
  gpu::Event end_{gpu::Event::Kind::timed};
};

}  // namespace

std::unique_ptr<Machine> make_gpu() { return std::make_unique<Device>(); }

}  // namespace pixlane::bench::map
