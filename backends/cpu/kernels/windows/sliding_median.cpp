// Medians of large windows, by sliding histograms (Perreault and Hébert), whose cost does not grow with the window.
//
// Wider samples are sorted first, patch by patch, and dealt into 256 equal buckets. The histograms then find the
// bucket that holds each median, and a scan of that bucket finds the sample.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/windows/sliding_median.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u16;
using ops::u32;
using ops::u64;
using ops::u8;

// A byte is two digits, and each has a histogram of this many bins.
constexpr int digits = 16;

// Counts that run on: bin i has the samples whose digit is at most i. `Count` holds a window's.
template <class Count>
struct alignas(digits * sizeof(Count)) Bins {
  using Tag = hn::CappedTag<Count, digits>;
  static constexpr int lanes = hn::MaxLanes(Tag());
  Count counts[digits];

  [[nodiscard]] HWY_INLINE auto part(int i) const { return hn::Load(Tag(), counts + i); }

  HWY_INLINE void change(const Bins& added, const Bins& removed) {
    for (int i = 0; i < digits; i += lanes) hn::Store(part(i) + added.part(i) - removed.part(i), Tag(), counts + i);
  }

  // The digit of element `rank`, which becomes the rank among the samples with that digit.
  HWY_INLINE int find(Count& rank) const {
    std::size_t above = 0;
    for (int i = 0; i < digits; i += lanes) above += hn::CountTrue(Tag(), part(i) > hn::Set(Tag(), rank));
    const int digit = digits - static_cast<int>(above);
    const Count below = counts[(digit - 1) & (digits - 1)];
    rank -= below & -static_cast<Count>(digit > 0);
    return digit;
  }
};

// What one sample with each digit adds; the last is nothing.
template <class Count>
constexpr std::array<Bins<Count>, digits + 1> one_sample = [] {
  std::array<Bins<Count>, digits + 1> table{};
  for (int digit = 0; digit < digits; ++digit) std::fill(table[digit].counts + digit, table[digit].counts + digits, 1);
  return table;
}();

// Calls `emit(x, y, byte, rank)` for each window in `bytes`: its median is element `rank` of the samples with that
// byte. Each column keeps the counts of its high digits, and of the low ones under each high one.
template <class Count, class Emit>
HWY_NOINLINE void slide(const u8* bytes, std::ptrdiff_t pitch, core::Size window, core::Size size, std::byte* memory,
                        const Emit emit) {
  const int columns = size.width + window.width - 1;
  auto* const high = reinterpret_cast<Bins<Count>*>(memory);
  const auto low = [&](int digit) { return high + (digit + 1) * static_cast<std::ptrdiff_t>(columns | 1); };
  const auto& one = one_sample<Count>;
  const Bins<Count>& none = one[digits];
  std::fill(high, low(digits), none);
  for (int y = 0; y < window.height; ++y) {
    throw_if_stopped();
    const u8* row = bytes + y * pitch;
    for (int x = 0; x < columns; ++x) {
      const u8 sample = row[x];
      high[x].change(one[sample / digits], none);
      low(sample / digits)[x].change(one[sample % digits], none);
    }
  }
  for (int y = 0; y < size.height; ++y) {
    throw_if_stopped();
    Bins<Count> highs = none;
    for (int x = 0; x < window.width - 1; ++x) highs.change(high[x], none);
    // A window's low digits are brought up to date only under the high digit that its median has.
    std::array<Bins<Count>, digits> lows;
    std::array<int, digits> known_at;
    known_at.fill(-window.width);
    for (int x = 0; x < size.width; ++x) {
      highs.change(high[x + window.width - 1], none);
      auto rank = static_cast<Count>(window.width * window.height / 2);
      const int first = highs.find(rank);
      highs.change(none, high[x]);
      const Bins<Count>* column = low(first);
      Bins<Count> own = none;
      if (const int known = std::exchange(known_at[first], x); x - known > window.width / 2) {
        for (int i = x; i < x + window.width; ++i) own.change(column[i], none);
      } else {
        own = lows[first];
        for (int i = known; i < x; ++i) own.change(column[i + window.width], column[i]);
      }
      lows[first] = own;
      const int second = lows[first].find(rank);
      emit(x, y, first * digits + second, rank);
    }
    if (y + 1 == size.height) break;
    const u8* leaving = bytes + y * pitch;
    const u8* entering = leaving + window.height * pitch;
    for (int x = 0; x < columns; ++x) {
      const u8 added = entering[x];
      const u8 removed = leaving[x];
      high[x].change(one[added / digits], one[removed / digits]);
      low(added / digits)[x].change(one[added % digits], none);
      low(removed / digits)[x].change(none, one[removed % digits]);
    }
  }
}

