// The steps of one row of a warp: finding its places, fetching the taps round them, and interpolating.
//
// Taps are fetched 16 bytes at a time, which is as many as lie side by side, and then transposed. That is quicker than
// gathering words, and serves all the channels of whole pixels.
#if defined(PIXLANE_CPU_WARP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CPU_WARP_INL
#undef PIXLANE_CPU_WARP_INL
#else
#define PIXLANE_CPU_WARP_INL
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "api/ops/warp.hpp"
#include "backends/cpu/executor/ports.hpp"
#include "backends/cpu/kernels/alpha.hpp"
#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {

using ops::Place;
using ops::Warp;

/// The places of a row of results.
struct Places {
  /// Wide enough for whole vectors and cache lines.
  static constexpr int width = 256;
  /// Within a footprint of this many pixels a side, a word holds a place's index and fraction.
  static constexpr int farthest = 1 << (31 - Place::bits);

  alignas(64) std::int32_t offsets[width];  ///< Of each first tap, in bytes.
  alignas(64) std::int32_t across[width];   ///< As `Warp::weight` gives them.
  alignas(64) std::int32_t down[width];
};

/// A row of results, and the loaded source.
struct WarpedRow {
  int x, y, count;
  const float* map_x;
  const float* map_y;
  int left, top, stride, pixel_bytes;
};

using Doubles = hn::ScalableTag<double>;
using DoubleVector = hn::Vec<Doubles>;
constexpr int double_lanes = hn::MaxLanes(Doubles());

HWY_INLINE DoubleVector multiply_add_doubles(DoubleVector a, DoubleVector b, DoubleVector c) {
#if PIXLANE_HAS_VECTORS
  return hn::MulAdd(a, b, c);
#else
  double lanes[3][double_lanes];
  hn::StoreU(a, Doubles(), lanes[0]);
  hn::StoreU(b, Doubles(), lanes[1]);
  hn::StoreU(c, Doubles(), lanes[2]);
  for (int i = 0; i < double_lanes; ++i) lanes[2][i] = ops::multiply_add_doubles(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(Doubles(), lanes[2]);
#endif
}

/// The low words of `Place::of`, for as many vectors of positions as fill one of words.
/// If `Dealt`, the two vectors take turns with pairs of them.
template <bool Dealt>
HWY_INLINE WordVector fixed_places(const std::array<DoubleVector, word_lanes / double_lanes>& positions) {
  const auto fixed = [&](int i) PIXLANE_INLINE { return positions[i] + hn::Set(Doubles(), 0x1.8p33); };
#if HWY_TARGET == HWY_AVX2
  if constexpr (Dealt)
    return WordVector{
        _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castpd_ps(fixed(0).raw), _mm256_castpd_ps(fixed(1).raw), 0x88))};
#endif
#if HWY_TARGET != HWY_SCALAR
  return hn::ConcatEven(Words(), hn::BitCast(Words(), fixed(1)), hn::BitCast(Words(), fixed(0)));
#else
  return hn::Set(Words(), static_cast<std::int32_t>(ops::bits_of_double(hn::GetLane(fixed(0)))));
#endif
}

