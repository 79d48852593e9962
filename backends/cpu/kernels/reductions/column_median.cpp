// The median of each column, bit by bit from the highest: a bit is set if at most half of the samples are then below.
#include <algorithm>
#include <array>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/column_median.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// The columns whose counts stay in registers.
constexpr int columns = 64;

// A `Key` holds a sample's ordinal, and the number of rows. `keys` has room for all the rows of those columns.
template <class T, class Key>
void find_medians(const PlaneRows& in, int x, int rows, Key* __restrict keys, T* __restrict out) {
  for (int y = 0; y < rows; ++y) {
    const T* __restrict samples = in.at<T>(0, x, y);
    for (int i = 0; i < columns; ++i)
      keys[std::ptrdiff_t{y} * columns + i] = static_cast<Key>(ops::ordinal(samples[i]));
  }
  std::array<Key, columns> found{};
  for (Key bit = Key{1} << (8 * sizeof(T) - 1); bit != 0; bit >>= 1) {
    std::array<Key, columns> below{};
    for (int i = 0; i < columns; ++i) found[i] |= bit;
    for (const Key* row = keys; row < keys + std::ptrdiff_t{rows} * columns; row += columns) {
      for (int i = 0; i < columns; ++i) below[i] += row[i] < found[i] ? 1 : 0;
    }
    for (int i = 0; i < columns; ++i) found[i] -= below[i] > static_cast<Key>(rows / 2) ? bit : 0;
  }
  for (int i = 0; i < columns; ++i) out[i] = ops::from_ordinal<T>(found[i]);
}

class ColumnMedianKernel final : public PatchKernel {
 public:
  explicit ColumnMedianKernel(const KernelSetup& setup)
      : PatchKernel(setup), rows_(node_.as<ops::ColumnMedian>()->rows) {
    // Long pieces of each row load faster, as long as all stay in the second-level cache.
    constexpr int patch_samples = 128 << 10;
    set_patch({std::clamp(patch_samples / rows_ / columns, 1, 64) * columns, 1});
  }

 private:
  struct Memory {
    PlaneRows in, out;
    ops::u32* keys;
  };

  Memory carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.width, rows_}), results(scratch, 1),
            scratch.take<ops::u32>(std::size_t{columns} * rows_)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  template <class T>
  void select_all(const PlaneRows& in, const Rect& rect, const PlaneRows& out, ops::u32* keys) const {
    for (int x = rect.x; x < rect.right(); x += columns) {
      if constexpr (sizeof(T) <= sizeof(ops::u16)) {
        if (rows_ <= ops::highest<ops::u16>) {
          find_medians(in, x, rows_, reinterpret_cast<ops::u16*>(keys), out.at<T>(0, x, 0));
          continue;
        }
      }
      find_medians(in, x, rows_, keys, out.at<T>(0, x, 0));
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const PlaneRows in = source_.load(patch, {patch.rect.x, 0, patch.rect.right(), rows_}, memory.in);
    const PlaneRows out = memory.out.from(patch.rect.x, 0);
    with_sample_type(source_.type(), [&]<class T>() { select_all<T>(in, patch.rect, out, memory.keys); });
    store(patch, out, 0, 1);
  }

  int rows_;
};

std::unique_ptr<GroupKernel> make_column_median(const KernelSetup& setup) {
  return std::make_unique<ColumnMedianKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_column_median_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_column_median)(setup);
}

}  // namespace pixlane::cpu
#endif
