// Medians of any window, by sliding histograms, whose cost hardly grows with the window.
//
// Samples wider than a byte are sorted first, patch by patch, and dealt into 256 equal buckets. The histograms then
// find the bucket that holds each median, and a scan of that bucket finds the sample.
#include <cub/device/device_segmented_radix_sort.cuh>

#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/support.cuh"
#include "backends/cuda/prebuilt/windows/windows.hpp"

namespace pixlane::gpu {
namespace {

using kernels::all_lanes;
using kernels::warp_prefix;
using kernels::warp_size;

constexpr int threads = 256;
// A byte is two digits, and each has a histogram of this many bins.
constexpr int digits = 16;

// Equal patches of results, with the samples that their windows hold. Those at the right and bottom may overhang.
struct Work {
  Channel input, output;
  core::Size size, window;
  Border border;
  u32 fill;  // The bits of a sample.
  Rect rect;
  core::Size patch, loaded;
  u32 columns;       // Of patches.
  u32 first, count;  // The patches of this batch.
  u8* bytes;         // For each loaded sample: itself, or its bucket.
  u32* found;        // For each result of a wide type: its bucket, and its rank in that, below the top byte.

  __host__ __device__ u64 samples() const { return static_cast<u64>(loaded.width) * loaded.height; }
  __host__ __device__ u32 bucket_size() const { return static_cast<u32>((samples() + 255) / 256); }
  __device__ int left(u32 index) const { return rect.x + (first + index) % columns * patch.width; }
  __device__ int top(u32 index) const { return rect.y + (first + index) / columns * patch.height; }

