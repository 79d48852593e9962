// `Bilateral` for a chunk of pixels in a row. They share each tap that is loaded, and the weights for distance.
#pragma once

#include "api/ops/bilateral.hpp"
#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

/// The source must hold `N` - 1 pixels more to the right of the footprint, of any value.
template <class Source, class T, int N, int Channels>
PIXLANE_INLINE void filter_chunk(const Bilateral& rule, const Source& source, int x, int y,
                                 Results<T, N, Channels>& made) {
  // A float holds every difference of two integer samples.
  const auto floats_at = [&](int column, int row) {
    const auto pixel = source(column, row);
    Pixel<float, Channels> found;
    PIXLANE_UNROLL
    for (int c = 0; c < Channels; ++c) found.samples[c] = static_cast<float>(pixel.samples[c]);
    return found;
  };
  Pixel<float, Channels> centres[N];
  float sums[N][Channels] = {};
  float totals[N] = {};
  PIXLANE_UNROLL
  for (int i = 0; i < N; ++i) centres[i] = floats_at(x + i, y);
#pragma unroll 1
  for (int dy = -rule.radius_y; dy <= rule.radius_y; ++dy) {
    const int last = rule.reach(dy);
    // A ring: after k steps, the tap of pixel i is at k + i.
    Pixel<float, Channels> taps[N];
    PIXLANE_UNROLL
    for (int i = 0; i < N - 1; ++i) taps[i] = floats_at(x - last + i, y + dy);
#pragma unroll 1
    for (int first = -last; first <= last; first += N) {
      PIXLANE_UNROLL
      for (int k = 0; k < N; ++k) {
        if (first + k > last) break;
        taps[(k + N - 1) % N] = floats_at(x + first + k + N - 1, y + dy);
        const float near = rule.nearness(first + k, dy);
        PIXLANE_UNROLL
        for (int i = 0; i < N; ++i) {
          float differences[Channels];
          PIXLANE_UNROLL
          for (int c = 0; c < Channels; ++c) differences[c] = taps[(k + i) % N].samples[c] - centres[i].samples[c];
          // `Bilateral::distance`, with the magnitudes that an addition takes for free.
          float apart = fabsf(differences[0]);
          PIXLANE_UNROLL
          for (int c = 1; c < Channels; ++c) apart += fabsf(differences[c]);
          const float share = rule.precise ? rule.weight<true>(near, apart) : rule.weight<false>(near, apart);
          totals[i] += share;
          PIXLANE_UNROLL
          for (int c = 0; c < Channels; ++c) sums[i][c] = multiply_add(share, differences[c], sums[i][c]);
        }
      }
    }
  }
  PIXLANE_UNROLL
  for (int i = 0; i < Channels * N; ++i) {
    made.planes[i / N].values[i % N] =
        round_to<T>(Bilateral::result(centres[i % N].samples[i / N], sums[i % N][i / N], totals[i % N]));
  }
}

}  // namespace pixlane::kernels
