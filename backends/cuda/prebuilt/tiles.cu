// The prebuilt tile reductions, of one channel or of the luma of three. The luma image is never written.
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include <cuda/mdspan>

#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

using kernels::digit_values;
using kernels::warp_size;
using ops::Statistic;

constexpr int threads = 256;
constexpr int warps = threads / warp_size;
// A larger tile takes a whole block, since an image has too few of them to keep a warp each busy.
constexpr int largest_warp_tile = 128;
constexpr int block_threads = 1024;

struct Work {
  Channel inputs[3];
  Channel output;
  Rect tiles;
  core::Size size;
  ops::Tile tile;
};

// One tile's samples.
template <class T, bool Luma>
struct TileSamples {
  __device__ TileSamples(const Work& work, int column, int row) : inputs(work.inputs) {
    const int x = column * work.tile.size;
    const int y = row * work.tile.size;
    width = min(work.tile.size, work.size.width - x);
    height = min(work.tile.size, work.size.height - y);
    for (int c = 0; c < channels; ++c) corners[c] = address(inputs[c], x, y);
  }

  __device__ T operator()(int x, int y) const {
    T samples[channels];
    for (int c = 0; c < channels; ++c) {
      samples[c] = read<T>(corners[c] + static_cast<u32>(y) * inputs[c].row_stride +
                           static_cast<u32>(x) * inputs[c].pixel_stride);
    }
    if constexpr (Luma) ops::Luma{}(samples, samples);
    return samples[0];
  }

  static constexpr int channels = Luma ? 3 : 1;
  const Channel* inputs;
  const std::byte* corners[channels];
  int width;
  int height;
};

template <class T, bool Luma>
PIXLANE_KERNEL thread_a_tile(const Work& work) {
  const int column = work.tiles.x + blockIdx.x * threads + threadIdx.x;
  for (int row = work.tiles.y + blockIdx.y; row < work.tiles.bottom() && column < work.tiles.right();
       row += gridDim.y) {
    const TileSamples<T, Luma> samples(work, column, row);
    write(address(work.output, column, row),
          kernels::reduce_by_thread<T>(work.tile, samples, samples.width, samples.height));
  }
}

// The warps of a block take tiles side by side, so together they read long runs of each row.
template <class T, bool Luma>
PIXLANE_KERNEL warp_a_tile(const Work& work) {
  __shared__ alignas(16) u32 memory[warps * digit_values];
  const cuda::shared_memory_mdspan<u32, cuda::std::extents<int, warps, digit_values>> counts(memory);
  const int warp = threadIdx.x / warp_size;
  const int column = work.tiles.x + blockIdx.x * warps + warp;
  for (int row = work.tiles.y + blockIdx.y; row < work.tiles.bottom() && column < work.tiles.right();
       row += gridDim.y) {
    const TileSamples<T, Luma> samples(work, column, row);
    const T result = kernels::reduce_by_warp<T>(work.tile, samples, samples.width, samples.height, &counts(warp, 0));
    if (threadIdx.x % warp_size == 0) write(address(work.output, column, row), result);
  }
}

// The next three functions are called by a whole block, and return the answer to its first thread.
template <class T, class Samples>
__device__ T select_by_block(const Samples& samples, u64 rank) {
  using Scan = cub::BlockScan<u64, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ u32 counts[digit_values];
  __shared__ u32 found;
  __shared__ u64 rest;
  // Counting in 32 bits is much faster, so a tile is taken in parts that cannot overflow them.
  const int part_rows = max(1, INT_MAX / samples.width);
  u32 prefix = 0;
  for (int shift = 8 * sizeof(T) - 8; shift >= 0; shift -= 8) {
    u64 count = 0;
    for (i64 top = 0; top < samples.height; top += part_rows) {
      if (threadIdx.x < digit_values) counts[threadIdx.x] = 0;
      __syncthreads();
      const int first = static_cast<int>(top);
      kernels::each_ordinal<block_threads>([&](int x, int y) { return samples(x, first + y); }, samples.width,
                                           min(part_rows, samples.height - first), threadIdx.x,
                                           [&](u32 value) {
                                             if (value >> shift >> 8 == prefix)
                                               atomicAdd(counts + (value >> shift & 0xFF), 1U);
                                           });
      __syncthreads();
      if (threadIdx.x < digit_values) count += counts[threadIdx.x];
    }
    u64 before = 0;
    Scan(scan).ExclusiveSum(count, before);
    if (before <= rank && rank < before + count) {
      found = prefix << 8 | threadIdx.x;
      rest = rank - before;
    }
    __syncthreads();
    prefix = found;
    rank = rest;
  }
  return ops::from_ordinal<T>(prefix);
}