// A patch's samples in order, as their places.
struct Sorted {
  u16* xs;
  u16* ys;

  // The index of the one that is element `rank`, from `first` on, of those in the window.
  [[nodiscard]] HWY_INLINE std::size_t find(std::size_t first, u32 rank, const Rect& window) const {
    const hn::ScalableTag<u16> d;
    const auto within = [&](const u16* places, int start, int length) HWY_ATTR {
      return hn::LoadU(d, places) - hn::Set(d, static_cast<u16>(start)) < hn::Set(d, static_cast<u16>(length));
    };
    for (;; first += hn::Lanes(d)) {
      const auto inside =
          hn::And(within(xs + first, window.x, window.width), within(ys + first, window.y, window.height));
      if (const auto count = static_cast<u32>(hn::CountTrue(d, inside)); count <= rank) {
        rank -= count;
        continue;
      }
      std::array<u8, sizeof(u64)> bytes{};
      hn::StoreMaskBits(d, inside, bytes.data());
      auto bits = std::bit_cast<u64>(bytes);
      for (; rank > 0; --rank) bits &= bits - 1;
      return first + std::countr_zero(bits);
    }
  }
};

// Sorts by the `digit_bytes` bytes above the low word, from the lowest. Returns whichever of the two holds the result.
u64* radix_sort(u64* items, u64* spare, std::size_t count, int digit_bytes) {
  for (int shift = 32; shift < 32 + 8 * digit_bytes; shift += 8) {
    throw_if_stopped();
    std::array<u32, 256> starts{};
    for (const u64 item : std::span(items, count)) ++starts[item >> shift & 0xFF];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const u64 item : std::span(items, count)) spare[starts[item >> shift & 0xFF]++] = item;
    std::swap(items, spare);
  }
  return items;
}

class SlidingKernel final : public PatchKernel {
 public:
  explicit SlidingKernel(const KernelSetup& setup)
      : PatchKernel(setup), window_(node_.stencil()->window), wide_(source_.type() != SampleType::u8) {
    // Starting a patch costs about as much as a window's width and height of results. Sorted ones want to be small.
    const auto side = [](int window, int least) { return std::clamp(core::round_up(2 * window, 8), least, 4096); };
    set_patch(wide_ ? core::Size{side(window_.width, 96), side(window_.height, 96)}
                    : core::Size{side(2 * window_.width, 512), side(window_.height, 256)});
    fewest_rows_ = wide_ ? patch_.height : window_.height;
  }

 private:
  struct Memory {
    PlaneRows source, out;
    std::byte* bins;
    u64* items;
    u64* spare;
    Sorted sorted;
    u8* buckets;
  };

  [[nodiscard]] bool has_long_counts() const { return window_.width * window_.height > 0xFFFF; }

