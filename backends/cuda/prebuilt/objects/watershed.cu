// Takes a watershed's steps. The host never waits to learn how many an image needs: it launches as many as any could,
// and those that find nothing to do end at once.
#include "api/objects/flood.hpp"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

using objects::Flood;
using objects::load;
using objects::store;

constexpr int threads = 256;
// They fill an H100, and take little time to start for nothing.
constexpr int most_blocks = 1024;
// Each shortening multiplies the links that a parent skips by this.
constexpr int link_bits = 6;
constexpr int most_turns = 33;

// Blocks cross plateaus front by front within one launch. Each takes a ticket for a share of a front, and the last to
// finish one opens the next. So a block only ever waits for others that are running.
struct Fronts {
  static constexpr u32 over = ~0U;

  u32 queued;
  u32 tickets, finished;
  // The open front: its tickets, and its place in the queue. At first that is one ticket, for nothing.
  u32 first_ticket, last_ticket;
  u32 begin, end;
};

// It starts as zeros.
struct alignas(u64) Progress {
  Fronts fronts;
  u32 has_open_basins;
  u32 has_long_ways[most_turns];  // After each shortening.
  u32 passes[most_turns];         // How many each round has listed.
};

struct Work {
  Flood flood;
  Progress* progress;
  int blocks;

  template <class Body>
  __device__ void each_below(u32 end, const Body& body) const {
    for (u32 index = blockIdx.x * threads + threadIdx.x; index < end; index += blocks * threads)
      body(static_cast<int>(index));
  }
};

PIXLANE_KERNEL plant(const Work& work, const Channels& inputs) {
  const Flood& flood = work.flood;
  work.each_below(sizeof(Progress) / sizeof(u32), [&](int index) { reinterpret_cast<u32*>(work.progress)[index] = 0; });
  work.each_below(flood.margin(), [&](int offset) { flood.close_margins(offset); });
  work.each_below(flood.pixels(), [&](int pixel) {
    const int y = pixel / flood.pitch();
    const int x = pixel - y * flood.pitch();
    if (x == flood.pitch() - 1 || (inputs.count > 2 && read<u8>(address(inputs.list[2], x, y)) == 0))
      return flood.leave_out(pixel);
    flood.plant(pixel, read_any(inputs.list[0], x, y), read<int>(address(inputs.list[1], x, y)));
  });
}

PIXLANE_KERNEL find_shores(const Work& work) {
  work.each_below(work.flood.pixels(), [&](int pixel) {
    if (work.flood.find_shore(pixel)) work.flood.list(1)[atomicAdd(&work.progress->fronts.queued, 1)] = pixel;
  });
}

__device__ void open_next(Fronts& fronts, u32 last_ticket) {
  __threadfence();
  const u32 begin = load(fronts.end);
  const u32 end = load(fronts.queued);
  store(fronts.begin, begin);
  store(fronts.end, end);
  store(fronts.first_ticket, last_ticket + 1);
  __threadfence();
  store(fronts.last_ticket, begin == end ? Fronts::over : last_ticket + (end - begin - 1) / threads + 1);
}

PIXLANE_KERNEL cross_plateaus(const Work& work) {
  struct Share {
    u32 first, count, last_ticket;
    bool is_whole_front;
  };
  __shared__ Share shared;
  __shared__ int reached[8 * threads];
  __shared__ u64 keys[threads];
  __shared__ u32 counter;
  Fronts& fronts = work.progress->fronts;
  int* const queue = work.flood.list(1);
  const u32 thread = threadIdx.x;
  while (true) {
    if (thread == 0) {
      const u32 ticket = atomicAdd(&fronts.tickets, 1);
      u32 last = 0;
      while ((last = load(fronts.last_ticket)) < ticket) __nanosleep(200);
      __threadfence();
      const u32 first = load(fronts.begin) + (ticket - load(fronts.first_ticket)) * threads;
      shared = {first, min(load(fronts.end) - first, u32{threads}), last, load(fronts.first_ticket) == last};
      counter = 0;
    }
    __syncthreads();
    const Share share = shared;
    if (share.last_ticket == Fronts::over) return;
    u32 count = share.count;
    int pixel = thread < count ? load(queue[share.first + thread]) : 0;
    u64 key = thread < count ? work.flood.key(pixel) : 0;
    // A block that has a whole front goes on by itself, for as long as the next ones fit it.
    while (true) {
      if (thread < count) {
        work.flood.step_from(pixel, key, [&](int next) {
          const u32 place = atomicAdd(&counter, 1);
          reached[place] = next;
          if (place < threads) keys[place] = key + 1;
        });
      }
      __syncthreads();
      count = counter;
      if (thread < count) pixel = reached[thread], key = keys[thread];
      __syncthreads();
      if (!share.is_whole_front || count == 0 || count > threads) break;
      if (thread == 0) counter = 0;
      __syncthreads();
    }
    if (thread == 0) shared.first = atomicAdd(&fronts.queued, count);
    __syncthreads();
    for (u32 i = thread; i < count; i += threads) store(queue[shared.first + i], reached[i]);
    __threadfence();
    __syncthreads();
    if (thread == 0 && atomicAdd(&fronts.finished, 1) == share.last_ticket) open_next(fronts, share.last_ticket);
  }
}

