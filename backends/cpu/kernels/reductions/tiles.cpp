// Kernels for tile reductions. They read working memory only, and may run past the end of a row.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/tiles.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::Statistic;
using ops::u32;
using ops::u64;

// Tiles up to this size are too small to fill a vector, and take one lane each instead.
constexpr int largest_lane_tile = 8;

// Ranks compare ordinals with their top bit flipped, since every target compares signed integers.
template <class T>
using Key = hwy::SignedFromSize<sizeof(T)>;
template <class T>
constexpr u32 top_bit = 1U << (8 * sizeof(T) - 1);

template <class T>
T sample_of(Key<T> key) {
  return ops::from_ordinal<T>(static_cast<hwy::MakeUnsigned<Key<T>>>(key) ^ top_bit<T>);
}

template <class T, class D>
HWY_INLINE auto load_keys(D d, const T* samples) {
  const auto bits = hn::BitCast(d, hn::LoadU(hn::Rebind<T, D>(), samples));
  const auto highest = hn::Set(d, std::numeric_limits<Key<T>>::max());
  if constexpr (ops::is_float<T>) {
    return hn::IfThenElse((bits & highest) > hn::Set(d, int{ops::infinity_bits}), highest,
                          bits ^ (hn::BroadcastSignBit(bits) & highest));
  } else if constexpr (ops::lowest<T> == 0) {
    return bits ^ hn::Not(highest);
  } else {
    return bits;
  }
}

// Copies a tile's keys together, then finds the answer bit by bit from the top: a bit stays set if at most `rank`
// keys lie below the value so far. There is no branch on the data, so flat images take as long as noise.
template <class T>
T select_one(const std::byte* const* rows, int x, int width, int height, u64 rank, Key<T>* keys) {
  // Rows are copied in whole vectors, each row overwriting the excess of the last. Half vectors split fewer lines.
  const hn::CappedTag<Key<T>, 32 / sizeof(T)> narrow;
  for (int y = 0; y < height; ++y) {
    const T* row = reinterpret_cast<const T*>(rows[y]) + x;
    for (int i = 0; i < width; i += static_cast<int>(hn::Lanes(narrow)))
      hn::StoreU(load_keys(narrow, row + i), narrow, keys + y * width + i);
  }
  const hn::ScalableTag<Key<T>> d;
  constexpr int unroll = 4;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int count = width * height;
  for (int k = 0; k < unroll && count % (unroll * lanes) != 0; ++k)
    hn::StoreU(hn::Set(d, std::numeric_limits<Key<T>>::max()), d, keys + count + k * lanes);
  u32 found = 0;
  for (u32 bit = top_bit<T>; bit != 0; bit >>= 1) {
    const auto probe = hn::Set(d, static_cast<Key<T>>((found | bit) ^ top_bit<T>));
    u64 below = 0;
    for (const Key<T>* part = keys; part < keys + count; part += unroll * lanes) {
      for (int k = 0; k < unroll; ++k) below += hn::CountTrue(d, hn::Load(d, part + k * lanes) < probe);
    }
    found |= bit & -static_cast<u32>(below <= rank);
  }
  return ops::from_ordinal<T>(found);
}

// Deals a row of tiles' samples into `size` vectors. Compilers vectorise that where `Size` tells them the size.
template <int Size, class T>
void deal_keys(const T* __restrict row, int size, Key<T>* __restrict keys) {
  constexpr int lanes = hn::MaxLanes(hn::ScalableTag<Key<T>>());
  const auto deal = [&](int lane, int x, int step) HWY_ATTR {
    keys[x * lanes + lane] = static_cast<Key<T>>(ops::ordinal(row[lane * step + x]) ^ top_bit<T>);
  };
  if constexpr (Size == 0) {
    for (int x = 0; x < size; ++x) {
      for (int lane = 0; lane < lanes; ++lane) deal(lane, x, size);
    }
  } else {
    for (int lane = 0; lane < lanes; ++lane) {
      for (int x = 0; x < Size; ++x) deal(lane, x, Size);
    }
  }
}