  template <class T>
  __device__ T sample(u32 index, int x, int y) const {
    const int column =
        ops::source_index(min(left(index) + x, rect.right() + window.width - 2) - window.width / 2, size.width, border);
    const int row = ops::source_index(min(top(index) + y, rect.bottom() + window.height - 2) - window.height / 2,
                                      size.height, border);
    const T filling = ops::is_float<T> ? static_cast<T>(ops::float_from(fill)) : static_cast<T>(fill);
    return column < 0 || row < 0 ? filling : read<T>(address(input, column, row));
  }
};

// For u8, whose whole rectangle is one patch.
PIXLANE_KERNEL load_bytes(const Work& work) {
  each_pixel_of({0, 0, work.loaded.width, work.loaded.height},
                [&](int x, int y) { work.bytes[i64{y} * work.loaded.width + x] = work.sample<u8>(0, x, y); });
}

// From here on, blockIdx.y is the patch. A place is a row and a column of 16 bits each.
PIXLANE_KERNEL load_keys(const Work& work, u32* keys, u32* places, int* starts) {
  const u32 i = blockIdx.x * threads + threadIdx.x;
  const auto start = static_cast<int>(blockIdx.y * work.samples());
  if (i == 0) starts[blockIdx.y + 1] = start + static_cast<int>(work.samples());
  if (i == 0 && blockIdx.y == 0) starts[0] = 0;
  if (i >= work.samples()) return;
  const u32 y = i / work.loaded.width;
  const u32 x = i % work.loaded.width;
  keys[start + i] =
      with_type(work.input.type, [&]<class T>(T) { return ops::ordinal(work.sample<T>(blockIdx.y, x, y)); });
  places[start + i] = y << 16 | x;
}

PIXLANE_KERNEL deal(const Work& work, const u32* places) {
  const u32 i = blockIdx.x * threads + threadIdx.x;
  if (i >= work.samples()) return;
  const u64 start = blockIdx.y * work.samples();
  const u32 place = places[start + i];
  work.bytes[start + (place >> 16) * work.loaded.width + (place & 0xFFFF)] = static_cast<u8>(i / work.bucket_size());
}

PIXLANE_KERNEL scan_buckets(const Work& work, const u32* keys, const u32* places) {
  const u32 i = blockIdx.x * threads + threadIdx.x;
  const int y = i / work.patch.width;
  const int x = i % work.patch.width;
  if (y >= work.patch.height || work.left(blockIdx.y) + x >= work.rect.right() ||
      work.top(blockIdx.y) + y >= work.rect.bottom())
    return;
  const u32 found = work.found[blockIdx.y * work.samples() + i];
  u64 at = blockIdx.y * work.samples() + (found >> 24) * work.bucket_size();
  const u32 corner = y << 16 | x;
  const u32 last = (work.window.height - 1) << 16 | (work.window.width - 1);
  const auto is_inside = [&](u32 place) { return __vminu2(place - corner, last) == place - corner ? 1 : 0; };
  int rank = found & 0xFFFFFF;
  // Whole groups that come before the sample are counted without a branch for each.
  constexpr int group = 8;
  while (at % 4 != 0 && is_inside(places[at]) <= rank) rank -= is_inside(places[at++]);
  for (const u64 end = at % 4 == 0 ? (blockIdx.y + 1) * work.samples() : 0; at + group <= end; at += group) {
    int count = 0;
#pragma unroll
    for (int k = 0; k < group; k += 4) {
      const uint4 four = __ldg(reinterpret_cast<const uint4*>(places + at + k));
      count += is_inside(four.x) + is_inside(four.y) + is_inside(four.z) + is_inside(four.w);
    }
    if (count > rank) break;
    rank -= count;
  }
  while ((rank -= is_inside(places[at])) >= 0) ++at;
  with_type(work.output.type, [&]<class T>(T) {
    write(address(work.output, work.left(blockIdx.y) + x, work.top(blockIdx.y) + y), ops::from_ordinal<T>(keys[at]));
  });
}

// CUB sorts the patches of one array, so a batch has a sort of its own. This is one pass of it, on the byte at `shift`.
// A block has a patch, and each warp a run of that, which it takes in order to keep the sort stable.
PIXLANE_KERNEL sort_by_byte(u32 samples, int shift, const u32* keys, const u32* places, u32* sorted_keys,
                            u32* sorted_places) {
  constexpr int warps = threads / warp_size;
  static_assert(threads == 256, "a thread has a value of the byte");
  __shared__ u32 starts[warps][threads];
  __shared__ u32 warp_totals[warps];
  const u32 lane = threadIdx.x % warp_size;
  const u32 warp = threadIdx.x / warp_size;
  const u64 patch = u64{blockIdx.y} * samples;
  const u32 run = (samples + threads - 1) / threads * warp_size;
  const u32 end = min((warp + 1) * run, samples);

  for (u32(&own)[threads] : starts) own[threadIdx.x] = 0;
  __syncthreads();
  for (u32 i = warp * run + lane; i < end; i += warp_size)
    atomicAdd(&starts[warp][keys[patch + i] >> shift & 0xFF], 1U);
  __syncthreads();

  u32 total = 0;
  for (const u32(&own)[threads] : starts) total += own[threadIdx.x];
  const u32 through = kernels::warp_prefix(total);
  if (lane == warp_size - 1) warp_totals[warp] = through;
  __syncthreads();
  u32 start = through - total;
  for (u32 earlier = 0; earlier < warp; ++earlier) start += warp_totals[earlier];
  for (u32(&own)[threads] : starts) {
    const u32 count = own[threadIdx.x];
    own[threadIdx.x] = start;
    start += count;
  }
  __syncthreads();

  for (u32 first = warp * run; first < end; first += warp_size) {
    const bool inside = first + lane < end;
    const u32 key = inside ? keys[patch + first + lane] : 0;
    const u32 value = key >> shift & 0xFF;
    const u32 alike = __match_any_sync(all_lanes, inside ? value : threads);
    const u32 before = __popc(alike & ((1U << lane) - 1));
    const u32 to = starts[warp][value] + before;
    __syncwarp();
    if (inside) {
      sorted_keys[patch + to] = key;
      sorted_places[patch + to] = places[patch + first + lane];
      if (before == 0) starts[warp][value] = to + __popc(alike);
    }
    __syncwarp();
  }
}

// A warp slides 32 neighbouring windows down a strip. The first lane's counters are its window's histogram; each other
// lane's are what its window has more than the one to its left, which a row changes by four samples only. A scan across
// the lanes then gives each its own histogram: of the high digits, and of the low ones under each that a lane needs.
//
// `Count` holds a window's count. Where two share a word they borrow from one another, and repay it in the scan.
template <class Count>
class Histograms {
  static constexpr int in_word = 4 / sizeof(Count);
  static constexpr int words = digits / in_word;
  static constexpr int pitch = warp_size + 1;  // So that one lane's counters are in all the banks.

