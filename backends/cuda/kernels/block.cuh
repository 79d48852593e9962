// The pieces of a fused group with stencils: a block takes a rectangle through passes in shared memory.
//
// Only the inputs and outputs of stencils are kept there, each with its halo. A row is `Width` samples long, of which
// `Margin` at each end are halo; every pass computes whole rows, and what it makes of the unneeded ends is never used.
// In every pass a warp's lanes touch neighbouring chunks of at most 16 bytes, which is free of bank conflicts.
#pragma once

#include "backends/cuda/kernels/point.cuh"
#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/kernels/windows.cuh"

namespace pixlane::kernels {

extern __shared__ uint4 block_memory[];

/// A plane in shared memory. Row 0 is the block's first; the halo above it has negative rows.
template <class T, int Width>
struct SharedPlane {
  int offset;  ///< Of row 0, in bytes.

  PIXLANE_INLINE u8* address(int column, int row) const {
    return reinterpret_cast<u8*>(block_memory) + (offset + (row * Width + column) * static_cast<int>(sizeof(T)));
  }
  PIXLANE_INLINE T& at(int column, int row) const { return *reinterpret_cast<T*>(address(column, row)); }

  template <int N>
  PIXLANE_INLINE Samples<T, N> get(int column, int row) const {
    Fetched<T, 1, N, 1> chunk;
    load_aligned<Space::shared, widest_access<chunk.count>, 0, chunk.count>(address(column, row), chunk.words[0]);
    return chunk.channel(0, 0);
  }

  template <int N, class Held>
  PIXLANE_INLINE void put(int column, int row, const Held (&samples)[N]) const {
    u32 words[words_for<T, N>];
    pack<T, N>(samples, words);
    store_aligned<Space::shared, words_for<T, N>>(address(column, row), words);
  }
};

/// An element of a short list of constants, without the local memory that indexing it would take.
template <int Count>
PIXLANE_INLINE int pick(const int (&values)[Count], int index) {
  int value = values[0];
  PIXLANE_UNROLL
  for (int i = 1; i < Count; ++i) value = index == i ? values[i] : value;
  return value;
}

/// How far beyond the block's own pixels a pass computes, and whether it goes on past the image's edge.
template <int X, int Y, bool Wraps>
struct Reach {
  static constexpr int x = X, y = Y;
  static constexpr bool wraps = Wraps;
};

template <int Width, int Margin, int OwnWidth, int OwnHeight, int Warps>
class Block {
 public:
  template <class T>
  using Plane = SharedPlane<T, Width>;

  explicit PIXLANE_INLINE Block(const Extent& extent) : extent_(extent) {
    const u32 row = blockIdx.x / extent.columns;
    own.left = extent.rect.left + (blockIdx.x - row * extent.columns) * OwnWidth;
    own.top = extent.rect.top + row * OwnHeight;
    own.right = min(own.left + OwnWidth, extent.rect.right);
    own.bottom = min(own.top + OwnHeight, extent.rect.bottom);
  }

  Area own;  ///< In the image's coordinates.

  PIXLANE_INLINE int image_x(int column) const { return own.left - Margin + column; }
  PIXLANE_INLINE int image_y(int row) const { return own.top + row; }

  /// Calls `body(column, row, end)` for chunks of `N` columns and batches of `Rows` rows; rows from `end` on are not
  /// wanted.
  template <int N, int Rows, class R, class Body>
  PIXLANE_INLINE void each_chunk(R reach, const Body& body) const {
    constexpr int across = Width / (warp_size * N);
    const Area area = needed(reach);
#pragma unroll 1
    for (int item = threadIdx.x / warp_size;; item += Warps) {
      const int row = area.top + item / across * Rows;
      const int column = (item % across * warp_size + threadIdx.x % warp_size) * N;
      if (row >= area.bottom) return;
      if (column + N > area.left && column < area.right) body(column, row, area.bottom);
    }
  }

  /// Gives a stencil's inputs their border, where the windows of the outputs within `reach` leave the image. `planes`
  /// are their offsets.
  template <class Window, class R, int Planes>
  PIXLANE_INLINE void extend(R reach, const int (&planes)[Planes], Border border, const float (&fills)[Planes]) const {
    constexpr int rx = Window::width / 2;
    constexpr int ry = Window::height / 2;
    const Area outputs = needed(reach);
    const Area image = whole_image();
    const Area inputs{outputs.left - rx, outputs.top - ry, outputs.right + rx, outputs.bottom + ry};
    if (inputs.left >= image.left && inputs.top >= image.top && inputs.right <= image.right &&
        inputs.bottom <= image.bottom)
      return;
    Extension<Planes> extension{inputs, image};
    PIXLANE_UNROLL
    for (int i = 0; i < Planes; ++i) extension.planes[i] = planes[i], extension.fills[i] = fills[i];
    extend_sides<typename Window::In>(extension, border);
    __syncthreads();
  }