// The same search for as many tiles as a vector has lanes.
template <class T>
void select_by_lanes(const std::byte* const* rows, int first, int size, int height, u64 rank, Key<T>* keys, T* out) {
  const hn::ScalableTag<Key<T>> d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int count = size * height;
  const auto deal = std::array{deal_keys<0, T>, deal_keys<0, T>, deal_keys<2, T>, deal_keys<3, T>,
                               deal_keys<4, T>}[size <= 4 ? size : 0];
  for (int y = 0; y < height; ++y)
    deal(reinterpret_cast<const T*>(rows[y]) + first * size, size, keys + y * size * lanes);
  auto found = hn::Set(d, std::numeric_limits<Key<T>>::min());
  const auto raise_to = [&](decltype(found) probe) PIXLANE_INLINE {
    auto below = hn::Zero(d);
    for (int i = 0; i < count; ++i) below -= hn::VecFromMask(d, hn::Load(d, keys + i * lanes) < probe);
    found = hn::IfThenElse(below > hn::Set(d, static_cast<Key<T>>(rank)), found, hn::Max(found, probe));
  };
  // Where a tile has no more keys than a key has bits, the keys themselves are tried.
  if (count <= 8 * static_cast<int>(sizeof(T))) {
    for (int i = 0; i < count; ++i) raise_to(hn::Load(d, keys + i * lanes));
  } else {
    for (u32 bit = top_bit<T>; bit != 0; bit >>= 1) raise_to(found ^ hn::Set(d, static_cast<Key<T>>(bit)));
  }
  hn::Store(found, d, keys);
  std::transform(keys, keys + lanes, out + first, [](Key<T> key) HWY_ATTR { return sample_of<T>(key); });
}

template <class T>
void select(const ops::Tile& tile, const std::byte* const* rows, int width, int height, std::byte* scratch,
            std::byte* results) {
  auto* out = reinterpret_cast<T*>(results);
  auto* keys = reinterpret_cast<Key<T>*>(scratch);
  const auto lanes = static_cast<int>(hn::Lanes(hn::ScalableTag<Key<T>>()));
  const int size = tile.size;
  const u64 rank = tile.rank(static_cast<u64>(size) * height);
  int index = 0;
  for (; tile.size <= largest_lane_tile && (index + lanes) * size <= width; index += lanes) {
    select_by_lanes<T>(rows, index, size, height, rank, keys, out);
  }
  for (; index * size < width; ++index) {
    const int columns = std::min(size, width - index * size);
    const u64 wanted = columns == size ? rank : tile.rank(static_cast<u64>(columns) * height);
    out[index] = select_one<T>(rows, index * size, columns, height, wanted, keys);
  }
}

template <class T>
void count_digits(const std::byte* row, int width, u32 prefix, int shift, u64* counts) {
  const auto* samples = reinterpret_cast<const T*>(row);
  for (int i = 0; i < width; ++i) {
    const u32 digits = ops::ordinal(samples[i]) >> shift;
    counts[i % digit_tables * 256 + (digits & 0xFF)] += digits >> 8 == prefix ? 1 : 0;
  }
}

template <Statistic S, class Value>
HWY_INLINE Value combine(Value a, Value b) {
  if constexpr (S == Statistic::mean) return a + b;
  return S == Statistic::minimum ? ops::smaller(a, b) : ops::larger(a, b);
}

// `Column` holds the result of a column of a tile: a rank key, or a sum.
template <class T, Statistic S, class Column>
void add_row(const std::byte* row, const std::byte* upcoming, int width, bool first, std::byte* columns) {
  const auto* __restrict samples = reinterpret_cast<const T*>(row);
  auto* __restrict results = reinterpret_cast<Column*>(columns);
  const auto value = [](T sample) -> Column {
    if constexpr (S != Statistic::mean)
      return ops::rank_key(sample);
    else if constexpr (ops::is_float<T>)
      return sample;
    else
      return ops::ordinal(sample);
  };
  constexpr int run = 256 / sizeof(T);
  for (int x = 0; x < width; x += run) {
    ask_for<T, run>({upcoming}, 0, x);
    const int end = std::min(x + run, width);
    if (first) {
      for (int i = x; i < end; ++i) results[i] = value(samples[i]);
    } else {
      for (int i = x; i < end; ++i) results[i] = combine<S>(results[i], value(samples[i]));
    }
  }
}

template <class T, Statistic S, class Value>
HWY_INLINE T result_of(Value value, u64 count) {
  if constexpr (S != Statistic::mean)
    return ops::from_rank_key<T>(value);
  else if constexpr (ops::is_float<T>)
    return ops::mean_of_floats(value, count);
  else
    return ops::mean_of_ordinals<T>(value, count);
}