template <class Samples>
__device__ float float_mean_by_block(const Samples& samples) {
  __shared__ double columns[block_threads];
  double sum = 0;
  for (int first = 0; first < samples.width; first += block_threads) {
    const int count = min(block_threads, samples.width - first);
    if (threadIdx.x < count) columns[threadIdx.x] = kernels::column_sum(samples, first + threadIdx.x, samples.height);
    __syncthreads();
    for (int i = 0; i < count && threadIdx.x == 0; ++i) sum += columns[i];
    __syncthreads();
  }
  return ops::mean_of_floats(sum, static_cast<u64>(samples.width) * samples.height);
}

template <class T, class Samples>
__device__ T reduce_by_block(const ops::Tile& tile, const Samples& samples) {
  using Reduce = cub::BlockReduce<u64, block_threads>;
  __shared__ typename Reduce::TempStorage reduce;
  const u64 count = static_cast<u64>(samples.width) * samples.height;
  if (tile.statistic == Statistic::rank) return select_by_block<T>(samples, tile.rank(count));
  if constexpr (ops::is_float<T>) {
    if (tile.statistic == Statistic::mean) return float_mean_by_block(samples);
  }
  const auto fold = [&](u64 a, u64 b) { return kernels::fold(tile.statistic, a, b); };
  u64 value = kernels::fold_start(tile.statistic);
  kernels::each_ordinal<block_threads>(samples, samples.width, samples.height, threadIdx.x,
                                       [&](u32 next) { value = fold(value, next); });
  return kernels::fold_end<T>(tile.statistic, Reduce(reduce).Reduce(value, fold), count);
}

template <class T, bool Luma>
PIXLANE_KERNEL block_a_tile(const Work& work) {
  const int column = work.tiles.x + blockIdx.x;
  for (int row = work.tiles.y + blockIdx.y; row < work.tiles.bottom(); row += gridDim.y) {
    const T result = reduce_by_block<T>(work.tile, TileSamples<T, Luma>(work, column, row));
    if (threadIdx.x == 0) write(address(work.output, column, row), result);
    __syncthreads();
  }
}

// The main job: ranks of u8 tiles of 32, with wide loads

constexpr int register_tile = 32;

// How the samples lie in memory: one plane, three planes, or pixels of three or four bytes.
enum class Packing { plane, planes, three, four };

// The luma weights, each in 16 bits, in the order of a pixel's first three bytes. They are doubled, which puts the
// result in the sum's third byte, where a byte permutation can pick it up without a shift.
struct Weights {
  u32 first_two;
  u32 third;

  __device__ u32 sum(u32 pixel) const {
    return __dp2a_hi(third, pixel, __dp2a_lo(first_two, pixel, 2U * ops::Luma::half));
  }
  __device__ u32 luma(u32 a, u32 b, u32 c, u32 d) const {
    return __byte_perm(__byte_perm(sum(a), sum(b), 0x0062), __byte_perm(sum(c), sum(d), 0x0062), 0x5410);
  }
};

