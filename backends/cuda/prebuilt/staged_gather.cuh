// The prebuilt kernels for gathers with small footprints. A block loads its patch's into shared memory, border and all,
// in a type that holds any sample which the gather can meet. A thread then has a column of the patch.
#pragma once

#include "api/planner/grid.hpp"
#include "backends/cuda/prebuilt/gathering.cuh"
#include "support/float_mode.hpp"

namespace pixlane::gpu::staged {

/// A gather's source: the footprint in shared memory.
template <class Value, int Channels>
struct Source {
  static constexpr int channels = Channels;
  static constexpr bool staged = true;
  struct alignas(sizeof(Value) * Channels) Pixel {
    Value samples[Channels];
  };

  const Pixel* pixels;
  int left, top, pitch;

  __device__ Pixel fill() const { return {}; }
  __device__ Pixel operator()(int x, int y) const { return pixels[(y - top) * pitch + (x - left)]; }
};

constexpr int threads = 256;
constexpr int most_bytes = 47 << 10;

// An odd number of words or of pixels, so that the rows of a column are in different banks.
PIXLANE_FUNCTION i64 pitch_of(const ops::Area& area, int pixel_bytes) {
  const i64 width = i64{area.right} - area.left;
  return pixel_bytes == 1 ? (width + 3) / 4 * 4 | 4 : width | 1;
}

// More than `most_bytes` if a block cannot load it.
PIXLANE_FUNCTION i64 bytes_of(const ops::Area& area, int pixel_bytes) {
  if (i64{area.right} - area.left > threads) return most_bytes + 1;
  return pitch_of(area, pixel_bytes) * pixel_bytes * (i64{area.bottom} - area.top);
}

// Bytes stay bytes.
template <class Value, class Body>
__device__ __forceinline__ void with_type_held_as(SampleType type, const Body& body) {
  if constexpr (ops::is_same<Value, u8>) body(u8{});
  if constexpr (!ops::is_same<Value, u8>) with_type(type, body);
}

// A thread has a column, and several of its rows on their way at once. Channels that the image lacks are 0.
template <class T, class Pixel>
__device__ __forceinline__ void load(const AnySource& source, const ops::Area& area, Pixel* pixels, int pitch) {
  constexpr int channels = sizeof(Pixel) / sizeof(Pixel{}.samples[0]);
  constexpr int rows = channels == 1 ? 8 : 3;
  const u32 width = area.right - area.left;
  const int height = area.bottom - area.top;
  const int x = threadIdx.x % width;
  const int first = threadIdx.x / width * rows;
  const int step = threads / width * rows;
  if (first >= step) return;
  const int column = source.column(area.left + x);
#pragma unroll 1
  for (int top = first; top < height; top += step) {
    int lines[rows];
#pragma unroll
    for (int r = 0; r < rows; ++r) lines[r] = source.row(area.top + min(top + r, height - 1));
    T samples[rows][channels];
#pragma unroll
    for (int i = 0; i < rows * channels; ++i) {
      const int c = i % channels;
      T& sample = samples[i / channels][c] = static_cast<T>(source.fills.samples[c]);
      if (c < source.planes.count && (column | lines[i / channels]) >= 0)
        sample = __ldg(reinterpret_cast<const T*>(address(source.planes.list[c], column, lines[i / channels])));
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      Pixel pixel;
#pragma unroll
      for (int c = 0; c < channels; ++c) pixel.samples[c] = samples[r][c];
      if (top + r < height) pixels[(top + r) * pitch + x] = pixel;
    }
  }
}

template <int Count, class Value>
__device__ __forceinline__ void store(const Channels& outputs, SampleType type, int x, int y, const Value* pixel) {
  with_type_held_as<Value>(type, [&]<class T>(T) {
#pragma unroll
    for (int c = 0; c < Count; ++c) {
      if (outputs.list[c].pixel_stride == 0) continue;
      auto* to = reinterpret_cast<T*>(address(outputs.list[c], x, y));
      if constexpr (ops::is_float<Value>) *to = ops::round_to<T>(pixel[c]);
      if constexpr (!ops::is_float<Value>) *to = static_cast<T>(pixel[c]);
    }
  });
}

// The footprints of a warp differ, so a block may find that its own does not fit.
__device__ __noinline__ inline void warp_tap_by_tap(const GatherWork& work, const ops::Warp& warp, ops::Area own) {
  const u32 width = own.right - own.left;
  for (u32 i = threadIdx.x; i < width * (own.bottom - own.top); i += threads)
    gather_pixel(work, warp, own.left + i % width, own.top + i / width);
}

// Tells the compiler which of a warp's branches it can leave out.
template <class Value, class Rule>
__device__ __forceinline__ Rule narrowed(Rule rule) {
  if constexpr (ops::is_same<Rule, ops::Warp>) {
    using Filter = ops::Warp::Filter;
    __builtin_assume(rule.positions != ops::Warp::Positions::map);
    __builtin_assume((rule.filter == Filter::bytes) == (ops::is_same<Value, u8>));
  }
  return rule;
}

template <class Value, int Channels, class Rule>
PIXLANE_KERNEL gather(const GatherWork& work, const Rule& any_rule, const kernels::Patches& patches, int bytes) {
  using Pixel = typename Source<Value, Channels>::Pixel;
  extern __shared__ uint4 memory[];
  __shared__ ops::Area footprint;
  const Rule rule = narrowed<Value>(any_rule);
  const ops::Area own = patches.of(blockIdx.x);
  if (threadIdx.x == 0) footprint = rule.footprint(own);
  __syncthreads();
  const ops::Area area = footprint;
  if constexpr (ops::is_same<Rule, ops::Warp>) {
    if (bytes_of(area, sizeof(Pixel)) > bytes) return warp_tap_by_tap(work, any_rule, own);
  }
  const auto pitch = static_cast<int>(pitch_of(area, sizeof(Pixel)));
  auto* const pixels = reinterpret_cast<Pixel*>(memory);
  const SampleType type = work.source.planes.list[0].type;
  with_type_held_as<Value>(type, [&]<class T>(T) { load<T>(work.source, area, pixels, pitch); });
  __syncthreads();
  const Source<Value, Channels> source{pixels, area.left, area.top, pitch};
  const int x = own.left + threadIdx.x % patches.width;
  if (x >= own.right) return;
#pragma unroll 1
  for (int y = own.top + threadIdx.x / patches.width; y < own.bottom; y += threads / patches.width) {
    const float no_map[2] = {};
    Value pixel[max_channels];
    rule(source, x, y, no_map, pixel);
    store<ops::is_same<Rule, ops::Demosaic> ? 3 : Channels>(work.outputs, type, x, y, pixel);
  }
}

struct Patching {
  core::Size patch;
  int bytes = 0;  // 0 if no patch fits.
};

// The largest whose footprint fits, and of which there are enough to keep a GPU busy, or else one 16 rows high.
template <class Rule>
Patching patching_for(const Rule& rule, int pixel_bytes, const Launch& launch) {
  constexpr std::size_t enough_blocks = 512;
  const core::DefaultFloatMode mode;
  for (core::Size patch{64, 64}; patch.height >= 8;
       (patch.width > std::max(patch.height, kernels::warp_size) ? patch.width : patch.height) /= 2) {
    const core::Grid grid{core::whole(launch.group.size), patch.width, patch.height};
    if (grid.blocks() * launch.launcher.images() < enough_blocks && patch.height > 16) continue;
    // Patches are whole here, and have a little to spare, as a region's lie elsewhere.
    const auto bytes_for = [&](const Rect& block) {
      return bytes_of(ops::grown(rule.footprint(core::area_of({block.x, block.y, patch.width, patch.height})), 1, 1),
                      pixel_bytes);
    };
    const std::array<Rect, 9> typical = grid.typical_blocks();
    if (bytes_for(typical[typical.size() / 2]) > most_bytes) continue;
    i64 most = 0;
    for (const Rect& block : typical) most = std::max(most, bytes_for(block));
    return {patch, static_cast<int>(std::min<i64>(most, most_bytes))};
  }
  return {};
}

template <class Value, int Channels, class Rule>
bool start(const GatherWork& work, const Rule& rule, const Launch& launch) {
  const Patching patching = patching_for(rule, sizeof(Value) * Channels, launch);
  if (patching.bytes == 0) return false;
  const core::Grid grid{work.rect, patching.patch.width, patching.patch.height};
  const kernels::Patches patches{core::area_of(work.rect), grid.width, grid.height, static_cast<u32>(grid.columns())};
  launch_on<threads, gather<Value, Channels, Rule>>(launch.launcher,
                                                    {dim3(grid.blocks()), static_cast<std::size_t>(patching.bytes)},
                                                    work, rule, patches, patching.bytes);
  return true;
}

template <class Value, class Rule>
bool start_for_any_channels(const GatherWork& work, const Rule& rule, const Launch& launch) {
  return work.source.planes.count == 1 ? start<Value, 1>(work, rule, launch)
                                       : start<Value, max_channels>(work, rule, launch);
}

/// Launches one of them, if there is one for this gather and the footprints fit, and returns whether it did. All
/// samples must be aligned.
inline bool try_launch(const GatherWork& work, const Launch& launch) {
  const core::Node& node = launch.group.nodes[0];
  if (const auto* warp = node.gather_as<ops::Warp>(); warp != nullptr && warp->positions != ops::Warp::Positions::map) {
    return warp->filter == ops::Warp::Filter::bytes ? start_for_any_channels<u8>(work, *warp, launch)
                                                    : start_for_any_channels<float>(work, *warp, launch);
  }
  if (const auto* move = node.gather_as<ops::Move>()) {
    return work.source.planes.list[0].type == SampleType::u8 ? start_for_any_channels<u8>(work, *move, launch)
                                                             : start_for_any_channels<float>(work, *move, launch);
  }
  if (const auto* bilateral = node.gather_as<ops::Bilateral>())
    return start_for_any_channels<float>(work, *bilateral, launch);
  if (const auto* demosaic = node.gather_as<ops::Demosaic>()) return start<int, 1>(work, *demosaic, launch);
  if (const auto* ridges = node.gather_as<ops::Ridges>()) return start<u8, 1>(work, *ridges, launch);
  return false;
}

}  // namespace pixlane::gpu::staged
