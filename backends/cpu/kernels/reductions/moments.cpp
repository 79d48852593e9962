// Reduces a group's rows to moments.
#include <algorithm>
#include <array>
#include <limits>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/reductions/reduced_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/moments.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u32;
using ops::u64;

template <class T>
void segment_moments(const T* samples, int count, double* out) {
  using M = ops::Moments;
  using Key = ops::RankKey<T>;
  // Compilers vectorise these only as two loops.
  std::array<Key, M::segment> keys;
  for (int i = 0; i < count; ++i) keys[i] = ops::rank_key(samples[i]);
  // A NaN has the greatest key, and so the least once 1 is added.
  constexpr u32 wrap = ops::is_float<T> ? 1 : 0;
  auto least = std::numeric_limits<Key>::max();
  auto greatest = std::numeric_limits<Key>::lowest();
  for (int i = 0; i < count; ++i) {
    least = ops::smaller(least, keys[i]);
    greatest = ops::larger(greatest, static_cast<Key>(keys[i] + wrap));
  }
  out[M::least] = ops::from_rank_key<T>(least);
  out[M::greatest] = ops::from_rank_key<T>(static_cast<Key>(greatest - wrap));
  if constexpr (ops::is_float<T>) {
    const double shift = M::shift(samples[0]);
    // What stands in for a NaN, or lies past the end, adds nothing.
    const auto nothing = static_cast<float>(shift);
    std::array<float, M::segment> kept;
    int numbers = 0;
    for (int i = 0; i < count; ++i) {
      const float sample = samples[i];
      kept[i] = ops::is_nan(sample) ? nothing : sample;
      numbers += ops::is_nan(sample) ? 0 : 1;
    }
    const int end = core::round_up(count, M::lanes);
    std::fill(kept.begin() + count, kept.begin() + end, nothing);
    std::array<double, M::lanes> first{};
    std::array<double, M::lanes> second{};
    for (int start = 0; start < end; start += M::lanes) {
      for (int i = 0; i < M::lanes; ++i) {
        const double shifted = kept[start + i] - shift;
        first[i] += shifted;
        second[i] += shifted * shifted;
      }
    }
    M::finish(shift, M::fold(first.data()), M::fold(second.data()), numbers, out);
  } else {
    int first = 0;
    std::conditional_t<sizeof(T) == 1, u32, u64> second = 0;
    for (int i = 0; i < count; ++i) {
      first += samples[i];
      second += static_cast<u32>(samples[i]) * static_cast<u32>(samples[i]);
    }
    M::finish<ops::i64>(0, first, second, count, out);
  }
}

// Its results always go to buffers, and all of them are wanted.
class MomentsKernel final : public GroupKernel {
 public:
  explicit MomentsKernel(const KernelSetup& setup) : rows_(setup, 4 * ops::Moments::segment), size_(setup.group.size) {}

  [[nodiscard]] std::size_t memory_needed() const override { return rows_.memory_needed(); }

  void run(const Parts& parts, const core::Workers& workers) override {
    const core::Grid grid = blocks_of(size_, 8 * workers.threads(), 1 << 16);
    workers.run(grid.blocks() * parts.images, [&](std::size_t task, int slot) {
      const Part part = parts.part(task / grid.blocks(), grid.block(task % grid.blocks()), slot);
      rows_.sweep(part, part.rect, [&](std::size_t plane, const std::byte* row, const Rect& strip, int y) {
        using M = ops::Moments;
        for (int x = 0; x < strip.width; x += M::segment) {
          auto* out = reinterpret_cast<double*>(
              part.stores[rows_.places[plane].port].at((strip.x + x) / M::segment * M::fields, y));
          with_sample_type(rows_.type, [&]<class T>() {
            segment_moments(reinterpret_cast<const T*>(row) + x, std::min(M::segment, strip.width - x), out);
          });
        }
      });
    });
  }

 private:
  ReducedRows rows_;
  core::Size size_;
};

std::unique_ptr<GroupKernel> make_moments(const KernelSetup& setup) { return std::make_unique<MomentsKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_moments_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_moments)(setup);
}

}  // namespace pixlane::cpu
#endif
