// From a JPEG's indexed blocks to the samples of its components, with libjpeg-turbo's roundings. The host compiler and
// nvcc share these steps.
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
  u8* data;  ///< The top left one of those. It and `stride` are multiples of a block's side.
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
  int side;  ///< Of the samples that a block gives: fewer than 8 if the image is shrunk.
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

/// The inverse transform along one line, to `Side` samples, with factors of 13 bits. It rounds, and drops `Shift` bits.
/// For eight samples it is that of Loeffler, Ligtenberg and Moschytz; fewer are the means of those. The sums are
/// unsigned, so that a damaged file's can wrap round.
template <int Side, int Shift>
PIXLANE_FUNCTION void transform_line(int* line, std::ptrdiff_t step) {
  u32 in[block_side];
  for (int i = 0; i < block_side; ++i) in[i] = line[i * step];
  // The sums for a mean are not divided until the end.
  constexpr int summed_bits = Side == 8 ? 0 : Side == 4 ? 1 : 2;
  const u32 base = (in[0] << (13 + summed_bits)) + (1U << (Shift + summed_bits - 1));
  const auto put = [&](int i, u32 even, u32 odd) {
    line[i * step] = static_cast<int>(even + odd) >> (Shift + summed_bits);
    line[(Side - 1 - i) * step] = static_cast<int>(even - odd) >> (Shift + summed_bits);
  };

  if constexpr (Side == 2) {
    put(0, base, in[1] * 29692 - in[3] * 10426 + in[5] * 6967 - in[7] * 5906);
  } else if constexpr (Side == 4) {
    const u32 outer = in[2] * 15137 - in[6] * 6270;
    put(0, base + outer, in[1] * 20995 + in[3] * 7373 - in[5] * 4926 - in[7] * 4176);
    put(1, base - outer, in[1] * 8697 - in[3] * 17799 + in[5] * 11893 - in[7] * 1730);
  } else {
    const u32 sum = base + (in[4] << 13);
    const u32 difference = base - (in[4] << 13);
    const u32 outer = in[2] * 10703 + in[6] * 4433;
    const u32 inner = in[2] * 4433 - in[6] * 10704;
    const u32 all = (in[1] + in[3] + in[5] + in[7]) * 9633;
    const u32 ends = (in[1] + in[7]) * 7373;
    const u32 middles = (in[3] + in[5]) * 20995;
    const u32 high = all - (in[3] + in[7]) * 16069;
    const u32 low = all - (in[1] + in[5]) * 3196;
    put(0, sum + outer, in[1] * 12299 - ends + low);
    put(1, difference + inner, in[3] * 25172 - middles + high);
    put(2, difference - inner, in[5] * 16819 - middles + low);
    put(3, sum - outer, in[7] * 2446 - ends + high);
  }
}

/// Whether each value in a block's top left has at most `Bits` bits, its sign included.
template <int Bits, int Columns, int Rows>
PIXLANE_FUNCTION bool all_fit(const int (&values)[block_samples]) {
  u32 bits = 0;
  PIXLANE_UNROLL
  for (int i = 0; i < Columns * Rows; ++i)
    bits |= static_cast<u32>(values[i / Columns * block_side + i % Columns]) + (1U << (Bits - 1));
  return bits >> Bits == 0;
}

PIXLANE_FUNCTION u32 clamped(int value) { return ops::smaller(ops::larger(value, 0), 255); }

/// Turns coefficients into `Side` rows of as many samples.
///
/// Returns false for a block whose values overflow. libjpeg-turbo's vector code adds pairs of them in 16 bits, and its
/// plain code wraps results of more than 10, so beyond that its pixels depend on the processor.
template <int Side>
PIXLANE_FUNCTION bool transform_block(int (&values)[block_samples], u8* to, std::ptrdiff_t stride) {
  bool fits = all_fit<15, block_side, block_side>(values);
  if constexpr (Side == 1) {
    values[0] = (values[0] + 4) >> 3;
  } else {
    PIXLANE_UNROLL
    for (int x = 0; x < block_side; ++x) transform_line<Side, 11>(values + x, block_side);
    fits = all_fit<15, block_side, Side>(values) && fits;
    PIXLANE_UNROLL
    for (int first = 0; first < Side * block_side; first += block_side) transform_line<Side, 18>(values + first, 1);
  }
  struct alignas(Side) Row {
    u8 samples[Side];
  };
  PIXLANE_UNROLL
  for (int y = 0; y < Side; ++y) {
    Row row;
    for (int x = 0; x < Side; ++x) row.samples[x] = clamped(values[y * block_side + x] + 128);
    *reinterpret_cast<Row*>(to + y * stride) = row;
  }
  return all_fit<10, Side, Side>(values) && fits;
}

/// Decodes one of a component's blocks into its samples. `room` has a place every `RoomStep` for each coefficient, and
/// holds zeros. It returns what `transform_block` does.
template <std::ptrdiff_t RoomStep>
PIXLANE_FUNCTION bool decode_block(const Component& component, const Table& table, u32 index, i16* room) {
  const Scan& scan = *component.scan;
  const Samples samples = component.samples;
  const int side = component.side;
  const u32 column = samples.left / side + index % component.columns;
  const u32 row = samples.top / side + index / component.columns;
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
  u8* to = samples.row(static_cast<int>(row) * side) + (static_cast<int>(column) * side - samples.left);
  return side == 8   ? transform_block<8>(values, to, samples.stride)
         : side == 4 ? transform_block<4>(values, to, samples.stride)
         : side == 2 ? transform_block<2>(values, to, samples.stride)
                     : transform_block<1>(values, to, samples.stride);
}

}  // namespace pixlane::jpeg
