// Samples into floats, and weighted sums back into samples.
#pragma once

#include "backends/cuda/prebuilt/windows/runs.cuh"

namespace pixlane::gpu {

/// The low bits of a float of 2^23 count ones, so every type takes the same two instructions.
PIXLANE_INLINE Run<float> floats_of(const Runs& runs, const Run<u32>& bits) {
  const bool is_signed = runs.type() == SampleType::i16;
  const u32 high = runs.type() == SampleType::f32 ? 0 : (is_signed ? 0x4B008000U : 0x4B000000U);
  Run<float> run;
  PIXLANE_UNROLL
  for (int k = 0; k < run_length; ++k) run.at[k] = ops::float_from(bits.at[k] ^ high) - ops::float_from(high);
  return run;
}

/// What becomes of the sums.
struct Ending {
  explicit Ending(const WindowLaunch& launch)
      : sharpens(launch.sharpen.has_value()), sharpen(launch.sharpen.value_or(ops::Sharpen{})) {}

  PIXLANE_INLINE void store(const Runs& runs, int c, int x, int y, const Run<float>& sums, int count) const {
    store(runs, c, x, y, sums, count,
          [&] { return runs.load(c, x + runs.window.width / 2, y + runs.window.height / 2); });
  }

  /// `centres` loads the samples in the middle of the windows.
  template <class Load>
  PIXLANE_INLINE void store(const Runs& runs, int c, int x, int y, Run<float> sums, int count,
                            const Load& centres) const {
    if (sharpens) {
      const Run<float> own = floats_of(runs, centres());
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) {
        const float both[] = {own.at[k], sums.at[k]};
        sharpen(both, &sums.at[k]);
      }
    }
    Run<u32> bits;
    with_type(runs.outputs[0].type, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k)
        bits.at[k] = ops::is_float<T> ? ops::bits_of(sums.at[k]) : static_cast<int>(ops::round_to<T>(sums.at[k]));
    });
    runs.store(c, x, y, bits, count);
  }

  bool sharpens;
  ops::Sharpen sharpen;
};

}  // namespace pixlane::gpu
