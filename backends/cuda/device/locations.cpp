// Making sure that a call's device images are where their views say.
#include "backends/cuda/device/locations.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "api/image/views.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {
namespace {

class LocationCheck {
 public:
  explicit LocationCheck(int device) : device_(device) {}

  void look_at(const core::Patch& patch, std::size_t images) {
    if (!core::on_device(patch.view)) return;
    for (const Plane& plane : patch.view.planes()) {
      look_at(plane.data);
      if (images > 1)
        look_at(static_cast<std::byte*>(plane.data) + static_cast<std::ptrdiff_t>(images - 1) * patch.step);
    }
  }

 private:
  // A GPU's memory is mapped in pages of this many bits, so one answer serves all the small images in a page.
  static constexpr int page_bits = 21;

  void look_at(const void* pointer) {
    const std::uintptr_t page = (reinterpret_cast<std::uintptr_t>(pointer) >> page_bits) + 1;
    std::uintptr_t& known = pages_[page % pages_.size()];
    if (known == page) return;
    cudaPointerAttributes where{};
    check(cudaPointerGetAttributes(&where, pointer), "looking at a device pointer");
    if (where.devicePointer == nullptr)
      throw ImageError("a view says that it is in device memory, but the GPU cannot reach its pointer");
    if (where.type != cudaMemoryTypeDevice) return;
    if (where.device != device_)
      throw ImageError(fmt::format("an image is on GPU {}, but the engine uses GPU {}", where.device, device_));
    known = page;
  }

  int device_;
  std::array<std::uintptr_t, 64> pages_{};
};

}  // namespace

void check_locations(std::span<const core::GpuJob> jobs, int device) {
  LocationCheck locations(device);
  for (const core::GpuJob& each : jobs) {
    const core::Job& job = each.job;
    for (const core::Patch& input : job.inputs) locations.look_at(input, job.images);
    for (std::size_t i = 0; i < job.outputs(); ++i) locations.look_at(job.result(i), job.images);
  }
}

}  // namespace pixlane::gpu
