// Connected sets, by union-find on the runs of a mask that is packed into bits: within bands of rows, side by side, and
// then across their seams. Runs are numbered in reading order, and a set's root is its first.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "backends/cpu/executor/whole_kernel.hpp"
#include "support/large_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/objects/sets.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u32;
using ops::u64;
using ops::u8;
using Wanted = ops::Sets::Result;

HWY_INLINE u32 count_of(u64 bits) { return static_cast<u32>(hwy::PopCount(bits)); }

// How many of `starts` are at or before the lowest of `places`.
HWY_INLINE u32 count_through(u64 starts, u64 places) { return count_of(starts & (places ^ (places - 1))); }

// One row's words, from left to right.
struct Walk {
  u32 next;  // The first run that starts after the words before this one.
  u64 bits = 0;
  u64 follows = 0;  // The pixels whose left neighbour is set.
  u64 starts = 0;

  HWY_INLINE void take(u64 word) {
    next += count_of(starts);
    follows = word << 1 | bits >> (word_bits - 1);
    bits = word;
    starts = bits & ~follows;
  }
  // The last run that starts at or before the lowest of `places`.
  [[nodiscard]] HWY_INLINE u32 run_at(u64 places) const { return next + count_through(starts, places) - 1; }
};

// For each of eight pixels, how many runs have started at or before it.
[[maybe_unused]] constexpr auto starts_so_far = [] {
  std::array<std::array<u8, 8>, 256> table{};
  for (u32 starts = 0; starts < table.size(); ++starts) {
    for (u32 i = 0; i < 8; ++i) table[starts][i] = static_cast<u8>(std::popcount(starts & ((2U << i) - 1)));
  }
  return table;
}();

// `labels` starts with that of the last run before the word.
HWY_INLINE void paint_word(const Walk& word, const u32* labels, u32* out) {
#if PIXLANE_HAS_VECTORS
  const hn::CappedTag<u32, 8> d;
  constexpr int lanes = hn::MaxLanes(d);
  constexpr u32 all_lanes = (1U << lanes) - 1;
  for (int x = 0; x < word_bits; x += lanes) {
    const u32 starts = word.starts >> x & all_lanes;
    const auto bits = static_cast<u8>(word.bits >> x);
    const auto runs = hn::PromoteTo(d, hn::LoadU(hn::Rebind<u8, decltype(d)>(), starts_so_far[starts].data()));
    const auto found = hn::TableLookupLanes(hn::LoadU(d, labels), hn::IndicesFromVec(d, runs));
    hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(d, std::array<u8, 8>{bits}.data()), found), d, out + x);
    labels += count_of(starts);
  }
#else
  for (int x = 0; x < word_bits; ++x) {
    labels += word.starts >> x & 1;
    out[x] = (word.bits >> x & 1) != 0 ? *labels : 0;
  }
#endif
}

class SetsKernel final : public WholeKernel {
 public:
  explicit SetsKernel(const KernelSetup& setup)
      : WholeKernel(setup, (piece / 2 + 1) * sizeof(u32)),
        sets_(*setup.group.nodes[0].as<ops::Sets>()),
        pitch_(size_.width / word_bits + 1),
        most_in_row_((size_.width + 1) / 2) {}

  [[nodiscard]] std::size_t own_memory() const override {
    return size_.height * (pitch_ * sizeof(u64) + (2 * most_in_row_ + 1) * sizeof(u32));
  }

 private:
  // The runs of a band of rows are numbered without gaps.
  struct Band {
    u32 first = 0;
    u32 end = 0;
    u32 roots = 0;
  };

  void run_image(const Turn& turn) override {
    bits_ = reinterpret_cast<u64*>(memory_.reserve(own_memory()));
    first_runs_ = reinterpret_cast<u32*>(bits_ + size_.height * pitch_);
    parents_ = first_runs_ + size_.height;
    values_ = parents_ + size_.height * most_in_row_;
    // One thread joins the seams, so there are few.
    const core::Grid grid = turn.bands(core::whole(size_), 2);
    bands_.resize(grid.blocks());
    turn.each_block(grid, [&](const Part& part) { bands_[part.rect.y / grid.height] = join_band(part); });
    join_seams(grid.height);
    if (sets_.result == Wanted::labels) number_roots(turn);
    turn.each_block(turn.bands(turn.parts.rect, 4), [&](const Part& part) {
      for (int y = part.rect.y; y < part.rect.bottom(); ++y) paint_row(part, y);
      flush();
    });
  }

  // Its last word has a pixel to spare, so every run ends within the row.
  [[nodiscard]] u64* row(int y) const { return bits_ + y * pitch_; }

