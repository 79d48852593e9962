// Exact distances. The mask's zeros are packed into bits down each column, which gives every pixel its distance along
// that. Along a row, each pixel then looks outward for a short way. For those that this leaves open, a warp finds the
// nearest columns of the two ends of its 32 pixels, between which those of the others lie.
#include <limits>

#include "backends/cuda/prebuilt/objects/carver.hpp"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

using kernels::all_lanes;

constexpr int none = ops::Distance::none;
// A *cell* is a square of this side: a band's rows, and a warp's columns.
constexpr int side = kernels::warp_size;
constexpr int threads = 128;

struct Field {
  core::Size size;
  int bands, cells_across;
  // For each column of each band: a bit for each of its rows that is 0, and the nearest such rows above and below it.
  u32* zeros;
  int* above;
  int* below;
  // For each cell: no pixel's distance along its column is less than the first; the second has a bit for each open row.
  int* least;
  u32* open_rows;
  Channel output;
  Rect rect;

  struct Column {
    u32 zeros = 0;
    int above = -2 * none;
    int below = 2 * none;

    __device__ int distance(int y) const {
      const u32 ahead = zeros >> y % side;
      const u32 behind = zeros << (side - 1 - y % side);
      return min(ahead != 0 ? __ffs(ahead) - 1 : below - y, behind != 0 ? __clz(behind) : y - above);
    }
  };

  __device__ u32 index(int x, int band) const { return static_cast<u32>(band) * size.width + x; }
  __device__ Column column(int x, int band) const {
    if (x < 0 || x >= size.width) return {};
    return {zeros[index(x, band)], above[index(x, band)], below[index(x, band)]};
  }
  __device__ void store(int x, int y, float distance) const {
    if (x >= rect.x && x < rect.right() && y >= rect.y && y < rect.bottom()) write(address(output, x, y), distance);
  }
};

template <class T>
__device__ T least_in_warp(T value) {
  for (int step = 1; step < side; step *= 2) value = min(value, __shfl_xor_sync(all_lanes, value, step));
  return value;
}
#if __CUDA_ARCH__ >= 800
__device__ u32 least_in_warp(u32 value) { return __reduce_min_sync(all_lanes, value); }
#endif

// One thread for each column of each band.
PIXLANE_KERNEL pack(const Field& field, const Channel& mask) {
  const u32 index = blockIdx.x * threads + threadIdx.x;
  const int top = index / field.size.width * side;
  if (top >= field.size.height) return;
  const std::byte* first = address(mask, index % field.size.width, top);
  const int rows = field.size.height - top;
  u32 zeros = 0;
#pragma unroll
  for (int r = 0; r < side; ++r) zeros |= u32{r < rows && read<u8>(first + r * mask.row_stride) == 0} << r;
  field.zeros[index] = zeros;
}

// One thread for each column, down it in the grid's first row and up it in the second.
PIXLANE_KERNEL link_bands(const Field& field) {
  const int x = blockIdx.x * threads + threadIdx.x;
  if (x >= field.size.width) return;
  const bool downward = blockIdx.y == 0;
  int* const nearest = downward ? field.above : field.below;
  const auto band_at = [&](int step) { return downward ? step : field.bands - 1 - step; };
  int row = downward ? -2 * none : 2 * none;
  constexpr int at_once = 32;
  for (int first = 0; first < field.bands; first += at_once) {
    u32 zeros[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i) zeros[i] = field.zeros[field.index(x, band_at(min(first + i, field.bands - 1)))];
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      if (first + i >= field.bands) break;
      const int band = band_at(first + i);
      nearest[field.index(x, band)] = row;
      if (zeros[i] != 0) row = band * side + (downward ? side - 1 - __clz(zeros[i]) : __ffs(zeros[i]) - 1);
    }
  }
}

// A block has this many cells of a band, a warp for each, and one more warp on either side.
constexpr int near_cells = 8;
constexpr int near_threads = (near_cells + 2) * side;

