// Rearranges rows by lists of byte shuffles.
#include "backends/cpu/kernels/gathers/picks.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/picks.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void shuffle_rows(const Picks::Range& range, const PickedRows& given, int in_first) {
  const PickedRows rows = given;  // A copy, which the stores below cannot change.
  const std::ptrdiff_t first = range.first;
  std::size_t turn = 0;
  for (const Picks::Shuffle& shuffle : range.shuffles) {
    const std::ptrdiff_t from = shuffle.from - in_first;
    const std::ptrdiff_t to = shuffle.to - first;
    __builtin_prefetch(given.upcoming[turn++ % picked_rows] + from, 0, 2);
#if HWY_TARGET != HWY_SCALAR
    const hn::FixedTag<std::uint8_t, Picks::width> d;
    const auto picks = hn::LoadU(d, shuffle.picks.data());
    for (int i = 0; i < picked_rows; ++i) {
      const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(rows.in[i] + from));
      hn::StoreU(hn::TableLookupBytesOr0(bytes, picks), d, reinterpret_cast<std::uint8_t*>(rows.out[i] + to));
    }
#else
    for (int i = 0; i < picked_rows; ++i) {
      for (int k = 0; k < Picks::width; ++k)
        rows.out[i][to + k] = shuffle.picks[k] < Picks::width ? rows.in[i][from + shuffle.picks[k]] : std::byte{0};
    }
#endif
  }
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

Picks::Picks(Target target, std::span<const int> sources, int row_bytes)
    : kernel_(PIXLANE_FOR_TARGET(target, shuffle_rows)) {
  constexpr std::uint8_t nothing = 0x80;
  const auto count = static_cast<int>(sources.size());
  for (int to = 0, end = 0; to < count; to = end) {
    int low = row_bytes;
    int high = -1;
    for (; end < std::min(to + width, count); ++end) {
      const int source = std::max(sources[end], ~sources[end]);
      if (std::max(high, source) - std::min(low, source) >= width) break;
      low = std::min(low, source);
      high = std::max(high, source);
    }
    Shuffle shuffle{{}, std::max(std::min(low, row_bytes - width), 0), to};
    shuffle.picks.fill(nothing);
    for (int i = to; i < end; ++i) {
      if (sources[i] >= 0) shuffle.picks[i - to] = static_cast<std::uint8_t>(sources[i] - shuffle.from);
    }
    shuffles_.push_back(shuffle);
  }
}

Picks::Range Picks::range(int first, int end) const {
  const std::span shuffles(std::ranges::upper_bound(shuffles_, first, {}, &Shuffle::to) - 1,
                           std::ranges::lower_bound(shuffles_, end, {}, &Shuffle::to));
  const auto [low, high] = std::ranges::minmax_element(shuffles, {}, &Shuffle::from);
  return {shuffles, first, low->from, high->from + width};
}

}  // namespace pixlane::cpu
#endif
