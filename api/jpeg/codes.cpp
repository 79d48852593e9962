// What the host works out from a scan's Huffman codes.
#include "api/jpeg/codes.hpp"

#include <algorithm>

namespace pixlane::jpeg {
namespace {

constexpr int window_bits = 32;

struct Bits {
  ops::u64 value = 0;
  int count = 0;

  void append(const Bits& more) { *this = {value << more.count | more.value, count + more.count}; }
};

// The symbol 0 says that a block's DC value is the last one's, or that the block has no more coefficients.
std::optional<Bits> code_of_zero(const Code& code) {
  const auto place = static_cast<int>(std::ranges::find(code.symbols, 0) - code.symbols);
  for (int length = 1; length <= longest_code; ++length) {
    const auto value = static_cast<u32>(place - code.offsets[length - 1]);
    if (value < code.limits[length - 1] >> (longest_code - length)) return Bits{value, length};
  }
  return std::nullopt;
}

u32 period_of(const Scan& scan) {
  u32 period = 1;
  const auto repeats = [&](u32 tables) {
    return tables >> 3 * period == tables % (1U << 3 * (scan.blocks_an_mcu - period));
  };
  while (scan.blocks_an_mcu % period != 0 || !repeats(scan.dc_tables) || !repeats(scan.ac_tables)) ++period;
  return period;
}

// Nothing if it is longer than a window, or also repeats within itself.
std::optional<Bits> flat_period(const Scan& scan) {
  Bits all;
  for (u32 i = 0; i < 2 * scan.period; ++i) {
    const std::optional<Bits> next =
        code_of_zero(scan.codes[(i % 2 == 0 ? scan.dc_tables : scan.ac_tables) >> i / 2 * 3 & 7]);
    if (!next || all.count + next->count > window_bits) return std::nullopt;
    all.append(*next);
  }
  const ops::u64 twice = all.value << all.count | all.value;
  for (int shift = 1; shift < all.count; ++shift) {
    if ((twice >> shift) % (ops::u64{1} << all.count) == all.value) return std::nullopt;
  }
  return all;
}

}  // namespace

std::optional<Code> code_of(std::span<const u8> counts, std::span<const u8> symbols, bool is_dc) {
  Code code{};
  code.is_dc = is_dc;
  int next = 0;
  int listed = 0;
  for (int length = 1; length <= longest_code; ++length) {
    code.offsets[length - 1] = listed - next;
    next += counts[length - 1];
    listed += counts[length - 1];
    // No code may be all ones.
    if (next >= 1 << length) return std::nullopt;
    code.limits[length - 1] = next << (longest_code - length);
    next *= 2;
  }
  if (is_dc && std::ranges::any_of(symbols, [](u8 size) { return size > 15; })) return std::nullopt;
  std::ranges::copy(symbols, code.symbols);
  return code;
}

void find_repeats(Scan& scan) {
  scan.period = period_of(scan);
  const std::optional<Bits> flat = flat_period(scan);
  if (!flat) return;
  Bits window;
  while (window.count < window_bits) {
    window.append(*flat);
    if (window.count <= window_bits) scan.flat_step = window.count;
  }
  scan.flat_bits = static_cast<u32>(window.value >> (window.count - window_bits));
}

}  // namespace pixlane::jpeg
