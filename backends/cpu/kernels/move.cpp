// Copies: pads, flips, transposes and nearest resizes.
#include <algorithm>
#include <cstdint>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/move.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// `T` is an unsigned integer of a sample's size.
template <class T>
class MoveKernel final : public PatchKernel {
 public:
  explicit MoveKernel(const KernelSetup& setup) : PatchKernel(setup), move_(*node_.gather_as<ops::Move>()) {
    // The most source columns from one result to the next.
    const int step = move_.scaled ? 2 * move_.columns.step + 2 : 1;
    set_patch(move_.transposed ? core::Size{square, square} : core::Size{longest_row / step, 32});
    loaded_ = move_.transposed ? core::Size{square, square} : core::Size{(patch_.width - 1) * step + 1, 1};
  }

 private:
  static constexpr int longest_row = 8192 / sizeof(T);
  // Its rows are a few cache lines, and a column of it stays in the first-level cache.
  static constexpr int square = 128;

  struct Memory {
    PlaneRows source, out;
    int* columns;
  };

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, loaded_), results(scratch, 1), scratch.take<int>(patch_.width)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  static void pick(const T* __restrict in, const int* __restrict offsets, T* __restrict out, int count) {
    for (int i = 0; i < count; ++i) out[i] = in[offsets[i]];
  }

  static void reverse(const T* __restrict in, T* __restrict out, int count) {
    for (int i = 0; i < count; ++i) out[i] = in[count - 1 - i];
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area area = move_.footprint(core::area_of(rect));
    PlaneRows in = move_.transposed ? source_.load(patch, area, memory.source) : memory.source;
    const auto pitch = static_cast<int>(in.stride / sizeof(T));
    for (int i = 0; i < rect.width && (move_.transposed || move_.scaled); ++i) {
      memory.columns[i] = move_.transposed ? (move_.rows.at(rect.x + i, false) - area.top) * pitch
                                           : move_.columns.at(rect.x + i, true) - area.left;
    }
    for (int y = rect.y; y < rect.bottom(); ++y) {
      const PlaneRows out = memory.out.from(rect.x, y);
      const int row = move_.transposed ? area.top : move_.rows.at(y, move_.scaled);
      const bool repeats = move_.scaled && y > rect.y && row == in.top;
      if (!move_.transposed && !repeats) in = source_.load(patch, {area.left, row, area.right, row + 1}, in);
      const bool as_it_is = !move_.transposed && !move_.scaled && move_.columns.step == 1;
      for (int c = 0; c < source_.planes() && !as_it_is && !repeats; ++c) {
        const T* first = in.at<T>(c, move_.transposed ? move_.columns.at(y, false) : area.left, row);
        if (move_.transposed || move_.scaled) {
          pick(first, memory.columns, out.at<T>(c, rect.x, y), rect.width);
        } else {
          reverse(first, out.at<T>(c, rect.x, y), rect.width);
        }
      }
      store(patch, as_it_is ? in.from(rect.x, y) : out, y, y + 1);
    }
  }

  ops::Move move_;
  core::Size loaded_;
};

std::unique_ptr<GroupKernel> make_move(const KernelSetup& setup) {
  const int bytes = size_of(setup.group.stores[0].type);
  if (bytes == 1) return std::make_unique<MoveKernel<std::uint8_t>>(setup);
  if (bytes == 2) return std::make_unique<MoveKernel<std::uint16_t>>(setup);
  return std::make_unique<MoveKernel<std::uint32_t>>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_tuned_kernel(const KernelSetup& setup, const ops::Move& /*rule*/) {
  return PIXLANE_FOR_TARGET(setup.target, make_move)(setup);
}

}  // namespace pixlane::cpu
#endif
