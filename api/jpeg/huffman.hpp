// Decoding a JPEG's Huffman code from many places at once. The host compiler and nvcc share these steps.
//
// A scan's bytes are cut into spans, one for each thread. A thread starts from a guess, and starts again whenever the
// span before its own ends in another state than it assumed. Huffman codes fall into step by themselves, so most spans
// end in the right state even after a wrong start (Weißenberger and Schmidt, arXiv 2111.09219). Once all agree, a last
// walk notes where each block begins, and any block can then be read without the others.
#pragma once

#include "api/ops/sample.hpp"

namespace pixlane::jpeg {

using ops::i16;
using ops::u16;
using ops::u32;
using ops::u8;

constexpr int block_side = 8;
constexpr int block_samples = block_side * block_side;
constexpr int most_components = 3;
constexpr int most_blocks_an_mcu = 10;
constexpr int most_tables = 2 * most_components;
constexpr int longest_code = 16;

/// Photographs fall into step within a span or two, and within eight at worst.
constexpr u32 span_bytes = 128;
/// The spans of a chunk settle among themselves. Each sweep then carries the right state into at least one more chunk,
/// and a scan that needs more sweeps than these is given up.
constexpr u32 spans_a_chunk = 128;
constexpr int sweeps = 4;
/// A reader looks this many words past its last bit.
constexpr u32 words_ahead = 4;

/// A Huffman code in canonical form.
struct Code {
  /// For each length from 1: the first 16 bits that begin with no code as short, and what to add to a code of that
  /// length for its place in `symbols`.
  u32 limits[longest_code];
  int offsets[longest_code];
  u8 symbols[256];
  bool is_dc;
};

/// What one symbol does. All zeros stand for one that a `Table` does not hold.
class Symbol {
 public:
  Symbol() = default;
  PIXLANE_FUNCTION Symbol(u32 code_bits, u32 value_bits, u32 advance)
      : packed_(static_cast<u16>((code_bits + value_bits) | value_bits << 5 | advance << 9)) {}

  [[nodiscard]] PIXLANE_FUNCTION bool is_known() const { return packed_ != 0; }
  /// Of the code and the value after it: at most 31.
  [[nodiscard]] PIXLANE_FUNCTION u32 bits() const { return packed_ & 31U; }
  [[nodiscard]] PIXLANE_FUNCTION u32 value_bits() const { return packed_ >> 5 & 15U; }
  /// How many coefficients it stands for, the last of which gets the value.
  [[nodiscard]] PIXLANE_FUNCTION u32 advance() const { return packed_ >> 9; }

  /// `window` holds the next 32 bits.
  [[nodiscard]] PIXLANE_FUNCTION int value(u32 window) const {
    const u32 ones = (1U << value_bits()) - 1;
    const u32 raw = window >> (32 - bits()) & ones;
    return static_cast<int>(2 * raw > ones ? raw : raw - ones);
  }

 private:
  u16 packed_;
};

/// The symbol that 16 bits begin with, if its code has from `shortest` to `longest` bits.
PIXLANE_FUNCTION Symbol search(const Code& code, u32 bits, int shortest, int longest) {
  for (int length = shortest; length <= longest; ++length) {
    if (bits >= code.limits[length - 1]) continue;
    const u32 symbol = code.symbols[static_cast<int>(bits >> (longest_code - length)) + code.offsets[length - 1]];
    const u32 zeros = symbol >> 4;
    const u32 size = symbol & 15;
    return {static_cast<u32>(length), size, code.is_dc ? 1 : size > 0 || zeros == 15 ? zeros + 1 : block_samples};
  }
  // Bits that are no code count as a value past the block's end, which ends the block and shows as damage.
  return longest == longest_code ? Symbol(longest_code, 1, 2 * block_samples - 1) : Symbol{};
}

/// Symbols by their first ten bits. Long codes crowd at the top, so the last 64th goes by all sixteen.
struct alignas(16) Table {
  static constexpr int head_bits = 10;
  static constexpr int tail_start = 0xFC00;
  static constexpr int head_size = tail_start >> (longest_code - head_bits);
  static constexpr int size = head_size + (1 << longest_code) - tail_start;

  PIXLANE_FUNCTION void fill(const Code& code, int index) {
    symbols[index] = index < head_size ? search(code, index << (longest_code - head_bits), 1, head_bits)
                                       : search(code, index - head_size + tail_start, 1, longest_code);
  }

  [[nodiscard]] PIXLANE_FUNCTION Symbol find(const Code& code, u32 window) const {
    const auto bits = static_cast<int>(window >> longest_code);
    const Symbol symbol = symbols[ops::larger(bits >> (longest_code - head_bits), bits - tail_start + head_size)];
    return symbol.is_known() ? symbol : search(code, bits, head_bits + 1, longest_code);
  }

  Symbol symbols[size];
};

/// A scan's bytes, four at a time, with the first in the highest bits.
struct StoredWords {
  const u32* words;

