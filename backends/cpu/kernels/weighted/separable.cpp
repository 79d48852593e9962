// Separable filters in strips: a batch of rows of a narrow strip goes through both passes in the first-level cache.
// The state is the strip's last rows after the first pass.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/weighted/separable.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

constexpr int tallest_window = 129;

HWY_INLINE Four started() {
  // Starting from -0 makes the first multiply-add a plain product.
  const FloatVector start = hn::Set(Floats(), -0.0F);
  return {start, start, start, start};
}

struct Pass {
  const float* weights;
  int taps;
};

// The pass along two rows. Results of neighbouring pixels are in neighbouring vectors, and share each converted one.
template <int Channels, class T>
HWY_INLINE void across_shared(const std::array<const T*, 2>& rows, Pass pass, Four* out) {
  constexpr int phases = phases_of<T>;
  std::array sums{started(), started()};
  for_shared_taps<phases>(pass.taps, [&](int place, int first, int last) PIXLANE_INLINE {
    for (int row = 0; row < 2; ++row) {
      for (int k = 0; k < 4; k += phases) {
        const FloatVector samples = phase_of<T>(load_words(rows[row] + k * word_lanes + place * Channels), 0);
#pragma GCC unroll 4
        for (int i = first; i <= last; ++i)
          sums[row][k + i] = multiply_add(hn::Set(Floats(), pass.weights[place - i]), samples, sums[row][k + i]);
      }
    }
  });
  for (int k = 0; k < 8; ++k) out[k / 4][k % 4] = sums[k / 4][k % 4];
}

#if PIXLANE_HAS_VECTORS
// `later`, moved up by some lanes to make room for the last of `earlier`.
template <int Lanes>
HWY_INLINE FloatVector following(FloatVector earlier, FloatVector later) {
#if HWY_TARGET == HWY_AVX3
  const Words d;
  return hn::BitCast(Floats(), WordVector{_mm512_alignr_epi32(hn::BitCast(d, later).raw, hn::BitCast(d, earlier).raw,
                                                              word_lanes - Lanes)});
#elif HWY_TARGET == HWY_AVX2
  return hn::CombineShiftRightBytes<16 - 4 * Lanes>(Floats(), later, hn::ConcatLowerUpper(Floats(), later, earlier));
#else
  return hn::CombineShiftRightBytes<16 - 4 * Lanes>(Floats(), later, earlier);
#endif
}

// With three channels of bytes, those four vectors start at the samples 0, 3, 6 and 9. They are in all four phases, but
// the last two are ahead, and leave some results to the next strip.
struct Ahead {
  FloatVector by_one, by_two;

  // Nothing leaves the first strip its samples 1, 2 and 5.
  HWY_INLINE void start(const ops::u8* row, Pass pass) {
    const auto sum_at = [&](int sample) PIXLANE_INLINE {
      float sum = -0.0F;
      for (int tap = 0; tap < pass.taps; ++tap) sum = ops::multiply_add(pass.weights[tap], row[sample + 3 * tap], sum);
      return hn::Set(Floats(), sum);
    };
    by_one = sum_at(2);
    by_two = hn::OddEven(sum_at(5), sum_at(1));
  }

  HWY_INLINE void put_in_phases(const Four& sums, Four& out) {
    out[0] = sums[0];
    out[1] = following<2>(by_two, sums[3]);
    out[2] = following<1>(by_one, sums[2]);
    out[3] = sums[1];
    by_one = sums[2];
    by_two = sums[3];
  }
};
#endif

// The pass along two rows, for taps that are `channels` apart.
template <class T>
HWY_INLINE void across_apart(const std::array<const T*, 2>& rows, Pass pass, int channels, Four* out) {
  std::array sums{started(), started()};
  for (int tap = 0; tap < pass.taps; ++tap) {
    for (int row = 0; row < 2; ++row) {
      const Four samples = load_phases(rows[row] + tap * channels);
      for (int k = 0; k < 4; ++k)
        sums[row][k] = multiply_add(hn::Set(Floats(), pass.weights[tap]), samples[k], sums[row][k]);
    }
  }
  for (int k = 0; k < 8; ++k) out[k / 4][k % 4] = sums[k / 4][k % 4];
}

HWY_INLINE std::array<Four, 2> down(const Four* rows, Pass pass) {
  std::array<Four, 2> sums;
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) sums[k / 4][k % 4] = hn::Set(Floats(), -0.0F);
  for_shared_taps<2>(pass.taps, [&](int place, int first, int last) PIXLANE_INLINE {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const FloatVector samples = rows[place][k];
#pragma GCC unroll 2
      for (int i = first; i <= last; ++i)
        sums[i][k] = multiply_add(hn::Set(Floats(), pass.weights[place - i]), samples, sums[i][k]);
    }
  });
  return sums;
}