PIXLANE_KERNEL look_near(const Field& field) {
  constexpr int out_of_sight = (side + 1) * (side + 1);
  __shared__ ops::u16 squares[side][near_threads];
  const int blocks_across = (field.cells_across - 1) / near_cells + 1;
  const int band = blockIdx.x / blocks_across;
  const int top = band * side;
  const int warp = threadIdx.x / side;
  const int cell = blockIdx.x % blocks_across * near_cells + warp - 1;
  const int x = cell * side + threadIdx.x % side;
  const Field::Column column = field.column(x, band);
#pragma unroll
  for (int r = 0; r < side; ++r) {
    const int along = min(column.distance(top + r), side + 1);
    squares[r][threadIdx.x] = along * along;
  }
  const int least = least_in_warp(column.zeros != 0 ? 0 : min(column.distance(top), column.distance(top + side - 1)));
  const bool sees_any = __syncthreads_or(least <= side) != 0;
  if (warp == 0 || warp > near_cells || cell >= field.cells_across) return;

  const int rows = min(side, field.size.height - top);
  u32 open_rows = sees_any ? 0 : all_lanes >> (side - rows);
  for (int r = 0; r < rows && sees_any; ++r) {
    const ops::u16* own = &squares[r][threadIdx.x];
    int best = x < field.size.width ? *own : 0;
#pragma unroll
    for (int step = 1; step <= side; ++step) {
      if (step % 4 == 1 && step * step >= best) break;
      best = min(best, min(int{own[-step]}, int{own[step]}) + step * step);
    }
    // The GPU takes the root of 0 by a slow path.
    field.store(x, top + r, best == 0 ? 0 : ops::square_root(static_cast<float>(max(best, 1))));
    open_rows |= u32{best == out_of_sight} << r;
  }
  for (int step = 1; step < side; step *= 2) open_rows |= __shfl_xor_sync(all_lanes, open_rows, step);
  if (threadIdx.x % side != 0) return;
  field.least[band * field.cells_across + cell] = least;
  field.open_rows[band * field.cells_across + cell] = open_rows;
}

// The searches of one warp. `Square` holds any squared distance in the image, and its greatest value stands for none.
template <class Square>
struct FarSearch {
  static constexpr Square endless = ~Square{0};

  const Field& field;
  int band;
  int lane;

  static __device__ Square square_of(int across, int along) {
    return along >= none ? endless
                         : static_cast<Square>(abs(across)) * abs(across) + static_cast<Square>(along) * along;
  }
  __device__ int along(int x, int y) const { return field.column(x, band).distance(y); }

  // The column of the nearest zero to (x, y). Cells are tried from the most promising, until none could beat the best.
  __device__ int nearest_column(int x, int y, int guess) const {
    Square best = square_of(x - guess, along(guess, y));
    const int reach =
        best == endless ? field.size.width : static_cast<int>(sqrtf(static_cast<float>(best)) * 1.001F) + 1;
    const int last = min(x + reach, field.size.width - 1) / side;
    for (int first = max(x - reach, 0) / side; first <= last; first += side) {
      const int cell = first + lane;
      const int gap = max(max(cell * side - x, x - (cell * side + side - 1)), 0);
      Square bound = cell <= last ? square_of(gap, field.least[band * field.cells_across + cell]) : endless;
      for (Square least; (least = least_in_warp(bound)) < best;) {
        const int chosen = __ffs(__ballot_sync(all_lanes, bound == least)) - 1;
        if (lane == chosen) bound = endless;
        const int left = (first + chosen) * side;
        const Square own = square_of(x - (left + lane), along(left + lane, y));
        const Square found = least_in_warp(own);
        if (found >= best) continue;
        best = found;
        guess = left + __ffs(__ballot_sync(all_lanes, own == found)) - 1;
      }
    }
    return guess;
  }

