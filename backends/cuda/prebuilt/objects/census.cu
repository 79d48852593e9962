// Tables of objects. A thread walks down a column of its block's tile, and keeps its latest label's tally in registers.
// The block gathers those in shared memory, so that a large object costs device memory one update for each tile.
#include "api/objects/census.hpp"
#include "backends/cuda/prebuilt/objects/carver.hpp"
#include "backends/cuda/prebuilt/objects/running_sums.cuh"

namespace pixlane::gpu {
namespace {

using objects::Census;
using objects::Intensities;

// A tile's sums of squares fit 32 bits.
constexpr int threads = 256;
constexpr int tile_rows = 64;

struct Tiles {
  Channel labels;
  core::Size size;

  [[nodiscard]] __host__ __device__ int across() const { return (size.width - 1) / threads + 1; }
  __device__ int left() const { return blockIdx.x % across() * threads; }
  __device__ int top() const { return blockIdx.x / across() * tile_rows; }
};

// `load(x, y)` gives a pixel's sample; `start(label)` begins a tally; `add(tally, row, sample)` extends it; and
// `commit(slot, tally)` takes it to the census.
template <class Tally, class Load, class Start, class Add, class Commit>
__device__ __forceinline__ void tally_tile(const Census& census, const Tiles& tiles, const Load& load,
                                           const Start& start, const Add& add, const Commit& commit) {
  __shared__ u32 owners[threads];
  __shared__ Tally tallies[threads];
  owners[threadIdx.x] = 0;
  tallies[threadIdx.x] = {};
  __syncthreads();

  const auto send = [&](u32 label, const Tally& tally) {
    if (const u32 slot = census.slot_of(label); slot != Census::no_slot) commit(slot, tally);
  };
  const int x = tiles.left() + threadIdx.x;
  const int rows = x < tiles.size.width ? min(tile_rows, tiles.size.height - tiles.top()) : 0;
  u32 current = 0;
  Tally own{};
  const auto finish = [&] {
    if (current == 0) return;
    const u32 entry = current * 0x9E3779B9U >> 24;
    static_assert(threads == 1 << 8);
    const u32 owner = atomicCAS(&owners[entry], 0, current);
    owner == 0 || owner == current ? objects::merge(own, tallies[entry]) : send(current, own);
  };
  constexpr int at_once = 8;
  for (int first = 0; first < rows; first += at_once) {
    u32 labels[at_once];
    decltype(load(0, 0)) samples[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      const int y = tiles.top() + min(first + i, rows - 1);
      labels[i] = read<u32>(address(tiles.labels, x, y));
      samples[i] = load(x, y);
    }
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      if (labels[i] == 0 || first + i >= rows) continue;
      if (labels[i] != current) {
        finish();
        current = labels[i];
        own = {};
        start(current);
      }
      add(own, first + i, samples[i]);
    }
  }
  finish();
  __syncthreads();
  if (owners[threadIdx.x] != 0) send(owners[threadIdx.x], tallies[threadIdx.x]);
}

using Shape = objects::Shape<u32>;

// Out of line, since `tally_tile` has it in many places.
__device__ __noinline__ void add_shape(const Census& census, u32 slot, Shape shape, int left, int top) {
  census.add(slot, shape, left, top);
}

PIXLANE_KERNEL tally_shapes(const Census& census, const Tiles& tiles) {
  tally_tile<Shape>(
      census, tiles, [](int, int) { return false; }, [](u32) {},
      [](Shape& shape, int row, bool) { shape.add(threadIdx.x, row, 1); },
      [&](u32 slot, const Shape& shape) { add_shape(census, slot, shape, tiles.left(), tiles.top()); });
}

// Integers go as floats with a scale of 1.
PIXLANE_KERNEL tally_channel(const Census& census, const Tiles& tiles, const Channel& samples, int channel,
                             bool is_scaled) {
  double scale = 0;
  tally_tile<Intensities>(
      census, tiles, [&](int x, int y) { return read_any(samples, x, y); },
      [&](u32 label) { scale = is_scaled ? census.scale_of(label, channel) : 0; },
      [&](Intensities& own, int, float sample) {
        const int whole = static_cast<int>(sample);
        samples.type == SampleType::f32 ? own.add(&sample, 1, scale) : own.add(&whole, 1, 1);
      },
      [&](u32 slot, const Intensities& own) { objects::merge(own, census.intensities(slot, channel)); });
}

// The labels are dealt into as many buckets as there are slots, in order. A label's row follows from the counts of the
// earlier buckets, and from the list of its own, in which dense labels are alone.
struct Order {
  u32* counts;  // For each bucket; then the sum of the earlier ones in its block. This and the next start as zeros.
  u32* firsts;  // For each bucket, one more than a slot.
  u32* nexts;   // The same for each slot.
  u32* totals;  // For each block of buckets.
  u32 blocks;