// Each result is of `length` values, from the left. A sum of floats starts from 0, which a lone -0 does not survive.
template <Statistic S, class Column>
HWY_INLINE void fold_runs(int length, const Column* __restrict in, Column* __restrict out, int count) {
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    Column value = S == Statistic::mean ? Column{0} + in[i * length] : in[i * length];
    for (int k = 1; k < length; ++k) value = combine<S>(value, in[i * length + k]);
    out[i] = value;
  }
}

// Compilers vectorise runs of two to four, so those take out all such factors of the size.
template <class T, Statistic S, class Column>
void fold_tiles(int size, int height, std::byte* columns, int tiles, std::byte* spare, std::byte* results) {
  const int count = size * height;
  auto* values = reinterpret_cast<Column*>(columns);
  auto* folded = reinterpret_cast<Column*>(spare);
  for (; size > 1; std::swap(values, folded)) {
    if (size % 4 == 0) {
      fold_runs<S>(4, values, folded, tiles * (size /= 4));
    } else if (size % 3 == 0) {
      fold_runs<S>(3, values, folded, tiles * (size /= 3));
    } else if (size % 2 == 0) {
      fold_runs<S>(2, values, folded, tiles * (size /= 2));
    } else {
      fold_runs<S>(std::exchange(size, 1), values, folded, tiles);
    }
  }
  T* __restrict out = reinterpret_cast<T*>(results);
  if constexpr (S == Statistic::mean && !ops::is_float<T>) {
    // With half a unit more, a quotient is too far from a whole number for the product's error to matter.
    const double offset = std::floor(count / 2.0) + 0.5;
    const double inverse = 1.0 / count;
    for (int i = 0; i < tiles; ++i) out[i] = ops::from_ordinal<T>(static_cast<int>((values[i] + offset) * inverse));
  } else {
    for (int i = 0; i < tiles; ++i) out[i] = result_of<T, S>(values[i], count);
  }
}

template <class T, Statistic S, class Column>
void add_columns(int size, const std::byte* columns, int x, int width, int remaining, int height, TileTotal& total,
                 std::byte* out) {
  using Value = std::conditional_t<S == Statistic::mean && !ops::is_float<T>, u64, Column>;
  const auto* results = reinterpret_cast<const Column*>(columns);
  for (int index = x / size; x < width; ++index) {
    const int end = x + std::min(size - total.columns, width - x);
    Value value = total.columns == 0                ? (S == Statistic::mean ? 0 : results[x])
                  : std::is_floating_point_v<Value> ? static_cast<Value>(total.real)
                                                    : static_cast<Value>(total.whole);
    total.columns += end - x;
    for (; x < end; ++x) value = combine<S, Value>(value, results[x]);
    if constexpr (std::is_floating_point_v<Value>)
      total.real = value;
    else
      total.whole = static_cast<u64>(value);
    if (total.columns < size && x < remaining) return;
    reinterpret_cast<T*>(out)[index] = result_of<T, S>(value, static_cast<u64>(total.columns) * height);
    total = {};
  }
}

template <class T, Statistic S, class Column>
TileKernels by_columns(bool in_runs) {
  TileKernels kernels{.add_row = add_row<T, S, Column>, .add_columns = add_columns<T, S, Column>};
  if constexpr (!std::is_same_v<Column, u64>) kernels.fold_tiles = in_runs ? fold_tiles<T, S, Column> : nullptr;
  return kernels;
}

TileKernels find_tiles(const ops::Tile& tile, SampleType type) {
  // An int holds the sum of such a tile of 16-bit samples, and of such a column.
  constexpr int largest_in_runs = 128;
  constexpr int tallest_int_column = 1 << 15;
  // A sum of floats keeps its order only within one run.
  constexpr int longest_run = 4;
  const bool in_runs = tile.size <= largest_in_runs;
  return with_sample_type(type, [&]<class T>() -> TileKernels {
    using enum Statistic;
    if (tile.statistic == rank) return {.select = select<T>, .count_digits = count_digits<T>};
    if (tile.statistic == minimum) return by_columns<T, minimum, ops::RankKey<T>>(in_runs);
    if (tile.statistic == maximum) return by_columns<T, maximum, ops::RankKey<T>>(in_runs);
    if constexpr (ops::is_float<T>) {
      return by_columns<T, mean, double>(tile.size > 1 && tile.size <= longest_run);
    } else {
      return tile.size <= tallest_int_column ? by_columns<T, mean, int>(in_runs) : by_columns<T, mean, u64>(false);
    }
  });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

TileKernels tile_kernels(Target target, const ops::Tile& tile, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_tiles)(tile, type);
}

}  // namespace pixlane::cpu
#endif
