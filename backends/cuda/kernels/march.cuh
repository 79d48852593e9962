// One stencil straight from device memory: a warp marches down a strip of columns, a chunk of each row to a lane.
//
// The strips cover only columns whose windows need no border, so their loop has no test on x. The few other columns,
// the margin, get a thread for each sample in blocks of their own.
#pragma once

#include "backends/cuda/kernels/windows.cuh"

namespace pixlane::kernels {

/// Where pixels and weights come from. The `shared` variant is the block kernel.
enum class Path { global, readonly, constant, texture, warp };

/// In place of a `ByteTable` for the results.
struct Unchanged {};

template <class Window, Path P, int N, int Step, int K, bool ConstantBorder>
class Marcher {
  using In = typename Window::In;
  using Out = typename Window::Out;
  using Tap = typename Window::Tap;
  static constexpr Space space = P == Path::global || P == Path::constant ? Space::global : Space::readonly;
  static constexpr int halo = Window::width / 2 * Step;
  static constexpr int span = N + 2 * halo;
  static constexpr int own_words = words_for<In, N>;
  static constexpr int halo_words = words_for<In, halo>;
  static constexpr int halo_chunks = (halo_words + own_words - 1) / own_words;
  // In the warp variant, the outer lanes only load what their neighbours need.
  static constexpr int spare_lanes = P == Path::warp ? halo_chunks : 0;

  // Turns the rows that a walk asks for into rows that exist.
  struct RowMap {
    const March& march;
    int top, bottom;  // The rows that the strip's windows hold.

    template <int Count>
    PIXLANE_INLINE void find(int y, int* rows, bool* filled) const {
      const bool plain = y >= max(top, 0) && y + Count <= min(bottom, march.height);
      PIXLANE_UNROLL
      for (int k = 0; k < Count; ++k) rows[k] = y + k, filled[k] = false;
      if (plain || (P == Path::texture && march.texture_border)) return;
      PIXLANE_UNROLL
      for (int k = 0; k < Count; ++k) {
        const int wanted = min(max(y + k, top), bottom - 1);
        filled[k] = ConstantBorder && (wanted < 0 || wanted >= march.height);
        rows[k] = near_index(wanted, march.height, ConstantBorder ? Border::replicate : march.border);
      }
    }
  };

  struct StripSource {
    const March::Plane& plane;
    RowMap map;
    int x;

    template <int Count, class Use>
    PIXLANE_INLINE void read(int y, const Use& use) const {
      int rows[Count];
      bool filled[Count];
      map.template find<Count>(y, rows, filled);
      constexpr int before = P == Path::texture ? halo_chunks * own_words : halo_words;
      u32 words[Count][own_words + 2 * before];
      if constexpr (P == Path::texture) {
        from_texture<Count>(rows, words);
      } else {
        from_memory<Count>(rows, words);
      }
      PIXLANE_UNROLL
      for (int k = 0; k < Count; ++k) {
        if constexpr (P == Path::warp) from_neighbours(words[k] + before);
        constexpr int first = before * 4 / static_cast<int>(sizeof(In)) - halo;
        if (filled[k]) fill_words<own_words + 2 * before, first>(words[k]);
        offer_span<Window, first, span>(words[k], [&](auto samples) { use(k, samples); });
      }
    }

    // The sample `First` is a whole number of pixels left of the thread's own first one.
    template <int Count, int First>
    PIXLANE_INLINE void fill_words(u32* words) const {
      constexpr int count = Count * 4 / sizeof(In);
      In samples[count];
      PIXLANE_UNROLL
      for (int i = 0; i < count; ++i)
        samples[i] = static_cast<In>(plane.fills[static_cast<u32>(x + (i + Step - First % Step) % Step) % Step]);
      pack<In, count>(samples, words);
    }