  PIXLANE_FUNCTION u32 operator()(u32 index) const {
#ifdef __CUDA_ARCH__
    return __byte_perm(__ldg(words + index), 0, 0x0123);
#else
    return __builtin_bswap32(words[index]);
#endif
  }
};

template <class Words>
class BitReader {
 public:
  PIXLANE_FUNCTION BitReader(const Words& words, u32 position)
      : words_(words),
        position_(position),
        high_(words(position / 32)),
        low_(words(position / 32 + 1)),
        next_(words(position / 32 + 2)) {}

  [[nodiscard]] PIXLANE_FUNCTION u32 position() const { return position_; }
  [[nodiscard]] PIXLANE_FUNCTION u32 window() const {
    return static_cast<u32>((ops::u64{high_} << 32 | low_) << position_ % 32 >> 32);
  }

  /// By fewer than 32.
  PIXLANE_FUNCTION void skip(u32 bits) {
    const bool crosses = ((position_ + bits) ^ position_) >= 32;
    position_ += bits;
    if (!crosses) return;
    high_ = low_;
    low_ = next_;
    next_ = words_(position_ / 32 + 2);
  }

 private:
  Words words_;
  u32 position_;
  u32 high_;
  u32 low_;
  u32 next_;  // Loaded a word early, so that nothing waits for it.
};

/// The bytes between two restart markers. It starts a span, in a known state.
struct Interval {
  u32 first_byte;
  u32 first_span;
};

/// The states in which a walk entered a span and left it. A state packs the bits by which the last symbol overshot, the
/// next coefficient, and the block within `Scan::period`; 0 is the start of an interval, and everyone's first guess.
struct alignas(4) Walk {
  u16 entry;
  u16 exit;
};

/// One block of an MCU.
struct Slot {
  u32 first;  ///< Its place among the scan's blocks in the first MCU. Each component's blocks follow one another.
  u32 step;   ///< To the same block of the next MCU.
};

struct Scan {
  const u32* words;           ///< Without stuffed bytes and markers, and with `words_ahead` more.
  const Interval* intervals;  ///< One more marks the end.
  u32 interval_count;
  u32 span_count;
  u32 blocks;
  u32 blocks_an_interval;
  u32 blocks_an_mcu;
  /// After how many blocks the tables repeat. The code does not tell blocks apart that are this far from one another.
  u32 period;
  u32 dc_tables;  ///< Three bits for each block of an MCU.
  u32 ac_tables;
  u32 table_count;
  /// Where an image is flat, its code repeats. These are the 32 bits from the start of a period on, and how far on they
  /// come again; that is 0 if they would not tell where a period starts.
  u32 flat_bits;
  u32 flat_step;
  Slot slots[most_blocks_an_mcu];
  Code codes[most_tables];

  // What the steps fill in.
  Table* tables;
  Walk* walks;
  u32* counts;     ///< For each span, the blocks that begin in it; then the running sums of those.
  u32* dc;         ///< For each block, its difference from the last; then the running sums of those.
  u32* positions;  ///< For each block, the first bit of its other coefficients.
  u32* failed;     ///< The file's.
};

/// Of `count` owners whose things follow one another from 0, the one that has `thing`.
template <class FirstOf>
PIXLANE_FUNCTION u32 owner_of(u32 thing, u32 count, const FirstOf& first_of) {
  u32 owner = 0;
  for (u32 after = count; after - owner > 1;) {
    const u32 middle = (owner + after) / 2;
    if (first_of(middle) <= thing) {
      owner = middle;
    } else {
      after = middle;
    }
  }
  return owner;
}

/// Where a span lies, in bits.
struct Span {
  PIXLANE_FUNCTION Span(const Scan& scan, u32 index)
      : interval(owner_of(index, scan.interval_count, [&](u32 i) { return scan.intervals[i].first_span; })) {
    const Interval own = scan.intervals[interval];
    first_of_interval = own.first_span;
    begin = 8 * (own.first_byte + (index - own.first_span) * span_bytes);
    end_of_interval = 8 * scan.intervals[interval + 1].first_byte;
    end = ops::smaller(begin + 8 * span_bytes, end_of_interval);
  }

  u32 interval;
  u32 first_of_interval;  ///< A span.
  u32 begin;
  u32 end;
  u32 end_of_interval;
};

/// Goes through a span symbol by symbol. `tables` are the scan's, or a copy of them.
template <class Words>
class Walker {
 public:
  PIXLANE_FUNCTION Walker(const Scan& scan, const Table* tables, const Words& words, const Span& span, u32 state)
      : reader(words, span.begin + state % 32),
        coefficient(state / 32 % block_samples),
        shift_(state / 32 / block_samples),
        end_(span.end),
        last_shift_(3 * (scan.period - 1)),
        dc_tables_(scan.dc_tables),
        ac_tables_(scan.ac_tables),
        tables_(tables),
        codes_(scan.codes) {}

  [[nodiscard]] PIXLANE_FUNCTION bool is_done() const { return reader.position() >= end_; }
  /// Once it is done.
  [[nodiscard]] PIXLANE_FUNCTION u16 state() const {
    return static_cast<u16>(reader.position() - end_ + 32 * (coefficient + block_samples * shift_));
  }

