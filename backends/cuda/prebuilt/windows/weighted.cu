// Weighted sums under windows of any size. A thread keeps many neighbouring sums in registers, so that a sample which
// it loads serves as many multiply-adds.
//
// One kernel weighs along rows: every row of a dense window, or the first pass of a separable one. The second pass has
// a kernel of its own, and floats in working memory before it.
#include <bit>
#include <vector>

#include "backends/cuda/prebuilt/windows/lines.cuh"
#include "backends/cuda/prebuilt/windows/sums.cuh"

namespace pixlane::gpu {
namespace {

// Taps are taken this many at a time, and each row of weights is padded to a multiple of it.
constexpr int tap_group = 16;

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

// A block's tile. A large window goes through shared memory in slabs, in the order of its taps.
struct Tile {
  static constexpr int threads = 256;
  // Of a thread. Eight lanes that are this many floats apart load from all the banks.
  static constexpr int sums = 20;
  static constexpr int most_floats = (48 << 10) / sizeof(float);

  // Without a halo above and below, a wide tile loads least. A narrow image gets a narrow one.
  Tile(const Rect& rect, core::Size its_taps) : taps(its_taps), lane_bits(taps.height == 1 ? 4 : 3) {
    while (lane_bits > 0 && width() / 2 >= rect.width) --lane_bits;
    slab.width = std::min(stride(), (most_floats / held_rows() - width()) / tap_group * tap_group);
    if (slab.width >= taps.width)
      slab.height = std::min(taps.height, most_floats / pitch() / run_length * run_length - rows() + 1);
  }

  // In shared memory: whole runs.
  [[nodiscard]] int held_rows() const { return core::round_up(rows() + slab.height - 1, run_length); }
  [[nodiscard]] PIXLANE_FUNCTION int width() const { return sums << lane_bits; }
  [[nodiscard]] PIXLANE_FUNCTION int rows() const { return threads >> lane_bits; }
  [[nodiscard]] PIXLANE_FUNCTION int pitch() const { return width() + slab.width; }
  [[nodiscard]] PIXLANE_FUNCTION int stride() const { return (taps.width + tap_group - 1) / tap_group * tap_group; }

