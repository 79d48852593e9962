// Demosaicing, a row at a time.
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/demosaic.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

template <class T>
class DemosaicKernel final : public PatchKernel {
 public:
  explicit DemosaicKernel(const KernelSetup& setup) : PatchKernel(setup) { set_patch({4096, 32}); }

 private:
  std::pair<PlaneRows, PlaneRows> carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + 2, patch_.height + 2}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // With the parity of the row known, the compiler keeps only the sums that it needs.
  template <int Parity>
  static void row(int red_x, const T* __restrict in, std::ptrdiff_t pitch, T* __restrict red, T* __restrict green,
                  T* __restrict blue, int count) {
    for (int x = 0; x < count; ++x) {
      T pixel[3];
      ops::Demosaic{red_x, 0}(Around<T>{in, pitch, Parity}, x, Parity, in, pixel);
      red[x] = pixel[0];
      green[x] = pixel[1];
      blue[x] = pixel[2];
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const auto [room, made] = carve(scratch);
    const ops::Demosaic& rule = *node_.gather_as<ops::Demosaic>();
    const int x = patch.rect.x;
    const PlaneRows in = source_.load(patch, ops::Demosaic::footprint(core::area_of(patch.rect)), room);
    for (int y = patch.rect.y; y < patch.rect.bottom(); ++y) {
      const PlaneRows out = made.from(x, y);
      (((y ^ rule.red_y) & 1) == 0 ? row<0> : row<1>)(rule.red_x ^ x, in.at<T>(0, x, y), in.stride / sizeof(T),
                                                      out.at<T>(0, x, y), out.at<T>(1, x, y), out.at<T>(2, x, y),
                                                      patch.rect.width);
      store(patch, out, y, y + 1);
    }
  }
};

std::unique_ptr<GroupKernel> make_demosaic(const KernelSetup& setup) {
  if (setup.group.stores[0].type == SampleType::u8) return std::make_unique<DemosaicKernel<ops::u8>>(setup);
  return std::make_unique<DemosaicKernel<ops::u16>>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Demosaic& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_demosaic)(setup);
}

}  // namespace pixlane::cpu
#endif