// Sixteen samples of a row, four to a word.
template <Packing P>
__device__ void load_sixteen(const Work& work, Weights weights, int x, int y, u32* samples) {
  constexpr int vectors = P == Packing::plane ? 1 : (P == Packing::four ? 4 : 3);
  u32 in[4 * vectors];
  for (int i = 0; i < vectors; ++i) {
    const int plane = P == Packing::planes ? i : 0;
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(address(work.inputs[plane], x, y)) + (i - plane));
    in[4 * i] = vector.x, in[4 * i + 1] = vector.y, in[4 * i + 2] = vector.z, in[4 * i + 3] = vector.w;
  }
  for (int i = 0; i < 4; ++i) {
    if constexpr (P == Packing::plane) {
      samples[i] = in[i];
    } else if constexpr (P == Packing::four) {
      samples[i] = weights.luma(in[4 * i], in[4 * i + 1], in[4 * i + 2], in[4 * i + 3]);
    } else if constexpr (P == Packing::three) {
      const u32* words = in + 3 * i;
      samples[i] = weights.luma(words[0], __byte_perm(words[0], words[1], 0x0543),
                                __byte_perm(words[1], words[2], 0x0432), words[2] >> 8);
    } else {
      const u32 left = __byte_perm(in[i], in[4 + i], 0x5140);  // Red and green of two pixels.
      const u32 right = __byte_perm(in[i], in[4 + i], 0x7362);
      const u32 blue = in[8 + i];
      samples[i] = weights.luma(__byte_perm(left, blue, 0x0410), __byte_perm(left, blue, 0x0532),
                                __byte_perm(right, blue, 0x0610), __byte_perm(right, blue, 0x0732));
    }
  }
}

// One warp a tile; a lane holds half of each of two rows in registers, so there is no barrier. The answer is found
// bit by bit from the top, by counting the zeros among the samples that match it so far. Tiles are of full width.
template <Packing P>
PIXLANE_KERNEL tile_in_registers(const Work& work, Weights weights) {
  const int lane = threadIdx.x % warp_size;
  const int column = work.tiles.x + blockIdx.x * warps + threadIdx.x / warp_size;
  for (int row = work.tiles.y + blockIdx.y; row < work.tiles.bottom() && column < work.tiles.right();
       row += gridDim.y) {
    const int height = min(register_tile, work.size.height - row * register_tile);
    u32 samples[8];
    u32 matching = 0;  // Bit 8 * b + i stands for byte b of word i.
    for (int half = 0; half < 2; ++half) {
      const int y = 16 * half + lane / 2;
      load_sixteen<P>(work, weights, column * register_tile + lane % 2 * 16, row * register_tile + min(y, height - 1),
                      samples + 4 * half);
      matching |= y < height ? 0x0F0F0F0FU << 4 * half : 0;
    }
    auto rank = static_cast<u32>(work.tile.rank(register_tile * height));
    u32 found = 0;
#pragma unroll
    for (int bit = 7; bit >= 0; --bit) {
      u32 ones = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        ones |= (i >= bit ? samples[i] << (i - bit) : samples[i] >> (bit - i)) & 0x01010101U << i;
      const u32 zeros = kernels::warp_sum(__popc(matching & ~ones));
      const bool set = rank >= zeros;
      matching &= set ? ones : ~ones;
      rank -= set ? zeros : 0;
      found |= set ? 1U << bit : 0;
    }
    if (lane == 0) write(address(work.output, column, row), static_cast<u8>(found));
  }
}

bool suits_wide_loads(const Channel& channel, int pixel_stride) {
  return channel.pixel_stride == pixel_stride && (reinterpret_cast<u64>(channel.origin) | channel.row_stride) % 16 == 0;
}

class TileKernel final : public Kernel {
 public:
  TileKernel(const core::Program& program, const core::Group& group) {
    const core::Node& node = group.nodes.back();
    for (const ChannelPlace& store : ChannelPlace::of_stores(group)) {
      const core::PlaneId input = node.inputs[std::ranges::find(node.outputs, store.plane) - node.outputs.begin()];
      Route& route = routes_.emplace_back(Route{{}, store});
      for (const core::PlaneId plane : group.nodes.size() == 2 ? group.nodes[0].inputs : std::vector{input}) {
        route.from.push_back(ChannelPlace::of_input(program, group, plane));
      }
    }
  }