  [[nodiscard]] PIXLANE_FUNCTION Symbol symbol() const {
    const u32 table = (coefficient == 0 ? dc_tables_ : ac_tables_) >> shift_ & 7;
    return tables_[table].find(codes_[table], reader.window());
  }

  PIXLANE_FUNCTION void pass(Symbol symbol) {
    reader.skip(symbol.bits());
    coefficient += symbol.advance();
    if (coefficient < block_samples) return;
    coefficient = 0;
    shift_ = shift_ == last_shift_ ? 0 : shift_ + 3;
  }

  BitReader<Words> reader;
  u32 coefficient;

 private:
  u32 shift_;  // Of the block's bits in the lists of tables.
  u32 end_;
  u32 last_shift_;
  u32 dc_tables_;
  u32 ac_tables_;
  const Table* tables_;
  const Code* codes_;
};

/// Walks one span as often as its entry changes.
template <class Words>
class SpanWalks {
 public:
  /// All must outlive it.
  PIXLANE_FUNCTION SpanWalks(const Scan& scan, const Table* tables, const Words& words, const Span& span)
      : scan_(scan), tables_(tables), words_(words), span_(span) {
    u16 start = 0;
    while (start < scan.flat_step && !is_flat_at(span.begin + start)) ++start;
    is_flat_ = start < scan.flat_step && span.end < span.end_of_interval;
    for (u32 at = span.begin + start; is_flat_ && at < span.end; at += scan.flat_step) is_flat_ = is_flat_at(at);
    if (is_flat_) flat_exit_ = exit_from(start);
  }

  /// From a state that may be wrong. In flat code a wrong walk stays wrong, so there the pattern gives the exit.
  PIXLANE_FUNCTION Walk from(u16 entry) {
    const u16 exit = exit_from(entry);
    return {entry, is_flat_ ? flat_exit_ : exit};
  }

  /// How many began in the span, on the last walk.
  u32 blocks = 0;

 private:
  [[nodiscard]] PIXLANE_FUNCTION bool is_flat_at(u32 position) const {
    return BitReader(words_, position).window() == scan_.flat_bits;
  }

  PIXLANE_FUNCTION u16 exit_from(u16 entry) {
    Walker walker(scan_, tables_, words_, span_, entry);
    for (blocks = 0; !walker.is_done(); walker.pass(walker.symbol())) blocks += walker.coefficient == 0 ? 1 : 0;
    return walker.state();
  }

  const Scan& scan_;
  const Table* tables_;
  const Words& words_;
  const Span& span_;
  bool is_flat_;
  u16 flat_exit_ = 0;
};

/// From running sums: that of the terms from `first` up to `end`.
PIXLANE_FUNCTION u32 sum_between(const u32* sums, u32 first, u32 end) {
  return (end > 0 ? sums[end - 1] : 0) - (first > 0 ? sums[first - 1] : 0);
}

/// Fills in `dc` and `positions` for the blocks that begin in a span. Returns false if the span is out of step, or if
/// its interval does not hold exactly its blocks. If no span does so, every block has been filled in once.
template <class Words>
PIXLANE_FUNCTION bool index_blocks(const Scan& scan, const Table* tables, const Words& words, u32 index) {
  const Span span(scan, index);
  const u16 entry = scan.walks[index].entry;
  if (index != span.first_of_interval && entry != scan.walks[index - 1].exit) return false;
  const u32 first = span.interval * scan.blocks_an_interval;
  const u32 end = ops::smaller(first + scan.blocks_an_interval, scan.blocks);
  u32 block = first + sum_between(scan.counts, span.first_of_interval, index);
  if (block > end) return false;

  const u32 blocks_an_mcu = scan.blocks_an_mcu;
  u32* const dc = scan.dc;
  u32* const positions = scan.positions;
  u32 mcu = block / blocks_an_mcu;
  u32 slot = block % blocks_an_mcu;
  bool fits = true;
  Walker walker(scan, tables, words, span, entry);
  while (!walker.is_done() && (block < end || walker.coefficient > 0)) {
    const Symbol symbol = walker.symbol();
    fits = fits && (symbol.value_bits() == 0 || walker.coefficient + symbol.advance() <= block_samples);
    if (walker.coefficient == 0) {
      const u32 place = scan.slots[slot].first + mcu * scan.slots[slot].step;
      dc[place] = symbol.value(walker.reader.window());
      positions[place] = walker.reader.position() + symbol.bits();
      ++block;
      if (++slot == blocks_an_mcu) slot = 0, ++mcu;
    }
    walker.pass(symbol);
  }
  if (span.end < span.end_of_interval && walker.state() != scan.walks[index].exit) return false;
  // Up to seven bits pad the last byte. Going past the end makes the difference wrap round.
  if (block == end && walker.coefficient == 0) return fits && span.end_of_interval - walker.reader.position() < 8;
  return fits && span.end < span.end_of_interval;
}

}  // namespace pixlane::jpeg
