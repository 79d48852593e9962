// Tiles that outgrow registers. A rank is found a byte at a time from the top, by counting that byte's values among the
// samples that match so far. Neighbouring warps take the channels of the same pixels, so memory is read once.
#include "backends/cuda/prebuilt/tiles.cuh"

namespace pixlane::gpu {
namespace {

using kernels::all_lanes;
using kernels::digit_values;
using kernels::warp_size;

constexpr int threads = 128;
constexpr int warps = threads / warp_size;
// An image has too few larger tiles to keep a GPU busy with a warp each, so blocks take pieces of those.
constexpr i64 most_warp_samples = 128 * 128;
constexpr int piece_samples = 256 * 128;
constexpr int piece_width = 256;
// Any number of channels divides them evenly.
constexpr int piece_warps = 12;
constexpr int rows_at_once = 16;

// A warp's channel and tile.
struct Task {
  __device__ Task(const TileWork& work, u32 tile, int its_channel)
      : index(u64{tile} * work.channels + its_channel),
        channel(its_channel),
        column(work.tiles.x + tile % work.tiles.width),
        row(work.tiles.y + tile / work.tiles.width) {}

  static __device__ Task of_warp(const TileWork& work) {
    const u32 warp = blockIdx.x * warps + threadIdx.x / warp_size;
    return {work, warp / work.channels, static_cast<int>(warp % work.channels)};
  }

  u64 index;
  int channel, column, row;
};

__device__ u64 area_of(const Rect& rect) { return static_cast<u64>(rect.width) * rect.height; }

// Shares a rectangle out among a team, as short runs down its columns, and calls `use` on the ordinals of each.
template <class Use>
__device__ __forceinline__ void each_run(const TileWork& work, int channel, const Rect& rect, int member, int team,
                                         const Use& use) {
  const int step_y = team / rect.width;
  const int step_x = team - step_y * rect.width;
  int x = member % rect.width;
#pragma unroll 1
  for (int y = member / rect.width * rows_at_once; y < rect.height;) {
    u32 samples[rows_at_once];
    SampleLine::down(work.inputs[channel], rect.x + x, rect.y + y).load(samples, rect.height - y, work.filler);
    work.make_ordinals(samples);
    use(samples);
    x += step_x;
    y += (step_y + (x >= rect.width ? 1 : 0)) * rows_at_once;
    x -= x >= rect.width ? rect.width : 0;
  }
}

__device__ __forceinline__ void count_digits(const u32 (&ordinals)[rows_at_once], int shift, u32 found, u32* counts) {
#pragma unroll
  for (const u32 ordinal : ordinals) {
    if (const u32 digit = ordinal >> shift ^ found << 8; digit < digit_values) atomicAdd(counts + digit, 1U);
  }
}

__device__ u64 fold_lanes(ops::Statistic statistic, u64 value) {
  for (int step = 1; step < warp_size; step *= 2)
    value = kernels::fold(statistic, value, __shfl_xor_sync(all_lanes, value, step));
  return value;
}

// Each lane gets the fold of what its warp took.
__device__ __forceinline__ u64 fold_runs(const TileWork& work, int channel, const Rect& rect, int member, int team) {
  u64 value = kernels::fold_start(work.tile.statistic);
  each_run(work, channel, rect, member, team, [&](const u32(&ordinals)[rows_at_once]) {
    value = kernels::fold(work.tile.statistic, value, work.fold(ordinals));
  });
  return fold_lanes(work.tile.statistic, value);
}

PIXLANE_KERNEL warp_a_tile(const TileWork& work) {
  __shared__ uint4 memory[warps][digit_values / 4];
  const Task task = Task::of_warp(work);
  if (task.row >= work.tiles.bottom()) return;
  const int lane = threadIdx.x % warp_size;
  const Rect pixels = work.pixels_of(task.column, task.row);
  const u32 count = pixels.width * pixels.height;
  u32 result = 0;
  if (work.ranks()) {
    u32* counts = reinterpret_cast<u32*>(memory[threadIdx.x / warp_size]);
    result = kernels::select_digits(work.inputs[0].bytes, work.tile.rank(count), counts, [&](int shift, u32 found) {
      each_run(work, task.channel, pixels, lane, warp_size,
               [&](const auto& ordinals) { count_digits(ordinals, shift, found, counts); });
    });
  } else {
    result = work.finish(static_cast<u32>(fold_runs(work, task.channel, pixels, lane, warp_size)), count);
  }
  if (lane == 0) work.store(task.channel, task.column, task.row, result);
}

// Tiles in pieces

struct Pieces {
  explicit Pieces(const TileWork& work) {
    const int tile_width = std::min(work.tile.size, work.right - work.tiles.x * work.tile.size);
    const int tile_height = std::min(work.tile.size, work.bottom - work.tiles.y * work.tile.size);
    are_needed = i64{tile_width} * tile_height > most_warp_samples;
    across = core::divide_up(tile_width, std::max(piece_width, piece_samples / tile_height));
    width = core::divide_up(tile_width, across);
    const int down = core::divide_up(tile_height, std::max(piece_samples / width, 1));
    height = core::round_up(core::divide_up(tile_height, down), rows_at_once);
    count = across * core::divide_up(tile_height, height);
  }

