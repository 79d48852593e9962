// Tiles that fit in registers. Neighbouring warps take the channels of the same pixels, so memory is read once.
#include "backends/cuda/prebuilt/tiles.cuh"

namespace pixlane::gpu {
namespace {

using kernels::warp_size;

constexpr int threads = 256;
constexpr int warps = threads / warp_size;

// A warp's channel, and its place among the warps across that channel.
struct WarpPlace {
  __device__ explicit WarpPlace(int channels) {
    const u32 warp = blockIdx.x * warps + threadIdx.x / warp_size;
    across = static_cast<int>(channels == 3 ? warp / 3 : warp >> channels / 2);
    channel = static_cast<int>(warp) - across * channels;
  }

  int across, channel;
};

template <int N>
__device__ __forceinline__ double sum_of_floats(const u32 (&bits)[N], int first, int count) {
  double sum = 0;
#pragma unroll
  for (int i = first; i < first + count; ++i) sum += ops::float_from(bits[i]);
  return sum;
}

// Batcher's odd-even merge of sorted runs of `Run`, from the step that compares samples `Apart` on.
template <int Run = 1, int Apart = 1, int N>
__device__ __forceinline__ void sort(u32 (&ordinals)[N]) {
#pragma unroll
  for (int i = Apart % Run; i + Apart < N; ++i) {
    if ((i - Apart % Run) / Apart % 2 != 0 || i / (2 * Run) != (i + Apart) / (2 * Run)) continue;
    const u32 lower = min(ordinals[i], ordinals[i + Apart]);
    ordinals[i + Apart] = max(ordinals[i], ordinals[i + Apart]);
    ordinals[i] = lower;
  }
  if constexpr (Apart > 1) sort<Run, Apart / 2>(ordinals);
  if constexpr (Apart == 1 && 2 * Run < N) sort<2 * Run, 2 * Run>(ordinals);
}

template <int N>
__device__ __forceinline__ u32 select(u32 (&ordinals)[N], u32 rank) {
  sort(ordinals);
  u32 found = ordinals[0];
#pragma unroll
  for (int i = 1; i < N; ++i) found = rank >= i ? ordinals[i] : found;
  return found;
}

// A thread takes `Down` tiles, one below another, in each of `turns`.
template <int Size, int Down>
PIXLANE_KERNEL thread_a_tile(const TileWork& work, int turns) {
  const WarpPlace place(work.channels);
  const int column = work.tiles.x + place.across * warp_size + threadIdx.x % warp_size;
  if (column >= work.tiles.right()) return;
  const int first = work.tiles.y + blockIdx.y * turns * Down;
  const int width = min(Size, work.right - column * Size);
  const auto full_rank = static_cast<u32>(work.tile.rank(width * Size));
  const i64 pixel_stride = work.inputs[place.channel].pixel_stride;
  SampleLine input = SampleLine::down(work.inputs[place.channel], column * Size, first * Size);
  SampleLine output = SampleLine::down(work.outputs[place.channel], column, first);
#pragma unroll 1
  for (int row = first; row < min(first + turns * Down, work.tiles.bottom()); row += Down) {
    const int rows = work.bottom - row * Size;
    u32 columns[Size][Size * Down];
    SampleLine line = input;
#pragma unroll
    for (int x = 0; x < Size; ++x, line.move(pixel_stride)) line.load(columns[x], x < width ? rows : 0, work.filler);
    u32 results[Down];
#pragma unroll
    for (int k = 0; k < Down; ++k) {
      u32 samples[Size * Size];
#pragma unroll
      for (int i = 0; i < Size * Size; ++i) samples[i] = columns[i / Size][k * Size + i % Size];
      const int height = min(max(rows - k * Size, 1), Size);
      const u32 count = width * height;
      if (work.adds_floats()) {
        double sum = 0;
#pragma unroll
        for (int x = 0; x < Size; ++x) sum += sum_of_floats(samples, x * Size, Size);
        results[k] = ops::bits_of(ops::mean_of_floats(sum, count));
        continue;
      }
      work.make_ordinals(samples);
      u32 result = 0;
      if (work.ranks()) {
        result = select(samples, height == Size ? full_rank : static_cast<u32>(work.tile.rank(count)));
      } else {
        result = work.fold(samples);
        result = count == Size * Size ? work.finish<u32>(result, Size * Size) : work.finish(result, count);
      }
      results[k] = work.bits_of(result);
    }
    output.store(std::move(results), work.tiles.bottom() - row);
    input.skip(Size * Down);
    output.skip(Down);
  }
}

constexpr int most_warp_columns = 256;

// For all but ranks. A warp takes `across` tiles: its lanes fold their columns, and then each finishes a tile.
template <int Rows>
PIXLANE_KERNEL fold_by_warp(const TileWork& work, int across, int turns) {
  union Fold {
    double sum;
    u32 ordinals;
  };
  __shared__ Fold memory[warps][most_warp_columns];
  Fold* const folds = memory[threadIdx.x / warp_size];
  const WarpPlace place(work.channels);
  const int lane = threadIdx.x % warp_size;
  const int first_column = work.tiles.x + place.across * across;
  if (first_column >= work.tiles.right()) return;
  const int size = work.tile.size;
  const int columns = min(across * size, work.right - first_column * size);
  const Lines input = work.inputs[place.channel];
  const int first = work.tiles.y + blockIdx.y * turns;
#pragma unroll 1
  for (int row = first; row < min(first + turns, work.tiles.bottom()); ++row) {
    const int height = min(size, work.bottom - row * size);
    SampleLine line = SampleLine::down(input, first_column * size + lane, row * size);
#pragma unroll 1
    for (int x = lane; x < columns; x += warp_size, line.move(warp_size * input.pixel_stride)) {
      u32 samples[Rows];
      line.load(samples, height, work.filler);
      if (work.adds_floats()) {
        folds[x].sum = sum_of_floats(samples, 0, Rows);
      } else {
        work.make_ordinals(samples);
        folds[x].ordinals = work.fold(samples);
      }
    }
    __syncwarp();
    if (const int width = min(size, columns - lane * size); width > 0) {
      const Fold* own = folds + lane * size;
      u32 result = 0;
      if (work.adds_floats()) {
        double sum = 0;
        for (int x = 0; x < width; ++x) sum += own[x].sum;
        result = work.finish_floats(sum, width * height);
      } else {
        result = own[0].ordinals;
        work.with_fold([&](const auto& combine) {
          for (int x = 1; x < width; ++x) result = combine(result, own[x].ordinals);
        });
        result = work.finish<u32>(result, width * height);
      }
      work.store(place.channel, first_column + lane, row, result);
    }
    __syncwarp();
  }
}

// The lanes of a warp, as teams of one tile's columns.
struct Teams {
  int size;
  int count;
  int bits;  // Of a word that they share, in which each has room for a count of its samples.
};

// Finds the answer bit by bit from the top, by counting the zeros among the samples that match it so far.
template <int Rows>
__device__ __forceinline__ u32 select_by_team(const u32 (&ordinals)[Rows], int bytes, u32 rank, int field, u32 mask) {
  constexpr int words = Rows / 4;
  u32 matching = 0x01010101U * ((1U << words) - 1);  // Bit 8 * b + i stands for byte b of word i.
  u32 found = 0;
#pragma unroll 1
  for (int byte = bytes - 1; byte >= 0; --byte) {
    const u32 selector = 0x40 + 0x11 * byte;
    u32 digits[words];
#pragma unroll
    for (int i = 0; i < words; ++i) {
      digits[i] = __byte_perm(__byte_perm(ordinals[4 * i], ordinals[4 * i + 1], selector),
                              __byte_perm(ordinals[4 * i + 2], ordinals[4 * i + 3], selector), 0x5410);
    }
#pragma unroll
    for (int bit = 7; bit >= 0; --bit) {
      const u32 ones = kernels::bit_of_each_byte(digits, bit);
      const u32 zeros = kernels::warp_sum(__popc(matching & ~ones) << field) >> field & mask;
      const bool set = rank >= zeros;
      matching &= set ? ones : ~ones;
      rank -= set ? zeros : 0;
      found = 2 * found + (set ? 1 : 0);
    }
  }
  return found;
}

template <int Rows>
__device__ __forceinline__ void load_luma(const TileWork& work, int x, int y, int count, u32 (&bits)[Rows]) {
  u32 colors[3][Rows];
#pragma unroll
  for (int c = 0; c < 3; ++c) SampleLine::down(work.inputs[c], x, y).load(colors[c], count);
  with_type(work.type, [&]<class T>(T) {
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      T pixel[] = {from_bits<T>(colors[0][i]), from_bits<T>(colors[1][i]), from_bits<T>(colors[2][i])};
      ops::Luma{}(pixel, pixel);
      bits[i] = i < count ? to_bits(pixel[0]) & ~0U >> (32 - 8 * sizeof(T)) : work.filler;
    }
  });
}

// For ranks. A lane holds one column of a tile, and a warp as many tiles side by side as it has lanes for.
template <int Rows, bool Luma>
PIXLANE_KERNEL rank_by_lanes(const TileWork& work, Teams teams, int turns) {
  const WarpPlace place(work.channels);
  const int lane = threadIdx.x % warp_size;
  const int team = lane / teams.size;
  const int member = lane - team * teams.size;
  const int first_column = work.tiles.x + place.across * teams.count;
  if (first_column >= work.tiles.right()) return;
  const bool has_tile = team < teams.count && first_column + team < work.tiles.right();
  const int column = has_tile ? first_column + team : first_column;
  const int first = work.tiles.y + blockIdx.y * turns;
  const auto full_rank = static_cast<u32>(work.tile.rank(work.pixels_of(column, first).width * teams.size));
  SampleLine input = SampleLine::down(work.inputs[place.channel], column * teams.size + member, first * teams.size);
#pragma unroll 1
  for (int row = first; row < min(first + turns, work.tiles.bottom()); ++row, input.skip(teams.size)) {
    const Rect pixels = work.pixels_of(column, row);
    const u32 count = pixels.width * pixels.height;
    const int own = has_tile && member < pixels.width ? pixels.height : 0;
    u32 samples[Rows];
    if constexpr (Luma) {
      load_luma(work, pixels.x + member, pixels.y, own, samples);
    } else {
      input.load(samples, own, work.filler);
    }
    work.make_ordinals(samples);
    const u32 rank = pixels.height == teams.size ? full_rank : static_cast<u32>(work.tile.rank(count));
    // A lane without a tile has only fillers, which add nothing to any field.
    const u32 result =
        select_by_team(samples, work.inputs[0].bytes, rank, has_tile ? team * teams.bits : 0, ~0U >> (32 - teams.bits));
    if (has_tile && member == 0) work.store(place.channel, column, row, result);
  }
}

// The grid for warps that each take so many tiles at a turn.
struct Cover {
  Cover(const TileWork& work, int across, int down, const Launcher& launcher) {
    // Starting a block costs as much as a few thousand samples do, so a large image's blocks take several turns.
    constexpr int most_rows = 32;
    constexpr i64 enough_blocks = 4096;
    const i64 columns = core::divide_up(core::divide_up<i64>(work.tiles.width, across) * work.channels, i64{warps});
    const i64 rows = core::divide_up(work.tiles.height, down);
    const i64 wanted =
        std::min<i64>(most_rows / (down * work.tile.size), columns * rows * launcher.images() / enough_blocks);
    turns = static_cast<int>(std::max(wanted, core::divide_up(rows, most_grid_rows)));
    grid = dim3(columns, core::divide_up<i64>(rows, turns));
  }

