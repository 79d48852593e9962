// The stencils' arithmetic on registers, and the loop that walks it down a strip. Every variant shares both.
//
// A thread computes `N` neighbouring samples of each row. A window's taps are `Step` samples apart, which is how
// interleaved channels stay apart. A window type has two steps: `across` turns the span of an input row that the
// thread's windows cover into `kept` values, and `down` turns the values of K + height - 1 rows into K output rows.
#pragma once

#include "api/ops/binary.hpp"
#include "api/ops/window.hpp"
#include "backends/cuda/kernels/words.cuh"

namespace pixlane::kernels {

/// A whole register for a sample, which spares the masks that narrower variables cost.
template <class T>
using Wide = decltype(+T{});

/// `Tap` is the type in which the window wants its samples.
template <class From, class To, class TapType, int Width, int Height>
struct WindowShape {
  using In = From;
  using Out = To;
  using Tap = TapType;
  static constexpr bool takes_words = false;
  static constexpr int width = Width, height = Height;
};

/// A span that is still packed, for a window that `takes_words`. It starts at the sample `First`.
template <int First>
struct PackedSpan {
  const u32* words;
};

/// Gives `use` the span of `Count` samples from the sample `First` of `words`, in the form that the window wants.
template <class Window, int First, int Count, class Use>
PIXLANE_INLINE void offer_span(const u32* words, const Use& use) {
  if constexpr (Window::takes_words) {
    use(PackedSpan<First>{words});
  } else {
    typename Window::Tap samples[Count];
    PIXLANE_UNROLL
    for (int i = 0; i < Count; ++i) samples[i] = unpack<typename Window::In, typename Window::Tap>(words, First + i);
    use(samples);
  }
}

template <class In, class Out, int Width, int Height>
struct SeparableWindow : WindowShape<In, Out, float, Width, Height> {
  using Value = float;
  template <int N, int Step>
  static constexpr int kept = N;
  float row_weights[Width], column_weights[Height];

  template <int N, int Step>
  PIXLANE_INLINE void across(const float* span, int /*x*/, Value* row) const {
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      row[i] = row_weights[0] * span[i];
      PIXLANE_UNROLL
      for (int tap = 1; tap < Width; ++tap) row[i] = multiply_add(row_weights[tap], span[i + tap * Step], row[i]);
    }
  }

  template <int N, int Step, int K, int Kept>
  PIXLANE_INLINE void down(const Value (*rows)[Kept], int /*y*/, Wide<Out> (*out)[N]) const {
    PIXLANE_UNROLL
    for (int i = 0; i < K * N; ++i) {
      float sum = column_weights[0] * rows[i / N][i % N];
      PIXLANE_UNROLL
      for (int tap = 1; tap < Height; ++tap) sum = multiply_add(column_weights[tap], rows[i / N + tap][i % N], sum);
      out[i / N][i % N] = round_to<Out>(sum);
    }
  }
};

/// `unsharp`. After its weighed values, a row keeps the samples themselves.
template <class T, int Width, int Height>
struct SharpeningWindow : SeparableWindow<T, float, Width, Height> {
  using Blur = SeparableWindow<T, float, Width, Height>;
  using Out = T;
  using Value = float;
  template <int N, int Step>
  static constexpr int kept = 2 * N;
  float amount;

  template <int N, int Step>
  PIXLANE_INLINE void across(const float* span, int x, Value* row) const {
    Blur::template across<N, Step>(span, x, row);
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) row[N + i] = span[i + Width / 2 * Step];
  }

  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[2 * N], int y, Wide<T> (*out)[N]) const {
    float blurred[K][N];
    Blur::template down<N, Step, K>(rows, y, blurred);
    PIXLANE_UNROLL
    for (int i = 0; i < K * N; ++i) {
      const float both[] = {rows[i / N + Height / 2][N + i % N], blurred[i / N][i % N]};
      float sharp = 0;
      Sharpen{{}, amount}(both, &sharp);
      out[i / N][i % N] = round_to<T>(sharp);
    }
  }
};

/// Bit i of `Low` and then of `High` says whether weight i is other than 0. Without any bit, the weights say that.
template <class In, class Out, int Width, int Height, u64 Low, u64 High>
struct DenseWindow : WindowShape<In, Out, float, Width, Height> {
  using Value = float;
  template <int N, int Step>
  static constexpr int kept = N + (Width - 1) * Step;
  float weights[Width * Height];

  template <int N, int Step>
  PIXLANE_INLINE void across(const float* span, int /*x*/, Value* row) const {
    PIXLANE_UNROLL
    for (int i = 0; i < kept<N, Step>; ++i) row[i] = span[i];
  }

  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[kept<N, Step>], int /*y*/, Wide<Out> (*out)[N]) const {
    PIXLANE_UNROLL
    for (int i = 0; i < K * N; ++i) {
      float sum = 0;
      PIXLANE_UNROLL
      for (int tap = 0; tap < Width * Height; ++tap) {
        if ((Low | High) == 0 ? weights[tap] != 0 : ((tap < 64 ? Low : High) >> tap % 64 & 1) != 0)
          sum = multiply_add(weights[tap], rows[i / N + tap / Width][i % N + tap % Width * Step], sum);
      }
      out[i / N][i % N] = round_to<Out>(sum);
    }
  }
};

