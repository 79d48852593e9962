// Windows as folds of words. A word holds one sample or, so that each instruction does twice the work, two: one from
// the left half of the rectangle and one from the right. Passes along rows and down columns see the words as lines, of
// which each lane of a warp has one, and so share their code.
#pragma once

#include "backends/cuda/prebuilt/windows/runs.cuh"

namespace pixlane::gpu {

/// Words in working memory: a plane for each channel. Each lies in strips of a warp's width, so that a run's addresses
/// are constants apart.
struct WordPlanes {
  /// Takes them from `memory`, and moves that on.
  static WordPlanes take(std::byte*& memory, int channels, int width, int rows) {
    const WordPlanes planes{reinterpret_cast<u32*>(memory), core::round_up(width, warp_size), rows};
    memory += bytes(channels, width, rows);
    return planes;
  }
  static std::size_t bytes(int channels, int width, int rows) {
    return sizeof(u32) * channels * core::round_up(width, warp_size) * rows;
  }

  [[nodiscard]] PIXLANE_FUNCTION u32* at(int c, int x, int y) const {
    const u32 column = x + shift;
    const u32 strip = c * (static_cast<u32>(width) / warp_size) + column / warp_size;
    return words + (i64{strip} * rows + y) * warp_size + column % warp_size;
  }

  /// Rows beyond the plane come out as 0.
  PIXLANE_INLINE Run<u32> load(int c, int x, int y) const {
    const u32* const first = at(c, x, y);
    Run<u32> run{};
    each_within(-y, rows - y, [&](int k) { run.at[k] = __ldg(first + k * warp_size); });
    return run;
  }

  PIXLANE_INLINE void store(int c, int x, int y, const Run<u32>& run) const {
    auto* const first = reinterpret_cast<u8*>(at(c, x, y));
    each_within(-y, rows - y,
                [&](int k) { kernels::store<u32, kernels::Space::global>(first + 4 * k * warp_size, run.at[k]); });
  }

  u32* words;
  int width;
  int rows;
  int shift = 0;  ///< The columns before the one that counts as 0.
};

/// Samples as unsigned numbers in their own order or, with every bit flipped, in the reverse one.
template <bool Paired, bool Floats = false>
struct Coding {
  static constexpr bool paired = Paired;

  static int width_of(const Rect& rect) { return Paired ? core::divide_up(rect.width, 2) : rect.width; }
  static Coding of(const Windows& windows, bool reversed = false) {
    const u32 signs = windows.type() != SampleType::i16 ? 0 : (Paired ? 0x80008000U : 0x8000U);
    return {width_of(windows.rect), reversed ? ~signs : signs};
  }

  template <class... Rows>
  PIXLANE_INLINE Run<u32> load(const Runs& runs, int c, int x, int y, const Rows&... rows) const {
    Run<u32> run = runs.load(c, x, y, rows...);
    if constexpr (Paired) {
      const Run<u32> right = runs.load(c, x + width, y, rows...);
      PIXLANE_UNROLL
      for (int k = 0; k < run_length; ++k) run.at[k] += right.at[k] << 16;
    }
    PIXLANE_UNROLL
    for (u32& word : run.at) word = (Floats ? ops::ordinal(ops::float_from(word)) : word) ^ flip;
    return run;
  }

  PIXLANE_INLINE void store(const Runs& runs, int c, int x, int y, Run<u32> run, int count = run_length) const {
    PIXLANE_UNROLL
    for (u32& word : run.at) word = Floats ? ops::bits_of(ops::from_ordinal<float>(word ^ flip)) : word ^ flip;
    runs.store(c, x, y, run, count);
    if constexpr (Paired) {
      PIXLANE_UNROLL
      for (u32& word : run.at) word >>= 16;
      runs.store(c, x + width, y, run, count);
    }
  }

  int width;  ///< Of the results, in words.
  u32 flip;
};

/// The greatest of words, each half by itself if they are pairs.
template <bool Paired>
struct Greatest {
  using Words = Coding<Paired, !Paired>;
  using Total = u32;

  static PIXLANE_INLINE u32 widen(u32 word) { return word; }
  static PIXLANE_INLINE u32 join(u32 a, u32 b) { return Paired ? __vmaxu2(a, b) : max(a, b); }
  static PIXLANE_INLINE u32 join(u32 a, u32 b, u32 c) {
    return Paired ? __vimax3_u16x2(a, b, c) : __vimax3_u32(a, b, c);
  }
  static PIXLANE_INLINE u32 finish(u32 total) { return total; }
  static PIXLANE_INLINE u32 least(u32 a, u32 b, u32 c) {
    return Paired ? __vimin3_u16x2(a, b, c) : __vimin3_u32(a, b, c);
  }
};

/// Shared memory through which a warp turns runs down columns into runs along rows, and back.
struct Turntable {
  u32 words[warp_size][run_length + 1];
  Run<int> rows[warp_size / run_length];  ///< In the image.
};

/// 32 rows of an image as lines. All the lanes of a warp call these together.
template <class Words>
struct RowLines {
  PIXLANE_INLINE RowLines(const Runs& its_runs, const Words& its_coding, Turntable& its_table,
                          const BlockGrid::Place& place)
      : runs(its_runs), coding(its_coding), table(its_table), c(place.c), top(place.row * warp_size) {
    const int lane = threadIdx.x % warp_size;
    table.rows[lane / run_length].at[lane % run_length] = runs.row_for(top + lane);
    __syncwarp();
  }

  PIXLANE_INLINE Run<u32> load(int x) const {
    const int lane = threadIdx.x % warp_size;
    const int first = lane & run_length;
    Run<u32> run = coding.load(runs, c, x + lane % run_length, top + first, table.rows[lane / run_length]);
    __syncwarp();
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) table.words[first + k][lane % run_length] = run.at[k];
    __syncwarp();
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) run.at[k] = table.words[lane][k];
    return run;
  }

  /// Only the positions from `begin` to below `end`. It returns the lane's run down a column.
  PIXLANE_INLINE Run<u32> store(const WordPlanes& results, int x, Run<u32> run, int begin, int end) const {
    const int lane = threadIdx.x % warp_size;
    const int first = lane & run_length;
    __syncwarp();
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) table.words[lane][k] = run.at[k];
    __syncwarp();
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) run.at[k] = table.words[first + k][lane % run_length];
    x += lane % run_length;
    if (x >= begin && x < end) results.store(c, x, top + first, run);
    return run;
  }

  const Runs& runs;
  const Words& coding;
  Turntable& table;
  int c, top;
};

/// The windows of a pass along all the rows that `windows` hold.
inline Windows along_rows(Windows windows) {
  windows.rect = {windows.rect.x, windows.top(), windows.rect.width, windows.rows()};
  windows.window.height = 1;
  return windows;
}

/// Stores words of `Greatest` as they are.
void store_greatest(const Windows& windows, const WordPlanes& planes, bool reversed, Launcher& launcher);

}  // namespace pixlane::gpu