  void pack(const Part& part, int y) const {
    u64* words = row(y);
    const u64 inverted = sets_.result == Wanted::filled ? ~u64{0} : 0;
    words[pitch_ - 1] = 0;
    each_piece({0, y, size_.width, 1}, [&](const Rect& own) HWY_ATTR {
      const u8* bytes = read<u8>(0, part, own);
      for (int x = 0; x < own.width; x += word_bits) *words++ = bits_above(bytes + x, own.width - x, 0) ^ inverted;
    });
    row(y)[pitch_ - 1] &= (u64{1} << size_.width % word_bits) - 1;
  }

  [[nodiscard]] HWY_INLINE u32 root_of(u32 run) const {
    while (parents_[run] != run) run = parents_[run] = parents_[parents_[run]];
    return run;
  }

  // Two runs that touch do so where the later one starts. These are the starts of the lower row's, and of the upper's.
  [[nodiscard]] HWY_INLINE u64 lower_contacts(const Walk& lower, const Walk& upper) const {
    return lower.starts & (sets_.diagonal ? upper.bits | upper.follows : upper.bits);
  }
  [[nodiscard]] HWY_INLINE u64 upper_contacts(const Walk& lower, const Walk& upper) const {
    return upper.starts & lower.follows & (sets_.diagonal ? ~u64{0} : lower.bits);
  }

  // Calls `join(run, upper run)` at each place that `contacts(lower, upper)` gives.
  template <class Contacts, class Join>
  HWY_INLINE void each_contact(int y, const Contacts& contacts, const Join& join) const {
    Walk lower{first_runs_[y]};
    Walk upper{first_runs_[y - 1]};
    const std::size_t pitch = pitch_;
    for (const u64 *word = row(y), *end = word + pitch; word != end; ++word) {
      lower.take(*word);
      upper.take(*(word - pitch));
      for (u64 rest = contacts(lower, upper); rest != 0; rest &= rest - 1) join(lower.run_at(rest), upper.run_at(rest));
    }
  }

  // It returns the run after the row's last. In one loop, the three steps would run out of registers.
  [[nodiscard]] HWY_NOINLINE u32 join_row(int y, bool has_upper) const {
    Walk all{first_runs_[y]};
    for (const u64 word : std::span(row(y), pitch_)) all.take(word);
    const u32 end = all.next + count_of(all.starts);
    u32* const parents = parents_;
    std::iota(parents + first_runs_[y], parents + end, first_runs_[y]);
    if (!has_upper || end == first_runs_[y]) return end;
    each_contact(
        y, [&](const Walk& lower, const Walk& upper) HWY_ATTR { return lower_contacts(lower, upper); },
        [&](u32 run, u32 above) { parents[run] = parents[above]; });
    each_contact(
        y, [&](const Walk& lower, const Walk& upper) HWY_ATTR { return upper_contacts(lower, upper); },
        [&](u32 run, u32 above) HWY_ATTR {
          // Three steps nearly always reach the root, and taking them blindly makes the rest predictable.
          const u32 one = root_of(parents[parents[parents[run]]]);
          const u32 other = root_of(parents[parents[parents[above]]]);
          parents[run] = std::min(one, other);
          parents[std::max(one, other)] = std::min(one, other);
        });
    return end;
  }

  void weigh_row(int y, u32 end) const {
    u32* weights = values_ + first_runs_[y];
    const u64* words = row(y);
    if (sets_.result != Wanted::large) {
      std::fill(weights, values_ + end, y == 0 || y == size_.height - 1 ? 1 : 0);
      if ((words[0] & 1) != 0) weights[0] = 1;
      if ((words[(size_.width - 1) / word_bits] >> (size_.width - 1) % word_bits & 1) != 0) values_[end - 1] = 1;
      return;
    }
    Walk walk{0};
    for (u32 i = 0, ended = 0; i < pitch_; ++i) {
      walk.take(words[i]);
      const auto column = [&](u64 places) { return i * word_bits + std::countr_zero(places); };
      u32 run = walk.next;
      for (u64 rest = walk.starts; rest != 0; rest &= rest - 1) weights[run++] = -column(rest);
      for (u64 rest = walk.follows & ~walk.bits; rest != 0; rest &= rest - 1) weights[ended++] += column(rest);
    }
  }

