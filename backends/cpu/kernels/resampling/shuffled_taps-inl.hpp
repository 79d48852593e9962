// The pass along rows with few taps. Each block of a vector has four results, and shuffles their taps out of the row
// straight into the sums.
#if defined(PIXLANE_CPU_SHUFFLED_TAPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_SHUFFLED_TAPS_INL
#undef PIXLANE_CPU_SHUFFLED_TAPS_INL
#else
#define PIXLANE_CPU_SHUFFLED_TAPS_INL
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/resampling/picked_passes-inl.hpp"
#include "support/arithmetic.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

#if PIXLANE_HAS_VECTORS

/// A *term* is a word for each result: one tap of floats, or two of integers in its halves. A tap that a result lacks
/// has a weight of -0 and a sample of 0, which leave any sum as it is.
class ShuffledTaps {
 public:
  /// Results are computed from a multiple of this many samples.
  static constexpr int unit = word_lanes;

  template <class Weight>
  ShuffledTaps(const core::WeightTable<Weight>& table, int from, SampleType type, int channels)
      : sample_bytes_(size_of(type)), pixel_bytes_(channels * sample_bytes_) {
    const int term_taps = type == SampleType::f32 ? 1 : 2;
    const int terms = core::divide_up(std::ranges::max(table.taps, {}, &core::Taps::count).count, term_taps);
    const int samples = static_cast<int>(table.taps.size()) * channels;
    for (int first = 0; first < samples; first += word_lanes) {
      first_shuffle_.push_back(static_cast<int>(shuffles_.size()));
      for (int term = 0; term < terms; ++term) {
        std::array<Wanted, word_lanes> wanted;
        Term& weights = terms_.emplace_back();
        for (int lane = 0; lane < word_lanes; ++lane) {
          const int sample = std::min(first + lane, samples - 1);
          const core::Taps taps = table.taps[sample / channels];
          const int tap = std::min(term * term_taps, taps.count - 1);
          wanted[lane] = {(taps.first + tap) * pixel_bytes_ + sample % channels * sample_bytes_,
                          std::clamp(taps.count - term * term_taps, 0, term_taps)};
          weights.set(lane, table.of(sample / channels) + tap, wanted[lane].taps);
        }
        weights.shuffles = add_shuffles(wanted, from * pixel_bytes_);
      }
    }
    first_shuffle_.push_back(static_cast<int>(shuffles_.size()));
    terms_a_vector_ = terms;
    if constexpr (std::is_integral_v<Weight>) {
      weigh_ = &ShuffledTaps::weigh<FixedSum>;
    } else {
      weigh_ = with_sample_type(type, []<class T>() {
        return &ShuffledTaps::weigh<FloatSum<std::conditional_t<sizeof(T) == 1, ops::u16, T>>>;
      });
    }
  }

  /// The source pixels, first and end, that are read for the samples from `first` to `end`.
  [[nodiscard]] std::pair<int, int> columns(int first, int end) const {
    int low = INT32_MAX;
    int high = 0;
    for (int i = first_shuffle_[first / unit]; i < first_shuffle_[core::divide_up(end, unit)]; ++i) {
      low = std::min(low, std::ranges::min(shuffles_[i].from));
      high = std::max(high, std::ranges::max(shuffles_[i].from) + block_bytes);
    }
    return {low / pixel_bytes_, core::divide_up(high, pixel_bytes_)};
  }

  /// The rows start at the pixel `left`, and the results at the last multiple of `unit` up to `first`.
  void run(const PickedRows& rows, int left, int first, int end) const {
    (this->*weigh_)(rows, left * pixel_bytes_, first / unit, core::divide_up(end, unit));
  }

 private:
  static constexpr int block_bytes = 16;
  static constexpr int blocks = word_lanes / 4;

  struct Wanted {
    int first_byte;
    int taps;
  };

  struct Shuffle {
    std::array<std::uint8_t, 4 * word_lanes> picks;  // Bytes from where they are loaded.
    std::array<int, blocks> from;                    // For each block.
  };

  struct Term {
    // Floats for each of its taps, or the high and low bits of both.
    std::array<std::array<std::int32_t, word_lanes>, 2> weights;
    int shuffles;  // More than one where taps lie too far apart.

    void set(int lane, const float* own, int count) {
      for (int i = 0; i < 2; ++i) weights[i][lane] = std::bit_cast<std::int32_t>(i < count ? own[i] : -0.0F);
    }
    void set(int lane, const int* own, int count) {
      WeightPairs::Pair pair;
      for (int i = 0; i < count; ++i) pair.set(i, own[i]);
      weights[0][lane] = pair.high;
      weights[1][lane] = pair.low;
    }
  };

  struct FixedSum {
    PairSum sum;

    HWY_INLINE void start() { sum = PairSum::start<1>()[0]; }
    HWY_INLINE void add(WordVector taps, WordVector high, WordVector low) { sum.add(taps, high, low); }
    HWY_INLINE void store(std::byte* row, int x) const {
      const hn::Rebind<ops::u8, Words> d;
      hn::StoreU(hn::DemoteTo(d, sum.whole()), d, reinterpret_cast<ops::u8*>(row) + x);
    }
  };