  int width, height;
  int across, count;  // In a tile.
  bool are_needed;
  // For each tile and channel: the fold of each piece, or for each byte the counts of its values.
  u64* results = nullptr;
};

// A block's piece, and a warp's share in it.
struct Share {
  __device__ Share(const TileWork& work, const Pieces& pieces)
      : task(work, blockIdx.x / pieces.count, threadIdx.x / warp_size % work.channels),
        tile(work.pixels_of(task.column, task.row)),
        piece(blockIdx.x % pieces.count),
        member(threadIdx.x / warp_size / work.channels * warp_size + threadIdx.x % warp_size),
        team(piece_warps / work.channels * warp_size) {
    const int x = piece % pieces.across * pieces.width;
    const int y = piece / pieces.across * pieces.height;
    // Some pieces of a tile at the image's edge are empty.
    rect = {tile.x + x, tile.y + y, min(pieces.width, tile.width - x), min(pieces.height, tile.height - y)};
  }

  Task task;
  Rect tile, rect;
  int piece, member, team;
};

PIXLANE_KERNEL fold_pieces(const TileWork& work, const Pieces& pieces) {
  __shared__ u64 folds[piece_warps];
  const Share share(work, pieces);
  u64 value = share.rect.empty() ? kernels::fold_start(work.tile.statistic)
                                 : fold_runs(work, share.task.channel, share.rect, share.member, share.team);
  if (threadIdx.x % warp_size == 0) folds[threadIdx.x / warp_size] = value;
  __syncthreads();
  if (share.member != 0) return;
  for (int warp = share.task.channel + work.channels; warp < piece_warps; warp += work.channels)
    value = kernels::fold(work.tile.statistic, value, folds[warp]);
  pieces.results[share.task.index * pieces.count + share.piece] = value;
}

// A whole warp finds the first `bytes` digits of the answer from their counts. A lane has eight values of each.
__device__ u32 digits_of(const u64* counts, int bytes, u64 rank) {
  constexpr int each = digit_values / warp_size;
  const int lane = threadIdx.x % warp_size;
  u32 found = 0;
  for (int byte = 0; byte < bytes; ++byte, counts += digit_values) {
    u64 through[each];
#pragma unroll
    for (int i = 0; i < each; ++i) through[i] = counts[lane * each + i] + (i > 0 ? through[i - 1] : 0);
    const u64 before = kernels::warp_prefix(through[each - 1]) - through[each - 1];
    u32 passed = 0;
    u64 skipped = 0;
#pragma unroll
    for (const u64 sum : through) {
      if (before + sum <= rank) ++passed, skipped = sum;
    }
    const u32 digit = kernels::warp_sum(passed);
    rank -= __shfl_sync(all_lanes, before + skipped, digit / each);
    found = found << 8 | digit;
  }
  return found;
}

PIXLANE_KERNEL count_pieces(const TileWork& work, const Pieces& pieces, int byte) {
  __shared__ u32 memory[max_channels][digit_values];
  const Share share(work, pieces);
  if (share.rect.empty()) return;
  u32* counts = memory[share.task.channel];
  for (int i = share.member; i < digit_values; i += share.team) counts[i] = 0;
  const int bytes = work.inputs[0].bytes;
  u64* totals = pieces.results + share.task.index * bytes * digit_values;
  const u32 found = digits_of(totals, byte, work.tile.rank(area_of(share.tile)));
  __syncthreads();
  each_run(work, share.task.channel, share.rect, share.member, share.team,
           [&](const auto& ordinals) { count_digits(ordinals, 8 * (bytes - 1 - byte), found, counts); });
  __syncthreads();
  for (int i = share.member; i < digit_values; i += share.team) {
    if (counts[i] != 0) atomicAdd(totals + byte * digit_values + i, u64{counts[i]});
  }
}

PIXLANE_KERNEL finish_pieces(const TileWork& work, const Pieces& pieces) {
  const Task task = Task::of_warp(work);
  if (task.row >= work.tiles.bottom()) return;
  const int lane = threadIdx.x % warp_size;
  const u64 count = area_of(work.pixels_of(task.column, task.row));
  u32 result = 0;
  if (work.ranks()) {
    const int bytes = work.inputs[0].bytes;
    result = digits_of(pieces.results + task.index * bytes * digit_values, bytes, work.tile.rank(count));
  } else {
    u64 value = kernels::fold_start(work.tile.statistic);
#pragma unroll 8
    for (int piece = lane; piece < pieces.count; piece += warp_size)
      value = kernels::fold(work.tile.statistic, value, pieces.results[task.index * pieces.count + piece]);
    result = work.finish(fold_lanes(work.tile.statistic, value), count);
  }
  if (lane == 0) work.store(task.channel, task.column, task.row, result);
}

// Means of floats, whose order of additions is fixed

// For each row of tiles and each channel, the sum down each column of pixels.
struct ColumnSums {
  explicit ColumnSums(const TileWork& work) : left(work.tiles.x * work.tile.size), width(work.right - left) {}

