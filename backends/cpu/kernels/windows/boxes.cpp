// Boxes of integers, in strips: the state is the sum of each column, and a result the sum of a run of those.
#include <algorithm>
#include <cstdint>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/windows/boxes.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"
#include "backends/cpu/kernels/windows/folds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using core::Stencil;
using ops::u16;
using ops::u32;
using ops::u64;
using ops::u8;

template <class T, class Total>
HWY_INLINE void add_row(const T* __restrict row, Total* __restrict sums, int count) {
  for (int i = 0; i < count; ++i) sums[i] += static_cast<Total>(ops::ordinal(row[i]));
}

// Calls `across(sums, row)` for each row of a batch, with the sums of its window's columns.
template <class T, class Total, class Across>
HWY_INLINE void for_column_sums(const RowTask& task, const Across& across) {
  const Stencil& stencil = stencil_of(task);
  const int radius = stencil.radius_y();
  const int left = stencil.radius_x() * task.channels;
  const int count = task.count + 2 * left;
  auto* sums = task.state.at<Total>(0);
  const auto row_at = [&](int y) { return task.window.at<T>(y) - left; };
  if (task.first_row) {
    std::fill_n(sums, count, 0);
    for (int dy = -radius; dy <= radius; ++dy) add_row(row_at(task.y + dy), sums, count);
  }
  for (int row = 0; row < task.rows; ++row) {
    const T* entering = row_at(task.y + row + radius);
    const bool known = row == 0 && task.first_row;
    const T* leaving = row_at(task.y + row - radius - (known ? 0 : 1));
    if constexpr (sizeof(Total) == 8) {
      for (int x = 0; x < count && !known; ++x) sums[x] += entering[x] - leaving[x];
    } else {
      const hn::ScalableTag<Total> d;
      const hn::Rebind<T, decltype(d)> narrow;
      const auto load = [&](const T* from) PIXLANE_INLINE { return hn::PromoteTo(d, hn::LoadU(narrow, from)); };
      for (int x = 0; x < count && !known; x += hn::MaxLanes(d))
        hn::StoreU(hn::LoadU(d, sums + x) + load(entering + x) - load(leaving + x), d, sums + x);
    }
    across(sums, row);
  }
}

#if PIXLANE_HAS_VECTORS

// Up to here, 16 bits hold a sum of bytes and the multiplier that divides it exactly.
constexpr int most_narrow_area = 127;
constexpr int widest_narrow_box = 15;

void narrow_box_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const hn::ScalableTag<u16> d;
  constexpr int lanes = hn::MaxLanes(d);
  const core::Size window = stencil_of(task).window;
  const int area = window.width * window.height;
  int shift = 0;
  while ((2 << shift) < area) ++shift;
  const auto multiplier = hn::Set(d, static_cast<u16>(((1 << (16 + shift)) + area - 1) / area));
  for_column_sums<u8, u16>(task, [&](const u16* sums, int row) PIXLANE_INLINE {
    u8* out = task.results.at<u8>(task.y + row);
    for (int x = 0; x < task.count; x += 2 * lanes) {
      ask_for<u8, 2 * lanes>(task.loads, row, x);
      ask_for<u8, 2 * lanes>(task.stores, row, x);
      std::array totals{hn::Set(d, static_cast<u16>(area / 2)), hn::Set(d, static_cast<u16>(area / 2))};
      for (int i = 0; i < window.width; ++i) {
        for (int k = 0; k < 2; ++k) totals[k] = totals[k] + hn::LoadU(d, sums + x + k * lanes + i * task.channels);
      }
      for (auto& total : totals) total = hn::ShiftRightSame(hn::MulHigh(total, multiplier), shift);
      store_as_bytes(totals[0], totals[1], out + x);
    }
  });
}

#endif

// Each of `totals` becomes the sum of its channel's values before its own. Sums wrap, which their differences survive.
void prefix_sums(const std::int32_t* values, std::int32_t* totals, int count, int channels) {
#if HWY_TARGET == HWY_AVX3
  const Words d;
  const WordVector lane = hn::Iota(d, 0);
  std::array<std::int32_t, word_lanes> last{};
  for (int i = 0; i < word_lanes; ++i) last[i] = word_lanes - channels + i % channels;
  const auto last_of_channel = hn::SetTableIndices(d, last.data());
  WordVector carry = hn::Zero(d);
  for (int x = 0; x < count; x += word_lanes) {
    WordVector sums = hn::LoadU(d, values + x);
#pragma GCC unroll 4
    for (int pixels = 1; pixels < word_lanes; pixels *= 2) {
      const WordVector from = lane - hn::Set(d, pixels * channels);
      const auto indices = hn::IndicesFromVec(d, hn::Max(from, hn::Zero(d)));
      sums = sums + hn::IfThenZeroElse(from < hn::Zero(d), hn::TableLookupLanes(sums, indices));
    }
    sums = sums + carry;
    hn::StoreU(sums - hn::LoadU(d, values + x), d, totals + x);
    carry = hn::TableLookupLanes(sums, last_of_channel);
  }
#else
  // A total is the one a vector's worth of pixels earlier, plus the runs of four between them. That takes no shuffle,
  // but only narrower vectors load quickly from anywhere.
  constexpr int pixels = std::max(word_lanes, 4);
  const hn::RebindToUnsigned<Words> d;
  const auto load = [&](const std::int32_t* from) PIXLANE_INLINE { return hn::BitCast(d, load_words(from)); };
  const int step = pixels * channels;
  for (int x = 0; x < step; ++x)
    totals[x] = x < channels ? 0
                             : static_cast<std::int32_t>(static_cast<u32>(totals[x - channels]) +
                                                         static_cast<u32>(values[x - channels]));
  std::int32_t* later = totals + step;
  for (int x = 0; x < count - 4 * channels; x += word_lanes) {
    const std::int32_t* first = values + x;
    const auto run = load(first) + load(first + channels) + load(first + 2 * channels) + load(first + 3 * channels);
    store_words(hn::BitCast(Words(), run), later + x);
  }
  for (int x = 0; x < count - step; x += word_lanes) {
    auto sum = load(later + x);
    for (int i = 4; i < pixels; i += 4) sum = sum + load(later + x + i * channels);
    store_words(hn::BitCast(Words(), sum + load(totals + x)), later + x);
  }
#endif
}

