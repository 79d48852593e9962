// Integer means, and extremes under a rectangle or a cross, at a cost that hardly depends on the window.
//
// A thread makes a run of windows. Each is a suffix of the run's first samples, a prefix of its last ones, and the
// middle that they all share. A team of warps with neighbouring runs shares the work of those middles. For
// a long window, the total of each run is made beforehand, so that a middle takes a sixteenth of the loads.
#include <type_traits>

#include "api/ops/window.hpp"
#include "backends/cuda/prebuilt/windows/lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int warps = 16;
constexpr int threads = warps * warp_size;
constexpr int block_length = warps * run_length;

// A fold has `Words`, and a `Total` that starts as 0, which `widen` makes of a word and `finish` turns back.
template <class Number>
struct Adding {
  using Total = Number;

  static PIXLANE_INLINE Total join(Total a, Total b) { return a + b; }
  static PIXLANE_INLINE Total join(Total a, Total b, Total c) { return a + b + c; }
};

// Along a row no sum outgrows its share of a word.
template <bool Paired>
struct RowSum : Adding<u32> {
  using Words = Coding<Paired>;

  static PIXLANE_INLINE u32 widen(u32 word) { return word; }
  static PIXLANE_INLINE u32 finish(u32 total) { return total; }
};

struct TwoSums {
  u32 low, high;

  PIXLANE_INLINE TwoSums operator+(TwoSums other) const { return {low + other.low, high + other.high}; }
  PIXLANE_INLINE TwoSums operator-(TwoSums other) const { return {low - other.low, high - other.high}; }
};

struct PairedMean : Adding<TwoSums> {
  using Words = Coding<true>;
  ops::Divisor divisor;

  // The high half is taken out of `low` only at the end.
  static PIXLANE_INLINE TwoSums widen(u32 word) { return {word, word >> 16}; }
  PIXLANE_INLINE u32 finish(TwoSums sums) const {
    return divisor.rounded(sums.low - (sums.high << 16)) + (divisor.rounded(sums.high) << 16);
  }
};

struct WideMean : Adding<u64> {
  using Words = Coding<false>;
  u32 area;
  float inverse;

  static PIXLANE_INLINE u64 widen(u32 word) { return word; }
  // Floats find the quotient to within one, and the remainder then fits an int.
  PIXLANE_INLINE u32 finish(u64 sum) const {
    sum += area / 2;
    const auto near = static_cast<u32>(static_cast<float>(sum) * inverse);
    const auto rest = static_cast<int>(static_cast<u32>(sum) - near * area);
    return near + (rest >= static_cast<int>(area) ? 1 : 0) - (rest < 0 ? 1 : 0);
  }
};

template <class Fold>
PIXLANE_INLINE auto total_of(const Run<u32>& run) {
  typename Fold::Total total{};
  PIXLANE_UNROLL
  for (int k = 0; k < run_length; k += 2) total = Fold::join(total, Fold::widen(run.at[k]), Fold::widen(run.at[k + 1]));
  return total;
}

// For windows that are no longer than a run.
template <class Fold>
PIXLANE_INLINE Run<u32> fold_short(const Fold& fold, int size, const Run<u32>& heads, const Run<u32>& next) {
  const auto at = [&](int k) { return Fold::widen(k < run_length ? heads.at[k] : next.at[k - run_length]); };
  Run<typename Fold::Total> totals;
  PIXLANE_UNROLL
  for (int k = 0; k < run_length; ++k) totals.at[k] = at(k);
  PIXLANE_UNROLL
  for (int tap = 1; tap < run_length - 1 && tap < size; tap += 2) {
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) totals.at[k] = Fold::join(totals.at[k], at(k + tap), at(k + tap + 1));
  }
  Run<u32> results;
  PIXLANE_UNROLL
  for (int k = 0; k < run_length; ++k) results.at[k] = fold.finish(totals.at[k]);
  return results;
}