  // Afterwards each run's parent is its root within the band, and that has their weight.
  [[nodiscard]] Band join_band(const Part& part) const {
    const bool weighs = sets_.result != Wanted::labels;
    Band band{static_cast<u32>(part.rect.y * most_in_row_)};
    band.end = band.first;
    for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
      pack(part, y);
      first_runs_[y] = band.end;
      band.end = join_row(y, y > part.rect.y);
      if (weighs) weigh_row(y, band.end);
    }
    u32* const parents = parents_;
    for (u32 run = band.first; run < band.end; ++run) {
      const u32 root = parents[run] = parents[parents[run]];
      band.roots += root == run ? 1 : 0;
      if (weighs) values_[root] += root == run ? 0 : values_[run];
    }
    return band;
  }

  // Afterwards each run's parent's parent is its root.
  void join_seams(int band_height) {
    joined_.clear();
    joined_.reserve(2 * most_in_row_ * (bands_.size() - 1));
    for (int y = band_height; y < size_.height; y += band_height) {
      const auto contacts = [&](const Walk& lower, const Walk& upper)
                                HWY_ATTR { return lower_contacts(lower, upper) | upper_contacts(lower, upper); };
      each_contact(y, contacts, [&](u32 run, u32 above) HWY_ATTR {
        const auto [root, other] = std::minmax({root_of(run), root_of(above)});
        if (root == other) return;
        parents_[other] = root;
        if (sets_.result != Wanted::labels) values_[root] += values_[other];
        --bands_[other / most_in_row_ / band_height].roots;
        joined_.push_back(other);
      });
    }
    for (const u32 run : joined_) parents_[run] = root_of(run);
  }

  void number_roots(const Turn& turn) const {
    turn.workers.run(bands_.size(), [&](std::size_t index, int /*slot*/) {
      u32 label = 0;
      for (std::size_t earlier = 0; earlier < index; ++earlier) label += bands_[earlier].roots;
      const Band band = bands_[index];
      // Writing the latest root's label again takes no branch, and leaves the memory of the other runs alone.
      for (u32 run = band.first, latest = run; run < band.end; ++run) {
        const u32 is_root = parents_[run] == run ? 1 : 0;
        latest = std::max(latest, run * is_root);
        values_[latest] = label += is_root;
      }
    });
  }

  // Its set's label, or its weight.
  [[nodiscard]] HWY_INLINE u32 value_of(u32 run) const { return values_[parents_[parents_[run]]]; }

  void paint_labels(Walk walk, const u64* words, int count, u32* labels, u32* out) const {
    Walk ahead = walk;
    for (int i = 0; i < count; ++i) ahead.take(words[i]);
    // The first of `labels` is for a run that comes in from the left.
    const u32 first = walk.next + count_of(walk.starts);
    const u32 end = ahead.next + count_of(ahead.starts);
    labels[0] = walk.bits >> (word_bits - 1) != 0 ? value_of(first - 1) : 0;
    for (u32 run = first; run < end; ++run) labels[run - first + 1] = value_of(run);
    for (int i = 0; i < count; ++i, out += word_bits) {
      walk.take(words[i]);
      if (walk.bits != 0) {
        paint_word(walk, labels + (walk.next - first), out);
        continue;
      }
      const hn::ScalableTag<u32> d;
      for (int x = 0; x < word_bits; x += hn::MaxLanes(d)) hn::StoreU(hn::Zero(d), d, out + x);
    }
  }

  void paint_mask(Walk walk, const u64* words, int count, u8* out) const {
    for (int i = 0; i < count; ++i) {
      walk.take(words[i]);
      const u64 comes_in = walk.bits & walk.follows & 1;
      u32 run = walk.next - static_cast<u32>(comes_in);
      u64 marked = 0;
      for (u64 rest = walk.starts | comes_in; rest != 0; rest &= rest - 1)
        marked |= rest & -rest & -u64{sets_.marks(value_of(run++))};
      // A carry runs through each run whose start is marked.
      marked = ((walk.bits + marked) ^ walk.bits) & walk.bits;
      store_bits(sets_.result == Wanted::filled ? ~marked : marked, out + i * word_bits);
    }
  }

  void paint_row(const Part& part, int y) const {
    Walk walk{first_runs_[y]};
    each_piece({0, y, part.rect.right(), 1}, [&](const Rect& own) HWY_ATTR {
      const u64* words = row(y) + own.x / word_bits;
      const int count = core::divide_up(own.width, word_bits);
      const Rect wanted = core::intersect(own, part.rect);
      if (!wanted.empty() && sets_.result == Wanted::labels) {
        paint_labels(walk, words, count, reinterpret_cast<u32*>(spare(part)), results<u32>(part));
        write(part, wanted, results<u32>(part) + (wanted.x - own.x));
      } else if (!wanted.empty()) {
        paint_mask(walk, words, count, results<u8>(part));
        write(part, wanted, results<u8>(part) + (wanted.x - own.x));
      }
      for (int i = 0; i < count; ++i) walk.take(words[i]);
    });
  }

  ops::Sets sets_;
  std::size_t pitch_;  // In words.
  std::size_t most_in_row_;
  core::LargeBuffer memory_;
  u64* bits_ = nullptr;
  u32* first_runs_ = nullptr;  // Of each row.
  u32* parents_ = nullptr;
  u32* values_ = nullptr;
  std::vector<Band> bands_;
  std::vector<u32> joined_;  // The roots of bands that the seams have given a parent.
};

std::unique_ptr<GroupKernel> make_sets(const KernelSetup& setup) { return std::make_unique<SetsKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_sets_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_sets)(setup);
}

}  // namespace pixlane::cpu
#endif
