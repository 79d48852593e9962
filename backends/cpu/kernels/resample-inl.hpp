// Resampling's passes on vectors. Highway includes this once for each target, hence the guard that toggles.
//
// Along a row, each result has weights of its own. So a band of rows is transposed first: a vector then holds one
// column, and a weight serves all its lanes, as it does going down.
#if defined(PIXLANE_CPU_RESAMPLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_RESAMPLE_INL
#undef PIXLANE_CPU_RESAMPLE_INL
#else
#define PIXLANE_CPU_RESAMPLE_INL
#endif

// The portable target, whose multiply-add rounds twice, takes plain loops instead.
#undef PIXLANE_HAS_VECTORS
#define PIXLANE_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

#include <array>
#include <cstdint>

#include "backends/cpu/kernels/rows-inl.hpp"
#include "backends/cpu/kernels/weight_pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

/// A word of each row of a band.
struct alignas(64) Column {
  std::int32_t words[band_rows];
};

#if PIXLANE_HAS_VECTORS

using Words = hn::ScalableTag<std::int32_t>;
using WordVector = hn::Vec<Words>;
constexpr int word_lanes = hn::MaxLanes(Words());
constexpr int column_vectors = band_rows / word_lanes;

// Each 16 bytes of these vectors belong to a row of their own, four rows after the last.
template <class D>
HWY_INLINE auto load_blocks(D d, const std::byte* first, std::ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, reinterpret_cast<const std::int32_t*>(first));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, first + hn::MaxLanes(half) * stride, stride),
                       load_blocks(half, first, stride));
  }
}

template <class D, class V>
HWY_INLINE void store_blocks(D d, V blocks, std::byte* first, std::ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(blocks, d, reinterpret_cast<std::int32_t*>(first));
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, blocks), first, stride);
    store_blocks(half, hn::UpperHalf(half, blocks), first + hn::MaxLanes(half) * stride, stride);
  }
}

HWY_INLINE std::array<WordVector, 4> transpose_blocks(WordVector a, WordVector b, WordVector c, WordVector e) {
  const Words d;
  const hn::Repartition<std::uint64_t, Words> pairs;
  const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(d, a, b));
  const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(d, a, b));
  const auto ce_low = hn::BitCast(pairs, hn::InterleaveLower(d, c, e));
  const auto ce_high = hn::BitCast(pairs, hn::InterleaveUpper(d, c, e));
  return {hn::BitCast(d, hn::InterleaveLower(pairs, ab_low, ce_low)),
          hn::BitCast(d, hn::InterleaveUpper(pairs, ab_low, ce_low)),
          hn::BitCast(d, hn::InterleaveLower(pairs, ab_high, ce_high)),
          hn::BitCast(d, hn::InterleaveUpper(pairs, ab_high, ce_high))};
}

/// Calls `put(word, lane, vector)` with at least the first `words` columns of a band, a vector of rows at a time.
template <class Put>
HWY_INLINE void to_columns(const std::byte* band, std::ptrdiff_t stride, int words, const Put& put) {
  for (int word = 0; word < words; word += 4) {
    for (int lane = 0; lane < band_rows; lane += word_lanes) {
      const auto row = [&](int k)
                           HWY_ATTR { return load_blocks(Words(), band + (lane + k) * stride + 4 * word, stride); };
      const std::array<WordVector, 4> columns = transpose_blocks(row(0), row(1), row(2), row(3));
      for (int k = 0; k < 4; ++k) put(word + k, lane, columns[k]);
    }
  }
}

/// The reverse, for four columns.
HWY_INLINE void to_rows(const Column* columns, std::byte* band, std::ptrdiff_t stride) {
  for (int lane = 0; lane < band_rows; lane += word_lanes) {
    const auto column = [&](int k) HWY_ATTR { return hn::Load(Words(), columns[k].words + lane); };
    const std::array<WordVector, 4> rows = transpose_blocks(column(0), column(1), column(2), column(3));
    for (int k = 0; k < 4; ++k) store_blocks(Words(), rows[k], band + (lane + k) * stride, stride);
  }
}

/// A sum in `ops::FixedPoint`, to which each word adds two 16-bit samples.
struct PairSum {
  WordVector high;
  WordVector low;