  int turns;
  dim3 grid;
};

template <int Size, int Down>
void start_threads(const TileWork& work, Launcher& launcher) {
  const Cover cover(work, warp_size, Down, launcher);
  launch_on<threads, thread_a_tile<Size, Down>>(launcher, cover.grid, work, cover.turns);
}

template <int Rows>
void start_folds(const TileWork& work, Launcher& launcher) {
  const int across = std::min(warp_size, most_warp_columns / work.tile.size);
  const Cover cover(work, across, 1, launcher);
  launch_on<threads, fold_by_warp<Rows>>(launcher, cover.grid, work, across, cover.turns);
}

template <int Rows, bool Luma = false>
void start_ranks(const TileWork& work, Launcher& launcher) {
  const int count = warp_size / work.tile.size;
  const Cover cover(work, count, 1, launcher);
  launch_on<threads, rank_by_lanes<Rows, Luma>>(launcher, cover.grid, work, Teams{work.tile.size, count, 32 / count},
                                                cover.turns);
}

}  // namespace

void reduce_small_tiles(const TileWork& work, bool luma, Launcher& launcher) {
  const int size = work.tile.size;
  if (luma) return start_ranks<largest_small_tile, true>(work, launcher);
  if (size == 2) return start_threads<2, 4>(work, launcher);
  if (size == 3) return start_threads<3, 2>(work, launcher);
  if (size == 4) return start_threads<4, 1>(work, launcher);
  if (size == 5 && work.ranks()) return start_threads<5, 1>(work, launcher);
  if (size == 6 && work.ranks()) return start_threads<6, 1>(work, launcher);
  if (size == 7 && work.ranks()) return start_threads<7, 1>(work, launcher);
  if (size <= 8) return work.ranks() ? start_ranks<8>(work, launcher) : start_folds<8>(work, launcher);
  if (size <= 16) return work.ranks() ? start_ranks<16>(work, launcher) : start_folds<16>(work, launcher);
  if (!work.ranks()) return start_folds<largest_small_tile>(work, launcher);
  if (size <= 24) return start_ranks<24>(work, launcher);
  start_ranks<largest_small_tile>(work, launcher);
}

}  // namespace pixlane::gpu