 public:
  static constexpr int size = (digits + 1) * words * pitch;
  u32* memory;
  int lane;

  // For the histogram of `owner`. A sample of -1 is none.
  __device__ void change(int owner, int added, int removed) const {
    const auto move = [&](int to, int from) {
      if (to == from) return;
      atomicAdd(memory + to / in_word * pitch + owner, 1U << to % in_word * 16);
      if (removed >= 0) atomicAdd(memory + from / in_word * pitch + owner, 0U - (1U << from % in_word * 16));
    };
    move(digits + added, digits + removed);
    move(added / digits, removed >> 4);
  }

  // The digit of element `rank` in one histogram, 0 being that of the high digits. `rank` becomes that within the
  // digit. Only lanes that `ask` get an answer. The counts below `guess` take one scan together, unless that is too
  // high.
  __device__ int find(int histogram, u32& rank, bool asks, int guess) const {
    const u32* const own = memory + histogram * words * pitch + lane;
    int word = guess / in_word;
    u32 counts = 0;
#pragma unroll
    for (int earlier = 0; earlier < words - 1; ++earlier) counts += earlier < word ? own[earlier * pitch] : 0;
    u32 next = warp_prefix(own[word * pitch]);
    counts = warp_prefix(counts);
    u32 sum = in_word == 1 ? counts : (counts & 0xFFFF) + (counts >> 16);
    if (__any_sync(all_lanes, asks && sum > rank)) {
      word = 0;
      sum = 0;
      next = warp_prefix(own[0]);
    }
    int digit = word * in_word;
    u32 below = sum;
    while (true) {
#pragma unroll
      for (int k = 0; k < in_word; ++k) {
        sum += static_cast<Count>(next >> 16 * k);
        if (sum <= rank) below = sum, ++digit;
      }
      if (!__any_sync(all_lanes, asks && sum <= rank)) break;
      next = warp_prefix(own[++word * pitch]);
    }
    rank -= below;
    return digit;
  }
};

template <class Count>
PIXLANE_KERNEL slide(const Work& work, int strip_rows) {
  __shared__ u32 memory[Histograms<Count>::size];
  const int lane = threadIdx.x;
  const Histograms<Count> histograms{memory, lane};
  const auto [width, height] = work.window;
  const u32 strips = (work.patch.width - 1) / warp_size + 1;
  const int left = blockIdx.x % strips * warp_size;
  const int top = blockIdx.x / strips * strip_rows;
  const int bottom = min(min(top + strip_rows, work.patch.height), work.rect.bottom() - work.top(blockIdx.y));
  const int x = left + lane;
  const bool writes = x < min(work.patch.width, work.rect.right() - work.left(blockIdx.y));
  if (top >= bottom || !__any_sync(all_lanes, writes)) return;
  for (int i = lane; i < Histograms<Count>::size; i += warp_size) memory[i] = 0;
  __syncwarp();

  const u8* const patch = work.bytes + blockIdx.y * work.samples();
  const auto row = [&](int y) { return patch + i64{y} * work.loaded.width; };
  // What a lane needs of a row: the samples that its window gains and loses, and its share of the first window's.
  struct Samples {
    int gained, lost, first;
  };
  const auto fetch = [&](int y) -> Samples {
    const u8* samples = row(min(y, bottom + height - 2));
    const bool differs = writes && lane > 0;
    return {differs ? samples[x + width - 1] : 0, differs ? samples[x - 1] : 0, lane < width ? samples[x] : 0};
  };
  for (int y = top; y < top + height; ++y) {
    const Samples entering = fetch(y);
    histograms.change(lane, entering.gained, entering.lost);
    for (int i = lane; i < width; i += warp_size) histograms.change(0, row(y)[left + i], -1);
  }
  int lowest = 0;  // No median of the row is likely to be below this.
  for (int y = top; y < bottom; ++y) {
    // These are on their way while the medians are found.
    const Samples entering = fetch(y + height);
    const Samples leaving = fetch(y);
    __syncwarp();
    u32 rank = width * height / 2;
    const int high = histograms.find(0, rank, writes, lowest / digits);
    int low = 0;
    for (u32 waiting = __ballot_sync(all_lanes, writes); waiting != 0;) {
      const int wanted = __shfl_sync(all_lanes, high, __ffs(waiting) - 1);
      u32 within = rank;
      const int digit = histograms.find(1 + wanted, within, writes && high == wanted,
                                        wanted == lowest / digits ? lowest % digits : 0);
      if (high == wanted) low = digit, rank = within;
      waiting &= ~__ballot_sync(all_lanes, high == wanted);
    }
    if (writes && work.found != nullptr)
      work.found[blockIdx.y * work.samples() + y * work.patch.width + x] = (high * digits + low) << 24 | rank;
    if (writes && work.found == nullptr)
      write(address(work.output, work.rect.x + x, work.rect.y + y), static_cast<u8>(high * digits + low));
    if (y + 1 == bottom) return;
    lowest = writes ? high * digits + low : digits * digits;
#if __CUDA_ARCH__ >= 800
    lowest = __reduce_min_sync(all_lanes, lowest);
#else
    for (int step = 1; step < warp_size; step *= 2) lowest = min(lowest, __shfl_xor_sync(all_lanes, lowest, step));
#endif
    lowest = max(lowest - 1, 0);
    __syncwarp();
    histograms.change(lane, entering.gained, leaving.gained);
    histograms.change(lane, leaving.lost, entering.lost);
    histograms.change(0, entering.first, leaving.first);
#pragma unroll 4
    for (int i = warp_size + lane; i < width; i += warp_size)
      histograms.change(0, row(y + height)[left + i], row(y)[left + i]);
  }
}

bool is_wide(const Windows& windows) { return windows.type() != SampleType::u8; }

u32 patches(const Work& work) { return work.columns * core::divide_up(work.rect.height, work.patch.height); }

// Its `count` is that of a whole batch.
Work plan(const Windows& windows) {
  const core::Size window = windows.window;
  const Rect& rect = windows.rect;
  // A larger patch sorts less halo, and has larger buckets to scan.
  const auto side = [&](int own, int whole) {
    return std::min(is_wide(windows) ? std::clamp(core::round_up(2 * own, warp_size), 96, 4096) : whole, whole);
  };
  Work work{.size = windows.size,
            .window = window,
            .border = windows.border,
            .rect = rect,
            .patch = {side(window.width, rect.width), side(window.height, rect.height)}};
  work.loaded = {work.patch.width + window.width - 1, work.patch.height + window.height - 1};
  work.columns = core::divide_up(rect.width, work.patch.width);
  constexpr u64 batch_samples = 24 << 20;
  constexpr u64 most_patches = 65535;
  work.count = core::divide_up<u64>(
      patches(work),
      core::divide_up<u64>(patches(work), std::clamp<u64>(batch_samples / work.samples(), 1, most_patches)));
  return work;
}

std::size_t array_bytes(const Work& work) {
  return core::round_up(work.count * work.samples() * sizeof(u32), Buffer::alignment);
}
// For the patches' starts, and again for what CUB asks, which with two buffers each for keys and values is next to
// nothing.
std::size_t small_bytes(const Work& work) {
  return core::round_up((work.count + 1) * sizeof(int), 2 * Buffer::alignment);
}

void start_slide(const Work& work, const WindowLaunch& launch) {
  // Starting a strip costs a fraction of as many rows as the window has.
  constexpr i64 enough_warps = 6000;
  const i64 strips = core::divide_up(work.patch.width, warp_size);
  const auto even = static_cast<int>(core::divide_up<i64>(
      work.patch.height,
      core::divide_up(enough_warps, strips * work.count * static_cast<i64>(launch.launcher.images()))));
  const int rows = std::max(even, std::min(work.window.height, work.patch.height));
  const dim3 grid(strips * core::divide_up(work.patch.height, rows), work.count);
  if (work.window.width * work.window.height > 0xFFFF)
    return launch_on<warp_size, slide<u32>>(launch.launcher, grid, work, rows);
  launch_on<warp_size, slide<ops::u16>>(launch.launcher, grid, work, rows);
}

void sort_and_slide(Work work, const WindowLaunch& launch) {
  const std::size_t bytes = array_bytes(work);
  std::size_t spare_bytes = small_bytes(work);
  const auto array = [&](int index) { return reinterpret_cast<u32*>(launch.scratch + index * bytes); };
  auto* starts = reinterpret_cast<int*>(array(5));
  std::byte* spare = launch.scratch + 5 * bytes + spare_bytes;
  for (const u32 batch = work.count; work.first < patches(work); work.first += batch) {
    work.count = std::min(batch, patches(work) - work.first);
    const dim3 grid(core::divide_up<u64>(work.samples(), threads), work.count);
    cub::DoubleBuffer<u32> keys(array(1), array(2));
    cub::DoubleBuffer<u32> places(array(3), array(4));
    launch_on<threads, load_keys>(launch.launcher, grid, work, keys.Current(), places.Current(), starts);
    const int bits = 8 * size_of(work.input.type);
    if (const std::optional<cudaStream_t> stream = launch.launcher.stream()) {
      check(cub::DeviceSegmentedRadixSort::SortPairs(spare, spare_bytes, keys, places, work.count * work.samples(),
                                                     work.count, starts, starts + 1, 0, bits, *stream),
            "sorting a median's samples");
    } else {
      for (int shift = 0; shift < bits; shift += 8, keys.selector ^= 1, places.selector ^= 1) {
        launch_on<threads, sort_by_byte>(launch.launcher, dim3(1, work.count), static_cast<u32>(work.samples()), shift,
                                         keys.Current(), places.Current(), keys.Alternate(), places.Alternate());
      }
    }
    launch_on<threads, deal>(launch.launcher, grid, work, places.Current());
    work.found = keys.Alternate();
    start_slide(work, launch);
    launch_on<threads, scan_buckets>(launch.launcher,
                                     dim3(core::divide_up(work.patch.width * work.patch.height, threads), work.count),
                                     work, keys.Current(), places.Current());
  }
}

std::size_t scratch_bytes(const Windows& windows, const core::Stencil& /*stencil*/) {
  const Work work = plan(windows);
  return is_wide(windows) ? 5 * array_bytes(work) + 2 * small_bytes(work) : work.samples();
}

void run(const Windows& windows, const WindowLaunch& launch) {
  Work work = plan(windows);
  work.bytes = reinterpret_cast<u8*>(launch.scratch);
  for (int c = 0; c < windows.channels; ++c) {
    work.input = windows.inputs[c];
    work.output = windows.outputs[c];
    work.fill = windows.fills[c];
    if (is_wide(windows)) {
      sort_and_slide(work, launch);
    } else {
      launch_on<threads, load_bytes>(launch.launcher, grid_for(work.loaded.width, work.loaded.height, threads), work);
      start_slide(work, launch);
    }
  }
}

}  // namespace

WindowMethod sliding_median() { return {run, scratch_bytes}; }

}  // namespace pixlane::gpu
