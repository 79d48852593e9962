// The kernels that derive tables from counts, and statistics from moments. Nothing of either passes through the host.
#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

using kernels::all_lanes;
using kernels::warp_size;
using ops::Derive;
using ops::Moments;

// Every thread of a block of `Warps` calls these with its warp's value, and gets the fold of those before `end`.
template <int Warps, class T, class Combine>
__device__ __forceinline__ T fold_warps(T value, T (&shared)[Warps], int end, T start, const Combine& combine) {
  if (threadIdx.x % warp_size == 0) shared[threadIdx.x / warp_size] = value;
  __syncthreads();
  for (int warp = 0; warp < end; ++warp) start = combine(start, shared[warp]);
  return start;
}

template <class T, class Combine>
__device__ __forceinline__ T fold_lanes(T value, const Combine& combine) {
  for (int step = 1; step < warp_size; step *= 2) value = combine(value, __shfl_xor_sync(all_lanes, value, step));
  return value;
}

// A block for each table, and a warp for each stretch of its levels. It sums its stretch, and goes over it again once
// it knows what lies before.
template <class T, Derive::Kind Kind, int Warps>
PIXLANE_KERNEL tabulate(Derive derive, const Channel& input, const Channel& output, Rect rect) {
  constexpr int levels = ops::highest<T> + 1;
  constexpr int stretch = levels / Warps;
  derive.levels = levels;
  __shared__ u64 shared[4][Warps];
  const int warp = threadIdx.x / warp_size;
  const int y = rect.y + blockIdx.x;
  const u64* counts = reinterpret_cast<const u64*>(address(input, 0, y));
  const auto each_level = [&](const auto& visit) {
#pragma unroll 4
    for (int i = 0; i < stretch; i += warp_size) {
      const int level = warp * stretch + i + threadIdx.x % warp_size;
      visit(level, __ldg(counts + level));
    }
  };
  const auto put = [&](int level, int entry) {
    if (level >= rect.x && level < rect.right()) write(address(output, level, y), ops::saturate<T>(entry));
  };
  const auto add = [](u64 a, u64 b) { return a + b; };
  const auto least = [](u64 a, u64 b) { return ops::smaller(a, b); };
  const auto greatest = [](u64 a, u64 b) { return ops::larger(a, b); };
  // The sum through this lane's level, where `before` is that of the levels before the warp's 32.
  const auto advance = [](u64& before, u64 own) {
    const u64 through = before + kernels::warp_prefix(own);
    before = __shfl_sync(all_lanes, through, warp_size - 1);
    return through;
  };

  u64 count = 0;
  u64 mass = 0;
  u64 darkest = ~u64{0};  // Its level, above its count.
  constexpr int count_bits = 48;
  each_level([&](int level, u64 own) {
    count += ops::smaller(own, derive.limit);
    mass += own * level;
    if (own > 0) darkest = least(darkest, static_cast<u64>(level) << count_bits | own);
  });
  count = fold_warps<Warps, u64>(fold_lanes(count, add), shared[0], warp, 0, add);
  if constexpr (Kind == Derive::Kind::clahe) {
    u64 kept = 0;
    for (const u64 each : shared[0]) kept += each;
    each_level([&](int level, u64 own) {
      put(level, derive.clipped(level, advance(count, ops::smaller(own, derive.limit)), kept));
    });
  } else if constexpr (Kind == Derive::Kind::equalize) {
    darkest = fold_warps(fold_lanes(darkest, least), shared[1], Warps, ~u64{0}, least) & ((u64{1} << count_bits) - 1);
    each_level([&](int level, u64 own) { put(level, derive.equalized(level, advance(count, own), darkest)); });
  } else {
    mass = fold_warps<Warps, u64>(fold_lanes(mass, add), shared[1], warp, 0, add);
    Derive::Mass whole{0, 0};
    for (int each = 0; each < Warps; ++each) whole.count += shared[0][each], whole.levels += shared[1][each];
    // No separation is negative, so they compare as their bits do.
    u64 own_best = 0;
    u64 threshold = derive.threshold_of_one_class();
    each_level([&](int level, u64 own) {
      const u64 score =
          ops::bits_of_double(Derive::separation({advance(count, own), advance(mass, own * level)}, whole));
      if (score > own_best) own_best = score, threshold = level;
    });
    const u64 best = fold_warps<Warps, u64>(fold_lanes(own_best, greatest), shared[2], Warps, 0, greatest);
    threshold = fold_warps<Warps, u64>(fold_lanes<u64>(own_best == best ? threshold : levels, least), shared[3], Warps,
                                       levels, least);
    if (derive.kind == Derive::Kind::otsu) {
      each_level([&](int level, u64) { put(level, level > threshold ? levels - 1 : 0); });
    } else if (threadIdx.x == 0) {
      write(address(output, 0, y), static_cast<float>(threshold));
    }
  }
}

constexpr int quad = 4;
constexpr int summary_threads = quad * Derive::parts;