  [[nodiscard]] __device__ double* of(const TileWork& work, int row, int channel) const {
    return sums + (i64{row - work.tiles.y} * work.channels + channel) * width - left;
  }

  int left, width;
  double* sums = nullptr;
};

// A thread for each column. One tile can be the whole image, so the few threads load far ahead of their sums.
PIXLANE_KERNEL add_down(const TileWork& work, const ColumnSums& columns) {
  constexpr int ahead = 32;
  const u32 warp = blockIdx.x * warps + threadIdx.x / warp_size;
  const u32 across = (columns.width + warp_size - 1) / warp_size;
  const int channel = warp % work.channels;
  const int x = columns.left + warp / work.channels % across * warp_size + threadIdx.x % warp_size;
  const int row = work.tiles.y + warp / work.channels / across;
  if (x >= work.right || row >= work.tiles.bottom()) return;
  const Rect tile = work.pixels_of(work.tiles.x, row);
  double sum = 0;
  u32 samples[ahead] = {};
#pragma unroll 1
  for (int y = 0; y < tile.height + ahead; y += ahead) {
    u32 next[ahead];
    SampleLine::down(work.inputs[channel], x, tile.y + y).load(next, tile.height - y);
#pragma unroll
    for (int i = 0; i < ahead; ++i) sum += ops::float_from(samples[i]), samples[i] = next[i];
  }
  columns.of(work, row, channel)[x] = sum;
}

// A warp fetches its tile's sums, and its first lane adds them.
PIXLANE_KERNEL add_across(const TileWork& work, const ColumnSums& columns) {
  constexpr int each = 16;
  __shared__ double memory[warps][each * warp_size];
  const Task task = Task::of_warp(work);
  if (task.row >= work.tiles.bottom()) return;
  const int lane = threadIdx.x % warp_size;
  const Rect tile = work.pixels_of(task.column, task.row);
  const double* sums = columns.of(work, task.row, task.channel);
  double* fetched = memory[threadIdx.x / warp_size];
  double sum = 0;
  for (int x = tile.x; x < tile.right(); x += each * warp_size) {
    const int count = min(each * warp_size, tile.right() - x);
#pragma unroll
    for (int k = 0; k < each; ++k) {
      if (const int i = k * warp_size + lane; i < count) fetched[i] = __ldg(sums + x + i);
    }
    __syncwarp();
#pragma unroll 16
    for (int i = 0; i < (lane == 0 ? count : 0); ++i) sum += fetched[i];
    __syncwarp();
  }
  if (lane == 0) work.store(task.channel, task.column, task.row, work.finish_floats(sum, area_of(tile)));
}

i64 tiles_of(const TileWork& work) { return i64{work.tiles.width} * work.tiles.height; }
dim3 grid_of_warps(i64 count) { return grid_for(count, 1, warps); }

}  // namespace

std::size_t large_tiles_scratch(const TileWork& work) {
  if (work.tiles.empty()) return 0;
  if (work.adds_floats()) return sizeof(double) * ColumnSums(work).width * work.tiles.height * work.channels;
  const Pieces pieces(work);
  const int words = work.ranks() ? size_of(work.type) * digit_values : pieces.count;
  return pieces.are_needed ? sizeof(u64) * words * tiles_of(work) * work.channels : 0;
}

void reduce_large_tiles(const TileWork& work, std::byte* scratch, Launcher& launcher) {
  const dim3 warp_each = grid_of_warps(tiles_of(work) * work.channels);
  if (work.adds_floats()) {
    ColumnSums columns(work);
    columns.sums = reinterpret_cast<double*>(scratch);
    const i64 across = core::divide_up(columns.width, warp_size);
    launch_on<threads, add_down>(launcher, grid_of_warps(across * work.tiles.height * work.channels), work, columns);
    return launch_on<threads, add_across>(launcher, warp_each, work, columns);
  }
  Pieces pieces(work);
  if (!pieces.are_needed) return launch_on<threads, warp_a_tile>(launcher, warp_each, work);
  pieces.results = reinterpret_cast<u64*>(scratch);
  const dim3 block_each(tiles_of(work) * pieces.count);
  if (work.ranks()) {
    clear_words(pieces.results, large_tiles_scratch(work) / sizeof(u64), launcher);
    for (int byte = 0; byte < size_of(work.type); ++byte)
      launch_on<piece_warps * warp_size, count_pieces>(launcher, block_each, work, pieces, byte);
  } else {
    launch_on<piece_warps * warp_size, fold_pieces>(launcher, block_each, work, pieces);
  }
  launch_on<threads, finish_pieces>(launcher, warp_each, work, pieces);
}

}  // namespace pixlane::gpu
