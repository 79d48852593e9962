// Launching a kernel, and counting the constants that kernels ask for.
#include "backends/cuda/launch/kernel.hpp"

#include <algorithm>
#include <limits>

#include "backends/cuda/device/driver.hpp"
#include "backends/cuda/launch/resample_weights.hpp"
#include "pixlane/error.hpp"

namespace pixlane::gpu {

void launch_kernel(const Start& start, std::size_t images, const void* argument, cudaStream_t stream) {
  if (start.columns > std::numeric_limits<int>::max())
    throw BackendError("the image needs more blocks than a CUDA grid has");
  void* only = const_cast<void*>(argument);
  const dim3 grid(start.columns, start.rows, images);
  check(start.generated
            ? PIXLANE_DRIVER(cuLaunchKernel, static_cast<CUfunction>(const_cast<void*>(start.kernel)), grid.x, grid.y,
                             grid.z, start.threads, 1, 1, start.shared_bytes, stream, &only, nullptr)
            : cudaLaunchKernel(start.kernel, grid, dim3(start.threads), &only, start.shared_bytes, stream),
        "launching a kernel");
}

void ConstantBytes::add(const core::Node& node) {
  if (node.point() != nullptr) add_upload(node.weight_bytes());
  const auto* resample = node.as<core::Resample>();
  if (resample == nullptr) return;
  for (const core::ResampleAxis& axis : {resample->across, resample->down})
    (gpu_can_weigh(*resample) ? computed : uploaded) += WeightLayout(axis, resample->arithmetic).bytes();
}

void Kernel::count_constants(const core::Program& program, const core::Group& group, ConstantBytes& bytes) const {
  const auto add_constant = [&](core::PlaneId plane) {
    if (plane != core::no_plane && program.planes[plane].constant) bytes.add_upload(sizeof(float));
  };
  for (const core::Node& node : group.nodes) {
    bytes.add(node);
    // A plane that is stored several times is computed as often.
    for (int repeat = 0; repeat < max_channels; ++repeat) std::ranges::for_each(node.inputs, add_constant);
  }
  for (const core::Port& port : group.stores) std::ranges::for_each(port.planes, add_constant);
}

}  // namespace pixlane::gpu
