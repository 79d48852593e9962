// What the prebuilt kernels for gathers share.
#pragma once

#include "backends/cuda/kernels/words.cuh"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {

/// A gather's source: any pixel, from device memory, with samples of any type held as floats.
struct AnySource {
  static constexpr int channels = max_channels;
  static constexpr bool staged = false;
  using Pixel = ops::Pixel<float, channels>;

  Channels planes;
  core::Size size;
  Border border;
  Pixel fills;

  __device__ const Pixel& fill() const { return fills; }
  /// These two give -1 for the fill.
  __device__ int column(int x) const { return kernels::near_index(x, size.width, border); }
  __device__ int row(int y) const { return kernels::near_index(y, size.height, border); }

  __device__ __noinline__ Pixel operator()(int x, int y) const {
    x = ops::source_index(x, size.width, border);
    y = ops::source_index(y, size.height, border);
    Pixel pixel = fills;
#pragma unroll
    for (int c = 0; c < channels; ++c) {
      if (c < planes.count && x >= 0 && y >= 0) pixel.samples[c] = read_any(planes.list[c], x, y);
    }
    return pixel;
  }
};

struct GatherWork {
  static GatherWork of(const NodePlaces& places, const Launch& launch) {
    const core::Node& node = launch.group.nodes[0];
    const core::Gather& own = *node.as<core::Gather>();
    GatherWork work{
        {Channels::loaded(places.source, launch), launch.program.planes[node.inputs[0]].size, own.border, {}},
        Channels::loaded(places.aligned, launch),
        Channels::stored(places.outputs, launch),
        launch.rect};
    std::ranges::copy(own.fills, work.source.fills.samples);
    return work;
  }

  AnySource source;
  Channels aligned, outputs;
  Rect rect;
};

/// One pixel, tap by tap.
template <class Rule>
__device__ __forceinline__ void gather_pixel(const GatherWork& work, const Rule& rule, int x, int y) {
  float aligned[2] = {};
  if (work.aligned.count > 0) aligned[0] = read_any(work.aligned.list[0], x, y);
  if (work.aligned.count > 1) aligned[1] = read_any(work.aligned.list[1], x, y);
  float pixel[max_channels] = {};
  rule(work.source, x, y, aligned, pixel);
#pragma unroll
  for (int c = 0; c < max_channels; ++c) {
    if (c < work.outputs.count && work.outputs.list[c].pixel_stride != 0)
      write_any(work.outputs.list[c], x, y, pixel[c]);
  }
}

}  // namespace pixlane::gpu