    template <int Count>
    PIXLANE_INLINE void from_memory(const int* rows, u32 (*words)[own_words + 2 * halo_words]) const {
      constexpr int before = P == Path::warp ? 0 : halo_words;
      constexpr int count = own_words + 2 * before;
      const u8* column = plane.input.origin + static_cast<i64>(x) * sizeof(In);
      const i64 stride = plane.input.row_stride;
      if (is_aligned(column, stride, widest_access<own_words>)) {
        PIXLANE_UNROLL
        for (int k = 0; k < Count; ++k)
          load_aligned<space, widest_access<own_words>, -before, count>(column + rows[k] * stride,
                                                                        words[k] + halo_words - before);
      } else {
        PIXLANE_UNROLL
        for (int k = 0; k < Count; ++k)
          load_unaligned<space, count>(column + rows[k] * stride - 4 * before, words[k] + halo_words - before);
      }
    }

    // A texel is a whole chunk.
    template <int Count>
    PIXLANE_INLINE void from_texture(const int* rows, u32 (*words)[own_words * (1 + 2 * halo_chunks)]) const {
      const int texel = (x - plane.input.held.left * Step) / N - halo_chunks;
      PIXLANE_UNROLL
      for (int i = 0; i < Count * (1 + 2 * halo_chunks); ++i) {
        const int k = i / (1 + 2 * halo_chunks);
        const int chunk = i % (1 + 2 * halo_chunks);
        const auto v = tex2D<uint4>(plane.wide_texture, texel + chunk, rows[k] - plane.input.held.top);
        const u32 parts[] = {v.x, v.y, v.z, v.w};
        PIXLANE_UNROLL
        for (int j = 0; j < own_words; ++j) words[k][chunk * own_words + j] = parts[j];
      }
    }

    static PIXLANE_INLINE void from_neighbours(u32* own) {
      PIXLANE_UNROLL
      for (int i = 0; i < halo_words; ++i) {
        own[-1 - i] = __shfl_up_sync(all_lanes, own[own_words - 1 - i % own_words], 1 + i / own_words);
        own[own_words + i] = __shfl_down_sync(all_lanes, own[i % own_words], 1 + i / own_words);
      }
    }
  };

  struct MarginSource {
    const March::Plane& plane;
    RowMap map;
    Tap fill;
    int columns[Window::width];  // In samples; -1 for the fill.
    bool unmapped;               // Whether the texture's address mode supplies the border.

    template <int Count, class Use>
    PIXLANE_INLINE void read(int y, const Use& use) const {
      int rows[Count];
      bool filled[Count];
      map.template find<Count>(y, rows, filled);
      const Surface& input = plane.input;
      PIXLANE_UNROLL
      for (int k = 0; k < Count; ++k) {
        Tap samples[Window::width];
        PIXLANE_UNROLL
        for (int i = 0; i < Window::width; ++i) {
          if (ConstantBorder && (filled[k] || (columns[i] < 0 && !unmapped))) {
            samples[i] = fill;
          } else if constexpr (P == Path::texture) {
            const u32 bits =
                tex2D<u32>(plane.narrow_texture, columns[i] - input.held.left * Step, rows[k] - input.held.top);
            samples[i] = unpack<In, Tap>(&bits, 0);
          } else {
            samples[i] =
                load<In, space>(input.origin + rows[k] * input.row_stride + static_cast<i64>(columns[i]) * sizeof(In));
          }
        }
        use(k, samples);
      }
    }
  };

  template <class Table>
  static PIXLANE_INLINE Wide<Out> looked_up(const Table& table, Wide<Out> result) {
    if constexpr (is_same<Table, Unchanged>) {
      return result;
    } else {
      return table.entries[result & 0xFF];
    }
  }

  static PIXLANE_INLINE RowMap rows_for(const March& march, int top, int bottom) {
    return {march, top - Window::height / 2, bottom + Window::height / 2};
  }

