// Moves that turn rows into columns, of whole pixels where that can be.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/gathers/transpose.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// Up to this many rows of results are made at a time.
constexpr int band = 16;

// Some columns of `count` rows become as many rows. It may take up to 63 rows too many.
struct Columns {
  const std::byte* in;
  std::ptrdiff_t in_stride;
  std::byte* out;
  std::ptrdiff_t out_stride;
  int count;
};

// A pixel of an odd size is copied with some of the next, which then overwrites that.
template <int Bytes>
void transpose_singly(const Columns columns) {
  constexpr int together = 4;
  for (int first = 0; first < band; first += together) {
    for (std::ptrdiff_t x = 0; x < columns.count; ++x) {
      for (int row = first; row < first + together; ++row)
        std::memcpy(columns.out + row * columns.out_stride + x * Bytes,
                    columns.in + x * columns.in_stride + row * Bytes, std::bit_ceil<unsigned>(Bytes));
    }
  }
}

// `T` has a pixel's size. Interleaving the halves of a square's rows, as often as its side has bits, transposes it.
template <class T>
void transpose_squares(const Columns columns) {
#if PIXLANE_HAS_VECTORS
  const hn::Repartition<T, Words> d;
  constexpr int side = 16 / sizeof(T);
  for (int first = 0; first < band; first += side) {
    for (std::ptrdiff_t x = 0; x < columns.count; x += hn::MaxLanes(d)) {
      const std::byte* in = columns.in + x * columns.in_stride + first * sizeof(T);
      std::array<hn::Vec<decltype(d)>, side> rows;
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i)
        rows[i] = hn::BitCast(
            d, load_blocks([&](int block) PIXLANE_INLINE { return in + (block * side + i) * columns.in_stride; }));
#pragma GCC unroll 4
      for (int bit = 1; bit < side; bit *= 2) {
        std::array<hn::Vec<decltype(d)>, side> mixed;
#pragma GCC unroll 8
        for (int i = 0; i < side / 2; ++i) {
          mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + side / 2]);
          mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + side / 2]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) rows[i] = mixed[i];
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i)
        hn::StoreU(rows[i], d, reinterpret_cast<T*>(columns.out + (first + i) * columns.out_stride) + x);
    }
  }
#else
  transpose_singly<sizeof(T)>(columns);
#endif
}

#if PIXLANE_HAS_VECTORS
// Stores the first 12 bytes of each block side by side, and four more after them.
template <class D, class V>
HWY_INLINE void store_triples(D d, V blocks, std::byte* to) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::StoreU(blocks, d, reinterpret_cast<std::int32_t*>(to));
  } else {
    const hn::Half<D> half;
    store_triples(half, hn::LowerHalf(half, blocks), to);
    store_triples(half, hn::UpperHalf(half, blocks), to + 3 * hn::MaxLanes(half));
  }
}
#endif

// Pixels of three bytes are spread to words, which are transposed and packed again.
void transpose_triples(const Columns columns) {
#if PIXLANE_HAS_VECTORS
  const hn::Repartition<std::uint8_t, Words> bytes;
  alignas(16) static constexpr std::uint8_t picks[2][16] = {{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11},
                                                            {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0}};
  const auto spread = hn::BitCast(Words(), hn::LoadDup128(bytes, picks[0]));
  const auto pack = hn::BitCast(Words(), hn::LoadDup128(bytes, picks[1]));
  for (std::ptrdiff_t x = 0; x < columns.count; x += word_lanes) {
    for (int first = 0; first < band; first += 4) {
      const std::byte* in = columns.in + x * columns.in_stride + 3 * first;
      const auto row = [&](int k) PIXLANE_INLINE {
        return hn::TableLookupBytes(
            load_blocks([&](int block) PIXLANE_INLINE { return in + (4 * block + k) * columns.in_stride; }), spread);
      };
      const std::array<WordVector, 4> rows = transpose_blocks(row(0), row(1), row(2), row(3));
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k)
        store_triples(Words(), hn::TableLookupBytes(rows[k], pack),
                      columns.out + (first + k) * columns.out_stride + 3 * x);
    }
  }
#else
  transpose_singly<3>(columns);
#endif
}

using Transposer = void (*)(Columns columns);

Transposer transposer_for(int bytes) {
  switch (bytes) {
    case 1: return transpose_squares<std::uint8_t>;
    case 2: return transpose_squares<std::uint16_t>;
    case 3: return transpose_triples;
    case 4: return transpose_squares<std::uint32_t>;
    case 6: return transpose_singly<6>;
    case 8: return transpose_squares<std::uint64_t>;
    case 12: return transpose_singly<12>;
    default: return transpose_singly<16>;
  }
}

PlaneRows upside_down(const PlaneRows& rows, int count) {
  PlaneRows turned = rows.below(count - 1);
  turned.stride = -rows.stride;
  return turned;
}

class TransposeKernel final : public PatchKernel {
 public:
  explicit TransposeKernel(const KernelSetup& setup)
      : PatchKernel(setup, Pixels::whole),
        move_(*node_.gather_as<ops::Move>()),
        transpose_(transposer_for(source_.value_bytes())) {
    // Its rows are many cache lines both ways, and it stays in the second-level cache. Short rows cost more to load
    // than to store: this shape beat a square by up to a quarter on a Xeon and on an EPYC.
    const int bytes = source_.planes() * source_.value_bytes();
    const int side = bytes == 1 ? 512 : (bytes <= 4 ? 256 : 128);
    set_patch({side / 2, 2 * side});
    fewest_rows_ = 64;
  }

 private:
  std::pair<PlaneRows, PlaneRows> carve(Scratch& scratch) const {
    return {source_.room(scratch, {patch_.height, core::round_up(patch_.width, 64)}), results(scratch, band)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  void compute(const Part& patch, Scratch& scratch) const override {
    const auto [in, out] = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area area = move_.footprint(core::area_of(rect));
    // The source's rows are loaded in the order of the result's columns.
    source_.load(patch, area, move_.rows.step < 0 ? upside_down(in, rect.width) : in);
    const bool upward = move_.columns.step < 0;
    for (int top = rect.y; top < rect.bottom(); top += band) {
      const int bottom = std::min(top + band, rect.bottom());
      const int column = upward ? rect.bottom() - bottom : top - rect.y;
      for (int plane = 0; plane < source_.planes(); ++plane)
        transpose_(
            {in.value(plane, column, 0, source_.value_bytes()), in.stride, out.row(plane, 0), out.stride, rect.width});
      store(patch, (upward ? upside_down(out, bottom - top) : out).from(rect.x, top), top, bottom);
    }
  }

  ops::Move move_;
  Transposer transpose_;
};

std::unique_ptr<GroupKernel> make_transpose(const KernelSetup& setup) {
  return std::make_unique<TransposeKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_transpose_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_transpose)(setup);
}

}  // namespace pixlane::cpu
#endif