// `Side` is that of a square window, or 0 for any window.
template <class T, class Out, int Side>
void filter_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const core::Stencil& stencil = stencil_of(task);
  const auto& filter = std::get<core::Separable>(stencil.filter);
  const Pass along{filter.across.data(), Side != 0 ? Side : stencil.window.width};
  const Pass below{filter.down.data(), Side != 0 ? Side : stencil.window.height};
  const int kept = below.taps - 1;
  const int first = task.first_row ? 0 : kept;
  const std::byte* const* rows = list_rows(task, first);
  const std::array<Out*, most_batch_rows + 1> out = list_results<Out>(task);
  const bool shares = !ops::is_float<T> && task.channels == 1 && along.taps >= 3;
  Four tile[(Side != 0 ? Side : tallest_window) + most_batch_rows];
#if PIXLANE_HAS_VECTORS
  [[maybe_unused]] Ahead ahead[Side + most_batch_rows];
#endif
  Four* state = reinterpret_cast<Four*>(task.state.first);
  for (int x = 0; x < task.count; x += four_samples, state += kept) {
    if (!task.first_row) copy_rows(state, tile, kept);
    const int left = x - along.taps / 2 * task.channels;
    for (int row = first; row < kept + task.rows; row += 2) {
      const std::array two{reinterpret_cast<const T*>(rows[row]) + left,
                           reinterpret_cast<const T*>(rows[row + 1]) + left};
      for (int i = 0; i < 2; ++i) ask_for<T, four_samples>(task.loads, row + i - kept, x);
#if PIXLANE_HAS_VECTORS
      // Only windows of bytes have a fixed side.
      if constexpr (Side != 0) {
        if (task.channels == 3) {
          std::array<Four, 2> sums;
          for (int i = 0; i < 2 && x == 0; ++i) ahead[row + i].start(two[i], along);
          across_shared<3>(two, along, sums.data());
          for (int i = 0; i < 2; ++i) ahead[row + i].put_in_phases(sums[i], tile[row + i]);
          continue;
        }
      }
#endif
      shares ? across_shared<1>(two, along, tile + row) : across_apart(two, along, task.channels, tile + row);
    }
    for (int row = 0; row < task.rows; row += 2) {
      const std::array<Four, 2> sums = down(tile + row, below);
#pragma GCC unroll 2
      for (int i = 1; i >= 0; --i) {
        ask_for<Out, four_samples>(task.stores, row + i, x);
        store_four<phases_of<T>, true>(sums[i], out[row + i] + x);
      }
    }
    copy_rows(tile + task.rows, state, kept);
  }
}

double magnitude(const std::vector<float>& weights) {
  double sum = 0;
  for (const float weight : weights) sum += std::abs(weight);
  return sum;
}

template <class T, class Out>
RowKernel for_window(core::Size window) {
  if constexpr (PIXLANE_HAS_VECTORS && sizeof(Out) == 1) {
    if (window == core::Size{3, 3}) return filter_strips<T, Out, 3>;
    if (window == core::Size{5, 5}) return filter_strips<T, Out, 5>;
  }
  return filter_strips<T, Out, 0>;
}

std::optional<StencilKernels> find_separable(const core::Stencil& stencil, SampleType from, SampleType to) {
  const auto& filter = std::get<core::Separable>(stencil.filter);
  const bool bounded = magnitude(filter.across) < 0x1p14 && magnitude(filter.across) * magnitude(filter.down) < 0x1p14;
  if (to != SampleType::f32 && (to != from || !bounded)) return std::nullopt;
  // A filter of one row is finished by its first pass.
  if (stencil.window.height > tallest_window || filter.down == std::vector{1.0F}) return std::nullopt;
  const int kept = stencil.window.height - 1;
  // Converting each sample for every tap costs less than splitting pixels, up to here.
  constexpr int widest_for_pixels = 5;
  return StencilKernels{.down = with_sample_type(from,
                                                 [&]<class T>() {
                                                   return to == from ? for_window<T, T>(stencil.window)
                                                                     : for_window<T, float>(stencil.window);
                                                 }),
                        .value_bytes = size_of(from),
                        .state_rows = kept > 0 ? 1 : 0,
                        .state_bytes = kept * static_cast<int>(sizeof(float)),
                        .in_strips = true,
                        .takes_pixels = from == SampleType::f32 || stencil.window.width <= widest_for_pixels};
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::optional<StencilKernels> separable_kernels(Target target, const core::Stencil& stencil, SampleType from,
                                                SampleType to) {
  return PIXLANE_FOR_TARGET(target, find_separable)(stencil, from, to);
}

}  // namespace pixlane::cpu
#endif
