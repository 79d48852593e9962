// Both passes of a separable window in one kernel, with nothing computed twice.
//
// A block walks down a strip, a run of rows at a time. Those go through shared memory, where a thread weighs a run
// along one row. Then each thread takes a column, whose earlier rows it has kept in registers.
#include "backends/cuda/prebuilt/windows/sums.cuh"

namespace pixlane::gpu {
namespace {

// Whole runs of pixels, for any number of channels.
constexpr int threads = 192;
static_assert(longest_strip_window - 1 <= threads / max_channels, "a thread loads at most one column of the halo");

// A run of rows in shared memory. A row holds each channel's pixels in turn, with `Halo` more.
template <int Halo>
struct alignas(16) Slab {
  // It has room to stagger the channels over the banks, and an odd number of float4s, which does so for the rows.
  static constexpr int pitch = threads + max_channels * Halo + warp_size + 4;

  static int channel_pitch(int channels) {
    const int stagger = core::round_up(warp_size / channels, 4);
    const int least = threads / channels + Halo;
    const int staggered = least + ((stagger - least) & (warp_size - 1));
    return channels * staggered <= pitch ? staggered : least + stagger % 16;
  }

  float rows[run_length][pitch];
};

struct Strip {
  Strip(const Windows& windows, int kept, int its_samples_pitch, std::size_t images)
      : width(threads / windows.together),
        channel(windows.together),
        segment(width / run_length),
        samples_pitch(its_samples_pitch),
        sums_pitch(Slab<0>::channel_pitch(windows.together)) {
    // Each strip first reads the rows that it keeps, so long ones waste less; but the GPU wants many.
    constexpr i64 wanted_blocks = 1500;
    const i64 columns = core::divide_up<i64>(windows.rect.width, width) * windows.channels / windows.together;
    const i64 even = columns * static_cast<i64>(images) * windows.rect.height / wanted_blocks;
    rows = core::round_up(static_cast<int>(std::clamp<i64>(even, 2 * kept, 16 * kept)), run_length);
  }

