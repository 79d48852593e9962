// Weighted sums under windows of any size. A thread keeps many neighbouring sums in registers, so that a sample which
// it loads serves as many multiply-adds.
//
// One kernel weighs along rows: every row of a dense window, or the first pass of a separable one. It also makes a
// short second pass. A long one has a kernel of its own, and floats in working memory before it.
#include <bit>
#include <cstring>
#include <vector>

#include "backends/cuda/prebuilt/windows/runs.cuh"

namespace pixlane::gpu {
namespace {

// Taps are taken this many at a time, and each row of weights is padded to a multiple of it.
constexpr int tap_group = 16;
// Beyond this, the rows that neighbouring tiles both weigh cost more than a trip through memory.
constexpr int most_taps_in_tile = 13;

// `count` is odd or a whole group. With `Skips`, a weight of 0 leaves the sums as they are, even beside a NaN.
template <bool Skips, int N>
PIXLANE_INLINE void weigh(const float* weights, int count, const float* samples, float (&sums)[N]) {
  float4 four{};
  PIXLANE_UNROLL
  for (int tap = 0; tap < tap_group; ++tap) {
    if (tap % 2 == 1 && tap == count) return;
    if (tap % 4 == 0) four = __ldg(reinterpret_cast<const float4*>(weights + tap));
    const float weight = tap % 4 == 0 ? four.x : (tap % 4 == 1 ? four.y : (tap % 4 == 2 ? four.z : four.w));
    if (Skips && weight == 0) continue;
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) sums[i] = ops::multiply_add(weight, samples[tap + i], sums[i]);
  }
}

// The low bits of a float of 2^23 count ones, so every type takes the same two instructions.
PIXLANE_INLINE Run<float> load_floats(const Windows& windows, int c, int x, int y) {
  const bool is_signed = windows.type() == SampleType::i16;
  const u32 high = windows.type() == SampleType::f32 ? 0 : (is_signed ? 0x4B008000U : 0x4B000000U);
  const Run<u32> bits = load_run(windows, c, x, y);
  Run<float> run;
  PIXLANE_UNROLL
  for (int k = 0; k < run_length; ++k) run.at[k] = ops::float_from(bits.at[k] ^ high) - ops::float_from(high);
  return run;
}

// What becomes of the sums.
struct Ending {
  bool sharpens;
  ops::Sharpen sharpen;

  PIXLANE_INLINE void store(const Windows& windows, int c, int x, int y, Run<float> sums, int count) const {
    if (sharpens) {
      const Run<float> own = load_floats(windows, c, x + windows.window.width / 2, y + windows.window.height / 2);
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) {
        const float both[] = {own.at[k], sums.at[k]};
        sharpen(both, &sums.at[k]);
      }
    }
    Run<u32> bits;
    with_type(windows.outputs[0].type, [&]<class T>(T) {
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k)
        bits.at[k] = ops::is_float<T> ? ops::bits_of(sums.at[k]) : static_cast<int>(ops::round_to<T>(sums.at[k]));
    });
    store_run(windows, c, x, y, bits, count);
  }
};

// A block's tile. A large window goes through shared memory in slabs, in the order of its taps.
struct Tile {
  static constexpr int threads = 256;
  // Of a thread. Eight lanes that are this many floats apart load from all the banks.
  static constexpr int sums = 20;
  static constexpr int most_floats = (48 << 10) / sizeof(float);

  // Small and thin images get a tile of their own shape.
  Tile(const Rect& rect, core::Size its_taps, int its_down_taps) : taps(its_taps), down_taps(its_down_taps) {
    const int wanted_rows = rect.height + std::max(down_taps - 1, 0);
    while (lane_bits > 0 && width() / 2 >= rect.width) --lane_bits;
    while (rows() / 2 >= wanted_rows && width() < rect.width) ++lane_bits;
    slab.width = std::min(stride(), (most_floats / rows() - width()) / tap_group * tap_group);
    slab.height = slab.width < taps.width ? 1 : std::min(taps.height, most_floats / pitch() - rows() + 1);
    columns = core::divide_up(rect.width, width());
  }

