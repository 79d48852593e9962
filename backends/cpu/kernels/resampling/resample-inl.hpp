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

#include <array>
#include <cstdint>

#include "backends/cpu/kernels/resampling/pair_sums-inl.hpp"
#include "backends/cpu/kernels/resampling/weight_pairs.hpp"
#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

/// A word of each row of a band.
struct alignas(64) Column {
  std::int32_t words[band_rows];
};

#if PIXLANE_HAS_VECTORS

constexpr int column_vectors = band_rows / word_lanes;

/// Calls `put(word, lane, vector)` with at least the first `words` columns of a band, a vector of rows at a time.
template <class Put>
HWY_INLINE void to_columns(const std::byte* band, std::ptrdiff_t stride, int words, const Put& put) {
  for (int word = 0; word < words; word += 4) {
    for (int lane = 0; lane < band_rows; lane += word_lanes) {
      const auto row = [&](int k) PIXLANE_INLINE {
        return load_blocks([&](int block) PIXLANE_INLINE { return band + (lane + 4 * block + k) * stride + 4 * word; });
      };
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
    for (int k = 0; k < 4; ++k)
      store_blocks(rows[k], [&](int block) PIXLANE_INLINE { return band + (lane + 4 * block + k) * stride; });
  }
}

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
        for (int v = 0; v < column_vectors; ++v)
          packed[v] = hn::ShiftLeft<8>(packed[v]) | saturated<ops::u8>(sums[v].whole());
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

#endif

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