  Memory carve(Scratch& scratch) const {
    const core::Size loaded{patch_.width + window_.width - 1, patch_.height + window_.height - 1};
    const std::size_t samples = wide_ ? static_cast<std::size_t>(loaded.width) * loaded.height : 0;
    return {source_.room(scratch, loaded),
            results(scratch, patch_.height),
            scratch.take<std::byte>((digits + 1) * (loaded.width | 1) *
                                    (has_long_counts() ? sizeof(Bins<u32>) : sizeof(Bins<u16>))),
            scratch.take<u64>(samples),
            scratch.take<u64>(samples),
            {scratch.take<u16>(samples), scratch.take<u16>(samples)},
            scratch.take<u8>(samples)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  template <class Emit>
  void slide_over(const u8* bytes, std::ptrdiff_t pitch, const Rect& rect, const Memory& memory,
                  const Emit& emit) const {
    (has_long_counts() ? slide<u32, Emit> : slide<u16, Emit>)(bytes, pitch, window_, {rect.width, rect.height},
                                                              memory.bins, emit);
  }

  void of_bytes(const PlaneRows& in, int plane, const Rect& rect, const Memory& memory) const {
    u8* out = memory.out.at<u8>(plane, 0, 0);
    slide_over(in.at<u8>(plane, 0, 0), in.stride, rect, memory,
               [out, pitch = memory.out.stride](int x, int y, int byte, u32 /*rank*/) {
                 out[y * pitch + x] = static_cast<u8>(byte);
               });
  }

  void of_wide_samples(const PlaneRows& in, int plane, const Rect& rect, const Memory& memory) const {
    const std::size_t width = rect.width + window_.width - 1;
    const std::size_t count = width * (rect.height + window_.height - 1);
    with_sample_type(source_.type(), [&]<class T>() {
      for (std::size_t y = 0; y * width < count; ++y) {
        const T* row = in.at<T>(plane, 0, static_cast<int>(y));
        for (std::size_t x = 0; x < width; ++x)
          memory.items[y * width + x] = u64{ops::ordinal(row[x])} << 32 | y << 16 | x;
      }
    });
    const int bytes = size_of(source_.type());
    const u64* items = radix_sort(memory.items, memory.spare, count, bytes);
    const Sorted sorted = memory.sorted;
    for (std::size_t i = 0; i < count; ++i) {
      sorted.xs[i] = static_cast<u16>(items[i]);
      sorted.ys[i] = static_cast<u16>(items[i] >> 16);
    }
    const std::size_t bucket = core::divide_up(count, 256);
    for (std::size_t index = 0; index * bucket < count; ++index) {
      for (std::size_t i = index * bucket; i < std::min((index + 1) * bucket, count); ++i)
        memory.buckets[sorted.ys[i] * width + sorted.xs[i]] = static_cast<u8>(index);
    }
    std::byte* out = memory.out.row(plane, 0);
    slide_over(memory.buckets, static_cast<std::ptrdiff_t>(width), rect, memory,
               [=, window = window_, pitch = memory.out.stride](int x, int y, int byte, u32 rank) HWY_ATTR {
                 const auto place =
                     static_cast<u32>(items[sorted.find(byte * bucket, rank, {x, y, window.width, window.height})]);
                 const std::byte* from = in.row(plane, static_cast<int>(place >> 16)) + (place & 0xFFFF) * bytes;
                 bytes == 2 ? std::memcpy(out + y * pitch + 2 * x, from, 2)
                            : std::memcpy(out + y * pitch + 4 * x, from, 4);
               });
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const PlaneRows in =
        source_.load(patch, ops::grown(core::area_of(rect), window_.width / 2, window_.height / 2), memory.source)
            .from(0, 0);
    for (int c = 0; c < source_.planes(); ++c)
      wide_ ? of_wide_samples(in, c, rect, memory) : of_bytes(in, c, rect, memory);
    store(patch, memory.out.from(rect.x, rect.y), rect.y, rect.bottom());
  }

  core::Size window_;
  bool wide_;
};

std::unique_ptr<GroupKernel> make_sliding_median(const KernelSetup& setup) {
  return std::make_unique<SlidingKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_sliding_median_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_sliding_median)(setup);
}

}  // namespace pixlane::cpu
#endif
