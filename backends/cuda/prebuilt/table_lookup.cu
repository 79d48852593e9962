// Looks samples up in the tables that `equalize`, `otsu` and `clahe` have made.
#include "backends/cuda/kernels/words.cuh"
#include "backends/cuda/prebuilt/sample_lines.cuh"
#include "support/float_mode.hpp"

namespace pixlane::gpu {
namespace {

constexpr int threads = 256;
constexpr int byte_levels = 256;
constexpr int wide_levels = 65536;
constexpr int rows_a_thread = 16;
constexpr int vectors_a_thread = 4;

struct Work {
  Channel table;
  Lines image, output;
  Rect rect;
  uint2* corners;  // Of 16-bit tables, for the rectangle's cells; null if they are not gathered.
};

// One table, for images that are each one aligned run of memory. The blocks start from its end, which the counting has
// just left in the cache.
template <class T>
PIXLANE_KERNEL look_up_run(const T* table, const T* image, T* output, u64 samples) {
  constexpr int n = sizeof(uint4) / sizeof(T);
  constexpr int span = threads * vectors_a_thread;
  __shared__ u32 byte_table[byte_levels / 4];
  const u64 vectors = samples / n;
  const u64 first = (vectors / span - blockIdx.x) * span + threadIdx.x;
  uint4 loaded[vectors_a_thread];
#pragma unroll
  for (int k = 0; k < vectors_a_thread; ++k) {
    if (first + k * threads < vectors) loaded[k] = __ldcs(reinterpret_cast<const uint4*>(image) + first + k * threads);
  }
  if constexpr (sizeof(T) == 1) {
    if (threadIdx.x < byte_levels / 4)
      byte_table[threadIdx.x] = __ldg(reinterpret_cast<const u32*>(table) + threadIdx.x);
    __syncthreads();
  }
  const auto entry = [&](u32 level) -> u32 {
    return sizeof(T) == 1 ? reinterpret_cast<const u8*>(byte_table)[level] : __ldg(table + level);
  };
#pragma unroll
  for (int k = 0; k < vectors_a_thread; ++k) {
    if (first + k * threads >= vectors) break;
    u32 words[] = {loaded[k].x, loaded[k].y, loaded[k].z, loaded[k].w};
    u32 entries[n];
#pragma unroll
    for (int i = 0; i < n; ++i) entries[i] = entry(kernels::unpack<T, u32>(words, i));
    kernels::pack<T, n>(entries, words);
    reinterpret_cast<uint4*>(output)[first + k * threads] = {words[0], words[1], words[2], words[3]};
  }
  if (const u64 last = vectors * n + threadIdx.x; blockIdx.x == 0 && last < samples) output[last] = entry(image[last]);
}

// The pixels of a cell lie between the same tiles. Cell i has tile i - 1 before it, and tile i after.
PIXLANE_FUNCTION int cell_of(const ops::TableLookup::Between& between) {
  return between.first == between.second && between.first > 0 ? between.first + 1 : between.second;
}

// The cells that some pixels are in.
struct Cells {
  PIXLANE_FUNCTION Cells(const ops::TableLookup::Axis& axis, int first_pixel, int last_pixel)
      : first(cell_of(ops::TableLookup::between(axis, first_pixel))),
        count(cell_of(ops::TableLookup::between(axis, last_pixel)) - first + 1),
        tiles(axis.tiles) {}

  [[nodiscard]] __device__ int tile(int cell, int side) const {
    return min(max(first + cell + side - 1, 0), tiles - 1);
  }

  int first, count, tiles;
};

// For each cell and level, the entries of the four tables round it, as one word.
__device__ void gather_corners(const Channel& table, const Cells& across, const Cells& down, uint4* corners) {
  constexpr int words = byte_levels / 4;
  for (int cell = threadIdx.x / words; cell < across.count * down.count; cell += threads / words) {
    u32 entries[4];
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int tile =
          down.tile(cell / across.count, corner / 2) * across.tiles + across.tile(cell % across.count, corner % 2);
      entries[corner] = __ldg(reinterpret_cast<const u32*>(address(table, 0, tile)) + threadIdx.x % words);
    }
    const auto level = [&](u32 selector) {
      return __byte_perm(__byte_perm(entries[0], entries[1], selector), __byte_perm(entries[2], entries[3], selector),
                         0x5410);
    };
    corners[cell * words + threadIdx.x % words] = {level(0x40), level(0x51), level(0x62), level(0x73)};
  }
}

constexpr int blocks_a_cell = wide_levels / 2 / threads;

// The same for 16 bits, in device memory: a pixel then reads one sector, not four. A thread has two levels.
PIXLANE_KERNEL gather_wide_corners(const Work& work, const Cells& across, const Cells& down) {
  const u32 cell = blockIdx.x / blocks_a_cell;
  const u32 pair = blockIdx.x % blocks_a_cell * threads + threadIdx.x;
  u32 entries[4];
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const int tile =
        down.tile(cell / across.count, corner / 2) * across.tiles + across.tile(cell % across.count, corner % 2);
    entries[corner] = __ldg(reinterpret_cast<const u32*>(address(work.table, 0, tile)) + pair);
  }
  reinterpret_cast<uint4*>(work.corners + cell * wide_levels)[pair] = {
      __byte_perm(entries[0], entries[1], 0x5410), __byte_perm(entries[2], entries[3], 0x5410),
      __byte_perm(entries[0], entries[1], 0x7632), __byte_perm(entries[2], entries[3], 0x7632)};
}