/// Folds each of `Count` windows as a suffix of one block and a prefix of the next, in the order that `block_phase`
/// describes. `phase` is how far `in[0]` lies into its block, in samples; where order does not matter it is the
/// constant 0, and every choice below is made by the compiler.
template <int Count, int Size, int Step, class Value, class Combine>
PIXLANE_INLINE void slide(const Value* in, Value* out, int phase, const Combine& combine) {
  constexpr int period = Size * Step;
  constexpr int length = Count + period - Step;
  const auto place = [&](int i) { return phase + i % period - (phase + i % period >= period ? period : 0); };
  Value suffix[length];
  Value prefix[length];
  PIXLANE_UNROLL
  for (int i = length - 1; i >= 0; --i)
    suffix[i] = i + Step >= length || place(i) >= period - Step ? in[i] : combine(suffix[i + Step], in[i]);
  PIXLANE_UNROLL
  for (int i = 0; i < length; ++i) prefix[i] = i < Step || place(i) < Step ? in[i] : combine(prefix[i - Step], in[i]);
  PIXLANE_UNROLL
  for (int i = 0; i < Count; ++i) out[i] = place(i) < Step ? suffix[i] : combine(suffix[i], prefix[i + period - Step]);
}

/// Calls `fold(column, results)` on each of `Columns` columns, and `use(k, i, result)` on what comes out.
template <int Columns, int K, int Height, class Value, class Fold, class Use>
PIXLANE_INLINE void each_column(const Value (*rows)[Columns], const Fold& fold, const Use& use) {
  PIXLANE_UNROLL
  for (int i = 0; i < Columns; ++i) {
    Value column[K + Height - 1];
    Value results[K];
    PIXLANE_UNROLL
    for (int j = 0; j < K + Height - 1; ++j) column[j] = rows[j][i];
    fold(column, results);
    PIXLANE_UNROLL
    for (int k = 0; k < K; ++k) use(k, i, results[k]);
  }
}

struct Plus {
  template <class Value>
  PIXLANE_INLINE Value operator()(Value a, Value b) const {
    return a + b;
  }
};

template <int Width, int Height>
struct FloatBoxWindow : WindowShape<float, float, float, Width, Height> {
  using Value = float;
  template <int N, int Step>
  static constexpr int kept = N;
  float scale;

  template <int N, int Step>
  PIXLANE_INLINE void across(const float* span, int x, Value* row) const {
    slide<N, Width, Step>(span, row, block_phase(x - Width / 2 * Step, Width * Step), Plus{});
  }

  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[N], int y, float (*out)[N]) const {
    const int phase = block_phase(y - Height / 2, Height);
    each_column<N, K, Height>(
        rows, [&](const Value* in, Value* sums) { slide<K, Height, 1>(in, sums, phase, Plus{}); },
        [&](int k, int i, Value sum) { out[k][i] = sum * scale; });
  }
};

/// Integer sums are exact in any order, so each is the one before it, plus the sample that enters, less the one that
/// leaves.
template <int Count, int Size, int Step, class T>
PIXLANE_INLINE void running_sums(const T* in, int* out) {
  PIXLANE_UNROLL
  for (int i = 0; i < Count; ++i) {
    if (i < Step || Size <= 3) {
      out[i] = 0;
      PIXLANE_UNROLL
      for (int tap = 0; tap < Size; ++tap) out[i] += in[i + tap * Step];
    } else {
      out[i] = out[i - Step] + in[i + (Size - 1) * Step] - in[i - Step];
    }
  }
}

template <class T, int Width, int Height>
struct BoxWindow : WindowShape<T, T, Wide<T>, Width, Height> {
  using Value = int;
  template <int N, int Step>
  static constexpr int kept = N;
  static constexpr bool takes_words = is_same<T, u8>;
  Divisor divisor;

  /// A dot product adds up to four bytes at once, each with the sign that its byte of the second operand has.
  template <int N, int Step, int First>
  PIXLANE_INLINE void across(PackedSpan<First> span, int /*x*/, Value* row) const {
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) {
      const int first = First + i;
      const int last = first + (Width - 1) * Step;
      const bool running = i >= Step && Width * Step > 5;
      row[i] = running ? row[i - Step] : 0;
      PIXLANE_UNROLL
      for (int word = 0; word <= (First + N - 1 + (Width - 1) * Step) / 4; ++word) {
        u32 signs = 0;
        PIXLANE_UNROLL
        for (int at = 4 * word; at < 4 * word + 4; ++at) {
          if (running ? at == last : at >= first && at <= last && (at - first) % Step == 0) signs |= 1U << at % 4 * 8;
          if (running && at == first - Step) signs |= 0xFFU << at % 4 * 8;
        }
        if (signs != 0) asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(row[i]) : "r"(span.words[word]), "r"(signs));
      }
    }
  }

  template <int N, int Step>
  PIXLANE_INLINE void across(const Wide<T>* span, int /*x*/, Value* row) const {
    running_sums<N, Width, Step>(span, row);
  }

  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[N], int /*y*/, Wide<T> (*out)[N]) const {
    each_column<N, K, Height>(
        rows, [](const Value* in, Value* sums) { running_sums<K, Height, 1>(in, sums); },
        [&](int k, int i, Value sum) { out[k][i] = divisor.rounded(sum - lowest<T> * Width * Height) + lowest<T>; });
  }
};