  __device__ Square best_between(int x, int y, int first, int last) const {
    Square best = endless;
    for (int left = first; left <= last; left += side) {
      const int own = left + lane <= last ? along(left + lane, y) : none;
      for (u32 rest = __ballot_sync(all_lanes, own < none); rest != 0; rest &= rest - 1) {
        const int other = __ffs(rest) - 1;
        best = min(best, square_of(x - (left + other), __shfl_sync(all_lanes, own, other)));
      }
    }
    return best;
  }
};

// One warp for each cell.
template <class Square>
PIXLANE_KERNEL look_far(const Field& field) {
  const u32 cell = (blockIdx.x * threads + threadIdx.x) / side;
  const int band = cell / field.cells_across;
  if (band >= field.bands) return;
  const FarSearch<Square> search{field, band, static_cast<int>(threadIdx.x % side)};
  const int left = cell % field.cells_across * side;
  const int right = min(left + side, field.size.width) - 1;
  // Each row's answers are good guesses for the next.
  int first = left;
  int last = right;
  for (u32 rest = field.open_rows[cell]; rest != 0; rest &= rest - 1) {
    const int y = band * side + __ffs(rest) - 1;
    first = search.nearest_column(left, y, first);
    last = search.nearest_column(right, y, last);
    const Square best = search.best_between(min(left + search.lane, right), y, min(first, last), max(first, last));
    field.store(left + search.lane, y, best == search.endless ? ops::infinity() : ops::Distance::root_of(best));
  }
}

class DistanceKernel final : public Kernel {
 public:
  DistanceKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    Carver carver(nullptr);
    field_of(piece, {}, carver);
    return carver.used();
  }

  void launch(const Launch& launch) const override {
    Carver carver(launch.scratch);
    const Field field = field_of(launch, places_.outputs[0].stored(launch), carver);
    Launcher& launcher = launch.launcher;
    const auto [width, height] = field.size;
    const u32 cells = field.bands * field.cells_across;
    launch_on<threads, pack>(launcher, grid_for(i64{field.bands} * width, 1, threads), field,
                             turned(places_.source[0].loaded(launch), launch));
    launch_on<threads, link_bands>(launcher, grid_for(width, 2, threads), field);
    launch_on<near_threads, look_near>(launcher, dim3(field.bands * core::divide_up(field.cells_across, near_cells)),
                                       field);
    const dim3 grid = grid_for(i64{cells} * side, 1, threads);
    const auto square = [](u64 length) { return (length + side) * (length + side); };
    square(width) + square(height) < std::numeric_limits<u32>::max()
        ? launch_on<threads, look_far<u32>>(launcher, grid, field)
        : launch_on<threads, look_far<u64>>(launcher, grid, field);
    places_.copy_repeats(launch);
  }

 private:
  // A far search can pass over all of a row's cells, so a very wide image is taken on its side.
  static bool turns(const Piece& piece) { return piece.group.size.width > std::max(piece.group.size.height, 1 << 16); }

  static Channel turned(Channel channel, const Piece& piece) {
    if (turns(piece)) std::swap(channel.row_stride, channel.pixel_stride);
    return channel;
  }

  static Field field_of(const Piece& piece, const Channel& output, Carver& carver) {
    const Rect& rect = piece.rect;
    const core::Size size =
        turns(piece) ? core::Size{piece.group.size.height, piece.group.size.width} : piece.group.size;
    const int bands = core::divide_up(size.height, side);
    const int cells_across = core::divide_up(size.width, side);
    const std::size_t columns = static_cast<std::size_t>(bands) * size.width;
    const std::size_t cells = static_cast<std::size_t>(bands) * cells_across;
    return {size,
            bands,
            cells_across,
            carver.take<u32>(columns),
            carver.take<int>(columns),
            carver.take<int>(columns),
            carver.take<int>(cells),
            carver.take<u32>(cells),
            turned(output, piece),
            turns(piece) ? Rect{rect.y, rect.x, rect.height, rect.width} : rect};
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_distance_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<DistanceKernel>(program, group);
}

}  // namespace pixlane::gpu