template <Warp::Positions Positions>
void find_places(const Warp warp, const WarpedRow row, Places& places) {
  const Doubles d;
  const Words w;
  std::array<DoubleVector, 3> slopes;
  std::array<DoubleVector, 3> starts;
  for (int i = 0; i < 3; ++i) {
    slopes[i] = hn::Set(d, warp.matrix[i][0]);
    starts[i] = hn::Set(d, ops::multiply_add_doubles(warp.matrix[i][1], row.y, warp.matrix[i][2]));
  }
  const auto origin = [&](int first) PIXLANE_INLINE {
    const ops::u32 nearest = warp.filter == Warp::Filter::nearest ? 1U << (Place::bits - 1) : 0;
    return hn::Set(
        w, static_cast<std::int32_t>(
               (static_cast<ops::u32>(first + (warp.filter == Warp::Filter::cubic ? 1 : 0)) << Place::bits) - nearest));
  };
  const WordVector left = origin(row.left);
  const WordVector top = origin(row.top);
  const int kept_bits =
      warp.hardware ? Warp::texture_bits : (warp.filter == Warp::Filter::bytes ? Warp::byte_bits : Place::bits);
  const int unit = 1 << (Place::bits - kept_bits);
  const auto weight = [&](WordVector place) PIXLANE_INLINE {
    return ((place & hn::Set(w, (1 << Place::bits) - 1)) + hn::Set(w, unit / 2)) & hn::Set(w, -unit);
  };
  // That spares AVX2 the shuffles across blocks.
  constexpr bool dealt = HWY_TARGET == HWY_AVX2 && Positions != Warp::Positions::map;
  std::array<DoubleVector, word_lanes / double_lanes> columns;
  for (int k = 0; k < word_lanes / double_lanes; ++k) {
    std::array<double, double_lanes> own{};
    for (int i = 0; i < double_lanes; ++i) own[i] = dealt ? i / 2 * 4 + 2 * k + i % 2 : k * double_lanes + i;
    columns[k] = hn::LoadU(d, own.data()) + hn::Set(d, row.x);
  }
  const bool short_stride = row.stride == static_cast<std::int16_t>(row.stride);
  const WordVector steps =
      hn::Set(w, static_cast<std::int32_t>(static_cast<ops::u32>(row.stride) << 16) | row.pixel_bytes);
  for (int i = 0; i < row.count; i += word_lanes) {
    std::array<std::array<DoubleVector, word_lanes / double_lanes>, 2> found;
    for (int k = 0; k < word_lanes / double_lanes; ++k) {
      const DoubleVector x = columns[k];
      columns[k] = x + hn::Set(d, word_lanes);
      for (int axis = 0; axis < 2; ++axis) {
        if constexpr (Positions == Warp::Positions::map) {
          const float* map = (axis == 0 ? row.map_x : row.map_y) + i + k * double_lanes;
          found[axis][k] = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, Doubles>(), map)) - hn::Set(d, 0.5);
        } else {
          found[axis][k] = multiply_add_doubles(slopes[axis], x, starts[axis]);
        }
      }
      if constexpr (Positions == Warp::Positions::perspective) {
        const DoubleVector inverse = hn::Set(d, 1) / multiply_add_doubles(slopes[2], x, starts[2]);
        for (int axis = 0; axis < 2; ++axis) found[axis][k] = found[axis][k] * inverse;
      }
    }
    const WordVector column = fixed_places<dealt>(found[0]) - left;
    const WordVector line = fixed_places<dealt>(found[1]) - top;
    const WordVector across = hn::ShiftRight<Place::bits>(column);
    const WordVector down = hn::ShiftRight<Place::bits>(line);
    store_words(short_stride ? products_of_halves(hn::ShiftLeft<16>(down) | across, steps)
                             : down * hn::Set(w, row.stride) + products_of_halves(across, hn::Set(w, row.pixel_bytes)),
                places.offsets + i);
    if (warp.filter == Warp::Filter::nearest) continue;
    store_words(weight(column), places.across + i);
    store_words(weight(line), places.down + i);
  }
  std::fill(places.offsets + row.count, places.offsets + Places::width, 0);
}

/// A pixel of an odd size is copied with some of the next, which then overwrites that.
template <int Bytes>
void copy_nearest(const std::byte* source, const Places& places, std::byte* out, int count, int pixel_bytes) {
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i, out += pixel_bytes) std::memcpy(out, source + places.offsets[i], Bytes);
}

/// The taps of a piece of a row. A word has as many neighbouring taps of one channel as fit, up to a filter's side.
struct Fetched {
  static constexpr int width = 64;
  using Run = std::array<std::array<std::int32_t, width>, 4>;
  /// For each row of taps, what each 16 bytes of it give. Three channels leave every fourth word unused.
  alignas(64) Run runs[4][4];
};

/// How a source's taps become words.
struct TapLayout {
  TapLayout(int sample_bytes, int channel_count, int filter_side) : channels(channel_count), side(filter_side) {
    const int in_word = std::min(4 / sample_bytes, side);
    const int words = side / in_word;
    words_in_run = std::min(4 / channels, words);
    runs = words / words_in_run;
    run_bytes = words_in_run * in_word * channels * sample_bytes;
    picks.fill(0x80);
    for (int i = 0; i < words_in_run * in_word * channels * sample_bytes; ++i) {
      const int tap = i / sample_bytes / channels;
      const int word = tap / in_word * channels + i / sample_bytes % channels;
      picks.at(4 * word + tap % in_word * 4 / in_word + i % sample_bytes) = static_cast<std::uint8_t>(i);
    }
  }

