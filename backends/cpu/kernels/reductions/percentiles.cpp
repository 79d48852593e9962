// Finds two of a plane's samples by rank. Each pass counts one digit of the samples that start as those two do.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "api/program/sample_types.hpp"
#include "backends/cpu/kernels/reductions/reduced_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/percentiles.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::Percentiles;
using ops::u32;
using ops::u64;

constexpr int piece = 512;  // The samples whose digits are listed before any is counted.

constexpr auto single_bits = [] {
  std::array<u32, 32> bits{};
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = u32{1} << i;
  return bits;
}();

template <class T>
void list_ordinals(const T* samples, int count, int shift, u32* __restrict list) {
  for (int i = 0; i < count; ++i) list[i] = ops::ordinal(samples[i]) >> shift;
}

// The counters of one plane. A digit's count is that in its tables, plus that in `bytes` if there are any.
struct Counters {
  u32* tables;
  ops::u8* bytes;
};

// For 16-bit digits that may be spread evenly. A byte for each nearly fits the first-level cache, and carries seldom.
template <class Digit>
void count_in_bytes(const Digit* digits, int count, const Counters counters) {
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) {
    const u32 digit = digits[i];
    if (HWY_UNLIKELY(++counters.bytes[digit] == 0)) counters.tables[digit] += 256;
  }
}

class PercentilesKernel final : public GroupKernel {
 public:
  explicit PercentilesKernel(const KernelSetup& setup)
      : rows_(setup, strip_width),
        size_(setup.group.size),
        sample_bits_(8 * size_of(rows_.type)),
        digit_bits_(1.0 * size_.width * size_.height < fewest_for_wide_digits ? 8 : std::min(sample_bits_, 16)),
        searches_(rows_.places.size()) {}

  [[nodiscard]] std::size_t own_memory() const override { return searches_.size() * counters() * sizeof(u64); }
  [[nodiscard]] std::size_t memory_needed() const override {
    return rows_.memory_needed() + searches_.size() * (counters() * sizeof(u32) + byte_counters());
  }

  void run(const Parts& parts, const core::Workers& workers) override {
    const core::Grid grid = blocks_of(size_, 4 * workers.threads(), std::max<std::int64_t>(1 << 16, 8 * counters()));
    for (std::size_t image = 0; image < parts.images; ++image) {
      std::ranges::fill(searches_, Search{});
      for (shift_ = sample_bits_ - digit_bits_; shift_ >= 0; shift_ -= digit_bits_) {
        totals_.assign(searches_.size() * counters(), 0);
        workers.run(grid.blocks(),
                    [&](std::size_t block, int slot) { count(parts.part(image, grid.block(block), slot)); });
        for (std::size_t plane = 0; plane < searches_.size(); ++plane) narrow(plane);
      }
      store(parts.part(image, parts.rect, 0));
    }
  }

 private:
  static constexpr int strip_width = 8192;
  // Below this many pixels, clearing and adding up 65,536 counters takes longer than another pass.
  static constexpr double fewest_for_wide_digits = 1 << 19;

  struct Search {
    std::array<u32, Percentiles::results> prefixes{};  // The digits that are known.
    std::array<u64, Percentiles::results> ranks{};     // Among the samples that start with those.
    bool is_empty = false;
  };

  [[nodiscard]] bool is_first_pass() const { return shift_ + digit_bits_ == sample_bits_; }
  // A little more than a table needs: counters a multiple of 4 KB apart would wait for one another.
  [[nodiscard]] std::size_t table() const { return (std::size_t{1} << digit_bits_) + 16; }
  // After the first pass, each result has a table.
  [[nodiscard]] std::size_t tables() const { return digit_bits_ == 8 ? 4 : Percentiles::results; }
  [[nodiscard]] std::size_t counters() const { return tables() * table(); }
  [[nodiscard]] std::size_t byte_counters() const { return sample_bits_ == 16 && digit_bits_ == 16 ? 1 << 16 : 0; }

  template <class Digit>
  void count_digits(const Digit* digits, int count, Counters counters) const {
    if (tables() == 4) return count_listed<4>(digits, count, table(), counters.tables);
    // A second wide table crowds the cache, so it is only for runs.
    const bool has_runs = count > 2 && (digits[0] == digits[1] || digits[count - 2] == digits[count - 1]);
    if (!has_runs && byte_counters() != 0) return count_in_bytes(digits, count, counters);
    (has_runs ? count_listed<2, Digit> : count_listed<1, Digit>)(digits, count, table(), counters.tables);
  }

  // A NaN, whose ordinal has every bit set, counts in the last digit, where no number does.
  template <class T>
  void count_all(const T* samples, int count, Counters counters) const {
    if constexpr (std::is_unsigned_v<T>) {
      if (shift_ == 0) return count_digits(samples, count, counters);
    }
    std::array<u32, piece> digits;
    list_ordinals(samples, count, shift_, digits.data());
    if (ops::is_float<T> && digit_bits_ == 8) {
      // With so few bits it would share that digit with the largest numbers, so it counts past it.
      for (int i = 0; i < count; ++i) digits[i] += ops::is_nan(samples[i]) ? 1 : 0;
    }
    count_digits(digits.data(), count, counters);
  }

