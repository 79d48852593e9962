// Demosaicing, a row at a time.
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/demosaic.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

template <class T>
class DemosaicKernel final : public PatchKernel {
 public:
  explicit DemosaicKernel(const KernelSetup& setup) : PatchKernel(setup) {
    set_patch({4096 / static_cast<int>(sizeof(T)), 64});
  }

 private:
  std::pair<PlaneRows, PlaneRows> carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + 2, patch_.height + 2}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

#if PIXLANE_HAS_VECTORS
  // The mean of four from those of two pairs, each of which may have been rounded up.
  template <class V>
  static HWY_INLINE V mean_of_four(V a, V b, V c, V e) {
    const V first = hn::AverageRound(a, b);
    const V second = hn::AverageRound(c, e);
    return hn::AverageRound(first, second) - (((a ^ b) | (c ^ e)) & (first ^ second) & hn::Set(hn::DFromV<V>(), 1));
  }

  static void row(ops::Demosaic rule, const T* in, std::ptrdiff_t pitch, std::array<T*, 3> out, int count) {
    const hn::ScalableTag<T> d;
    // A row has green and one other colour, which is red or blue.
    const bool is_red = rule.red_y == 0;
    const auto even = hn::OddEven(hn::Zero(d), hn::Set(d, 1));
    const auto has_own = even == hn::Set(d, (rule.red_x == 0) == is_red ? 1 : 0);
    T* own = out[is_red ? 0 : 2];
    T* other = out[is_red ? 2 : 0];
    for (int x = 0; x < count; x += hn::MaxLanes(d)) {
      const auto at = [&](int dx, int dy) PIXLANE_INLINE { return hn::LoadU(d, in + dy * pitch + x + dx); };
      const std::array found{hn::IfThenElse(has_own, at(0, 0), hn::AverageRound(at(-1, 0), at(1, 0))),
                             hn::IfThenElse(has_own, mean_of_four(at(-1, 0), at(1, 0), at(0, -1), at(0, 1)), at(0, 0)),
                             hn::IfThenElse(has_own, mean_of_four(at(-1, -1), at(1, -1), at(-1, 1), at(1, 1)),
                                            hn::AverageRound(at(0, -1), at(0, 1)))};
      hn::StoreU(found[0], d, own + x);
      hn::StoreU(found[1], d, out[1] + x);
      hn::StoreU(found[2], d, other + x);
    }
  }
#else
  static void row(ops::Demosaic rule, const T* in, std::ptrdiff_t pitch, std::array<T*, 3> out, int count) {
    for (int x = 0; x < count; ++x) {
      std::array<T, 3> pixel{};
      rule(Around<T>{in, pitch, 0}, x, 0, in, pixel.data());
      for (int c = 0; c < 3; ++c) out[c][x] = pixel[c];
    }
  }
#endif

  void compute(const Part& patch, Scratch& scratch) const override {
    const auto [room, made] = carve(scratch);
    const ops::Demosaic& rule = *node_.gather_as<ops::Demosaic>();
    const int x = patch.rect.x;
    const PlaneRows in = source_.load(patch, ops::Demosaic::footprint(core::area_of(patch.rect)), room);
    for (int y = patch.rect.y; y < patch.rect.bottom(); ++y) {
      const PlaneRows out = made.from(x, y);
      row({(rule.red_x ^ x) & 1, (rule.red_y ^ y) & 1}, in.at<T>(0, x, y), in.stride / sizeof(T),
          {out.at<T>(0, x, y), out.at<T>(1, x, y), out.at<T>(2, x, y)}, patch.rect.width);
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
