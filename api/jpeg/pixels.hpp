// From a JPEG's indexed blocks to its pixels, with libjpeg-turbo's roundings. The host compiler and nvcc share these
// steps.
#pragma once

#include <cstddef>

#include "api/jpeg/huffman.hpp"

// A block stays in a GPU's registers only if every index is a constant.
#ifdef __CUDA_ARCH__
#define PIXLANE_UNROLL _Pragma("unroll")
#else
#define PIXLANE_UNROLL
#endif

namespace pixlane::jpeg {

/// The samples of one component, of which only some are in memory.
struct Samples {
  u8* data;  ///< The top left one of those. It and `stride` are multiples of 8.
  int stride;
  int left;
  int top;

  [[nodiscard]] PIXLANE_FUNCTION u8* row(int y) const { return data + std::ptrdiff_t{y - top} * stride; }
};

/// The blocks of one component that a part of the image needs.
struct Component {
  const Scan* scan;
  u32 ac_table;
  u32 first;  ///< Its first block's place in the scan.
  u32 across_an_mcu;
  u32 down_an_mcu;
  u32 mcus_across;
  u32 mcus_an_interval;
  u32 columns;  ///< Of blocks.
  u32 blocks;
  Samples samples;
  u16 quantisers[block_samples];  ///< In the order of the file.
};

/// The place, in the file's zigzag order, of the coefficient in a column and a row.
PIXLANE_FUNCTION constexpr int zigzag(int x, int y) {
  const bool is_late = x + y >= block_side;
  if (is_late) x = block_side - 1 - x, y = block_side - 1 - y;
  const int diagonal = x + y;
  const int place = diagonal * (diagonal + 1) / 2 + (diagonal % 2 == 0 ? x : y);
  return is_late ? block_samples - 1 - place : place;
}

/// The inverse transform of Loeffler, Ligtenberg and Moschytz along one line, with factors of 13 bits. It rounds, and
/// drops `Shift` bits. The sums are unsigned, so that a damaged file's can wrap round.
template <int Shift>
PIXLANE_FUNCTION void transform_line(int* line, std::ptrdiff_t step) {
  u32 in[block_side];
  for (int i = 0; i < block_side; ++i) in[i] = line[i * step];

  constexpr u32 half = 1U << (Shift - 1);
  const u32 sum = ((in[0] + in[4]) << 13) + half;
  const u32 difference = ((in[0] - in[4]) << 13) + half;
  const u32 outer = in[2] * 10703 + in[6] * 4433;
  const u32 inner = in[2] * 4433 - in[6] * 10704;
  const u32 even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};

  const u32 all = (in[1] + in[3] + in[5] + in[7]) * 9633;
  const u32 ends = (in[1] + in[7]) * 7373;
  const u32 middles = (in[3] + in[5]) * 20995;
  const u32 high = all - (in[3] + in[7]) * 16069;
  const u32 low = all - (in[1] + in[5]) * 3196;
  const u32 odd[4] = {in[1] * 12299 - ends + low, in[3] * 25172 - middles + high, in[5] * 16819 - middles + low,
                      in[7] * 2446 - ends + high};

  for (int i = 0; i < 4; ++i) {
    line[i * step] = static_cast<int>(even[i] + odd[i]) >> Shift;
    line[(block_side - 1 - i) * step] = static_cast<int>(even[i] - odd[i]) >> Shift;
  }
}

/// Whether each of a block's values has at most `Bits` bits, its sign included.
template <int Bits>
PIXLANE_FUNCTION bool all_fit(const int (&values)[block_samples]) {
  u32 bits = 0;
  for (const int value : values) bits |= static_cast<u32>(value) + (1U << (Bits - 1));
  return bits >> Bits == 0;
}

PIXLANE_FUNCTION u32 clamped(int value) { return ops::smaller(ops::larger(value, 0), 255); }

