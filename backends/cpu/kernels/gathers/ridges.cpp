// The first half of Canny's method: the pixels whose gradient is greatest across their edge.
#include <algorithm>

#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/sources.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/ridges.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::i16;
using ops::u8;

class RidgesKernel final : public PatchKernel {
 public:
  explicit RidgesKernel(const KernelSetup& setup) : PatchKernel(setup), rule_(*node_.gather_as<ops::Ridges>()) {
    set_patch({1024, 64});
  }

 private:
  static constexpr int run = 32;
  // Of gradients: enough for whole runs, and in whole vectors.
  static int columns(int width) { return core::round_up(core::round_up(width, run) + 2, 64); }

  // The last three rows of gradients, each from one column left of the patch.
  struct Memory {
    PlaneRows source, slopes, squares, out;
  };

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width + 4, patch_.height + 4}),
            scratch.planes(2, sizeof(i16), {columns(patch_.width), 3}),
            scratch.planes(1, sizeof(int), {columns(patch_.width), 3}), results(scratch, 1)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  static void gradients(const u8* __restrict row, std::ptrdiff_t pitch, i16* __restrict dx, i16* __restrict dy,
                        int* __restrict squares, int count) {
    for (int x = 0; x < count; ++x) {
      const ops::Ridges::Gradient found = ops::Ridges::gradient(Around<u8>{row, pitch, 0}, x, 0);
      dx[x] = found.dx;
      dy[x] = found.dy;
      squares[x] = found.squared();
    }
  }

  // Most of a photograph is below the low threshold, and skips the rest.
  static void marks(const ops::Ridges rule, const i16* __restrict dx, const i16* __restrict dy,
                    const int* __restrict above, const int* __restrict own, const int* __restrict below,
                    u8* __restrict out, int count) {
    for (int start = 0; start < count; start += run) {
      int greatest = 0;
      for (int i = 0; i < run; ++i) greatest = ops::larger(greatest, own[start + i]);
      std::fill_n(out + start, run, 0);
      if (greatest <= rule.low) continue;
      for (int i = 0; i < run; ++i) {
        const int x = start + i;
        const bool level = ops::Ridges::is_level(dx[x], dy[x]);
        const bool upright = ops::Ridges::is_upright(dx[x], dy[x]);
        const bool rising = (dx[x] ^ dy[x]) < 0;
        const auto choose = [&](int beside, int straight, int on_rise, int on_fall) HWY_ATTR {
          const int diagonal = rising ? on_rise : on_fall;
          const int steep = upright ? straight : diagonal;
          return level ? beside : steep;
        };
        out[x] = static_cast<u8>(rule.mark(own[x], choose(own[x - 1], above[x], above[x + 1], above[x - 1]),
                                           choose(own[x + 1], below[x], below[x - 1], below[x + 1]),
                                           choose(0, 0, 1, 1) != 0));
      }
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const PlaneRows in = source_.load(patch, ops::Ridges::footprint(core::area_of(rect)), memory.source);
    const auto slopes = [&](int axis, int y) { return memory.slopes.at<i16>(axis, 0, (y + 3) % 3); };
    const auto squares = [&](int y) { return memory.squares.at<int>(0, 0, (y + 3) % 3); };
    for (int y = rect.y - 1; y <= rect.bottom(); ++y) {
      gradients(in.at<u8>(0, rect.x - 1, y), in.stride, slopes(0, y), slopes(1, y), squares(y), columns(rect.width));
      if (y < 0 || y == rule_.height) std::fill_n(squares(y), rect.width + 2, 0);
      if (rect.x == 0) squares(y)[0] = 0;
      if (rect.right() == rule_.width) squares(y)[rect.width + 1] = 0;
      if (y <= rect.y) continue;
      marks(rule_, slopes(0, y - 1) + 1, slopes(1, y - 1) + 1, squares(y - 2) + 1, squares(y - 1) + 1, squares(y) + 1,
            memory.out.at<u8>(0, 0, 0), rect.width);
      store(patch, memory.out.from(rect.x, y - 1), y - 1, y);
    }
  }

  ops::Ridges rule_;
};

std::unique_ptr<GroupKernel> make_ridges(const KernelSetup& setup) { return std::make_unique<RidgesKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Ridges& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_ridges)(setup);
}

}  // namespace pixlane::cpu
#endif