  template <class T>
  struct FloatSum {
    FloatVector sum;

    HWY_INLINE void start() { sum = all(ops::FloatingPoint<float>::start); }
    HWY_INLINE void add(WordVector taps, WordVector first, WordVector second) {
      sum = multiply_add(hn::BitCast(Floats(), first), phase_of<T>(taps, 0), sum);
      if constexpr (!ops::is_float<T>) sum = multiply_add(hn::BitCast(Floats(), second), phase_of<T>(taps, 1), sum);
    }
    HWY_INLINE void store(std::byte* row, int x) const { hn::StoreU(sum, Floats(), reinterpret_cast<float*>(row) + x); }
  };

  // Gives the shuffle a block's lanes from `first` on, for as long as one load holds their taps, and returns where that
  // ends. No load goes past `row_bytes`, unless that is too few for one.
  int take_lanes(Shuffle& shuffle, const std::array<Wanted, word_lanes>& wanted, int block, int first,
                 int row_bytes) const {
    const int end = 4 * block + 4;
    int low = wanted[std::min(first, end - 1)].first_byte;
    int taken = first;
    for (int high = 0; taken < end; ++taken) {
      const Wanted& next = wanted[taken];
      high = std::max(high, next.first_byte + std::max(next.taps - 1, 0) * pixel_bytes_ + sample_bytes_);
      if (high - std::min(low, next.first_byte) > block_bytes) break;
      low = std::min(low, next.first_byte);
    }
    const int from = std::max(std::min(low, row_bytes - block_bytes), 0);
    shuffle.from[block] = from;
    for (int lane = first; lane < taken; ++lane) {
      for (int tap = 0; tap < wanted[lane].taps; ++tap) {
        std::uint8_t* picks = &shuffle.picks[4 * lane + 2 * tap];
        std::iota(picks, picks + sample_bytes_, wanted[lane].first_byte + tap * pixel_bytes_ - from);
      }
    }
    return taken;
  }

  // Returns how many it took.
  int add_shuffles(const std::array<Wanted, word_lanes>& wanted, int row_bytes) {
    constexpr std::uint8_t nothing = 0x80;
    std::array<int, blocks> next;
    for (int block = 0; block < blocks; ++block) next[block] = 4 * block;
    int count = 0;
    for (bool more = true; more; ++count) {
      Shuffle& shuffle = shuffles_.emplace_back();
      shuffle.picks.fill(nothing);
      more = false;
      for (int block = 0; block < blocks; ++block) {
        next[block] = take_lanes(shuffle, wanted, block, next[block], row_bytes);
        more |= next[block] < 4 * block + 4;
      }
    }
    return count;
  }

  template <class Sum>
  void weigh(const PickedRows& given, int left_byte, int first_vector, int end_vector) const {
    const PickedRows rows = given;  // A copy, which the stores below cannot change.
    const int terms = terms_a_vector_;
    const Shuffle* shuffle = &shuffles_[first_shuffle_[first_vector]];
    const Term* term = &terms_[first_vector * terms];
    for (int x = 0; x < (end_vector - first_vector) * word_lanes; x += word_lanes) {
      for (int block = 0; block < blocks; block += 2)
        for_picked_rows([&](int i) PIXLANE_INLINE {
          __builtin_prefetch(rows.upcoming[i] + (shuffle->from[block] - left_byte), 0, 2);
        });
      std::array<Sum, picked_rows> sums;
      for_picked_rows([&](int i) PIXLANE_INLINE { sums[i].start(); });
      for (const Term* end = term + terms; term < end; ++term) {
        std::array<WordVector, picked_rows> taps;
        for_picked_rows([&](int i) PIXLANE_INLINE { taps[i] = pick(*shuffle, rows.in[i] - left_byte); });
        for (const Shuffle* last = shuffle++ + term->shuffles; shuffle < last; ++shuffle)
          for_picked_rows([&](int i) PIXLANE_INLINE { taps[i] = taps[i] | pick(*shuffle, rows.in[i] - left_byte); });
        for_picked_rows([&](int i) PIXLANE_INLINE {
          sums[i].add(taps[i], load_words(term->weights[0].data()), load_words(term->weights[1].data()));
        });
      }
      for_picked_rows([&](int i) PIXLANE_INLINE { sums[i].store(rows.out[i], x); });
    }
  }

  static HWY_INLINE WordVector pick(const Shuffle& shuffle, const std::byte* row) {
    const WordVector bytes = load_blocks([&](int block) PIXLANE_INLINE { return row + shuffle.from[block]; });
    return hn::TableLookupBytesOr0(bytes, load_words(shuffle.picks.data()));
  }

  int sample_bytes_;
  int pixel_bytes_;
  int terms_a_vector_ = 0;
  std::vector<Term> terms_;
  std::vector<Shuffle> shuffles_;
  std::vector<int> first_shuffle_;  // For each vector of results, and for the end.
  void (ShuffledTaps::*weigh_)(const PickedRows&, int, int, int) const = nullptr;
};

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