  void launch(const Launch& launch) const override {
    for (const Route& route : routes_) {
      Work work{{}, route.to.stored(launch), launch.rect, launch.group.size, *launch.group.tile()};
      for (std::size_t c = 0; c < route.from.size(); ++c) work.inputs[c] = route.from[c].loaded(launch);
      const bool luma = route.from.size() == 3;
      const int done = launch_in_registers(work, luma, launch);
      work.tiles = {work.tiles.x + done, work.tiles.y, work.tiles.width - done, work.tiles.height};
      if (work.tiles.empty()) continue;
      with_sample_type(route.to.type, [&]<class T>() {
        luma ? launch_general<T, true>(work, launch) : launch_general<T, false>(work, launch);
      });
    }
  }

 private:
  struct Route {
    std::vector<ChannelPlace> from;
    ChannelPlace to;
  };

  template <Packing P>
  static void start_in_registers(const Work& work, Weights weights, const Launch& launch) {
    launch_on<threads, tile_in_registers<P>>(launch.launcher, grid_for(work.tiles.width, work.tiles.height, warps),
                                             work, weights);
  }

  // Returns how many columns of tiles it took, from the left.
  static int launch_in_registers(Work work, bool luma, const Launch& launch) {
    work.tiles.width = std::min(work.tiles.right(), work.size.width / register_tile) - work.tiles.x;
    if (!has_register_kernel(work.tile, work.output.type) || work.tiles.empty()) return 0;
    auto& [red, green, blue] = work.inputs;
    const bool one_image = red.row_stride == green.row_stride && green.row_stride == blue.row_stride &&
                           red.pixel_stride == green.pixel_stride && green.pixel_stride == blue.pixel_stride;
    const bool blue_first = luma && one_image && green.origin == blue.origin + 1 && red.origin == blue.origin + 2;
    if (blue_first) std::swap(red, blue);
    const bool packed = luma && one_image && green.origin == red.origin + 1 && blue.origin == red.origin + 2;
    void (*start)(const Work&, Weights, const Launch&) = nullptr;
    if (!luma && suits_wide_loads(red, 1)) start = start_in_registers<Packing::plane>;
    if (luma && suits_wide_loads(red, 1) && suits_wide_loads(green, 1) && suits_wide_loads(blue, 1))
      start = start_in_registers<Packing::planes>;
    if (packed && suits_wide_loads(red, 3)) start = start_in_registers<Packing::three>;
    if (packed && suits_wide_loads(red, 4)) start = start_in_registers<Packing::four>;
    if (start == nullptr) return 0;
    const u32 first = blue_first ? ops::Luma::blue : ops::Luma::red;
    const u32 third = blue_first ? ops::Luma::red : ops::Luma::blue;
    start(work, {2 * first | 2U * ops::Luma::green << 16, 2 * third}, launch);
    return work.tiles.width;
  }

  template <class T, bool Luma>
  static void launch_general(const Work& work, const Launch& launch) {
    const Rect& tiles = work.tiles;
    if (work.tile.size <= kernels::largest_thread_tile) {
      launch_on<threads, thread_a_tile<T, Luma>>(launch.launcher, grid_for(tiles.width, tiles.height, threads), work);
    } else if (work.tile.size <= largest_warp_tile) {
      launch_on<threads, warp_a_tile<T, Luma>>(launch.launcher, grid_for(tiles.width, tiles.height, warps), work);
    } else {
      launch_on<block_threads, block_a_tile<T, Luma>>(launch.launcher, grid_for(tiles.width, tiles.height, 1), work);
    }
  }

  std::vector<Route> routes_;
};

}  // namespace

bool has_register_kernel(const ops::Tile& tile, SampleType type) {
  return tile.size == register_tile && tile.statistic == Statistic::rank && type == SampleType::u8;
}

std::unique_ptr<Kernel> make_tile_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<TileKernel>(program, group);
}

}  // namespace pixlane::gpu
