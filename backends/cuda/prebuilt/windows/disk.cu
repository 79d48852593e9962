// Extremes under a disk of any size, at a cost that grows with its diameter alone.
//
// A disk is a union of upright chords, which grow toward its centre. So each pixel keeps the extreme of a growing chord
// through itself, and an answer that spreads by one pixel to either side for each chord.
#include <vector>

#include "api/ops/window.hpp"
#include "backends/cuda/prebuilt/windows/lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
// A thread has this many neighbouring words in each of two rows, which share their loads.
constexpr int share = 8;
constexpr int warp_width = share * warp_size;
// Each chord spoils a column at both ends of a warp's, so a wide disk takes several passes.
constexpr int most_chords = 40;

// `margin` columns lie left of the rectangle.
template <class Words>
PIXLANE_KERNEL load_words(const Runs& runs, const BlockGrid& blocks, const Words& coding, const WordPlanes& planes,
                          int margin) {
  const BlockGrid::Place patch = blocks.own();
  const int x = patch.column * threads + static_cast<int>(threadIdx.x);
  const int y = patch.row * run_length;
  if (x < planes.width) planes.store(0, x, y, coding.load(runs, 0, x - margin + runs.window.width / 2, y));
}

struct Pass {
  struct State {
    u32* chords;  // Null before the first pass, and after the last.
    u32* answers;
  };

  WordPlanes samples;
  State from, to;
  const int* reaches;  // Up and down, of the chord before this pass and of each of its own.
  int chords;
  int height, radius;
  int first, end;  // The columns to store.

  [[nodiscard]] PIXLANE_FUNCTION int margin() const { return (chords + share - 1) / share * share; }
  [[nodiscard]] PIXLANE_FUNCTION int own_width() const { return warp_width - 2 * margin(); }
};

template <class Fold>
PIXLANE_KERNEL spread(const BlockGrid& blocks, const Pass& pass) {
  using Share = Run<u32, share>;
  const BlockGrid::Place patch = blocks.own();
  const int lane = threadIdx.x % warp_size;
  const int wanted = pass.first + patch.column * pass.own_width() - pass.margin() + lane * share;
  const int y = static_cast<int>(patch.row * warps + threadIdx.x / warp_size) * 2;
  if (y >= pass.height) return;
  const int x = min(max(wanted, 0), pass.samples.width - share);
  const auto load = [](const u32* place) {
    Share words;
    kernels::load_aligned<kernels::Space::readonly, 16, 0, share>(reinterpret_cast<const u8*>(place), words.at);
    return words;
  };
  const u32* const column = pass.samples.at(0, x, 0);
  const auto samples = [&](int dy) {
    return load(column + i64{min(y + pass.radius + dy, pass.samples.rows - 1)} * warp_size);
  };
  // Where this thread's words of a row are, in any plane of the state.
  const auto own = [&](int r) {
    return (i64{x / warp_size} * pass.height + min(y + r, pass.height - 1)) * warp_size + x % warp_size;
  };

  int reach = __ldg(pass.reaches);
  Share above = samples(-reach);
  Share below = samples(reach + 1);
  Share chords[2] = {above, below};
  Share answers[2] = {};
  PIXLANE_UNROLL
  for (int r = 0; r < 2 && pass.from.chords != nullptr; ++r) {
    chords[r] = load(pass.from.chords + own(r));
    answers[r] = load(pass.from.answers + own(r));
  }
#pragma unroll 1
  for (int chord = 1; chord <= pass.chords; ++chord) {
#pragma unroll 2
    for (const int goal = __ldg(pass.reaches + chord); reach < goal; ++reach) {
      const Share higher = samples(-reach - 1);
      const Share lower = samples(reach + 2);
      PIXLANE_UNROLL
      for (int i = 0; i < share; ++i) {
        chords[0].at[i] = Fold::join(chords[0].at[i], higher.at[i], below.at[i]);
        chords[1].at[i] = Fold::join(chords[1].at[i], above.at[i], lower.at[i]);
      }
      above = higher;
      below = lower;
    }
    PIXLANE_UNROLL
    for (int r = 0; r < 2; ++r) {
      const Share old = answers[r];
      const u32 left = __shfl_up_sync(all_lanes, old.at[share - 1], 1);
      const u32 right = __shfl_down_sync(all_lanes, old.at[0], 1);
      PIXLANE_UNROLL
      for (int i = 0; i < share; ++i)
        answers[r].at[i] =
            Fold::join(chords[r].at[i], i > 0 ? old.at[i - 1] : left, i + 1 < share ? old.at[i + 1] : right);
    }
  }
  if (lane * share < pass.margin() || lane * share >= warp_width - pass.margin() || wanted >= pass.end) return;
  const auto store = [](u32* place, const Share& words) {
    kernels::store_aligned<kernels::Space::global, share>(reinterpret_cast<u8*>(place), words.at);
  };
  PIXLANE_UNROLL
  for (int r = 0; r < 2 && y + r < pass.height; ++r) {
    if (pass.to.chords != nullptr) store(pass.to.chords + own(r), chords[r]);
    store(pass.to.answers + own(r), answers[r]);
  }
}