  [[nodiscard]] PIXLANE_FUNCTION int width() const { return sums << lane_bits; }
  [[nodiscard]] PIXLANE_FUNCTION int rows() const { return threads >> lane_bits; }
  [[nodiscard]] PIXLANE_FUNCTION int own_rows() const { return rows() - ops::larger(down_taps - 1, 0); }
  [[nodiscard]] PIXLANE_FUNCTION int pitch() const { return width() + slab.width; }
  [[nodiscard]] PIXLANE_FUNCTION int stride() const { return (taps.width + tap_group - 1) / tap_group * tap_group; }

  core::Size taps;  // Of the weights along rows.
  int down_taps;    // Of a second pass, or 0.
  int lane_bits = 3;
  core::Size slab{};
  u32 columns = 0;
};

struct Weights {
  const float* rows;
  const float* down;
  float start;  // -0 makes the first multiply-add a plain product.
};

// Shares the runs that cover a rectangle out among a block's warps.
template <class Body>
PIXLANE_INLINE void each_run(int width, int height, const Body& body) {
  const int strips = (width + warp_size - 1) / warp_size;
  int y = 0;
#pragma unroll 1
  for (int strip = threadIdx.x / warp_size;; strip += Tile::threads / warp_size) {
    for (; strip >= strips; strip -= strips) y += run_length;
    if (y >= height) return;
    const int x = strip * warp_size + threadIdx.x % warp_size;
    if (x < width) body(x, y);
  }
}

template <bool Skips>
PIXLANE_KERNEL weigh_tile(const Windows& windows, const Tile& tile, const Weights& weights, const Ending& ending) {
  extern __shared__ float4 tile_memory[];
  auto* const memory = reinterpret_cast<float*>(tile_memory);
  Digits digits;
  const int c = digits.take(windows.channels);
  const int left = digits.take(tile.columns) * tile.width();
  const int top = static_cast<int>(digits.rest) * tile.own_rows();
  const int width = min(tile.width(), windows.rect.width - left);
  const int height = min(tile.own_rows(), windows.rect.height - top);
  const int rows = height + tile.rows() - tile.own_rows();
  const int pitch = tile.pitch();
  const int own_row = static_cast<int>(threadIdx.x >> tile.lane_bits);
  const int own_column = static_cast<int>(threadIdx.x & ((1 << tile.lane_bits) - 1)) * Tile::sums;
  float4* const own = tile_memory + (own_row * pitch + own_column) / 4;

  float sums[Tile::sums];
  PIXLANE_UNROLL
  for (float& sum : sums) sum = weights.start;
#pragma unroll 1
  for (int first_row = 0; first_row < tile.taps.height; first_row += tile.slab.height) {
#pragma unroll 1
    for (int first_tap = 0; first_tap < tile.taps.width; first_tap += tile.slab.width) {
      const int slab_rows = min(tile.slab.height, tile.taps.height - first_row);
      const int taps = min(tile.slab.width, tile.taps.width - first_tap);
      const int loaded = rows + slab_rows - 1;
      each_run(width + taps - 1, loaded, [&](int x, int y) {
        const Run<float> run = load_floats(windows, c, left + first_tap + x, top + first_row + y);
        PIXLANE_UNROLL
        for (int k = 0; k < run_length; ++k) {
          if (y + k < loaded) memory[(y + k) * pitch + x] = run.at[k];
        }
      });
      __syncthreads();
#pragma unroll 1
      for (int row = own_row < rows && own_column < width ? 0 : slab_rows; row < slab_rows; ++row) {
        const float* const line = weights.rows + i64{first_row + row} * tile.stride() + first_tap;
#pragma unroll 1
        for (int tap = 0; tap < taps; tap += tap_group) {
          float samples[Tile::sums + tap_group];
          PIXLANE_UNROLL
          for (int i = 0; i < Tile::sums + tap_group; i += 4) {
            const float4 four = own[(row * pitch + tap) / 4 + i / 4];
            samples[i] = four.x, samples[i + 1] = four.y, samples[i + 2] = four.z, samples[i + 3] = four.w;
          }
          weigh<Skips>(line + tap, taps - tap, samples, sums);
        }
      }
      __syncthreads();
    }
  }

  PIXLANE_UNROLL
  for (int i = 0; i < Tile::sums; i += 4) own[i / 4] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  __syncthreads();
  each_run(width, height, [&](int x, int y) {
    const auto at = [&](int k) { return memory[min(y + k, rows - 1) * pitch + x]; };
    float samples[run_length + tap_group] = {};
    Run<float> results;
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) results.at[k] = samples[k] = at(k);
    if (!Skips && tile.down_taps > 0) {
      PIXLANE_UNROLL
      for (int k = 0; k < most_taps_in_tile - 1 && (k % 2 == 1 || k + 1 < tile.down_taps); ++k)
        samples[run_length + k] = at(run_length + k);
      PIXLANE_UNROLL
      for (float& sum : results.at) sum = -0.0F;
      weigh<false>(weights.down, tile.down_taps, samples, results.at);
    }
    ending.store(windows, c, left + x, top + y, results, height - y);
  });
}