  core::Size taps;  // Of the weights along rows.
  int lane_bits;
  core::Size slab{0, 1};
};

struct Weights {
  const float* rows;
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

// Where a tile's sums go, through shared memory: to the image, or to working memory for the second pass.
template <bool Skips, class Destination>
PIXLANE_KERNEL weigh_tile(const Runs& runs, const BlockGrid& blocks, const Tile& tile, const Weights& weights,
                          const Destination& destination) {
  extern __shared__ float4 tile_memory[];
  auto* const memory = reinterpret_cast<float*>(tile_memory);
  const BlockGrid::Place patch = blocks.own();
  const int c = patch.c;
  const int left = patch.column * tile.width();
  const int top = patch.row * tile.rows();
  const int width = min(tile.width(), runs.rect.width - left);
  const int height = min(tile.rows(), runs.rect.height - top);
  const int pitch = tile.pitch();
  const int own_row = static_cast<int>(threadIdx.x >> tile.lane_bits);
  const int own_lane = static_cast<int>(threadIdx.x) & ((1 << tile.lane_bits) - 1);
  const int own_column = own_lane * Tile::sums;
  float4* const own = tile_memory + ((own_row * pitch + own_column) >> 2);

  float sums[Tile::sums];
  PIXLANE_UNROLL
  for (float& sum : sums) sum = weights.start;
#pragma unroll 1
  for (int first_row = 0; first_row < tile.taps.height; first_row += tile.slab.height) {
#pragma unroll 1
    for (int first_tap = 0; first_tap < tile.taps.width; first_tap += tile.slab.width) {
      const int slab_rows = min(tile.slab.height, tile.taps.height - first_row);
      const int taps = min(tile.slab.width, tile.taps.width - first_tap);
      each_run(width + taps - 1, height + slab_rows - 1, [&](int x, int y) {
        const Run<float> run = floats_of(runs, runs.load(c, left + first_tap + x, top + first_row + y));
        PIXLANE_UNROLL
        for (int k = 0, at = y * pitch + x; k < run_length; ++k, at += pitch) memory[at] = run.at[k];
      });
      __syncthreads();
#pragma unroll 1
      for (int row = own_row < height && own_column < width ? 0 : slab_rows; row < slab_rows; ++row) {
        const float* line = weights.rows + (first_row + row) * tile.stride() + first_tap;
        const float4* next = own + row * (pitch >> 2);
#pragma unroll 1
        for (int count = taps; count > 0; count -= tap_group, line += tap_group, next += tap_group / 4) {
          float samples[Tile::sums + tap_group];
          PIXLANE_UNROLL
          for (int i = 0; i < Tile::sums + tap_group; i += 4) {
            const float4 four = next[i / 4];
            samples[i] = four.x, samples[i + 1] = four.y, samples[i + 2] = four.z, samples[i + 3] = four.w;
          }
          weigh<Skips>(line, count, samples, sums);
        }
      }
      __syncthreads();
    }
  }

  PIXLANE_UNROLL
  for (int i = 0; i < Tile::sums; i += 4) own[i / 4] = {sums[i], sums[i + 1], sums[i + 2], sums[i + 3]};
  if constexpr (ops::is_same<Destination, WordPlanes>) {
    __syncwarp();
    PIXLANE_UNROLL
    for (int i = 0; i < Tile::sums / 4; ++i) {
      const int four = own_lane + (i << tile.lane_bits);
      if (own_row < height && 4 * four < width)
        *reinterpret_cast<float4*>(destination.at(c, left + 4 * four, top + own_row)) =
            tile_memory[own_row * (pitch >> 2) + four];
    }
  } else {
    __syncthreads();
    each_run(width, height, [&](int x, int y) {
      Run<float> results;
      PIXLANE_UNROLL
      for (int k = 0, at = y * pitch + x; k < run_length; ++k, at += pitch) results.at[k] = memory[at];
      destination.store(runs, c, left + x, top + y, results, height - y);
    });
  }
}

// The second pass. The warps of a block lie one below another, so that each finds in the cache what the next has just
// loaded.
constexpr int column_warps = 4;
constexpr int column_sums = 2 * run_length;

PIXLANE_KERNEL weigh_columns(const Runs& runs, const Strips& strips, const WordPlanes& between, const float* weights,
                             const Ending& ending) {
  static_assert(tap_group == run_length);
  const Strips::Place column = strips.own();
  const int top = static_cast<int>(column.row * column_warps + threadIdx.x / warp_size) * column_sums;
  if (column.x >= runs.rect.width || top >= runs.rect.height) return;
  float samples[column_sums + tap_group] = {};
  const auto load = [&](int y, float* to) {
    const Run<u32> run = between.load(column.c, column.x, top + y);
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) to[k] = ops::float_from(run.at[k]);
  };
  float sums[column_sums];
  PIXLANE_UNROLL
  for (float& sum : sums) sum = -0.0F;
  PIXLANE_UNROLL
  for (int k = 0; k < column_sums; k += run_length) load(k, samples + k);
#pragma unroll 1
  for (int tap = 0; tap < runs.window.height; tap += tap_group) {
    if (tap + 1 < runs.window.height) load(column_sums + tap, samples + column_sums);
    weigh<false>(weights + tap, runs.window.height - tap, samples, sums);
    PIXLANE_UNROLL
    for (int k = 0; k < column_sums; ++k) samples[k] = samples[k + tap_group];
  }
#pragma unroll 1
  for (int y = top; y < top + column_sums; y += run_length) {
    Run<float> run;
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) run.at[k] = sums[k], sums[k] = sums[k + run_length];
    ending.store(runs, column.c, column.x, y, run, run_length);
  }
}

std::size_t padded(int taps) { return core::round_up(taps, tap_group); }

std::size_t constant_count(const core::Stencil& stencil) {
  const auto [width, height] = stencil.window;
  return stencil.separates() ? padded(width) + padded(height) : padded(width) * height;
}

std::vector<u32> constants(const core::Stencil& stencil) {
  const std::size_t width = stencil.window.width;
  std::vector<u32> words(constant_count(stencil));
  const auto put = [&](std::span<const float> weights, std::size_t row) {
    std::ranges::transform(weights, &words[row * padded(width)], std::bit_cast<u32, float>);
  };
  if (const auto* dense = std::get_if<core::Dense>(&stencil.filter)) {
    for (int row = 0; row < stencil.window.height; ++row)
      put(std::span(dense->weights).subspan(row * width, width), row);
  } else {
    put(std::get<core::Separable>(stencil.filter).across, 0);
    put(std::get<core::Separable>(stencil.filter).down, 1);
  }
  return words;
}

std::size_t scratch_bytes(const Windows& windows, const core::Stencil& stencil) {
  return stencil.separates() ? WordPlanes::bytes(windows.channels, windows.rect.width, windows.rows()) : 0;
}

template <bool Skips, class Destination>
void start_tiles(const Windows& windows, const Tile& tile, const Weights& weights, const Destination& destination,
                 Launcher& launcher) {
  const BlockGrid blocks(windows.channels, core::divide_up(windows.rect.width, tile.width()),
                         core::divide_up(windows.rect.height, tile.rows()));
  launch_on<Tile::threads, weigh_tile<Skips, Destination>, 3>(
      launcher, {blocks.grid(), sizeof(float) * tile.held_rows() * tile.pitch()}, Runs(windows), blocks, tile, weights,
      destination);
}

void run(const Windows& windows, const WindowLaunch& launch) {
  const int width = windows.window.width;
  const auto* const rows = reinterpret_cast<const float*>(launch.constants);
  const Ending ending(launch);
  if (const auto* dense = std::get_if<core::Dense>(&launch.stencil.filter)) {
    const auto is_zero = [](float weight) { return (ops::bits_of(weight) & ~ops::sign_bit) == 0; };
    const auto start =
        std::ranges::any_of(dense->weights, is_zero) ? start_tiles<true, Ending> : start_tiles<false, Ending>;
    return start(windows, Tile(windows.rect, windows.window), {rows, 0}, ending, launch.launcher);
  }
  std::byte* memory = launch.scratch;
  const WordPlanes between = WordPlanes::take(memory, windows.channels, windows.rect.width, windows.rows());
  start_tiles<false>(along_rows(windows), Tile(windows.rect, {width, 1}), {rows, -0.0F}, between, launch.launcher);
  const Strips strips(windows, windows.rect.width, core::divide_up(windows.rect.height, column_warps * column_sums));
  launch_on<column_warps * warp_size, weigh_columns, 5>(launch.launcher, strips.grid(), Runs(windows), strips, between,
                                                        rows + padded(width), ending);
}

}  // namespace

WindowMethod weighted_sums() { return {run, scratch_bytes, constants, constant_count}; }

}  // namespace pixlane::gpu
