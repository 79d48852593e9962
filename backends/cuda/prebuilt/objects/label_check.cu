// Copies labels, and tells the host of a negative one: see streams/label_fault.hpp.
#include "api/objects/atomics.hpp"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

using objects::store;

constexpr int threads = 256;

// A negative label becomes 0, since the kernels that follow still run. One lane of a warp reports it.
PIXLANE_KERNEL check_labels(Channel labels, Channel output, Rect rect, ops::LabelCheck check, u64* fault) {
  each_pixel_of(rect, [&](int x, int y) {
    const int label = read<int>(address(labels, x, y));
    const u32 negative = __ballot_sync(__activemask(), label < 0);
    if (label < 0 && threadIdx.x % kernels::warp_size == __ffs(negative) - 1)
      store(*fault, u64{static_cast<u8>(check.reader)} << 32 | static_cast<u32>(label));
    write(address(output, x, y), max(label, 0));
  });
}

class LabelCheckKernel final : public Kernel {
 public:
  LabelCheckKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    const Rect& rect = launch.rect;
    launch_on<threads, check_labels>(launch.launcher, grid_for(rect.width, rect.height, threads),
                                     places_.source[0].loaded(launch), places_.outputs[0].stored(launch), rect,
                                     *launch.group.nodes[0].as<ops::LabelCheck>(), launch.launcher.label_fault);
  }

 private:
  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_label_check_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<LabelCheckKernel>(program, group);
}

}  // namespace pixlane::gpu