  static __device__ u32 bucket_of(const Census& census, u32 label) {
    return census.greatest() < census.slots()
               ? label
               : static_cast<u32>(u64{label} * census.slots() / (census.greatest() + 1ULL));
  }
};

PIXLANE_KERNEL deal(const Census& census, const Order& order) {
  const u32 slot = blockIdx.x * threads + threadIdx.x;
  const u32 label = slot < census.slots() ? census.labels()[slot] : 0;
  if (label == 0) return;
  const u32 bucket = Order::bucket_of(census, label);
  atomicAdd(&order.counts[bucket], 1);
  order.nexts[slot] = atomicExch(&order.firsts[bucket], slot + 1);
}

PIXLANE_KERNEL sum_buckets(const Census& census, const Order& order) {
  const u32 bucket = blockIdx.x * threads + threadIdx.x;
  u32 total = 0;
  const u32 before = sum_before<threads>(bucket < census.slots() ? order.counts[bucket] : 0, total);
  if (bucket < census.slots()) order.counts[bucket] = before;
  if (threadIdx.x == 0) order.totals[blockIdx.x] = total;
}

// A thread writes its slot's row, and also the row of its own number if that is no object's.
PIXLANE_KERNEL write_table(const Census& census, const Order& order, const Channel& table, const Rect& rect,
                           int color_code, bool floats) {
  const u32 slot = blockIdx.x * threads + threadIdx.x;
  const u32 taken = order.totals[order.blocks];
  const bool fits = census.fits(taken);
  const core::TableHead head{fits ? taken : 0, fits ? 0 : census.greatest(), color_code};
  const auto write_cell = [&](int x, int y, double value) {
    if (x >= rect.x && x < rect.right() && y >= rect.y && y < rect.bottom()) write(address(table, x, y), value);
  };
  if (slot == 0 || slot > head.objects) {
    for (int y = rect.y; y < rect.bottom(); ++y) write_cell(slot, y, slot == 0 ? head.cell(y) : 0);
  }
  const u32 label = fits && slot < census.slots() ? census.labels()[slot] : 0;
  if (label == 0) return;
  const u32 bucket = Order::bucket_of(census, label);
  u32 row = order.totals[bucket / threads] + order.counts[bucket];
  for (u32 other = order.firsts[bucket]; other != 0; other = order.nexts[other - 1])
    row += census.labels()[other - 1] <= label;
  census.describe(slot, floats, [&](int column, double value) { write_cell(row, column, value); });
}

class CensusKernel final : public Kernel {
 public:
  CensusKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return Memory(piece, nullptr).carver.used();
  }

  void launch(const Launch& launch) const override {
    const auto [carver, census, order] = Memory(launch, launch.scratch);
    Launcher& launcher = launch.launcher;
    const Tiles tiles{places_.source[0].loaded(launch), size_of_labels(launch)};
    const dim3 grid(tiles.across() * core::divide_up(tiles.size.height, tile_rows));
    const bool floats = places_.source.size() > 1 && places_.source[1].type == SampleType::f32;
    clear_words(reinterpret_cast<u64*>(launch.scratch),
                (reinterpret_cast<std::byte*>(order.nexts) - launch.scratch) / sizeof(u64), launcher);
    launch_on<threads, tally_shapes>(launcher, grid, census, tiles);
    for (int channel = 0; channel < census.channels(); ++channel) {
      const Channel samples = places_.source[channel + 1].loaded(launch);
      launch_on<threads, tally_channel>(launcher, grid, census, tiles, samples, channel, false);
      if (floats) launch_on<threads, tally_channel>(launcher, grid, census, tiles, samples, channel, true);
    }
    launch_on<threads, deal>(launcher, dim3(order.blocks), census, order);
    launch_on<threads, sum_buckets>(launcher, dim3(order.blocks), census, order);
    launch_on<summing_threads, sum_blocks>(launcher, dim3(1), order.totals, order.blocks);
    launch_on<threads, write_table>(launcher, dim3(order.blocks), census, order, places_.outputs[0].stored(launch),
                                    launch.rect, launch.group.nodes[0].as<ops::Census>()->color_code, floats);
  }

 private:
  static core::Size size_of_labels(const Piece& piece) {
    return piece.program.planes[piece.group.nodes[0].inputs[0]].size;
  }

  struct Memory {
    Memory(const Piece& piece, std::byte* scratch)
        : carver(scratch), census(scratch, size_of_labels(piece), piece.group.size) {
      carver.take<std::byte>(census.bytes());
      const u32 blocks = core::divide_up<u32>(census.slots(), threads);
      order = {carver.take<u32>(census.slots()), carver.take<u32>(census.slots()), carver.take<u32>(census.slots()),
               carver.take<u32>(blocks + 1), blocks};
    }

    Carver carver;
    Census census;
    Order order{};
  };

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_census_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<CensusKernel>(program, group);
}

}  // namespace pixlane::gpu