// The first pass's results: a plane for each channel.
struct Between {
  static constexpr int threads = 128;
  static constexpr int sums = 2 * run_length;
  // The warps of a block lie one below another, so that each finds in the cache what the next has just loaded.
  static constexpr int block_rows = sums * threads / warp_size;

  static i64 pitch_for(const Windows& windows) { return core::round_up(windows.rect.width, warp_size); }

  float* planes;
  u32 pitch;
};

PIXLANE_KERNEL weigh_columns(const Windows& windows, const Strips& strips, const Between& between, const float* weights,
                             const Ending& ending) {
  constexpr int kept = Between::sums;
  Digits digits;
  const Strips::Column column = strips.take(digits);
  const int top = static_cast<int>(digits.rest * Between::block_rows + threadIdx.x / warp_size * kept);
  if (column.x >= windows.rect.width || top >= windows.rect.height) return;
  const float* next = between.planes + (i64{column.c} * windows.rows() + top) * between.pitch + column.x;
  int rows_left = windows.rows() - top;
  float samples[kept + tap_group];
  const auto load = [&](float* to) {
    PIXLANE_UNROLL
    for (int k = 0; k < tap_group; ++k) to[k] = k < rows_left ? __ldg(next + u64{between.pitch} * k) : 0;
    next += u64{between.pitch} * tap_group;
    rows_left -= tap_group;
  };
  float sums[kept];
  PIXLANE_UNROLL
  for (float& sum : sums) sum = -0.0F;
  PIXLANE_UNROLL
  for (int k = tap_group; k <= kept; k += tap_group) load(samples + k);
#pragma unroll 1
  for (int tap = 0; tap < windows.window.height; tap += tap_group) {
    PIXLANE_UNROLL
    for (int k = 0; k < kept; ++k) samples[k] = samples[k + tap_group];
    load(samples + kept);
    weigh<false>(weights + tap, windows.window.height - tap, samples, sums);
  }
#pragma unroll 1
  for (int y = top; y < top + kept; y += run_length) {
    Run<float> run;
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) run.at[k] = sums[k], sums[k] = sums[k + run_length];
    ending.store(windows, column.c, column.x, y, run, run_length);
  }
}

bool takes_two_kernels(const core::Stencil& stencil) {
  return stencil.separates() && stencil.window.height > most_taps_in_tile;
}

std::size_t padded(int taps) { return core::round_up(taps, tap_group); }

std::size_t uploaded_bytes(const core::Stencil& stencil) {
  const auto [width, height] = stencil.window;
  return sizeof(float) * (stencil.separates() ? padded(width) + padded(height) : padded(width) * height);
}

