// Sums and extrema of rows, which boxes and morphology share. They may run up to a vector past the end of a row.
#if defined(PIXLANE_CPU_FOLDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_FOLDS_INL
#undef PIXLANE_CPU_FOLDS_INL
#else
#define PIXLANE_CPU_FOLDS_INL
#endif

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

/// Up to this many taps, folding them all is quicker than the methods whose cost does not grow.
constexpr int few_taps = 7;

template <class From, class To, class Function>
HWY_INLINE void transform(const From* __restrict in, To* __restrict out, int count, const Function function) {
  for (int i = 0; i < count; ++i) out[i] = function(in[i]);
}

template <int Parts, class Combine, class T, class Tap>
HWY_INLINE void fold_vectors(const Tap& tap, int taps, T* out, int x) {
  const hn::ScalableTag<T> d;
  constexpr int lanes = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, Parts> result;
  for (int k = 0; k < Parts; ++k) result[k] = hn::LoadU(d, tap(0) + x + k * lanes);
  for (int i = 1; i < taps; ++i) {
    const T* samples = tap(i) + x;
    for (int k = 0; k < Parts; ++k) result[k] = Combine::of(result[k], hn::LoadU(d, samples + k * lanes));
  }
  for (int k = 0; k < Parts; ++k) hn::StoreU(result[k], d, out + x + k * lanes);
}

/// Combines `taps` rows in order. `out` may be one of them, or start left of them in the same row. Meanwhile it asks
/// for the `upcoming` row, if there is one.
template <class Combine, class T>
HWY_NOINLINE void fold(const T* const* rows, int taps, T* out, int count, const T* upcoming = nullptr) {
  constexpr int lanes = hn::MaxLanes(hn::ScalableTag<T>());
  const auto tap = [rows](int i) { return rows[i]; };
  int x = 0;
  for (; PIXLANE_HAS_VECTORS && count - x > 3 * lanes; x += 4 * lanes) {
    if (upcoming != nullptr) ask_for<T, 4 * lanes>({reinterpret_cast<const std::byte*>(upcoming)}, 0, x);
    fold_vectors<4, Combine>(tap, taps, out, x);
  }
  for (; x < count; x += lanes) fold_vectors<1, Combine>(tap, taps, out, x);
}

/// Folds one or two rows; `second` may be null.
template <class Combine, class T>
void fold_pair(const T* first, const T* second, T* out, int count, const T* upcoming = nullptr) {
  fold<Combine>(std::array{first, second}.data(), second == nullptr ? 1 : 2, out, count, upcoming);
}

/// The window of row `y` as a suffix of one block of rows and a prefix of the next (van Herk; Gil and Werman): three
/// operations a sample at any height, in the order that `ops::block_phase` describes. The rows start `left` samples
/// before the task's, and the last `spare` rows of the state are left alone.
template <class Combine, class T>
void down_by_blocks(const RowTask& task, int y, int left, int spare, T* out, int count, const T* upcoming = nullptr) {
  const int size = stencil_of(task).window.height;
  const int first = y - size / 2;
  const int phase = ops::block_phase(first, size);
  const int split = first - phase + size;
  const bool starts = task.first_row && y == task.y;
  // A short image never gets to the later suffixes, so those share a row.
  const int kept = task.state.count - 2 - spare;
  const auto suffix = [&](int index) {
    return index < size ? task.state.at<T>(index < phase + kept ? index % kept : kept) : nullptr;
  };
  T* prefix = task.state.at<T>(kept + 1);
  if (starts || phase == 0) {
    for (int i = size - 1; i >= phase; --i)
      fold_pair<Combine, T>(task.window.at<T>(split - size + i) - left, suffix(i + 1), suffix(i), count);
  }
  for (int row = starts ? split : std::max(split, first + size - 1); row < first + size; ++row)
    fold_pair<Combine, T>(task.window.at<T>(row) - left, row == split ? nullptr : prefix, prefix, count);
  fold_pair<Combine, T>(suffix(phase), phase == 0 ? nullptr : prefix, out, count, upcoming);
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