// A thread takes a short run down a column, so it finds the tiles on either side once. Tables of bytes go through
// shared memory, unless the block's pixels are in too many cells.
template <class T>
PIXLANE_KERNEL look_up_columns(const Work& work, const ops::TableLookup& rule, u32 columns, int most_cells) {
  constexpr int levels = ops::highest<T> + 1;
  struct alignas(16) Row {
    u32 above, below;  // Where their tables start.
    u32 corners;
    float weight;
  };
  __shared__ Row rows[rows_a_thread];
  extern __shared__ uint4 corners[];
  const int left = work.rect.x + blockIdx.x % columns * threads;
  const int x = left + threadIdx.x;
  const int y = work.rect.y + blockIdx.x / columns * rows_a_thread;
  const int count = x < work.rect.right() ? work.rect.bottom() - y : 0;
  u32 bits[rows_a_thread];
  SampleLine::down(work.image, x, y).load(bits, count);
  const T* table = reinterpret_cast<const T*>(work.table.origin);
  if (!rule.tiled) {
#pragma unroll
    for (u32& each : bits) each = __ldg(table + each);
    return SampleLine::down(work.output, x, y).store(std::move(bits), count);
  }

  const int last_row = min(y + rows_a_thread, work.rect.bottom()) - 1;
  // Those whose corners may be gathered.
  const Rect cells =
      sizeof(T) == 1 ? Rect{left, y, min(threads, work.rect.right() - left), last_row + 1 - y} : work.rect;
  const Cells cells_across(rule.across, cells.x, cells.right() - 1);
  const Cells cells_down(rule.down, cells.y, cells.bottom() - 1);
  const bool gathered = sizeof(T) == 1 && cells_across.count * cells_down.count <= most_cells;
  if (gathered) gather_corners(work.table, cells_across, cells_down, corners);
  const auto pitch = static_cast<u32>(work.table.row_stride / static_cast<i64>(sizeof(T)));
  if (threadIdx.x < rows_a_thread) {
    const auto down = rule.between(rule.down, min(y + static_cast<int>(threadIdx.x), last_row));
    rows[threadIdx.x] = {down.first * rule.across.tiles * pitch, down.second * rule.across.tiles * pitch,
                         static_cast<u32>((cell_of(down) - cells_down.first) * cells_across.count * levels),
                         down.weight};
  }
  __syncthreads();
  if (count == 0) return;
  const auto across = rule.between(rule.across, x);
  const auto mix_all = [&](const auto& entry) {
#pragma unroll
    for (int i = 0; i < rows_a_thread; ++i) {
      const Row row = rows[i];
      const auto at = [&](int corner) { return entry(row, bits[i], corner); };
      bits[i] = ops::round_to<T>(rule.mix(at(0), at(1), at(2), at(3), across.weight, row.weight));
    }
  };
  if (gathered) {
    const u32* own = reinterpret_cast<const u32*>(corners) + (cell_of(across) - cells_across.first) * byte_levels;
    mix_all([&](const Row& row, u32 level, int corner) {
      return kernels::unpack<u8, float>(own + row.corners + level, corner);
    });
  } else if (sizeof(T) == 2 && work.corners != nullptr) {
    const uint2* own = work.corners + (cell_of(across) - cells_across.first) * levels;
    mix_all([&](const Row& row, u32 level, int corner) {
      const uint2 four = __ldg(own + (row.corners + level));
      const u32 words[] = {four.x, four.y};
      return kernels::unpack<ops::u16, float>(words, corner);
    });
  } else {
    mix_all([&](const Row& row, u32 level, int corner) {
      const u32 column = (corner % 2 == 0 ? across.first : across.second) * pitch;
      const u32 word = __ldg(table + (column + (corner < 2 ? row.above : row.below) + level));
      return kernels::unpack<T, float>(&word, 0);
    });
  }
  SampleLine::down(work.output, x, y).store(std::move(bits), count);
}