std::size_t scratch_bytes(const Windows& windows, const core::Stencil& stencil) {
  return takes_two_kernels(stencil) ? sizeof(float) * windows.channels * windows.rows() * Between::pitch_for(windows)
                                    : 0;
}

struct Uploaded {
  Weights weights;
  bool has_zeros;
};

Uploaded upload(const core::Stencil& stencil, Launcher& launcher) {
  const int width = stencil.window.width;
  std::vector<float> all(uploaded_bytes(stencil) / sizeof(float));
  const auto* dense = std::get_if<core::Dense>(&stencil.filter);
  if (dense != nullptr) {
    for (int row = 0; row < stencil.window.height; ++row)
      std::copy_n(&dense->weights[static_cast<std::size_t>(row) * width], width, &all[row * padded(width)]);
  } else {
    const auto& filter = std::get<core::Separable>(stencil.filter);
    std::ranges::copy(filter.across, all.begin());
    std::ranges::copy(filter.down, &all[padded(width)]);
  }
  const auto* rows = reinterpret_cast<const float*>(launcher.upload(std::as_bytes(std::span(all))));
  const auto is_zero = [](float weight) { return (ops::bits_of(weight) & ~ops::sign_bit) == 0; };
  return {{rows, rows + padded(width), dense != nullptr ? 0.0F : -0.0F},
          dense != nullptr && std::ranges::any_of(dense->weights, is_zero)};
}

void start_tiles(const Windows& windows, const Tile& tile, const Uploaded& uploaded, const Ending& ending,
                 Launcher& launcher) {
  const Blocks blocks{
      row_of_blocks(i64{windows.channels} * tile.columns * core::divide_up(windows.rect.height, tile.own_rows())),
      sizeof(float) * (tile.rows() + tile.slab.height - 1) * tile.pitch()};
  if (uploaded.has_zeros) {
    launch_on<Tile::threads, weigh_tile<true>, 3>(launcher, blocks, windows, tile, uploaded.weights, ending);
  } else {
    launch_on<Tile::threads, weigh_tile<false>, 3>(launcher, blocks, windows, tile, uploaded.weights, ending);
  }
}

void run(const Windows& windows, const core::Stencil& stencil, const Launch& launch) {
  const Uploaded uploaded = launch.memo.once([&] { return upload(stencil, launch.launcher); });
  Ending ending{};
  for (const core::Node& node : launch.group.nodes) {
    if (const auto* sharpen = node.point_as<ops::Sharpen>()) ending = {true, *sharpen};
  }
  const core::Size one_row{stencil.window.width, 1};
  if (!takes_two_kernels(stencil)) {
    const Tile tile = stencil.separates() ? Tile(windows.rect, one_row, stencil.window.height)
                                          : Tile(windows.rect, stencil.window, 0);
    return start_tiles(windows, tile, uploaded, ending, launch.launcher);
  }

  const Between between{reinterpret_cast<float*>(launch.scratch), static_cast<u32>(Between::pitch_for(windows))};
  Windows first = windows;
  first.window = one_row;
  first.rect = {windows.rect.x, windows.top(), windows.rect.width, windows.rows()};
  for (int c = 0; c < windows.channels; ++c) {
    constexpr i64 size = sizeof(float);
    const i64 corner = (i64{c} * windows.rows() - first.rect.y) * between.pitch - first.rect.x;
    first.outputs[c] = {launch.scratch + corner * size, between.pitch * size, size, SampleType::f32};
  }
  start_tiles(first, Tile(first.rect, one_row, 0), uploaded, {}, launch.launcher);
  const Strips strips(windows, windows.rect.width);
  launch_on<Between::threads, weigh_columns, 4>(
      launch.launcher, row_of_blocks(strips.count() * core::divide_up(windows.rect.height, Between::block_rows)),
      windows, strips, between, uploaded.weights.down, ending);
}

}  // namespace

WindowMethod weighted_sums() { return {scratch_bytes, run, uploaded_bytes}; }

}  // namespace pixlane::gpu