// Makes the `count` windows of a line from the position `first` of a block's. The whole block calls it. `totals` is
// null, or the line's in a `WordPlanes`.
template <class Fold, class Load, class Store>
PIXLANE_INLINE void fold_line(const Fold& fold, int size, int first, int count, const u32* totals, const Load& load,
                              const Store& store) {
  using Total = typename Fold::Total;
  __shared__ Total shared[3][warps][warp_size];
  auto& [head_totals, middle_totals, tail_totals] = shared;
  const int lane = threadIdx.x % warp_size;
  const int warp = threadIdx.x / warp_size;
  const bool is_short = size <= run_length;
  // The team's first samples all come before any of its last ones.
  const int team = is_short ? 1 : min(1 << (31 - __clz((size - 1) / run_length)), warps);
  const int leader = warp & -team;
  const int own = first + warp * run_length;
  const int start = first + leader * run_length;

  Run<u32> heads{};
  Run<u32> tails{};
  if (start < count) {
    Total middle{};
    const int end = start + size - 1;
    int at = own + team * run_length;
#pragma unroll 1
    for (; totals != nullptr && at + run_length <= end; at += team * run_length)
      middle = Fold::join(middle, Fold::widen(__ldg(totals + at / run_length * warp_size)));
#pragma unroll 1
    for (; at < end; at += team * run_length) {
      Run<u32> run = load(at);
      PIXLANE_UNROLL
      for (int k = 1; k < run_length; ++k) run.at[k] = at + k < end ? run.at[k] : 0;
      middle = Fold::join(middle, total_of<Fold>(run));
    }
    heads = load(own);
    if (own < count && size > 1) tails = load(own + (is_short ? run_length : size - 1));
    if (is_short) return store(own, fold_short(fold, size, heads, tails));
    head_totals[warp][lane] = total_of<Fold>(heads);
    middle_totals[warp][lane] = middle;
    tail_totals[warp][lane] = total_of<Fold>(tails);
  }
  if (is_short) return;
  __syncthreads();
  if (own >= count) return;

  Total total{};
#pragma unroll 2
  for (int other = leader; other < leader + team; ++other) {
    total = Fold::join(total, middle_totals[other][lane]);
    if (other != warp) total = Fold::join(total, (other > warp ? head_totals : tail_totals)[other][lane]);
  }
  if constexpr (std::is_base_of_v<Adding<Total>, Fold>) {
    // A running sum takes fewer registers than the suffixes do.
    total = total + total_of<Fold>(heads);
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      total = total + Fold::widen(tails.at[k]);
      tails.at[k] = fold.finish(total);
      total = total - Fold::widen(heads.at[k]);
    }
  } else {
    Run<Total> suffixes;
    PIXLANE_UNROLL
    for (int k = run_length - 1; k >= 0; --k) suffixes.at[k] = total = Fold::join(total, Fold::widen(heads.at[k]));
    Total prefix{};
    PIXLANE_UNROLL
    for (int k = 0; k < run_length; ++k) {
      prefix = Fold::join(prefix, Fold::widen(tails.at[k]));
      tails.at[k] = fold.finish(Fold::join(suffixes.at[k], prefix));
    }
  }
  store(own, tails);
}

// What the pass along rows leaves. Totals that are not wanted have no words.
struct Folded {
  WordPlanes planes;
  WordPlanes row_totals;     // Of the samples. Its columns are the image's rows.
  WordPlanes column_totals;  // Of `planes`.
};

PIXLANE_INLINE u32* line_of(const WordPlanes& totals, int c, int line) {
  return totals.words != nullptr ? totals.at(c, line, 0) : nullptr;
}

template <class Fold, class Words = typename Fold::Words>
PIXLANE_KERNEL total_rows(const Runs& runs, const BlockGrid& blocks, const Words& coding, const WordPlanes& totals) {
  __shared__ Turntable tables[warps];
  const BlockGrid::Place patch = blocks.own();
  const int warp = threadIdx.x / warp_size;
  const RowLines<Words> lines(runs, coding, tables[warp], patch);
  if (const int run = patch.column * warps + warp; run < totals.rows)
    *totals.at(patch.c, lines.top + threadIdx.x % warp_size, run) = total_of<Fold>(lines.load(run * run_length));
}