// A mean is at least 1 / (2 * area) from a tie. A float product is wrong by less if there are few parts, and otherwise
// by so little that one comparison mends it.
template <class T>
HWY_INLINE WordVector means(WordVector sums, int area) {
  const Words d;
  const FloatVector scale = hn::Set(Floats(), 1.0F / static_cast<float>(area));
  const FloatVector mean = hn::ConvertTo(Floats(), sums) * scale;
#ifdef PIXLANE_X86
  // Highway's own spends four more instructions on overflow.
  WordVector near{PIXLANE_X86(cvtps_epi32)(mean.raw)};
#else
  WordVector near = hn::NearestInt(mean);
#endif
  if (area >= (1 << 21) >> 8 * sizeof(T)) {
    const hn::RebindToUnsigned<Words> wrapping;
    const WordVector rest =
        hn::BitCast(d, hn::BitCast(wrapping, sums) - hn::BitCast(wrapping, near) * hn::Set(wrapping, area));
    near = near - hn::VecFromMask(d, rest > hn::Set(d, area / 2)) + hn::VecFromMask(d, rest < hn::Set(d, -(area / 2)));
  }
  return near + hn::Set(d, ops::lowest<T>);
}

template <class T>
void box_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const Words d;
  const core::Size window = stencil_of(task).window;
  const int span = window.width * task.channels;
  auto* totals = task.state.at<std::int32_t>(1);
  for_column_sums<T, std::int32_t>(task, [&](const std::int32_t* sums, int row) PIXLANE_INLINE {
    const bool few = window.width <= few_taps;
    if (!few) prefix_sums(sums, totals, task.count + span, task.channels);
    T* out = task.results.at<T>(task.y + row);
    for (int x = 0; x < task.count; x += four_samples) {
      ask_for<T, four_samples>(task.loads, row, x);
      ask_for<T, four_samples>(task.stores, row, x);
      std::array<WordVector, 4> found;
      const auto at = [&](const std::int32_t* from, int k)
                          PIXLANE_INLINE { return hn::LoadU(d, from + x + k * word_lanes); };
      for (int k = 0; k < 4; ++k) found[k] = few ? at(sums, k) : at(totals + span, k) - at(totals, k);
      for (int i = 1; few && i < window.width; ++i) {
        for (int k = 0; k < 4; ++k) found[k] = found[k] + at(sums + i * task.channels, k);
      }
      for (int k = 0; k < 4; ++k) found[k] = means<T>(found[k], window.width * window.height);
      store_saturated<false>(found, out + x);
    }
  });
}

template <class T>
void huge_box_strips(const RowTask& task) {
  const core::Size window = stencil_of(task).window;
  const u64 area = static_cast<u64>(window.width) * window.height;
  for_column_sums<T, u64>(task, [&](const u64* sums, int row) {
    T* out = task.results.at<T>(task.y + row);
    for (int c = 0; c < task.channels; ++c) {
      u64 sum = area / 2;
      for (int i = 0; i < window.width - 1; ++i) sum += sums[i * task.channels + c];
      for (int x = c; x < task.count; x += task.channels) {
        sum += sums[x + (window.width - 1) * task.channels];
        out[x] = ops::from_ordinal<T>(static_cast<u32>(sum / area));
        sum -= sums[x];
      }
    }
  });
}

template <class T>
StencilKernels kernels_of_box(core::Size window, SampleType type) {
  const bool huge = !core::has_narrow_sum(window, type);
  StencilKernels kernels{.down = huge ? huge_box_strips<T> : box_strips<T>,
                         .value_bytes = sizeof(T),
                         .rows_behind = 1,
                         .state_rows = huge ? 1 : 2,
                         .state_bytes = huge ? 8 : 4,
                         .state_has_halo = true,
                         .in_strips = true};
#if PIXLANE_HAS_VECTORS
  const int area = huge ? 0 : window.width * window.height;
  if (type == SampleType::u8 && area > 1 && area <= most_narrow_area && window.width <= widest_narrow_box)
    kernels.down = narrow_box_strips;
#endif
  return kernels;
}

StencilKernels find_box(core::Size window, SampleType type) {
  if (type == SampleType::u8) return kernels_of_box<u8>(window, type);
  return type == SampleType::u16 ? kernels_of_box<u16>(window, type) : kernels_of_box<ops::i16>(window, type);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels box_kernels(Target target, const core::Stencil& stencil, SampleType type) {
  if (type == SampleType::f32) return float_box_kernels(target, stencil);
  return PIXLANE_FOR_TARGET(target, find_box)(stencil.window, type);
}

}  // namespace pixlane::cpu
#endif