  int width;  // In pixels.
  int rows = 0;
  Radix channel, segment;  // Of a thread's index.
  int samples_pitch, sums_pitch;
};

// An instruction reads a kernel's argument at no cost.
template <int Taps>
struct BothWeights {
  float across[Taps], down[Taps];
};

// `count` is odd. `fetch(i)` is told when the four samples from `i` on will soon be needed.
template <int Taps, class Fetch>
PIXLANE_INLINE Run<float> weigh_run(const float (&weights)[Taps], int count, const float* samples, const Fetch& fetch) {
  Run<float> sums;
  PIXLANE_UNROLL
  for (int tap = 0; tap < Taps; ++tap) {
    if (tap % 2 == 1 && tap == count) break;
    if (tap % 4 == 0 && tap + 1 < Taps) fetch(run_length + tap);
    PIXLANE_UNROLL
    for (int i = 0; i < run_length; ++i)
      sums.at[i] = tap == 0 ? weights[0] * samples[i] : ops::multiply_add(weights[tap], samples[tap + i], sums.at[i]);
  }
  return sums;
}

template <int Taps>
PIXLANE_INLINE void weigh_along(const float (&weights)[Taps], int count, const float* from, float* to) {
  float samples[run_length + Taps - 1];
  const auto fetch = [&](int i) {
    const float4 four = *reinterpret_cast<const float4*>(from + i);
    samples[i] = four.x, samples[i + 1] = four.y, samples[i + 2] = four.z, samples[i + 3] = four.w;
  };
  PIXLANE_UNROLL
  for (int i = 0; i < run_length; i += 4) fetch(i);
  const Run<float> sums = weigh_run(weights, count, samples, fetch);
  PIXLANE_UNROLL
  for (int i = 0; i < run_length; i += 4)
    *reinterpret_cast<float4*>(to + i) = {sums.at[i], sums.at[i + 1], sums.at[i + 2], sums.at[i + 3]};
}

template <int Kept>
PIXLANE_KERNEL weigh_strip(const Runs& runs, const BlockGrid& blocks, const Strip& strip,
                           const BothWeights<Kept + 1>& weights, const Ending& ending) {
  __shared__ Slab<Kept> samples;
  __shared__ Slab<0> sums;
  const BlockGrid::Place block = blocks.own();
  const int left = block.column * strip.width;
  const int top = block.row * strip.rows;
  const int width = min(strip.width, runs.rect.width - left);
  const int end = min(top + strip.rows, runs.rect.height) + Kept;

  u32 index = threadIdx.x;
  const int plane = strip.channel.take(index);
  const int x = static_cast<int>(index);
  const int c = block.c * runs.together + plane;

  index = threadIdx.x / run_length;
  const int first = strip.segment.take(index) * run_length;
  const float* const row_samples = &samples.rows[threadIdx.x % run_length][index * strip.samples_pitch + first];
  float* const row_sums = &sums.rows[threadIdx.x % run_length][index * strip.sums_pitch + first];

  __shared__ Run<int> new_rows, centre_rows;  // In the image, for the next step.
  const auto find_rows = [&](Run<int>& found, int y) {
    if (threadIdx.x < run_length) found.at[threadIdx.x] = runs.row_for(y + static_cast<int>(threadIdx.x));
  };
  find_rows(new_rows, top);
  __syncthreads();
  const int own_column = runs.column_for(left + x);
  const int halo_column = runs.column_for(left + strip.width + x);

  float column[Kept + run_length] = {};
#pragma unroll 1
  for (int y = top; y < end; y += run_length) {
#pragma unroll 1
    for (int at = x; at < width + runs.window.width - 1; at += strip.width) {
      Run<u32> bits = runs.load_from(c, at == x ? own_column : halo_column, new_rows);
      runs.fill_outside(c, left + at, y, bits);
      const Run<float> run = floats_of(runs, bits);
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) samples.rows[k][plane * strip.samples_pitch + at] = run.at[k];
    }
    __syncthreads();
    find_rows(new_rows, y + run_length);
    if (ending.sharpens) find_rows(centre_rows, y - Kept + runs.window.height / 2);
    if (first < width) weigh_along(weights.across, runs.window.width, row_samples, row_sums);
    __syncthreads();
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) column[Kept + k] = sums.rows[k][plane * strip.sums_pitch + x];
    const bool has_results = x < width && y - Kept >= top;
    const Run<float> results = weigh_run(weights.down, has_results ? runs.window.height : 1, column, [](int) {});
    PIXLANE_UNROLL
    for (int k = 0; k < Kept; ++k) column[k] = column[k + run_length];
    if (has_results) {
      ending.store(runs, c, left + x, y - Kept, results, run_length,
                   [&] { return runs.load_from(c, runs.rect.x + left + x, centre_rows); });
    }
  }
}

template <int Kept, int FewestBlocks>
void start(const Windows& windows, const WindowLaunch& launch) {
  const auto& filter = std::get<core::Separable>(launch.stencil.filter);
  BothWeights<Kept + 1> weights{};
  std::ranges::copy(filter.across, weights.across);
  std::ranges::copy(filter.down, weights.down);
  const Strip strip(windows, Kept, Slab<Kept>::channel_pitch(windows.together), launch.launcher.images());
  const BlockGrid blocks(windows.channels / windows.together, core::divide_up(windows.rect.width, strip.width),
                         core::divide_up(windows.rect.height, strip.rows));
  launch_on<threads, weigh_strip<Kept>, FewestBlocks>(launch.launcher, blocks.grid(), Runs(windows), blocks, strip,
                                                      weights, Ending(launch));
}

void run(const Windows& windows, const WindowLaunch& launch) {
  const int reach = std::max(windows.window.width, windows.window.height) - 1;
  (reach <= 16 ? start<16, 4> : (reach <= 32 ? start<32, 4> : start<48, 3>))(windows, launch);
}

}  // namespace

WindowMethod separable_strips() { return {run}; }

}  // namespace pixlane::gpu