template <class Fold, class Words = typename Fold::Words>
PIXLANE_KERNEL fold_rows(const Runs& runs, const BlockGrid& blocks, const Words& coding, const Folded& folded) {
  __shared__ Turntable tables[warps];
  const BlockGrid::Place patch = blocks.own();
  const int lane = threadIdx.x % warp_size;
  const RowLines<Words> lines(runs, coding, tables[threadIdx.x / warp_size], patch);
  fold_line(
      Fold{}, runs.window.width, patch.column * block_length, coding.width,
      line_of(folded.row_totals, patch.c, lines.top + lane), [&](int x) { return lines.load(x); },
      [&](int x, const Run<u32>& run) {
        const Run<u32> down = lines.store(folded.planes, x, run, 0, coding.width);
        const WordPlanes& totals = folded.column_totals;
        if (const int row = (lines.top + lane) / run_length; totals.words != nullptr && row < totals.rows)
          *totals.at(patch.c, x + lane % run_length, row) = total_of<Fold>(down);
      });
}

// For a cross it folds the image's own columns, and joins `planes` to the results.
template <class Fold, bool Cross, class Words = typename Fold::Words>
PIXLANE_KERNEL fold_columns(const Runs& runs, const Strips& strips, const Fold& fold, const Words& coding,
                            const WordPlanes& planes, const WordPlanes& totals) {
  const Strips::Place column = strips.own();
  const int x = min(column.x, coding.width - 1);
  fold_line(
      fold, runs.window.height, column.row * block_length, runs.rect.height, line_of(totals, column.c, x),
      [&](int y) {
        if constexpr (Cross) {
          __shared__ Run<int> lists[warps];
          Run<int>& rows = lists[threadIdx.x / warp_size];
          __syncwarp();
          if (const int lane = threadIdx.x % warp_size; lane < run_length) rows.at[lane] = runs.row_for(y + lane);
          __syncwarp();
          return coding.load(runs, column.c, x + runs.window.width / 2, y, rows);
        } else {
          return planes.load(column.c, x, y);
        }
      },
      [&](int y, Run<u32> run) {
        if constexpr (Cross) {
          const Run<u32> across = planes.load(column.c, x, y);
          PIXLANE_UNROLL
          for (int k = 0; k < run_length; ++k) run.at[k] = Fold::join(run.at[k], across.at[k]);
        }
        if (x == column.x) coding.store(runs, column.c, x, y, run);
      });
}

PIXLANE_KERNEL copy_runs(const Runs& runs, const Strips& strips) {
  const Strips::Place column = strips.own();
  const int y = static_cast<int>(column.row * block_length + threadIdx.x / warp_size * run_length);
  if (y < runs.rect.height) runs.store(column.c, column.x, y, runs.load(column.c, column.x, y));
}

bool is_paired(const Windows& windows, const core::Stencil& stencil) {
  if (!std::holds_alternative<core::Box>(stencil.filter)) return windows.type() != SampleType::f32;
  return windows.type() == SampleType::u8 && windows.window.width <= 0xFFFF / 0xFF &&
         core::has_narrow_sum(windows.window, windows.type());
}

// Where a `Folded` lies in working memory.
struct FoldedSizes {
  FoldedSizes(const Windows& windows, const core::Stencil& stencil)
      : channels(windows.channels),
        width(is_paired(windows, stencil) ? Coding<true>::width_of(windows.rect) : windows.rect.width),
        rows(stencil.separates() ? windows.rows() : windows.rect.height) {
    // These take a pass of their own.
    if (windows.window.width > 3 * block_length) row_runs = (width + windows.window.width - 1) / run_length;
    const i64 greatest = (i64{1} << 8 * size_of(windows.type())) - 1;
    const bool fits_word = !std::holds_alternative<core::Box>(stencil.filter) ||
                           (!is_paired(windows, stencil) && greatest * windows.window.width * run_length <= UINT_MAX);
    if (stencil.separates() && fits_word && windows.window.height > block_length + run_length)
      column_runs = rows / run_length;
  }

  [[nodiscard]] std::size_t bytes() const {
    return WordPlanes::bytes(channels, width, rows + column_runs) + WordPlanes::bytes(channels, rows, row_runs);
  }
  [[nodiscard]] Folded in(std::byte* memory) const {
    const auto take = [&](int columns, int count) {
      return count > 0 ? WordPlanes::take(memory, channels, columns, count) : WordPlanes{};
    };
    return {take(width, rows), take(rows, row_runs), take(width, column_runs)};
  }