  /// Where in a row of `Fetched::runs` a channel's word is, counted in words.
  [[nodiscard]] int place_of(int word, int channel) const {
    return (word / words_in_run * 4 + word % words_in_run * channels + channel) * Fetched::width;
  }

  int channels;
  int side;
  int words_in_run;  ///< Of each channel.
  int runs;
  int run_bytes;
  alignas(16) std::array<std::uint8_t, 16> picks{};
};

/// Fetches the first `Count` words of a run.
template <int Count>
void fetch_run(const std::byte* source, const std::int32_t* offsets, const TapLayout& layout, Fetched::Run& run,
               int count) {
#if PIXLANE_HAS_VECTORS
  const hn::Repartition<std::uint8_t, Words> bytes;
  const auto picks = hn::BitCast(Words(), hn::LoadDup128(bytes, layout.picks.data()));
  for (int x = 0; x < count; x += word_lanes) {
    const auto blocks = [&](int k) PIXLANE_INLINE {
      return hn::TableLookupBytesOr0(
          load_blocks([&](int block) PIXLANE_INLINE { return source + offsets[x + 4 * block + k]; }), picks);
    };
    const std::array<WordVector, 4> words = transpose_blocks(blocks(0), blocks(1), blocks(2), blocks(3));
    for (int k = 0; k < Count; ++k) store_words(words[k], &run[k][x]);
  }
#else
  for (int x = 0; x < count; ++x) {
    std::array<std::byte, 4 * Count> picked{};
    for (int i = 0; i < 4 * Count; ++i)
      picked[i] = layout.picks[i] < 16 ? source[offsets[x] + layout.picks[i]] : std::byte{0};
    for (int k = 0; k < Count; ++k) std::memcpy(&run[k][x], &picked[4 * k], 4);
  }
#endif
}

/// A piece of a row, whose taps have been fetched.
struct Piece {
  const TapLayout& layout;
  const Fetched& fetched;
  const std::int32_t* across;
  const std::int32_t* down;
  std::array<std::byte*, max_channels> out;
  int count;
  float alpha_scale;

  [[nodiscard]] const std::int32_t* words(int row, int place) const {
    return reinterpret_cast<const std::int32_t*>(&fetched.runs[row]) + place;
  }
};

/// `Warp::mix_bytes` on vectors.
inline void mix_bytes(const Piece piece) {
  const Words d;
  constexpr int dropped = Place::bits - Warp::byte_bits;
  constexpr int one = 1 << Warp::byte_bits;
  for (int x = 0; x < piece.count; x += four_samples) {
    std::array<WordVector, 4> sides;  // The weights of the left and the right tap, in the halves of a word.
    std::array<WordVector, 4> below;
    for (int k = 0; k < 4; ++k) {
      const WordVector across = load_words(piece.across + x + k * word_lanes);
      sides[k] = hn::ShiftLeft<16 - dropped>(across) + (hn::Set(d, one) - hn::ShiftRight<dropped>(across));
      below[k] = hn::ShiftRight<dropped>(load_words(piece.down + x + k * word_lanes));
    }
    for (int c = 0; c < piece.layout.channels; ++c) {
      std::array<WordVector, 4> mixed;
      for (int k = 0; k < 4; ++k) {
        const auto line = [&](int row) PIXLANE_INLINE {
          return products_of_halves(load_words(piece.words(row, c * Fetched::width) + x + k * word_lanes), sides[k]);
        };
        const WordVector top = line(0);
        const hn::RebindToUnsigned<Words> wrapping;
        const auto sum = hn::ShiftLeft<Warp::byte_bits>(hn::BitCast(wrapping, top)) +
                         hn::BitCast(wrapping, line(1) - top) * hn::BitCast(wrapping, below[k]);
        mixed[k] = hn::BitCast(d, hn::ShiftRight<2 * Warp::byte_bits>(sum + hn::Set(wrapping, one * one / 2)));
      }
      store_saturated<false>(mixed, reinterpret_cast<ops::u8*>(piece.out[c]) + x);
    }
  }
}