  template <int Count>
  static HWY_INLINE std::array<PairSum, Count> start() {
    std::array<PairSum, Count> sums;
    for (PairSum& sum : sums) sum = {hn::Zero(Words()), hn::Set(Words(), ops::FixedPoint::start)};
    return sums;
  }

  static HWY_INLINE WordVector products(WordVector a, WordVector b) {
    const hn::Repartition<std::int16_t, Words> halves;
    WordVector odd = hn::Zero(Words());
    const WordVector even =
        hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(halves, a), hn::BitCast(halves, b), hn::Zero(Words()), odd);
    return hn::RearrangeToOddPlusEven(even, odd);
  }

  HWY_INLINE void add(WordVector samples, WordVector high_weights, WordVector low_weights) {
    high = high + products(samples, high_weights);
    low = low + products(samples, low_weights);
  }

  [[nodiscard]] HWY_INLINE WordVector byte() const {
    const WordVector whole = hn::ShiftRight<ops::FixedPoint::bits>(hn::ShiftLeft<WeightPairs::low_bits>(high) + low);
    return hn::Min(hn::Max(whole, hn::Zero(Words())), hn::Set(Words(), 255));
  }
};

/// What a pass along a band's rows works on. It may write up to 15 results too many.
struct Band {
  const std::byte* in;
  std::ptrdiff_t in_stride;
  int left, right;  ///< The columns in `in`. For bytes, `left` is even.
  Column* columns;
  std::byte* out;
  std::ptrdiff_t out_stride;
  int first, count;  ///< The results.
};

inline void weigh_across(const WeightPairs& table, const Band band) {
  const Words d;
  const hn::Repartition<std::uint8_t, Words> bytes;
  alignas(16) static constexpr std::uint8_t spread[2][16] = {
      {0, 128, 1, 128, 4, 128, 5, 128, 8, 128, 9, 128, 12, 128, 13, 128},
      {2, 128, 3, 128, 6, 128, 7, 128, 10, 128, 11, 128, 14, 128, 15, 128}};
  to_columns(
      band.in, band.in_stride, (band.right - band.left + 3) / 4, [&](int word, int lane, WordVector four) HWY_ATTR {
        for (int half = 0; half < 2; ++half)
          hn::Store(
              hn::BitCast(d, hn::TableLookupBytesOr0(hn::BitCast(bytes, four), hn::LoadDup128(bytes, spread[half]))), d,
              band.columns[2 * word + half].words + lane);
      });
  const core::Taps* const taps = table.taps.data();
  const WeightPairs::Pair* const weights = table.weights.data();
  const std::size_t stride = table.stride;
  for (int done = 0; done < band.count; done += 16) {
    Column results[4];
    for (int word = 0; word < 4; ++word) {
      std::array<WordVector, column_vectors> packed;
      packed.fill(hn::Zero(d));
      for (int k = 3; k >= 0; --k) {
        const int index = band.first + std::min(done + 4 * word + k, band.count - 1);
        const Column* column = band.columns + (taps[index].first - band.left / 2);
        const WeightPairs::Pair* pair = weights + index * stride;
        auto sums = PairSum::start<column_vectors>();
        for (const Column* end = column + taps[index].count; column < end; ++column, ++pair) {
          for (int v = 0; v < column_vectors; ++v)
            sums[v].add(hn::Load(d, column->words + v * word_lanes), hn::Set(d, pair->high), hn::Set(d, pair->low));
        }
        for (int v = 0; v < column_vectors; ++v) packed[v] = hn::ShiftLeft<8>(packed[v]) | sums[v].byte();
      }
      for (int v = 0; v < column_vectors; ++v) hn::Store(packed[v], d, results[word].words + v * word_lanes);
    }
    to_rows(results, band.out + done, band.out_stride);
  }
}

