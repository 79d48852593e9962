// Kernels for tile reductions. They read working memory only, and may run past the end of a row.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/tiles.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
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
void put(TileOutput output, int index, T sample) {
  std::memcpy(output.samples + index * output.stride, &sample, sizeof sample);
}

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

// The same search for as many tiles as a vector has lanes.
template <class T>
void select_by_lanes(const std::byte* const* rows, int first, int size, int height, u64 rank, Key<T>* keys,
                     TileOutput output) {
  const hn::ScalableTag<Key<T>> d;
  const auto lanes = static_cast<int>(hn::Lanes(d));
  const int count = size * height;
  for (int i = 0; i < count; ++i) {
    const T* __restrict column = reinterpret_cast<const T*>(rows[i / size]) + first * size + i % size;
    Key<T>* __restrict to = keys + i * lanes;
    for (int lane = 0; lane < lanes; ++lane)
      to[lane] = static_cast<Key<T>>(ops::ordinal(column[lane * size]) ^ top_bit<T>);
  }
  auto found = hn::Set(d, std::numeric_limits<Key<T>>::min());
  for (u32 bit = top_bit<T>; bit != 0; bit >>= 1) {
    const auto probe = found ^ hn::Set(d, static_cast<Key<T>>(bit));
    auto below = hn::Zero(d);
    for (int i = 0; i < count; ++i) below -= hn::VecFromMask(d, hn::Load(d, keys + i * lanes) < probe);
    found = hn::IfThenElse(below > hn::Set(d, static_cast<Key<T>>(rank)), found, probe);
  }
  hn::Store(found, d, keys);
  for (int lane = 0; lane < lanes; ++lane) put(output, first + lane, sample_of<T>(keys[lane]));
}

template <class T>
void select(const ops::Tile& tile, const std::byte* const* rows, int width, int height, std::byte* scratch,
            TileOutput output) {
  auto* keys = reinterpret_cast<Key<T>*>(scratch);
  const auto lanes = static_cast<int>(hn::Lanes(hn::ScalableTag<Key<T>>()));
  const int size = tile.size;
  const u64 rank = tile.rank(static_cast<u64>(size) * height);
  int index = 0;
  for (; tile.size <= largest_lane_tile && (index + lanes) * size <= width; index += lanes) {
    select_by_lanes<T>(rows, index, size, height, rank, keys, output);
  }
  for (; index * size < width; ++index) {
    const int columns = std::min(size, width - index * size);
    const u64 wanted = columns == size ? rank : tile.rank(static_cast<u64>(columns) * height);
    put(output, index, select_one<T>(rows, index * size, columns, height, wanted, keys));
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

template <class T, Statistic S>
using Column =
    std::conditional_t<S != Statistic::mean, ops::RankKey<T>, std::conditional_t<ops::is_float<T>, double, u64>>;

template <Statistic S, class Value>
HWY_INLINE Value combine(Value a, Value b) {
  if constexpr (S == Statistic::mean) return a + b;
  return S == Statistic::minimum ? ops::smaller(a, b) : ops::larger(a, b);
}

template <class T, Statistic S>
void add_row(const std::byte* row, int width, bool first, std::byte* columns) {
  const auto* __restrict samples = reinterpret_cast<const T*>(row);
  auto* __restrict results = reinterpret_cast<Column<T, S>*>(columns);
  const auto value = [](T sample) -> Column<T, S> {
    if constexpr (S != Statistic::mean)
      return ops::rank_key(sample);
    else if constexpr (ops::is_float<T>)
      return sample;
    else
      return ops::ordinal(sample);
  };
  if (first) {
    for (int i = 0; i < width; ++i) results[i] = value(samples[i]);
  } else {
    for (int i = 0; i < width; ++i) results[i] = combine<S>(results[i], value(samples[i]));
  }
}

template <class T, Statistic S>
void add_columns(const ops::Tile& tile, const std::byte* columns, int width, int remaining, int height,
                 TileTotal& total, TileOutput output) {
  using Value = Column<T, S>;
  const auto* results = reinterpret_cast<const Value*>(columns);
  for (int x = 0, index = 0; x < width; ++index) {
    const int end = x + std::min(tile.size - total.columns, width - x);
    Value value = total.columns == 0                ? (S == Statistic::mean ? 0 : results[x])
                  : std::is_floating_point_v<Value> ? static_cast<Value>(total.real)
                                                    : static_cast<Value>(total.whole);
    total.columns += end - x;
    for (; x < end; ++x) value = combine<S>(value, results[x]);
    if constexpr (std::is_floating_point_v<Value>)
      total.real = value;
    else
      total.whole = static_cast<u64>(value);
    if (total.columns < tile.size && x < remaining) return;
    const u64 count = static_cast<u64>(total.columns) * height;
    if constexpr (S != Statistic::mean)
      put(output, index, ops::from_rank_key<T>(value));
    else if constexpr (ops::is_float<T>)
      put(output, index, ops::mean_of_floats(value, count));
    else
      put(output, index, ops::mean_of_ordinals<T>(value, count));
    total = {};
  }
}

template <class T, Statistic S>
TileKernels by_columns() {
  return {nullptr, nullptr, add_row<T, S>, add_columns<T, S>};
}

TileKernels find_tiles(Statistic statistic, SampleType type) {
  return with_sample_type(type, [&]<class T>() -> TileKernels {
    if (statistic == Statistic::rank) return {select<T>, count_digits<T>, nullptr, nullptr};
    if (statistic == Statistic::mean) return by_columns<T, Statistic::mean>();
    return statistic == Statistic::minimum ? by_columns<T, Statistic::minimum>() : by_columns<T, Statistic::maximum>();
  });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

TileKernels tile_kernels(Target target, ops::Statistic statistic, SampleType type) {
  return PIXLANE_FOR_TARGET(target, find_tiles)(statistic, type);
}

}  // namespace pixlane::cpu
#endif