  int channels, width, rows;
  int row_runs = 0, column_runs = 0;
};

template <class Fold, class Words>
Folded start_rows(const Windows& windows, const Words& coding, const WindowLaunch& launch) {
  const Folded folded = FoldedSizes(windows, launch.stencil).in(launch.scratch);
  Windows arms = windows;
  arms.window.height = 1;
  const Runs runs(launch.stencil.separates() ? along_rows(windows) : arms);
  const int bands = core::divide_up(folded.planes.rows, warp_size);
  if (folded.row_totals.words != nullptr) {
    const BlockGrid blocks(windows.channels, core::divide_up(folded.row_totals.rows, warps), bands);
    launch_on<threads, total_rows<Fold>>(launch.launcher, blocks.grid(), runs, blocks, coding, folded.row_totals);
  }
  const BlockGrid blocks(windows.channels, core::divide_up(coding.width, block_length), bands);
  launch_on<threads, fold_rows<Fold>, 2>(launch.launcher, blocks.grid(), runs, blocks, coding, folded);
  return folded;
}

template <bool Cross = false, class Fold, class Words>
void start_columns(const Windows& windows, const Fold& fold, const Words& coding, const Folded& folded,
                   Launcher& launcher) {
  const Strips strips(windows, coding.width, core::divide_up(windows.rect.height, block_length));
  launch_on<threads, fold_columns<Fold, Cross>, 2>(launcher, strips.grid(), Runs(windows), strips, fold, coding,
                                                   folded.planes, folded.column_totals);
}

template <class Mean>
void run_mean(const Windows& windows, const Mean& mean, const WindowLaunch& launch) {
  const auto coding = Mean::Words::of(windows);
  const Folded sums = start_rows<RowSum<Mean::Words::paired>>(windows, coding, launch);
  start_columns(windows, mean, coding, sums, launch.launcher);
}

template <class Fold>
void run_extremes(const Windows& windows, const core::Extremum& filter, const WindowLaunch& launch) {
  const auto coding = Fold::Words::of(windows, !filter.greatest);
  const Folded rows = start_rows<Fold>(windows, coding, launch);
  filter.shape == Shape::rect ? start_columns(windows, Fold{}, coding, rows, launch.launcher)
                              : start_columns<true>(windows, Fold{}, coding, rows, launch.launcher);
}

std::size_t scratch_bytes(const Windows& windows, const core::Stencil& stencil) {
  return FoldedSizes(windows, stencil).bytes();
}

void run(const Windows& windows, const WindowLaunch& launch) {
  const bool paired = is_paired(windows, launch.stencil);
  if (const auto* filter = std::get_if<core::Extremum>(&launch.stencil.filter)) {
    return paired ? run_extremes<Greatest<true>>(windows, *filter, launch)
                  : run_extremes<Greatest<false>>(windows, *filter, launch);
  }
  const u32 area = windows.window.width * windows.window.height;
  paired ? run_mean(windows, PairedMean{{}, ops::Divisor::of(area)}, launch)
         : run_mean(windows, WideMean{{}, area, 1.0F / static_cast<float>(area)}, launch);
}

}  // namespace

WindowMethod folds() { return {run, scratch_bytes}; }

void store_greatest(const Windows& windows, const WordPlanes& planes, bool reversed, Launcher& launcher) {
  Windows single = windows;
  single.window = {1, 1};
  const auto start = [&]<class Fold>(Fold fold) {
    start_columns(single, fold, Fold::Words::of(windows, reversed), {planes, {}, {}}, launcher);
  };
  windows.type() == SampleType::f32 ? start(Greatest<false>{}) : start(Greatest<true>{});
}

void copy_samples(const Windows& windows, Launcher& launcher) {
  const Strips strips(windows, windows.rect.width, core::divide_up(windows.rect.height, block_length));
  launch_on<threads, copy_runs>(launcher, strips.grid(), Runs(windows), strips);
}

}  // namespace pixlane::gpu