  template <class Table>
  static PIXLANE_INLINE void run_margin(const March& march, const March::Plane& plane, const Window& window,
                                        const Table& table) {
    const int left_columns = march.begin - march.rect.left;
    const u32 count = left_columns + march.rect.right - march.end;
    const u64 index = static_cast<u64>(blockIdx.x) * march_threads + threadIdx.x;
    const u64 strip = index / count;
    if (strip * margin_rows >= march.rect.bottom - march.rect.top) return;
    const auto column = static_cast<int>(index - strip * count);
    const int x = column < left_columns ? march.rect.left + column : march.end + column - left_columns;
    const int top = march.rect.top + static_cast<int>(strip) * margin_rows;
    const int bottom = min(top + margin_rows, march.rect.bottom);
    MarginSource source{plane,
                        rows_for(march, top, bottom),
                        static_cast<Tap>(plane.fills[x % Step]),
                        {},
                        P == Path::texture && Step == 1 && march.texture_border};
    PIXLANE_UNROLL
    for (int i = 0; i < Window::width; ++i) {
      const int wanted = x / Step + i - Window::width / 2;
      const int pixel = near_index(wanted, march.width, march.border);
      source.columns[i] = source.unmapped ? wanted : (pixel < 0 ? -1 : pixel * Step + x % Step);
    }
    constexpr int batch = Window::width > 9 ? 2 : 4;
    walk<1, 1, batch>(window, x / Step, top, bottom, source, [&](int y, const Wide<Out>(*out)[1]) {
      PIXLANE_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (y + k < bottom)
          store<Out, Space::global>(
              plane.output.origin + (y + k) * plane.output.row_stride + static_cast<i64>(x) * sizeof(Out),
              looked_up(table, out[k][0]));
      }
    });
  }

  template <class Table>
  static PIXLANE_INLINE void run_strip(const March& march, const March::Plane& plane, const Window& window,
                                       const Table& table) {
    const u32 warp = (blockIdx.x - march.margin_blocks) * (march_threads / warp_size) + threadIdx.x / warp_size;
    const u32 strip = warp / march.columns;
    const int top = march.rect.top + strip * march.rows;
    const int bottom = min(top + march.rows, march.rect.bottom);
    const int lane = threadIdx.x % warp_size;
    const int x =
        march.first +
        (static_cast<int>(warp - strip * march.columns) * (warp_size - 2 * spare_lanes) + lane - spare_lanes) * N;
    const bool writes = x >= march.begin && x < march.end && lane >= spare_lanes && lane < warp_size - spare_lanes;
    if (top >= bottom || (P != Path::warp && !writes)) return;
    const StripSource source{plane, rows_for(march, top, bottom),
                             min(max(x, march.begin - spare_lanes * N), march.end + (spare_lanes - 1) * N)};
    constexpr int count = words_for<Out, N>;
    u8* column = plane.output.origin + static_cast<i64>(x) * sizeof(Out);
    const i64 stride = plane.output.row_stride;
    walk<N, Step, K>(window, x, top, bottom, source, [&](int y, const Wide<Out>(*out)[N]) {
      u32 words[K][count];
      PIXLANE_UNROLL
      for (int k = 0; k < K; ++k) {
        Wide<Out> row[N];
        PIXLANE_UNROLL
        for (int i = 0; i < N; ++i) row[i] = looked_up(table, out[k][i]);
        pack<Out, N>(row, words[k]);
      }
      const int rows = writes ? bottom - y : 0;
      u8* to = column + y * stride;
      if (is_aligned(column, stride, widest_access<count>)) {
        PIXLANE_UNROLL
        for (int k = 0; k < K; ++k, to += stride) {
          if (k < rows) store_aligned<Space::global, count>(to, words[k]);
        }
      } else {
        PIXLANE_UNROLL
        for (int k = 0; k < K; ++k, to += stride) {
          if (k < rows) store_unaligned<count>(to, words[k]);
        }
      }
    });
  }

  template <class Table>
  static PIXLANE_INLINE void run_with(const March& march, const Window& window, const Table& table) {
    const March::Plane& plane = march.planes[blockIdx.y];
    if (blockIdx.x < march.margin_blocks) {
      run_margin(march, plane, window, table);
    } else {
      run_strip(march, plane, window, table);
    }
  }

 public:
  /// `argument` is in the constant bank, where an instruction reads a weight at no cost.
  template <class Table>
  static PIXLANE_INLINE void run(const March& march, const Window& argument, const Table& table) {
    if constexpr (P == Path::global || P == Path::readonly) {
      u32 words[sizeof(Window) / 4];
      load_aligned<space, 16, 0, sizeof(Window) / 4>(static_cast<const u8*>(march.window), words);
      Window window;
      memcpy(&window, words, sizeof window);
      run_with(march, window, table);
    } else {
      run_with(march, argument, table);
    }
  }
};

}  // namespace pixlane::kernels
