// Shrinking in floating point, in two launches. A thread walks along a row, and then down a
// column, and adds each sample to all the sums that are open there. So it loads and converts a sample once.
#pragma once

#include "backends/cuda/kernels/slabs.cuh"

namespace pixlane::kernels {

/// What one pixel does to the results that are open, oldest first.
template <class Weight, int Open>
struct alignas(16) SweepStep {
  Weight weights[Open];
  u32 flags;  ///< A bit for each result that has this tap, and above those how many of them it ends.

  static constexpr int ends_shift = 8;

  /// For the results from `first` up to `end`.
  static PIXLANE_INLINE SweepStep at(int pixel, const AxisWeights& axis, int first, int end) {
    for (int last = end; first < last;) {
      const int middle = first + (last - first) / 2;
      if (__ldg(&axis.taps[middle].end) > pixel) {
        last = middle;
      } else {
        first = middle + 1;
      }
    }
    Span taps[Open];
    PIXLANE_UNROLL
    for (int k = 0; k < Open; ++k) taps[k] = places_of<1>(axis, min(first + k, end - 1));
    SweepStep step{};
    PIXLANE_UNROLL
    for (int k = 0; k < Open; ++k) {
      const bool has_tap = first + k < end && taps[k].first <= pixel;
      if (has_tap) step.weights[k] = __ldg(weights_of<Weight>(axis, first + k) + (pixel - taps[k].first));
      step.flags += (u32{has_tap} << k) + (u32{has_tap && taps[k].end == pixel + 1} << ends_shift);
    }
    return step;
  }
};

/// Makes the results from `first` up to `end`, of which no more than `Open` share a sample. `load(at, take)` calls
/// `take` with the `Width` pixels from a multiple of that on, and `put(index, sums)` gets each result. All of a block's
/// threads take the same steps, so each works out one for all.
template <class Arithmetic, int Channels, int Open, int Width, class Load, class Put>
PIXLANE_INLINE void sweep(const AxisWeights& axis, int first, int end, const Load& load, const Put& put) {
  using Weight = typename Arithmetic::Weight;
  using Step = SweepStep<Weight, Open>;
  auto* const steps = reinterpret_cast<Step*>(resample_memory);
  const Span read = read_by<Width>(axis, first, end);
  Weight sums[Open][Channels];
  PIXLANE_UNROLL
  for (int i = 0; i < Open * Channels; ++i) sums[i / Channels][i % Channels] = Arithmetic::start;
  const auto take_step = [&](const Step step, const Weight* samples) {
    PIXLANE_UNROLL
    for (int i = 0; i < Open * Channels; ++i) {
      Weight& sum = sums[i / Channels][i % Channels];
      if (step.flags & 1U << i / Channels)
        sum = Arithmetic::add(sum, step.weights[i / Channels], samples[i % Channels]);
    }
#pragma unroll 1
    for (u32 ends = step.flags >> Step::ends_shift; ends > 0; --ends) {
      put(first++, sums[0]);
      PIXLANE_UNROLL
      for (int i = 0; i < Open * Channels; ++i)
        sums[i / Channels][i % Channels] =
            i / Channels + 1 < Open ? sums[i / Channels + 1][i % Channels] : Arithmetic::start;
    }
  };
#pragma unroll 1
  for (int begin = read.first; begin < read.end; begin += sweep_threads) {
    const Step own = Step::at(begin + threadIdx.x, axis, first, end);
    __syncthreads();
    steps[threadIdx.x] = own;
    __syncthreads();
#pragma unroll 1
    for (int at = 0; at < min(sweep_threads, read.end - begin); at += Width) {
      load(begin + at, [&](const auto& found) {
        PIXLANE_UNROLL
        for (int i = 0; i < Width; ++i) {
          Weight samples[Channels];
          PIXLANE_UNROLL
          for (int c = 0; c < Channels; ++c) samples[c] = found.planes[c].values[i];
          take_step(steps[at + i], samples);
        }
      });
    }
  }
}

/// A patch has a thread for each of its rows, and in the second launch for each of its columns. `Resampling::between`
/// has each column's sums together, so that neighbouring threads write neighbouring sums. The sink gets one pixel's.
template <class Arithmetic, int Channels, int Open, int Width, int Height, class Source, class Sink>
PIXLANE_INLINE void resample_in_sweeps(const Resampling& r, const Source& source, const Sink& sink) {
  using Weight = typename Arithmetic::Weight;
  struct alignas(Channels == 3 ? sizeof(Weight) : smaller<int>(Channels * sizeof(Weight), 16)) Sums {
    Weight values[Channels];
  };
  const Area own = r.patches.of(blockIdx.x);
  const auto kept = [&](int x, int y) {
    return static_cast<Sums*>(r.between) + i64{x - r.patches.rect.left} * r.kept_rows + (y - r.first_row);
  };
  if (r.pass == Resampling::Pass::across) {
    // Threads beyond the patch repeat its last row, or column, as the others wait for their steps.
    const int y = min(own.top + static_cast<int>(threadIdx.x), own.bottom - 1);
    Sums* to = kept(own.left, y);
    sweep<Arithmetic, Channels, Open, Width>(
        r.across, own.left, own.right,
        [&](int x, const auto& take) { source(Chunk<Width, 1>{}, x, y, [&](int, const auto& found) { take(found); }); },
        [&](int, const Weight* values) {
          Sums sums;
          PIXLANE_UNROLL
          for (int c = 0; c < Channels; ++c) sums.values[c] = values[c];
          *to = sums;
          to += r.kept_rows;
        });
  } else {
    const int x = min(own.left + static_cast<int>(threadIdx.x), own.right - 1);
    sweep<Arithmetic, Channels, Open, Height>(
        r.down, own.top, own.bottom,
        [&](int y, const auto& take) {
          constexpr int count = Height * Channels * sizeof(Weight) / 4;
          u32 words[count];
          load_aligned<Space::readonly, 16, 0, count>(reinterpret_cast<const u8*>(kept(x, y)), words);
          Results<Weight, Height, Channels> found;
          PIXLANE_UNROLL
          for (int i = 0; i < Height * Channels; ++i) {
            Weight& sum = found.planes[i % Channels].values[i / Channels];
            if constexpr (is_float<Weight>) sum = __uint_as_float(words[i]);
            if constexpr (!is_float<Weight>) sum = __hiloint2double(words[2 * i + 1], words[2 * i]);
          }
          take(found);
        },
        [&](int y, const Weight* values) {
          Results<Weight, 1, Channels> made;
          PIXLANE_UNROLL
          for (int c = 0; c < Channels; ++c) made.planes[c].values[0] = values[c];
          if (own.left + threadIdx.x < own.right) sink(x, y, own, made);
        });
  }
}

}  // namespace pixlane::kernels
