// A gather between point operations. A block loads its patch's footprint into shared memory, border and all; where
// that does not fit, it reads each tap from device memory.
//
// Generated code supplies three functions, here and in the other kernels that have a source:
// `source(Chunk<N, Rows>, x, y, take)` calls `take(r, planes)` with the source's chunk in each row y + r;
// `aligned(x, y)` is a chunk of the aligned planes; and `sink(x, y, wanted, planes)` finishes and stores a chunk.
#pragma once

#include "api/ops/gathers.hpp"
#include "backends/cuda/kernels/bilateral.cuh"
#include "backends/cuda/kernels/copy.cuh"
#include "backends/cuda/kernels/point.cuh"

namespace pixlane::kernels {

extern __shared__ uint4 gather_memory[];

/// A gather's source: any pixel, from device memory.
template <class T, int Channels, class Source>
struct Anywhere {
  static constexpr int channels = Channels;
  static constexpr bool staged = false;
  const Gathering& gathering;
  const Source& source;

  PIXLANE_INLINE Pixel<T, Channels> fill() const {
    Pixel<T, Channels> pixel;
    PIXLANE_UNROLL
    for (int c = 0; c < Channels; ++c) pixel.samples[c] = static_cast<T>(gathering.fills[c]);
    return pixel;
  }

  PIXLANE_INLINE Pixel<T, Channels> operator()(int x, int y) const {
    if (static_cast<u32>(x) >= gathering.width || static_cast<u32>(y) >= gathering.height) {
      if (gathering.border == Border::constant) return fill();
      x = far_index(x, gathering.width, gathering.border);
      y = far_index(y, gathering.height, gathering.border);
    }
    Pixel<T, Channels> pixel;
    source(Chunk<1, 1>{}, x, y, [&](int, const auto& found) {
      PIXLANE_UNROLL
      for (int c = 0; c < Channels; ++c) pixel.samples[c] = found.planes[c].values[0];
    });
    return pixel;
  }
};

/// A gather's source: the footprint in shared memory. A pixel's channels lie together, so that one load takes them.
template <class T, int Channels>
struct Staged {
  static constexpr int channels = Channels;
  static constexpr bool staged = true;
  static constexpr StagedShape shape{Channels, sizeof(T)};
  static constexpr int bytes = shape.pixel_bytes();
  static constexpr int slots = bytes / sizeof(T);
  u32 pitch;
  u32 origin;  ///< Where pixel (0, 0) would be.

  PIXLANE_INLINE u8* address(int x, int y) const {
    return reinterpret_cast<u8*>(gather_memory) + static_cast<int>(u32(y) * pitch + (u32(x) * bytes + origin));
  }
  PIXLANE_INLINE Pixel<T, Channels> fill() const { return {}; }

  PIXLANE_INLINE Pixel<T, Channels> operator()(int x, int y) const {
    Pixel<T, Channels> pixel;
    if constexpr (Channels == 1 || bytes < 4) {
      PIXLANE_UNROLL
      for (int c = 0; c < Channels; ++c) pixel.samples[c] = reinterpret_cast<const T*>(address(x, y))[c];
    } else {
      u32 words[bytes / 4];
      load_aligned<Space::shared, bytes, 0, bytes / 4>(address(x, y), words);
      PIXLANE_UNROLL
      for (int c = 0; c < Channels; ++c) pixel.samples[c] = unpack<T>(words, c);
    }
    return pixel;
  }

  template <int N>
  PIXLANE_INLINE void put(int x, int y, const Results<T, N, Channels>& chunk) const {
    T samples[N * slots];
    PIXLANE_UNROLL
    for (int i = 0; i < N * slots; ++i) samples[i] = chunk.planes[min(i % slots, Channels - 1)].values[i / slots];
    u32 words[N * bytes / 4];
    pack<T, N * slots>(samples, words);
    constexpr int unit = bytes > 4 ? bytes / 4 : 1;
    PIXLANE_UNROLL
    for (int i = 0; i < N * bytes / 4; i += unit) store_aligned<Space::shared, unit>(address(x, y) + 4 * i, words + i);
  }

  // A warp takes 8 chunks of 4 groups of rows, which the odd pitch and the odd group put in different banks.
  template <class Source>
  PIXLANE_INLINE void load(const Area& area, const Anywhere<T, Channels, Source>& anywhere) const {
    constexpr int n = shape.chunk();
    constexpr int rows = StagedShape::rows;
    const int lane = threadIdx.x % warp_size;
    const int across = (area.right - area.left + 8 * n - 1) / (8 * n);
    int column = threadIdx.x / warp_size;
#pragma unroll 1
    for (int top = area.top;; column += gather_threads / warp_size) {
      for (; column >= across; column -= across) top += 4 * rows;
      if (top >= area.bottom) return;
      const auto x_of = [&](int its_lane) { return area.left + (column * 8 + its_lane % 8) * n; };
      const auto y_of = [&](int its_lane) { return top + its_lane / 8 * rows; };
      const bool is_left =
          x_of(lane) < area.right && y_of(lane) < area.bottom && !load_chunks(x_of(lane), y_of(lane), anywhere);
      const u32 left = __ballot_sync(all_lanes, is_left);
      if (left == 0) continue;
      // Those at the image's edge go pixel by pixel, so the warp shares them out.
      const int share = warp_size / __popc(left);
      if (lane / share >= __popc(left)) continue;
      const int owner = __fns(left, 0, lane / share + 1);
#pragma unroll 1
      for (int i = lane % share; i < n * rows; i += share) {
        const int x = x_of(owner) + i % n;
        const int y = y_of(owner) + i / n;
        const Pixel<T, Channels> pixel = anywhere(x, y);
        PIXLANE_UNROLL
        for (int c = 0; c < Channels; ++c) reinterpret_cast<T*>(address(x, y))[c] = pixel.samples[c];
      }
    }
  }