inline void weigh_across(const core::WeightTable<float>& table, const Band band) {
  const hn::Rebind<float, Words> d;
  to_columns(band.in, band.in_stride, band.right - band.left, [&](int word, int lane, WordVector column) HWY_ATTR {
    hn::Store(column, Words(), band.columns[word].words + lane);
  });
  for (int done = 0; done < band.count; done += 4) {
    Column results[4];
    for (int k = 0; k < 4; ++k) {
      const int index = band.first + std::min(done + k, band.count - 1);
      const Column* column = band.columns + (table.taps[index].first - band.left);
      const float* weight = table.of(index);
      std::array<hn::Vec<decltype(d)>, column_vectors> sums;
      sums.fill(hn::Set(d, ops::FloatingPoint<float>::start));
      for (const Column* end = column + table.taps[index].count; column < end; ++column, ++weight) {
        for (int v = 0; v < column_vectors; ++v)
          sums[v] = multiply_add(hn::Set(d, *weight), hn::BitCast(d, hn::Load(Words(), column->words + v * word_lanes)),
                                 sums[v]);
      }
      for (int v = 0; v < column_vectors; ++v)
        hn::Store(hn::BitCast(Words(), sums[v]), Words(), results[k].words + v * word_lanes);
    }
    to_rows(results, band.out + done * sizeof(float), band.out_stride);
  }
}

/// From floats to doubles.
inline void weigh_across(const core::WeightTable<double>& table, const Band band) {
  const hn::ScalableTag<double> d;
  constexpr int lanes = hn::MaxLanes(d);
  to_columns(band.in, band.in_stride, band.right - band.left, [&](int word, int lane, WordVector column) HWY_ATTR {
    hn::Store(column, Words(), band.columns[word].words + lane);
  });
  for (int done = 0; done < band.count; ++done) {
    const core::Taps taps = table.taps[band.first + done];
    const double* weights = table.of(band.first + done);
    std::array<hn::Vec<decltype(d)>, band_rows / lanes> sums;
    sums.fill(hn::Set(d, ops::FloatingPoint<double>::start));
    for (int tap = 0; tap < taps.count; ++tap) {
      for (int lane = 0; lane < band_rows; lane += lanes) {
        const auto bits =
            hn::Load(hn::Rebind<std::int32_t, decltype(d)>(), band.columns[taps.first + tap - band.left].words + lane);
        sums[lane / lanes] =
            hn::MulAdd(hn::Set(d, weights[tap]), hn::PromoteTo(d, hn::BitCast(hn::Rebind<float, decltype(d)>(), bits)),
                       sums[lane / lanes]);
      }
    }
    alignas(64) double results[band_rows];
    for (int lane = 0; lane < band_rows; lane += lanes) hn::Store(sums[lane / lanes], d, results + lane);
    for (int row = 0; row < band_rows; ++row)
      reinterpret_cast<double*>(band.out + row * band.out_stride)[done] = results[row];
  }
}

/// `rows` are those of one result's pairs, two for each. It may write a vector too much.
inline void weigh_down(const WeightPairs::Pair* weights, int pairs, const std::byte* const* rows, std::byte* out,
                       int count) {
  const Words d;
  const hn::Repartition<std::uint16_t, Words> halves;
  const hn::RebindToUnsigned<Words> unsigned_words;
  for (int x = 0; x < count; x += 4 * word_lanes) {
    auto sums = PairSum::start<4>();  // For each byte of a word.
    for (int i = 0; i < pairs; ++i) {
      const auto a = hn::LoadU(unsigned_words, reinterpret_cast<const std::uint32_t*>(rows[2 * i] + x));
      const auto b = hn::LoadU(unsigned_words, reinterpret_cast<const std::uint32_t*>(rows[2 * i + 1] + x));
      const std::array both{hn::OddEven(hn::BitCast(halves, hn::ShiftLeft<16>(b)), hn::BitCast(halves, a)),
                            hn::OddEven(hn::BitCast(halves, b), hn::BitCast(halves, hn::ShiftRight<16>(a)))};
      for (int k = 0; k < 4; ++k) {
        const auto samples = k % 2 == 0 ? both[k / 2] & hn::Set(halves, 0xFF) : hn::ShiftRight<8>(both[k / 2]);
        sums[k].add(hn::BitCast(d, samples), hn::Set(d, weights[i].high), hn::Set(d, weights[i].low));
      }
    }
    hn::StoreU(sums[0].byte() | hn::ShiftLeft<8>(sums[1].byte()) | hn::ShiftLeft<16>(sums[2].byte()) |
                   hn::ShiftLeft<24>(sums[3].byte()),
               d, reinterpret_cast<std::int32_t*>(out + x));
  }
}

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