  /// A warp walks down a strip of one plane at a time. `inputs` are the planes' offsets, and `emit(plane, column, row,
  /// samples)` takes each chunk of results.
  template <int N, int K, int Strips, class Window, class R, int Planes, class Emit>
  PIXLANE_INLINE void filter(R reach, const Window& window, const int (&inputs)[Planes], const Emit& emit) const {
    constexpr int across = Width / (warp_size * N);
    const Area area = needed(reach);
    const int rows = (area.bottom - area.top + Strips - 1) / Strips;
#pragma unroll 1
    for (int item = threadIdx.x / warp_size; item < Planes * across * Strips; item += Warps) {
      const int top = area.top + item / (Planes * across) * rows;
      const int bottom = min(top + rows, area.bottom);
      const int column = (item % across * warp_size + threadIdx.x % warp_size) * N;
      if (top >= bottom || column + N <= area.left || column >= area.right) continue;
      const int plane = item / across % Planes;
      const Source<Window, N> source{
          {pick(inputs, plane)}, column, top - Window::height / 2, bottom + Window::height / 2, own.top};
      walk<N, 1, K>(window, image_x(column), image_y(top), image_y(bottom), source, [&](int y, const auto* out) {
        PIXLANE_UNROLL
        for (int k = 0; k < K; ++k) {
          if (y - own.top + k < bottom) emit(plane, column, y - own.top + k, out[k]);
        }
      });
    }
  }

  /// Reduces the block's tiles of one plane into one channel of `output`. `counts` is the offset of the warps'
  /// counters.
  template <int Size, int Channels, class T>
  PIXLANE_INLINE void reduce(const Tile& tile, Plane<T> plane, const Surface& output, int channel, int counts) const {
    constexpr int team = Size <= largest_thread_tile ? 1 : warp_size;
    constexpr int across = OwnWidth / Size;
    for (int index = threadIdx.x / team; index < across * (OwnHeight / Size); index += Warps * warp_size / team) {
      const int left = index % across * Size;
      const int top = index / across * Size;
      const int width = min(Size, own.right - own.left - left);
      const int height = min(Size, own.bottom - own.top - top);
      if (width <= 0 || height <= 0) continue;
      const auto sample = [&](int x, int y) { return plane.at(Margin + left + x, top + y); };
      T result;
      if constexpr (team == 1) {
        result = reduce_by_thread<T>(tile, sample, width, height);
      } else {
        result = reduce_by_warp<T>(
            tile, sample, width, height,
            reinterpret_cast<u32*>(block_memory) + counts / 4 + threadIdx.x / warp_size * digit_values);
      }
      const i64 x = static_cast<i64>((own.left + left) / Size) * Channels + channel;
      if (threadIdx.x % team == 0)
        store<T, Space::global>(output.origin + (own.top + top) / Size * output.row_stride + x * sizeof(T), result);
    }
  }

 private:
  template <class Window, int N>
  struct Source {
    using In = typename Window::In;
    static constexpr int own_words = words_for<In, N>;
    // Whole chunks, since a narrower load at the same spacing would leave banks idle.
    static constexpr int before = (Window::width / 2 + N - 1) / N * own_words;
    Plane<In> plane;
    int column, top, bottom;
    int shift;  // The image's row at row 0.

    template <int Count, class Use>
    PIXLANE_INLINE void read(int y, const Use& use) const {
      PIXLANE_UNROLL
      for (int k = 0; k < Count; ++k) {
        u32 words[own_words + 2 * before];
        load_aligned<Space::shared, widest_access<own_words>, -before, own_words + 2 * before>(
            plane.address(column, min(max(y - shift + k, top), bottom - 1)), words);
        offer_span<Window, before / own_words * N - Window::width / 2, N + Window::width - 1>(
            words, [&](auto samples) { use(k, samples); });
      }
    }
  };

  // These areas are in the block's columns and rows.
  PIXLANE_INLINE Area whole_image() const {
    return {Margin - own.left, -own.top, Margin - own.left + extent_.width, extent_.height - own.top};
  }

  template <class R>
  PIXLANE_INLINE Area needed(R) const {
    const Area grown{Margin - R::x, -R::y, Margin + own.right - own.left + R::x, own.bottom - own.top + R::y};
    if constexpr (R::wraps) return grown;
    const Area image = whole_image();
    return {max(grown.left, image.left), max(grown.top, image.top), min(grown.right, image.right),
            min(grown.bottom, image.bottom)};
  }

  template <int Planes>
  struct Extension {
    Area inputs, image;
    int planes[Planes];
    float fills[Planes];
  };

  // A warp for each side, with its lanes along it. They read only inside the image and write only outside, so they need
  // no order.
  template <class T, int Planes>
  static __device__ __noinline__ void extend_sides(Extension<Planes> extension, Border border) {
    static_assert(Warps >= 4);
    const Area& image = extension.image;
    Area part = extension.inputs;
    const int side = threadIdx.x / warp_size;
    const int lane = threadIdx.x % warp_size;
    if (side >= 4) return;
    const bool is_tall = side < 2;
    if (!is_tall) part.left = max(part.left, image.left), part.right = min(part.right, image.right);
    if (side == 0) part.right = image.left;
    if (side == 1) part.left = image.right;
    if (side == 2) part.bottom = image.top;
    if (side == 3) part.top = image.bottom;
#pragma unroll 1
    for (int column = part.left + (is_tall ? 0 : lane); column < part.right; column += is_tall ? 1 : warp_size) {
      const int x = source_index(column - image.left, image.right - image.left, border);
#pragma unroll 1
      for (int row = part.top + (is_tall ? lane : 0); row < part.bottom; row += is_tall ? warp_size : 1) {
        const int y = source_index(row - image.top, image.bottom - image.top, border);
        PIXLANE_UNROLL
        for (int i = 0; i < Planes; ++i) {
          const Plane<T> plane{extension.planes[i]};
          plane.at(column, row) =
              x < 0 || y < 0 ? static_cast<T>(extension.fills[i]) : plane.at(x + image.left, y + image.top);
        }
      }
    }
  }

  const Extent& extent_;
};

}  // namespace pixlane::kernels