/// `Warp::mix` or `Warp::bend` on vectors. A share of 0 needs no test where all samples are finite.
template <int Side, bool Finite>
class Curve {
 public:
  explicit HWY_INLINE Curve(const std::int32_t* weights)
      : t_(hn::ConvertTo(Floats(), load_words(weights)) * hn::Set(Floats(), Warp::share(1))) {
    const Floats d;
    const FloatVector rest = hn::Set(d, 1.0F) - t_;
    const FloatVector outer = hn::Set(d, -0.5F) * t_ * rest;
    before_ = outer * rest;
    after_ = outer * t_;
    inner_ = t_ * multiply_add(t_, multiply_add(t_, hn::Set(d, -1.5F), hn::Set(d, 2.0F)), hn::Set(d, 0.5F));
  }

  HWY_INLINE FloatVector operator()(const std::array<FloatVector, Side>& p) const {
    const FloatVector own = p[Side / 4];
    FloatVector found;
    if constexpr (Side == 2) {
      found = multiply_add(t_, p[1] - own, own);
    } else {
      found = own + multiply_add(before_, p[0] - own, multiply_add(after_, p[3] - own, inner_ * (p[2] - own)));
    }
    return Finite ? found : hn::IfThenElse(t_ == hn::Zero(Floats()), own, found);
  }

 private:
  FloatVector t_, before_, after_, inner_;
};

/// If `Weighted`, the pixels are RGBA, and each tap's colours are weighted by its alpha.
template <class T, int Side, bool Weighted = false>
void interpolate(const Piece piece) {
  // Two bytes lie in the halves of a word.
  using Tap = std::conditional_t<sizeof(T) == 1 && Side == 2, ops::u16, T>;
  constexpr int in_word = phases_of<Tap>;
  std::array<std::array<int, Side>, max_channels> places{};
  for (int c = 0; c < piece.layout.channels; ++c) {
    for (int word = 0; word < Side / in_word; ++word) places[c][word] = piece.layout.place_of(word, c);
  }
  for (int x = 0; x < piece.count; x += four_samples) {
    std::array<Four, max_channels> found;
    for (int k = 0, at = x; k < 4; ++k, at += word_lanes) {
      const Curve<Side, !ops::is_float<T>> across(piece.across + at);
      const Curve<Side, !ops::is_float<T>> down(piece.down + at);
      const auto tap_of = [&](int c, int row, int tap) PIXLANE_INLINE {
        return phase_of<Tap>(load_words(piece.words(row, places[c][tap / in_word]) + at), tap % in_word);
      };
      std::array<std::array<FloatVector, Side>, Side> opacities;
      if constexpr (Weighted) {
#pragma GCC unroll 16
        for (int i = 0; i < Side * Side; ++i)
          opacities[i / Side][i % Side] = tap_of(rgba_colours, i / Side, i % Side) * all(piece.alpha_scale);
      }
      for (int c = 0; c < piece.layout.channels; ++c) {
        std::array<FloatVector, Side> lines;
#pragma GCC unroll 4
        for (int row = 0; row < Side; ++row) {
          std::array<FloatVector, Side> taps;
#pragma GCC unroll 4
          for (int tap = 0; tap < Side; ++tap) {
            taps[tap] = tap_of(c, row, tap);
            if (Weighted && c < rgba_colours) taps[tap] = taps[tap] * opacities[row][tap];
          }
          lines[row] = across(taps);
        }
        found[c][k] = down(lines);
      }
      if constexpr (Weighted) {
        const FloatVector opacity = found[rgba_colours][k] * all(piece.alpha_scale);
        for (int c = 0; c < rgba_colours; ++c)
          found[c][k] = hn::IfThenZeroElse(opacity == all(0), found[c][k] / opacity);
      }
    }
    for (int c = 0; c < piece.layout.channels; ++c)
      store_four<1, !Weighted>(found[c], reinterpret_cast<T*>(piece.out[c]) + x);
  }
}

}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