// The channels take turns with all of working memory but the results.
struct Layout {
  explicit Layout(const Windows& windows)
      : margin(core::round_up(windows.window.width / 2, share)),
        own_width(windows.type() == SampleType::f32 ? windows.rect.width : Coding<true>::width_of(windows.rect)),
        width(own_width + 2 * margin),
        chords(windows.window.width / 2 + 1),
        passes(core::divide_up(chords, most_chords)),
        states(std::min(passes - 1, 2)) {}

  int margin, own_width, width;
  int chords, passes, states;
};

std::size_t scratch_bytes(const Windows& windows, const core::Stencil& /*stencil*/) {
  const Layout layout(windows);
  return WordPlanes::bytes(1, layout.width, windows.rows()) +
         WordPlanes::bytes(windows.channels + 2 * layout.states, layout.width, windows.rect.height);
}

std::size_t constant_count(const core::Stencil& stencil) { return stencil.radius_x() + 2; }

// A 0, and then the reaches of the chords from the rim to the centre.
std::vector<u32> constants(const core::Stencil& stencil) {
  std::vector<u32> reaches{0};
  for (int dx = stencil.radius_x(); dx >= 0; --dx)
    reaches.push_back(ops::half_width(Shape::disk, stencil.radius_y(), stencil.radius_x(), dx));
  return reaches;
}

template <class Fold>
void run_with(const Windows& windows, const WindowLaunch& launch) {
  using Words = typename Fold::Words;
  const core::Stencil& stencil = launch.stencil;
  const auto* const reaches = reinterpret_cast<const int*>(launch.constants);
  const bool reversed = !std::get<core::Extremum>(stencil.filter).greatest;
  const Layout layout(windows);
  const int height = windows.rect.height;
  std::byte* memory = launch.scratch;
  const WordPlanes samples = WordPlanes::take(memory, 1, layout.width, windows.rows());
  const WordPlanes states = WordPlanes::take(memory, 2 * layout.states, layout.width, height);
  WordPlanes results = WordPlanes::take(memory, windows.channels, layout.width, height);
  for (int c = 0; c < windows.channels; ++c) {
    const BlockGrid runs(1, core::divide_up(samples.width, threads), core::divide_up(samples.rows, run_length));
    launch_on<threads, load_words<Words>>(launch.launcher, runs.grid(), Runs(windows.of_channel(c)), runs,
                                          Words::of(windows, reversed), samples, layout.margin);
    Pass pass{samples, {}, {}, reaches, 0, height, stencil.radius_y(), 0, samples.width};
    for (int left = layout.passes; left > 0; --left) {
      pass.reaches += pass.chords;
      pass.chords = core::divide_up(layout.chords - static_cast<int>(pass.reaches - reaches), left);
      pass.from = pass.to;
      if (left > 1) {
        const int state = left % 2 * 2;
        pass.to = {states.at(state, 0, 0), states.at(state + 1, 0, 0)};
      } else {
        pass.to = {nullptr, results.at(c, 0, 0)};
        pass.first = layout.margin;
        pass.end = layout.margin + layout.own_width;
      }
      const BlockGrid blocks(1, core::divide_up(pass.end - pass.first, pass.own_width()),
                             core::divide_up(height, 2 * warps));
      launch_on<threads, spread<Fold>>(launch.launcher, blocks.grid(), blocks, pass);
    }
  }
  results.shift = layout.margin;
  store_greatest(windows, results, reversed, launch.launcher);
}

void run(const Windows& windows, const WindowLaunch& launch) {
  windows.type() == SampleType::f32 ? run_with<Greatest<false>>(windows, launch)
                                    : run_with<Greatest<true>>(windows, launch);
}

}  // namespace

WindowMethod disk_extremes() { return {run, scratch_bytes, constants, constant_count}; }

}  // namespace pixlane::gpu