  // A NaN that starts like a number counts above it, where no rank reaches.
  template <class T>
  void count_matches(const T* samples, int count, const Search& search, u32* counters) const {
    constexpr int run = 32;
    std::array<u32, piece> ordinals;
    list_ordinals(samples, count, shift_, ordinals.data());
    std::array<u32, piece / run> matches;  // A bit for each sample.
    const int bits = digit_bits_;
    const auto [first, second] = search.prefixes;
    std::fill(ordinals.begin() + count, ordinals.end(), 0);
    for (int word = 0; word < piece / run; ++word) {
      u32 found = 0;
      for (int i = 0; i < run; ++i) {
        const u32 start = ordinals[word * run + i] >> bits;
        found |= single_bits[i] & ((start == first ? ~0U : 0) | (start == second ? ~0U : 0));
      }
      matches[word] = found;
    }
    for (int word = 0; word < piece / run; ++word) {
      for (u32 left = matches[word]; left != 0; left &= left - 1) {
        const int i = word * run + std::countr_zero(left);
        const u32 digit = ordinals[i] & ((1U << bits) - 1);
        counters[digit] += i < count && ordinals[i] >> bits == first ? 1 : 0;
        counters[table() + digit] += i < count && ordinals[i] >> bits == second ? 1 : 0;
      }
    }
  }

  void count(const Part& part) {
    const std::span all(reinterpret_cast<u32*>(part.memory + rows_.memory_needed()), totals_.size());
    const std::span in_bytes(reinterpret_cast<ops::u8*>(all.data() + all.size()), searches_.size() * byte_counters());
    std::ranges::fill(all, 0);
    std::ranges::fill(in_bytes, 0);
    rows_.sweep(part, part.rect, [&](std::size_t plane, const std::byte* bytes, const Rect& strip, int /*y*/) {
      with_sample_type(rows_.type, [&]<class T>() {
        const auto* row = reinterpret_cast<const T*>(bytes);
        const Counters own{&all[plane * counters()], in_bytes.data() + plane * byte_counters()};
        for (int x = 0; x < strip.width; x += piece) {
          const int length = std::min(piece, strip.width - x);
          // Memory then works while this piece is counted.
          for (std::size_t byte = 0; byte < piece * sizeof(T); byte += 64)
            __builtin_prefetch(bytes + (x + piece) * sizeof(T) + byte);
          is_first_pass() ? count_all(row + x, length, own)
                          : count_matches(row + x, length, searches_[plane], own.tables);
        }
      });
    });
    for (std::size_t plane = 0; plane < searches_.size(); ++plane) {
      for (std::size_t i = 0; i < byte_counters(); ++i)
        all[plane * counters() + i] += in_bytes[plane * byte_counters() + i];
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::size_t total = is_first_pass() ? i - i % counters() + i % table() : i;
      if (all[i] != 0) std::atomic_ref(totals_[total]).fetch_add(all[i], std::memory_order_relaxed);
    }
  }

  void narrow(std::size_t plane) {
    Search& search = searches_[plane];
    const u64* first = &totals_[plane * counters()];
    if (is_first_pass()) {
      const bool ends_in_nan = rows_.type == SampleType::f32 && digit_bits_ > 8;
      const u64 numbers = std::reduce(first, first + (std::size_t{1} << digit_bits_) - (ends_in_nan ? 1 : 0));
      search.is_empty = numbers == 0;
      for (int result = 0; result < Percentiles::results; ++result)
        search.ranks[result] = rows_.node.as<Percentiles>()->rank(result, numbers);
    }
    for (int result = 0; result < Percentiles::results && !search.is_empty; ++result) {
      const u64* counts = first + (is_first_pass() ? 0 : result * table());
      u32 digit = 0;
      // The bound is for an image that changes between the passes.
      for (; digit + 1 < 1U << digit_bits_ && counts[digit] <= search.ranks[result]; ++digit)
        search.ranks[result] -= counts[digit];
      search.prefixes[result] = search.prefixes[result] << digit_bits_ | digit;
    }
  }

  void store(const Part& part) const {
    for (std::size_t plane = 0; plane < searches_.size(); ++plane) {
      const core::PortPlace& place = rows_.places[plane];
      for (int x = part.rect.x; x < part.rect.right(); ++x) {
        const u32 ordinal = searches_[plane].prefixes[x];
        float found = with_sample_type(rows_.type, [&]<class T>() -> float { return ops::from_ordinal<T>(ordinal); });
        if (searches_[plane].is_empty) found = ops::not_a_number();
        std::memcpy(part.stores[place.port].at(x, 0) + place.channel * sizeof found, &found, sizeof found);
      }
    }
  }

  ReducedRows rows_;
  core::Size size_;
  int sample_bits_;
  int digit_bits_;
  int shift_ = 0;  // Of the digit that is being counted.
  std::vector<Search> searches_;
  std::vector<u64> totals_;
};

std::unique_ptr<GroupKernel> make_percentiles(const KernelSetup& setup) {
  return std::make_unique<PercentilesKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_percentiles_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_percentiles)(setup);
}

}  // namespace pixlane::cpu
#endif