class TableLookupKernel final : public Kernel {
 public:
  TableLookupKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return sizeof(uint2) * wide_levels * wide_cells(piece);
  }

  void launch(const Launch& launch) const override {
    const Rect& rect = launch.rect;
    const ops::TableLookup& rule = rule_of(launch);
    Work work{places_.source[0].loaded(launch), Lines(places_.aligned[0].loaded(launch)),
              Lines(places_.outputs[0].stored(launch)), rect, nullptr};
    if (const int cells = wide_cells(launch); cells > 0) {
      work.corners = reinterpret_cast<uint2*>(launch.scratch);
      const auto [across, down] = cells_of(launch);
      launch_on<threads, gather_wide_corners>(launch.launcher, dim3(cells * blocks_a_cell), work, across, down);
    }
    work.table.type == SampleType::u8 ? start<u8>(work, rule, launch.launcher)
                                      : start<ops::u16>(work, rule, launch.launcher);
    places_.copy_repeats(launch);
  }

 private:
  static const ops::TableLookup& rule_of(const Piece& piece) {
    return *piece.group.nodes[0].gather_as<ops::TableLookup>();
  }

  static std::pair<Cells, Cells> cells_of(const Piece& piece) {
    const core::DefaultFloatMode mode;
    return {{rule_of(piece).across, piece.rect.x, piece.rect.right() - 1},
            {rule_of(piece).down, piece.rect.y, piece.rect.bottom() - 1}};
  }

  // How many cells have their corners gathered in device memory: all, if they have pixels enough to repay it, or none.
  static int wide_cells(const Piece& piece) {
    constexpr i64 fewest_pixels_a_cell = 2 * wide_levels;
    if (!rule_of(piece).tiled || rule_of(piece).levels != wide_levels || piece.rect.empty()) return 0;
    const auto [across, down] = cells_of(piece);
    const int cells = across.count * down.count;
    return i64{piece.rect.width} * piece.rect.height >= cells * fewest_pixels_a_cell ? cells : 0;
  }

  // That a block has room for in shared memory.
  static int cells_a_block(const ops::TableLookup& rule) {
    constexpr int most = 16;  // On an H100, gathering 20 took longer than reading the tables themselves.
    const auto along = [](const ops::TableLookup::Axis& axis, int pixels) {
      return std::min(static_cast<int>(axis.tiles_a_pixel * static_cast<float>(pixels)) + 2, axis.tiles + 1);
    };
    return std::min(along(rule.across, threads) * along(rule.down, rows_a_thread), most);
  }

  // Null unless the rectangle is one aligned run.
  template <class T>
  static T* run_of(const Lines& channel, const Rect& rect) {
    std::byte* first = channel.origin + rect.y * channel.row_stride + rect.x * channel.pixel_stride;
    const bool is_run = channel.pixel_stride == sizeof(T) && channel.row_stride == channel.pixel_stride * rect.width &&
                        reinterpret_cast<u64>(first) % sizeof(uint4) == 0;
    return is_run ? reinterpret_cast<T*>(first) : nullptr;
  }

  template <class T>
  static void start(const Work& work, const ops::TableLookup& rule, Launcher& launcher) {
    const Rect& rect = work.rect;
    const T* image = run_of<T>(work.image, rect);
    T* output = run_of<T>(work.output, rect);
    if (!rule.tiled && image != nullptr && output != nullptr) {
      const u64 samples = static_cast<u64>(rect.width) * rect.height;
      const dim3 grid(samples * sizeof(T) / sizeof(uint4) / (threads * vectors_a_thread) + 1);
      return launch_on<threads, look_up_run<T>>(launcher, grid, reinterpret_cast<const T*>(work.table.origin), image,
                                                output, samples);
    }
    const u32 columns = core::divide_up(rect.width, threads);
    const int cells = sizeof(T) == 1 && rule.tiled ? cells_a_block(rule) : 0;
    launch_on<threads, look_up_columns<T>>(
        launcher, {dim3(columns * core::divide_up(rect.height, rows_a_thread)), sizeof(u32) * byte_levels * cells},
        work, rule, columns, cells);
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_table_lookup_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<TableLookupKernel>(program, group);
}

}  // namespace pixlane::gpu
