// The pass along rows of floats with few taps. A block of 16 bytes holds a pixel, or four taps of one channel, so they
// are loaded where they are.
#if defined(PIXLANE_CPU_FLOAT_TAPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_FLOAT_TAPS_INL
#undef PIXLANE_CPU_FLOAT_TAPS_INL
#else
#define PIXLANE_CPU_FLOAT_TAPS_INL
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "api/program/resampling.hpp"
#include "backends/cpu/kernels/resampling/picked_passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

class FloatTaps {
 public:
  static bool suits(const core::ResampleAxis& axis, int channels) {
    int most = 0;
    for (int x = 0; x < axis.to; ++x) most = std::max(most, axis.taps(x).count);
    // One shuffle picks several pairs of taps of one channel, which is quicker.
    return channels > 1 || (most > 2 && most <= block && axis.from >= block);
  }

  FloatTaps(const core::ResampleAxis& axis, int channels) : table_(axis), channels_(channels) {
    if (channels > 1) return;
    for (int place = 0; place < block; ++place) {
      weights_[place].resize(axis.to + word_lanes, -0.0F);
      masks_[place].resize(axis.to + word_lanes);
    }
    for (int x = 0; x < axis.to; ++x) {
      const core::Taps taps = table_.taps[x];
      starts_.push_back(std::min(taps.first, axis.from - block));
      for (int tap = 0, place = taps.first - starts_[x]; tap < taps.count; ++tap, ++place) {
        weights_.at(place)[x] = table_.of(x)[tap];
        masks_.at(place)[x] = -1;
      }
    }
  }

  /// The source pixels, first and end, that are read for the results from `first` to `end`.
  [[nodiscard]] std::pair<int, int> columns(int first, int end) const {
    if (channels_ == 1) return {starts_[first], starts_[end - 1] + block};
    return {table_.taps[first].first, table_.taps[end - 1].end() + (channels_ < block ? 1 : 0)};
  }

  /// The rows start at the pixel `left`. It may write a vector too much.
  void run(const PickedRows& rows, int left, int first, int end) const {
    channels_ == 1 ? weigh_samples(rows, left, first, end) : weigh_pixels(rows, left, first, end);
  }

 private:
  static constexpr int block = 4;

  // A place that a result lacks has a weight of -0 and is masked to 0, which leaves any sum as it is.
  void weigh_samples(const PickedRows rows, int left, int first, int end) const {
    const Floats d;
    std::array<int, word_lanes> last{};
    for (int x = first; x < end; x += word_lanes) {
      const int* starts = starts_.data() + x;
      if (x + word_lanes > end) {
        for (int i = 0; i < word_lanes; ++i) last[i] = starts_[std::min(x + i, end - 1)];
        starts = last.data();
      }
      Four weights;
      std::array<WordVector, block> masks;
      for (int k = 0; k < block; ++k) {
        weights[k] = hn::LoadU(d, weights_[k].data() + x);
        masks[k] = load_words(masks_[k].data() + x);
      }
      std::array<std::ptrdiff_t, word_lanes> offsets;
#pragma GCC unroll 16
      for (int i = 0; i < word_lanes; ++i) offsets[i] = starts[i] - left;
      for (int i = 0; i < picked_rows; ++i) {
        const auto* in = reinterpret_cast<const float*>(rows.in[i]);
        for (int lane = 0; lane < word_lanes; lane += 8)
          __builtin_prefetch(rows.upcoming[i] + offsets[lane] * sizeof(float), 0, 2);
        const auto blocks = [&](int k) PIXLANE_INLINE {
          return load_blocks([&](int index) PIXLANE_INLINE { return in + offsets[block * index + k]; });
        };
        const std::array<WordVector, block> taps = transpose_blocks(blocks(0), blocks(1), blocks(2), blocks(3));
        FloatVector sum = weights[0] * hn::BitCast(d, taps[0] & masks[0]);
        for (int k = 1; k < block; ++k) sum = multiply_add(weights[k], hn::BitCast(d, taps[k] & masks[k]), sum);
        hn::StoreU(sum, d, reinterpret_cast<float*>(rows.out[i]) + (x - first));
      }
    }
  }

  // A smaller pixel is weighed with some of the next, which then overwrites that.
  void weigh_pixels(const PickedRows rows, int left, int first, int end) const {
    const hn::FixedTag<float, block> d;
    const std::ptrdiff_t channels = channels_;
    const core::Taps* taps = &table_.taps[first];
    const float* weights = table_.of(first);
    const std::size_t stride = table_.stride;
    for (std::ptrdiff_t x = 0; x < end - first; ++x, weights += stride) {
      const int count = taps[x].count;
      std::ptrdiff_t at = (taps[x].first - left) * channels;
      __builtin_prefetch(rows.upcoming[x & (picked_rows - 1)] + at * sizeof(float), 0, 2);
      const auto pixel = [&](int i)
                             PIXLANE_INLINE { return hn::LoadU(d, reinterpret_cast<const float*>(rows.in[i]) + at); };
      std::array<hn::Vec<decltype(d)>, picked_rows> sums;
      for_picked_rows([&](int i) PIXLANE_INLINE { sums[i] = hn::Set(d, weights[0]) * pixel(i); });
      for (int tap = 1; tap < count; ++tap) {
        at += channels;
        for_picked_rows([&](int i)
                            PIXLANE_INLINE { sums[i] = multiply_add(hn::Set(d, weights[tap]), pixel(i), sums[i]); });
      }
      for_picked_rows(
          [&](int i) PIXLANE_INLINE { hn::StoreU(sums[i], d, reinterpret_cast<float*>(rows.out[i]) + x * channels); });
    }
  }

  core::WeightTable<float> table_;
  int channels_;
  // For one channel: where each result's block starts, and what its four places count for.
  std::vector<int> starts_;
  std::array<std::vector<float>, block> weights_;
  std::array<std::vector<std::int32_t>, block> masks_;
};

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