/// Decodes one of a component's blocks into its samples. `room` has a place every `RoomStep` for each coefficient, and
/// holds zeros.
///
/// Returns false for a block whose values overflow. libjpeg-turbo's vector code adds pairs of them in 16 bits, and its
/// plain code wraps results of more than 10, so beyond that its pixels depend on the processor.
template <std::ptrdiff_t RoomStep>
PIXLANE_FUNCTION bool decode_block(const Component& component, const Table& table, u32 index, i16* room) {
  const Scan& scan = *component.scan;
  const Samples samples = component.samples;
  const u32 column = samples.left / block_side + index % component.columns;
  const u32 row = samples.top / block_side + index / component.columns;
  const u32 across = component.across_an_mcu;
  const u32 down = component.down_an_mcu;
  const u32 mcu = row / down * component.mcus_across + column / across;
  const u32 place = component.first + (mcu * down + row % down) * across + column % across;
  const u32 restart = component.first + (mcu - mcu % component.mcus_an_interval) * down * across;
  room[0] = static_cast<i16>(sum_between(scan.dc, restart, place + 1));

  const Code& code = scan.codes[component.ac_table];
  BitReader reader(StoredWords{scan.words}, scan.positions[place]);
  for (u32 next = 1; next < block_samples;) {
    const Symbol symbol = table.find(code, reader.window());
    next += symbol.advance();
    if (symbol.value_bits() > 0) room[(next - 1) * RoomStep] = static_cast<i16>(symbol.value(reader.window()));
    reader.skip(symbol.bits());
  }

  int values[block_samples];
  PIXLANE_UNROLL
  for (int i = 0; i < block_samples; ++i) {
    const int stored = zigzag(i % block_side, i / block_side);
    values[i] = room[stored * RoomStep] * component.quantisers[stored];
  }
  bool fits = all_fit<15>(values);
  PIXLANE_UNROLL
  for (int x = 0; x < block_side; ++x) transform_line<11>(values + x, block_side);
  fits = all_fit<15>(values) && fits;
  PIXLANE_UNROLL
  for (int first = 0; first < block_samples; first += block_side) transform_line<18>(values + first, 1);
  PIXLANE_UNROLL
  for (int y = 0; y < block_side; ++y) {
    ops::u64 bytes = 0;
    for (int x = 0; x < block_side; ++x) bytes |= ops::u64{clamped(values[y * block_side + x] + 128)} << 8 * x;
    reinterpret_cast<ops::u64*>(samples.row(static_cast<int>(row) * block_side + y))[index % component.columns] = bytes;
  }
  return all_fit<10>(values) && fits;
}

struct Point {
  int x;
  int y;
};

/// A part of an upright image, and the samples that it is made of.
struct Picture {
  /// Rows are padded to a multiple of this many pixels, which fill whole words.
  static constexpr int run = 4;

  u8* pixels;
  int stride;
  int width;
  int height;
  int channels;
  /// The stored pixel at its top left, and the steps to those on the right and below.
  Point corner;
  Point right;
  Point down;
  Samples samples[most_components];
  Point chroma_shift;
  Point chroma_size;  ///< Of the whole image.
  bool is_smoothed;   ///< Whether chroma is interpolated, rather than repeated.
  bool is_ycbcr;
  const u32* failed;
};

/// Red, green and blue in the three low bytes.
PIXLANE_FUNCTION u32 color_at(const Picture& picture, int x, int y) {
  const Point shift = picture.chroma_shift;
  const Point near{x >> shift.x, y >> shift.y};
  // Both chroma components have the same blocks in memory.
  const Samples& first = picture.samples[1];
  const std::ptrdiff_t to_second = picture.samples[2].data - first.data;
  const u8* at = first.row(near.y) + (near.x - first.left);
  int one = at[0];
  int other = at[to_second];
  if (picture.is_smoothed) {
    // Three parts of the nearest sample and one of the next, along each axis that is halved. So that the rounding has
    // no bias, it differs between even and odd pixels.
    const auto toward_next = [](int pixel, int halved, int sample, int size) {
      return halved == 0 ? 0 : pixel % 2 == 0 ? (sample > 0 ? -1 : 0) : (sample + 1 < size ? 1 : 0);
    };
    const int beside = toward_next(x, shift.x, near.x, picture.chroma_size.x);
    const int below = toward_next(y, shift.y, near.y, picture.chroma_size.y) * first.stride;
    const int bias = shift.x == shift.y ? 8 - (x & 1) : 4 + 4 * ((shift.x != 0 ? x : y) & 1);
    one = (9 * one + 3 * (at[beside] + at[below]) + at[beside + below] + bias) >> 4;
    at += to_second;
    other = (9 * other + 3 * (at[beside] + at[below]) + at[beside + below] + bias) >> 4;
  }
  const int luma = picture.samples[0].row(y)[x - picture.samples[0].left];
  if (!picture.is_ycbcr) return luma | one << 8 | other << 16;
  const int blue = one - 128;
  const int red = other - 128;
  const int base = (luma << 16) + (1 << 15);
  return clamped((base + 91881 * red) >> 16) | clamped((base - 22554 * blue - 46802 * red) >> 16) << 8 |
         clamped((base + 116130 * blue) >> 16) << 16;
}

/// Writes the run of pixels that starts at a column and a row of the part.
PIXLANE_FUNCTION void write_run(const Picture& picture, int column, int row) {
  u32 run[Picture::run];
  PIXLANE_UNROLL
  for (int i = 0; i < Picture::run; ++i) {
    const int own = ops::smaller(column + i, picture.width - 1);
    const int x = picture.corner.x + own * picture.right.x + row * picture.down.x;
    const int y = picture.corner.y + own * picture.right.y + row * picture.down.y;
    run[i] = picture.channels == 1 ? picture.samples[0].row(y)[x - picture.samples[0].left] : color_at(picture, x, y);
  }
  auto* words = reinterpret_cast<u32*>(picture.pixels + std::ptrdiff_t{row} * picture.stride +
                                       std::ptrdiff_t{column} * picture.channels);
  if (picture.channels == 1) {
    words[0] = run[0] | run[1] << 8 | run[2] << 16 | run[3] << 24;
    return;
  }
  for (int i = 0; i < 3; ++i) words[i] = run[i] >> 8 * i | run[i + 1] << (24 - 8 * i);
}

}  // namespace pixlane::jpeg