template <bool Greatest>
struct Better {
  PIXLANE_INLINE int operator()(int a, int b) const { return Greatest ? max(a, b) : min(a, b); }
};

/// Three samples take one instruction on recent GPUs, so a window of three folds directly.
template <int Count, int Size, int Step, bool Greatest>
PIXLANE_INLINE void extremes(const int* in, int* out) {
  if constexpr (Size == 3) {
    PIXLANE_UNROLL
    for (int i = 0; i < Count; ++i)
      out[i] = Greatest ? __vimax3_s32(in[i], in[i + Step], in[i + 2 * Step])
                        : __vimin3_s32(in[i], in[i + Step], in[i + 2 * Step]);
  } else {
    slide<Count, Size, Step>(in, out, 0, Better<Greatest>{});
  }
}

template <class T, int Width, int Height, bool Greatest, Shape Kind>
struct ExtremumWindow : WindowShape<T, T, Wide<T>, Width, Height> {
  using Value = int;
  static constexpr bool separable = Kind == Shape::rect;
  template <int N, int Step>
  static constexpr int kept = separable ? N : N + (Width - 1) * Step;
  int unused;

  template <int N, int Step>
  PIXLANE_INLINE void across(const Wide<T>* span, int /*x*/, Value* row) const {
    Value keys[N + (Width - 1) * Step];
    PIXLANE_UNROLL
    for (int i = 0; i < N + (Width - 1) * Step; ++i) (separable ? keys : row)[i] = rank_key(span[i]);
    if constexpr (separable) extremes<N, Width, Step, Greatest>(keys, row);
  }

  template <int N, int Step, int K>
  PIXLANE_INLINE void down(const Value (*rows)[kept<N, Step>], int /*y*/, Wide<T> (*out)[N]) const {
    const auto use = [&](int k, int i, Value key) { out[k][i] = from_rank_key<Wide<T>>(key); };
    if constexpr (separable) {
      each_column<N, K, Height>(
          rows, [](const Value* in, Value* best) { extremes<K, Height, 1, Greatest>(in, best); }, use);
    } else {
      PIXLANE_UNROLL
      for (int k = 0; k < K; ++k) {
        Value best[N];
        fold_rows<N, Step, 0>(rows + k, best);
        PIXLANE_UNROLL
        for (int i = 0; i < N; ++i) use(k, i, best[i]);
      }
    }
  }

  template <int N, int Step, int Row>
  static PIXLANE_INLINE void fold_rows(const Value (*rows)[kept<N, Step>], Value* best) {
    constexpr int reach = half_width(Kind, Width / 2, Height / 2, Row - Height / 2);
    Value run[N];
    extremes<N, 2 * reach + 1, Step, Greatest>(rows[Row] + (Width / 2 - reach) * Step, run);
    PIXLANE_UNROLL
    for (int i = 0; i < N; ++i) best[i] = Row == 0 ? run[i] : Better<Greatest>{}(best[i], run[i]);
    if constexpr (Row + 1 < Height) fold_rows<N, Step, Row + 1>(rows, best);
  }
};

/// Computes the rows from `top` to `bottom`, `K` at a time, keeping the window's earlier rows in registers.
///
/// `source.template read<Count>(y, use)` calls `use(k, span)` for the input rows y + k. It must cope with rows that no
/// window needs. `sink(y, out)` takes `K` output rows, of which those from `bottom` on mean nothing.
template <int N, int Step, int K, class Window, class Source, class Sink>
PIXLANE_INLINE void walk(const Window& window, int x, int top, int bottom, const Source& source, const Sink& sink) {
  constexpr int past = Window::height - 1;
  constexpr int kept = Window::template kept<N, Step>;
  // A short window reads its first rows in one go. A tall one reuses the loop, which keeps its code small.
  constexpr int lead = past <= K ? 0 : (past + K - 1) / K * K;
  typename Window::Value rows[past + K][kept] = {};
  if constexpr (past > 0 && lead == 0) {
    source.template read<past>(top - past / 2,
                               [&](int k, auto span) { window.template across<N, Step>(span, x, rows[k]); });
  }
#pragma unroll 1
  for (int y = top - lead; y < bottom; y += K) {
    source.template read<K>(y + past / 2,
                            [&](int k, auto span) { window.template across<N, Step>(span, x, rows[past + k]); });
    if (lead == 0 || y >= top) {
      Wide<typename Window::Out> out[K][N];
      window.template down<N, Step, K>(rows, y, out);
      sink(y, out);
    }
    PIXLANE_UNROLL
    for (int i = 0; i < past * kept; ++i) rows[i / kept][i % kept] = rows[i / kept + K][i % kept];
  }
}

}  // namespace pixlane::kernels