PIXLANE_KERNEL descend(const Work& work) {
  bool found = false;
  work.each_below(work.flood.pixels(), [&](int pixel) { found |= work.flood.descend(pixel); });
  if (found) work.progress->has_open_basins = 1;
}

PIXLANE_KERNEL shorten(const Work& work, int turn) {
  if (turn > 0 && work.progress->has_long_ways[turn - 1] == 0) return;
  bool all = true;
  work.each_below(work.flood.pixels(), [&](int pixel) { all &= work.flood.shorten(pixel, 1 << link_bits); });
  if (!all) work.progress->has_long_ways[turn] = 1;
}

PIXLANE_KERNEL offer(const Work& work, int round) {
  Progress& progress = *work.progress;
  const u32 count = round > 0 ? progress.passes[round - 1] : progress.has_open_basins != 0 ? work.flood.pixels() : 0;
  work.each_below(count, [&](int index) {
    const int pixel = round > 0 ? work.flood.list(1 - round % 2)[index] : index;
    if (work.flood.offer(pixel)) work.flood.list(round % 2)[atomicAdd(&progress.passes[round], 1)] = pixel;
  });
}

PIXLANE_KERNEL choose(const Work& work, int round) {
  const Flood& flood = work.flood;
  work.each_below(work.progress->passes[round],
                  [&](int index) { flood.choices()[index] = flood.choose(flood.list(round % 2)[index]); });
}

PIXLANE_KERNEL join(const Work& work, int round) {
  const Flood& flood = work.flood;
  work.each_below(work.progress->passes[round],
                  [&](int index) { flood.join(flood.list(round % 2)[index], flood.choices()[index]); });
}

PIXLANE_KERNEL write_labels(const Work& work, const Channel& output, const Rect& rect) {
  work.each_below(rect.width * rect.height, [&](int index) {
    const int x = rect.x + index % rect.width;
    const int y = rect.y + index / rect.width;
    write(address(output, x, y), work.flood.label(work.flood.index(x, y)));
  });
}

class WatershedKernel final : public Kernel {
 public:
  WatershedKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return sizeof(Progress) + Flood::bytes_for(piece.group.size);
  }

  void launch(const Launch& launch) const override {
    const Flood flood(launch.scratch + sizeof(Progress), launch.group.size,
                      launch.group.nodes[0].as<ops::Watershed>()->diagonal);
    constexpr int fewest_a_thread = 4;
    const Work work{flood, reinterpret_cast<Progress*>(launch.scratch),
                    std::min((flood.pixels() - 1) / (fewest_a_thread * threads) + 1, most_blocks)};
    Launcher& launcher = launch.launcher;
    const dim3 grid(work.blocks);
    launch_on<threads, plant>(launcher, grid, work, Channels::loaded(places_.source, launch));
    launch_on<threads, find_shores>(launcher, grid, work);
    // Those that wait slow the others down.
    launch_on<threads, cross_plateaus>(launcher, dim3(core::divide_up(work.blocks, 4)), work);
    launch_on<threads, descend>(launcher, grid, work);
    for (int turn = 0; turn * link_bits < flood.most_rounds(); ++turn)
      launch_on<threads, shorten>(launcher, grid, work, turn);
    for (int round = 0; round < flood.most_rounds(); ++round) {
      launch_on<threads, offer>(launcher, grid, work, round);
      launch_on<threads, choose>(launcher, grid, work, round);
      launch_on<threads, join>(launcher, grid, work, round);
    }
    launch_on<threads, write_labels>(launcher, grid, work, places_.outputs[0].stored(launch), launch.rect);
    places_.copy_repeats(launch);
  }

 private:
  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_watershed_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<WatershedKernel>(program, group);
}

}  // namespace pixlane::gpu