// A block for each plane, in the order of `Derive::summarise`. Four threads share each part: they load and work on four
// of its segments at once, and then all add those in turn.
PIXLANE_KERNEL summarise(const Derive& derive, const Channels& inputs, const Channels& outputs, Rect rect) {
  __shared__ double totals[Derive::parts];
  __shared__ int extremes[2][summary_threads / warp_size];
  const Channel& input = inputs.list[blockIdx.x];
  const int part = threadIdx.x / quad;
  const int segments = derive.segments();
  const int turns = (derive.height + Derive::parts - 1) / Derive::parts;
  // Adding 0 changes no sum here, since none is ever -0.
  const auto add_up = [&](const auto& value) {
    constexpr int ahead = 4;
    double total = 0;
    int y = part + threadIdx.x % quad / segments * Derive::parts;
    int segment = threadIdx.x % quad % segments;
    for (i64 left = i64{turns} * segments; left > 0; left -= ahead * quad) {
      double values[ahead];
#pragma unroll
      for (double& own : values) {
        const auto* moments = reinterpret_cast<const double2*>(address(input, 0, min(y, derive.height - 1)));
        own = value(moments + Moments::fields / 2 * segment);
        own = y < derive.height ? own : 0;
        segment += quad % segments;
        y += (quad / segments + (segment >= segments ? 1 : 0)) * Derive::parts;
        segment -= segment >= segments ? segments : 0;
      }
#pragma unroll
      for (int i = 0; i < ahead * quad; ++i) total += __shfl_sync(all_lanes, values[i / quad], i % quad, quad);
    }
    __syncthreads();
    if (threadIdx.x % quad == 0) totals[part] = total;
    for (int half = Derive::parts / 2; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) totals[threadIdx.x] += totals[threadIdx.x + half];
    }
    __syncthreads();
    return totals[0];
  };
  static_assert(Moments::least == 0 && Moments::greatest == 1 && Moments::sum == 2 && Moments::squares == 3 &&
                Moments::count == 4);
  Derive::Sums sums;
  sums.count = derive.may_lack ? add_up([](const double2* moments) { return __ldg(moments + 2).x; })
                               : static_cast<double>(derive.pixels());
  sums.sum = add_up([&](const double2* moments) {
    const double2 ends = __ldg(moments);
    if (__ldg(moments + 2).x > 0) sums.take_extremes(ends.x, ends.y);
    return __ldg(moments + 1).x;
  });
  sums.squares = add_up([&](const double2* moments) {
    const double2 own = __ldg(moments + 1);
    return sums.squares_of(own.x, own.y, __ldg(moments + 2).x);
  });
  const auto lower = [](int a, int b) { return min(a, b); };
  const auto higher = [](int a, int b) { return max(a, b); };
  const int warps = threadIdx.x == 0 ? summary_threads / warp_size : 0;
  sums.least = fold_warps(fold_lanes(sums.least, lower), extremes[0], warps, sums.least, lower);
  sums.greatest = fold_warps(fold_lanes(sums.greatest, higher), extremes[1], warps, sums.greatest, higher);
  if (threadIdx.x != 0) return;
  derive.write_measures(sums, [&](int x, double value) {
    if (x < rect.x || x >= rect.right()) return;
    std::byte* const place = address(outputs.list[blockIdx.x], x, 0);
    derive.kind == Derive::Kind::summary ? write(place, value) : write(place, static_cast<float>(value));
  });
}

class DeriveKernel final : public Kernel {
 public:
  DeriveKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    const Derive& derive = *launch.group.nodes[0].as<Derive>();
    switch (derive.kind) {
      case Derive::Kind::equalize: return start<Derive::Kind::equalize>(derive, launch);
      case Derive::Kind::otsu:
      case Derive::Kind::otsu_level: return start<Derive::Kind::otsu>(derive, launch);
      case Derive::Kind::clahe: return start<Derive::Kind::clahe>(derive, launch);
      case Derive::Kind::summary:
      case Derive::Kind::measures:
        return launch_on<summary_threads, summarise>(launch.launcher, dim3(places_.source.size()), derive,
                                                     Channels::loaded(places_.source, launch),
                                                     Channels::stored(places_.outputs, launch), launch.rect);
    }
  }

 private:
  // A table is made from one plane. Of `clahe`'s there can be many, which small blocks get through sooner.
  template <Derive::Kind Kind>
  void start(const Derive& derive, const Launch& launch) const {
    constexpr int byte_warps = Kind == Derive::Kind::clahe ? 2 : 8;
    constexpr int wide_warps = 32;
    const dim3 grid(launch.rect.height);
    const Channel input = places_.source[0].loaded(launch);
    const Channel output = places_.outputs[0].stored(launch);
    if (derive.levels == ops::highest<u8> + 1) {
      launch_on<byte_warps * warp_size, tabulate<u8, Kind, byte_warps>>(launch.launcher, grid, derive, input, output,
                                                                        launch.rect);
    } else {
      launch_on<wide_warps * warp_size, tabulate<ops::u16, Kind, wide_warps>>(launch.launcher, grid, derive, input,
                                                                              output, launch.rect);
    }
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_derive_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<DeriveKernel>(program, group);
}

}  // namespace pixlane::gpu