  // One group of rows, unless it is at the image's edge.
  template <class Source>
  PIXLANE_INLINE bool load_chunks(int x, int y, const Anywhere<T, Channels, Source>& anywhere) const {
    constexpr int n = shape.chunk();
    constexpr int rows = StagedShape::rows;
    const Gathering& image = anywhere.gathering;
    if (x >= 0 && x + n <= image.width && y >= 0 && y + rows <= image.height) {
      anywhere.source(Chunk<n, rows>{}, x, y, [&](int r, const auto& chunk) { put(x, y + r, chunk); });
      return true;
    }
    if (image.border != Border::constant || (x + n > 0 && x < image.width && y + rows > 0 && y < image.height))
      return false;
    Results<T, n, Channels> fill;
    PIXLANE_UNROLL
    for (int c = 0; c < Channels; ++c) fill.planes[c] = Samples<T, n>::all(image.fills[c]);
    PIXLANE_UNROLL
    for (int r = 0; r < rows; ++r) put(x, y + r, fill);
    return true;
  }
};

template <class Rule>
PIXLANE_INLINE Area footprint_of(const Rule& rule, const Area& own) {
  return rule.footprint(own);
}

/// It takes as long as several pixels, so one thread finds it for all.
PIXLANE_INLINE Area footprint_of(const Warp& rule, const Area& own) {
  if (rule.positions == Warp::Positions::map) return rule.footprint(own);
  __shared__ Area found;
  if (threadIdx.x == 0) found = rule.footprint(own);
  __syncthreads();
  return found;
}

/// `In` planes of `T` give `Out` planes, `N` pixels to a thread.
template <class T, int In, int Out, int N>
struct Gatherer {
  // A warp takes 8 chunks of 4 rows.
  template <class Rule, class From, class Aligned, class Sink>
  static PIXLANE_INLINE void compute(const Gathering& gathering, const Area& own, const Rule& rule, const From& from,
                                     const Aligned& aligned, const Sink& sink) {
    const int lane = threadIdx.x % warp_size;
    const int warp = threadIdx.x / warp_size;
    // Wide pixels a chunk apart would share their banks, so there neighbouring lanes differ in their rows.
    constexpr bool rows_first = From::staged && Staged<T, In>::bytes >= 8;
    const int column = rows_first ? lane / 4 : lane % 8;
    const int row = rows_first ? lane % 4 : lane / 8;
    const int x = own.left + ((warp & ((1 << gathering.warps_shift) - 1)) * 8 + column) * N;
    if (x >= own.right) return;
#pragma unroll 1
    for (int y = own.top + (warp >> gathering.warps_shift) * 4 + row; y < own.bottom;
         y += gather_threads / 8 >> gathering.warps_shift) {
      auto further = aligned(x, y);
      Results<T, N, Out> made{};
      const auto pixel = [&](int i, int at, int to) {
        const auto& planes = further.planes;
        const decltype(+planes[0].values[0]) samples[] = {planes[0].values[at], planes[further.count - 1].values[at]};
        T out[4];
        rule(from, min(x + i, own.right - 1), y, samples, out);
        PIXLANE_UNROLL
        for (int c = 0; c < Out; ++c) made.planes[c].values[to] = out[c];
      };
      if constexpr (From::staged && is_same<Rule, Bilateral>) {
        filter_chunk(rule, from, x, y, made);
      } else if constexpr (From::staged) {
        PIXLANE_UNROLL
        for (int i = 0; i < N; ++i) pixel(i, i, i);
      } else {
        // One copy of the code serves every pixel, as the chunks move past it.
#pragma unroll 1
        for (int i = 0; i < N; ++i) {
          made.shift();
          pixel(i, 0, N - 1);
          further.shift();
        }
      }
      sink(x, y, own, made);
    }
  }

  template <class Rule, class Source, class Aligned, class Sink>
  static PIXLANE_INLINE void run(const Gathering& gathering, const Rule& rule, const Source& source,
                                 const Aligned& aligned, const Sink& sink) {
    const Area own = gathering.patches.of(blockIdx.x);
    const Anywhere<T, In, Source> anywhere{gathering, source};
    using Tile = Staged<T, In>;
    constexpr StagedShape shape = Tile::shape;
    const Area area = shape.aligned(footprint_of(rule, own));
    if (shape.bytes(area) > gathering.shared_bytes) return compute(gathering, own, rule, anywhere, aligned, sink);
    const auto pitch = static_cast<u32>(shape.pitch(area));
    const Tile staged{pitch, 0 - u32(area.top) * pitch - u32(area.left) * Tile::bytes};
    staged.load(area, anywhere);
    __syncthreads();
    compute(gathering, own, rule, staged, aligned, sink);
  }
};

}  // namespace pixlane::kernels
