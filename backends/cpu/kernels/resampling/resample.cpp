// Resampling: bands of rows go through the first pass into a ring, from which the second takes each result.
#include <algorithm>
#include <array>
#include <type_traits>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/executor/two_pass_kernel.hpp"
#include "backends/cpu/kernels/resampling/patch_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/resampling/resample.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/resampling/resample-inl.hpp"
#include "backends/cpu/kernels/resampling/row_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// Columns of this many samples stay in the second-level cache, with the band that they came from.
constexpr int longest_span = 2048;
// Beyond this, a band of one row's taps would not.
constexpr int most_band_taps = 1024;

// Where no sum is rounded, the cheaper pass may come first, if floats hold its sums.
bool goes_down_first(const core::Resample& resample, SampleType type) {
  return resample.exact && resample.down.to < resample.down.from &&
         resample.down.whole_total() * (full_scale(type) + 1) <= 0x1p24;
}

template <class Arithmetic>
class ResampleKernel final : public PatchKernel, public TwoPassKernel {
  using Weight = typename Arithmetic::Weight;
  using Between = typename Arithmetic::Between;
  static constexpr bool fixed = std::is_integral_v<Weight>;
  static constexpr bool has_vectors = PIXLANE_HAS_VECTORS;
  // What the pass along rows reads. A float holds any sample.
  using Input = std::conditional_t<fixed, ops::u8, float>;

 public:
  ResampleKernel(const KernelSetup& setup, bool in_passes)
      : PatchKernel(setup),
        resample_(*node_.as<core::Resample>()),
        across_(resample_.across),
        down_(resample_.down),
        down_first_(!in_passes && goes_down_first(resample_, source_.type())),
        band_(has_vectors && (in_passes || across_.stride <= most_band_taps) && resample_.down.from > 2 ? band_rows
                                                                                                        : 1),
        ring_(down_first_ || in_passes ? band_ : core::round_up(static_cast<int>(down_.stride) + band_, band_)) {
    const double step = 1.0 * resample_.across.from / resample_.across.to;
    constexpr double ring_bytes = 256 << 10;
    const double affordable = std::max(ring_bytes / ring_ / source_.planes() / sizeof(Between), 64.0);
    // Narrow patches of a large shrink would each transpose the same columns.
    const double least = in_passes ? std::min(16.0, 16 * longest_span / step) : 0;
    const auto width = static_cast<int>(std::min(std::max((fixed ? 2 : 1) * longest_span / step, least), affordable));
    fewest_rows_ = down_first_ ? band_ : fewest_patch_rows(resample_, ring_, 256);
    set_patch({width > 64 ? width / 64 * 64 : width, 256});
    span_ = static_cast<int>(
                std::min<double>(patch_.width * step + static_cast<double>(across_.stride), resample_.across.from)) +
            2;
    if constexpr (fixed && has_vectors) across_pairs_ = WeightPairs(across_);
    with_sample_type(source_.type(), [&]<class T>() {
      if constexpr (!fixed || std::is_same_v<T, ops::u8>)
        passes_ = {widen<T>, add_rows<ops::FloatingPoint<float>, T>, finish<T>};
    });
  }

  void reserve_between(const Rect& source) override {
    between_top_ = source.y;
    const std::size_t bytes = between_bytes(node_, source.height) + slack_bytes;
    if (between_.capacity() < bytes) std::fill_n(between_.reserve(bytes), bytes, std::byte{0});
  }

  void first_pass(const Part& part) const override {
    for (int top = part.rect.y; top < part.rect.bottom(); top += band_) {
      const int bottom = std::min(top + band_, part.rect.bottom());
      Part row = part;
      row.rect = {part.rect.x, 0, part.rect.width, 1};
      for_patches(row, [&](const Part& patch, Scratch& scratch) {
        const Memory memory = carve(scratch);
        const Rect read = read_by(patch.rect);
        weigh_source(patch, {read.x, top, read.right(), bottom}, memory, 0);
        for (int c = 0; c < source_.planes(); ++c) {
          for (int y = top; y < bottom; ++y)
            std::copy_n(memory.ring.row(c, y - top), patch.rect.width * sizeof(Between), between(c, patch.rect.x, y));
        }
      });
    }
  }

  void second_pass(const Part& part) const override {
    for_patches(part, [&](const Part& patch, Scratch& scratch) {
      const Memory memory = carve(scratch);
      for (int y = patch.rect.y; y < patch.rect.bottom(); ++y)
        store_row(patch, y, memory, [&](int plane, int row) { return between(plane, patch.rect.x, row); });
    });
  }

 private:
  struct Memory {
    PlaneRows samples, wide, ring, out;
    Column* columns;
    Weight* sums;
    const std::byte** rows;
    WeightPairs::Pair* pairs;
  };

  static constexpr int rows_at_once = 8;

  Memory carve(Scratch& scratch) const {
    const int planes = source_.planes();
    return {source_.room(scratch, {span_, down_first_ ? rows_at_once : band_}),
            scratch.planes(down_first_ ? planes : 1, sizeof(Input), {span_, fixed ? 0 : band_}),
            scratch.planes(planes, sizeof(Between), {patch_.width, ring_}),
            results(scratch, 1),
            scratch.take<Column>(band_ > 1 ? span_ + 8 : 0),
            scratch.take<Weight>(patch_.width + 64),
            scratch.take<const std::byte*>(std::max<std::size_t>(down_.stride + 2, rows_at_once)),
            scratch.take<WeightPairs::Pair>(fixed ? down_.stride / 2 + 1 : 0)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  template <class T>
  static void widen(const std::byte* in, Input* __restrict out, int count) {
    std::copy_n(reinterpret_cast<const T*>(in), core::round_up(count, 16), out);
  }

  template <class T>
  static void finish(const Weight* __restrict sums, Weight divisor, std::byte* results, int count) {
    T* __restrict out = reinterpret_cast<T*>(results);
    if constexpr (ops::is_float<Weight>) {
      const hn::ScalableTag<float> d;
      for (int x = 0; x < count; x += hn::MaxLanes(d)) {
        const auto sum = hn::LoadU(d, sums + x);
        store_rounded(d, divisor == 1 ? sum : sum / hn::Set(d, divisor), out + x);
      }
    } else {
      for (int x = 0; x < count; ++x) out[x] = Arithmetic::template finish<T>(sums[x], divisor);
    }
  }

  // One plane's band, from its top row, into the ring's rows from `slot`.
  void weigh_band(const PlaneRows& in, int plane, int right, const Rect& rect, const Memory& memory, int to_plane,
                  int slot) const {
    if (band_ == 1) {
      Between* out = memory.ring.template at<Between>(to_plane, 0, slot);
      for (int i = 0; i < rect.width; ++i) {
        const core::Taps taps = across_.taps[rect.x + i];
        const Input* samples = in.at<Input>(plane, taps.first, in.top);
        const Weight* weights = across_.of(rect.x + i);
        Weight sum = Arithmetic::start;
        for (int tap = 0; tap < taps.count; ++tap) sum = Arithmetic::add(sum, weights[tap], samples[tap]);
        out[i] = Arithmetic::between(sum);
      }
      return;
    }
#if PIXLANE_HAS_VECTORS
    const Band band{in.row(plane, in.top),           in.stride,          in.left, right,     memory.columns,
                    memory.ring.row(to_plane, slot), memory.ring.stride, rect.x,  rect.width};
    if constexpr (fixed) weigh_across(across_pairs_, band);
    if constexpr (!fixed) weigh_across(across_, band);
#else
    static_cast<void>(right);
#endif
  }

  // The second pass, on the rows that `memory` lists.
  void weigh_rows(int y, int count, const Memory& memory, std::byte* out) const {
    const core::Taps taps = down_.taps[y];
#if PIXLANE_HAS_VECTORS
    if constexpr (fixed)
      return weigh_down({down_.of(y), down_.of(y) + taps.count}, memory.rows, memory.pairs, out, count);
#endif
    add_rows<Arithmetic, Between>(memory.rows, down_.of(y), taps.count, true, memory.sums, count);
    passes_.finish(memory.sums, divisor_, out, count);
  }

  [[nodiscard]] std::byte* between(int plane, int x, std::ptrdiff_t y) const {
    return between_.data() +
           (((y - between_top_) * source_.planes() + plane) * resample_.across.to + x) * sizeof(Between);
  }

  // Takes a band through the first pass, into the ring's rows from `slot`.
  void weigh_source(const Part& patch, const ops::Area& band, const Memory& memory, int slot) const {
    const PlaneRows in = source_.load(patch, band, memory.samples);
    const bool narrow = size_of(source_.type()) < static_cast<int>(sizeof(Input));
    const PlaneRows wide = memory.wide.from(band.left, band.top);
    for (int c = 0; c < source_.planes(); ++c) {
      for (int row = band.top; row < band.bottom && narrow; ++row)
        passes_.widen(in.row(c, row), wide.at<Input>(0, band.left, row), band.right - band.left);
      weigh_band(narrow ? wide : in, narrow ? 0 : c, band.right, patch.rect, memory, c, slot);
    }
  }

  // `row_of(plane, y)` is a row after the first pass.
  template <class RowOf>
  void store_row(const Part& patch, int y, const Memory& memory, const RowOf& row_of) const {
    for (int c = 0; c < source_.planes(); ++c) {
      for (int i = 0; i < down_.taps[y].count; ++i) memory.rows[i] = row_of(c, down_.taps[y].first + i);
      weigh_rows(y, patch.rect.width, memory, memory.out.row(c, 0));
    }
    store(patch, memory.out.from(patch.rect.x, y), y, y + 1);
  }

  void across_then_down(const Part& patch, const Rect& read, const Memory& memory) const {
    const Rect& rect = patch.rect;
    int origin = read.y;  // The row in the ring's first slot.
    int next = read.y;
    for (int y = rect.y; y < rect.bottom(); ++y) {
      if (down_.taps[y].first > next) origin = next = down_.taps[y].first;
      for (; next < down_.taps[y].end(); next += band_)
        weigh_source(patch, {read.x, next, read.right(), std::min(next + band_, read.bottom())}, memory,
                     (next - origin) % ring_);
      store_row(patch, y, memory, [&](int plane, int row) { return memory.ring.row(plane, (row - origin) % ring_); });
    }
  }

  // This leaves the dearer pass fewer rows.
  void down_then_across(const Part& patch, const Rect& read, const Memory& memory) const {
    const Rect& rect = patch.rect;
    for (int top = rect.y; top < rect.bottom(); top += band_) {
      const int bottom = std::min(top + band_, rect.bottom());
      const PlaneRows wide = memory.wide.from(read.x, top);
      for (int y = top; y < bottom; ++y) {
        const core::Taps taps = down_.taps[y];
        for (int done = 0; done < taps.count; done += rows_at_once) {
          const int count = std::min(rows_at_once, taps.count - done);
          std::array<float, rows_at_once> weights{};
          std::copy_n(down_.of(y) + done, count, weights.begin());
          const PlaneRows in =
              source_.load(patch, {read.x, taps.first + done, read.right(), taps.first + done + count}, memory.samples);
          for (int c = 0; c < source_.planes(); ++c) {
            for (int i = 0; i < count; ++i) memory.rows[i] = in.row(c, in.top + i);
            passes_.add_samples(memory.rows, weights.data(), count, done == 0, wide.at<float>(c, read.x, y),
                                read.width);
          }
        }
      }
      for (int c = 0; c < source_.planes(); ++c) weigh_band(wide, c, read.right(), rect, memory, c, 0);
      for (int y = top; y < bottom; ++y) {
        for (int c = 0; c < source_.planes(); ++c)
          passes_.finish(memory.ring.template at<Weight>(c, 0, y - top), divisor_, memory.out.row(c, 0), rect.width);
        store(patch, memory.out.from(rect.x, y), y, y + 1);
      }
    }
  }

  // Bytes are read in pairs.
  [[nodiscard]] Rect read_by(const Rect& rect) const {
    const Rect read = core::rect_of(core::footprint(resample_, rect));
    return core::between(fixed ? read.x / 2 * 2 : read.x, read.y, read.right(), read.bottom());
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Rect read = read_by(patch.rect);
    down_first_ ? down_then_across(patch, read, carve(scratch)) : across_then_down(patch, read, carve(scratch));
  }

  // What depends on the samples' type.
  struct Passes {
    decltype(&ResampleKernel::widen<ops::u8>) widen;
    decltype(&HWY_NAMESPACE::add_rows<ops::FloatingPoint<float>, ops::u8>) add_samples;
    decltype(&ResampleKernel::finish<ops::u8>) finish;
  };

  const core::Resample& resample_;
  core::WeightTable<Weight> across_;
  core::WeightTable<Weight> down_;
  WeightPairs across_pairs_;
  Weight divisor_ = static_cast<Weight>(resample_.divisor());
  bool down_first_;
  int band_;
  int ring_;
  int span_ = 0;  // The most source columns of a patch.
  Passes passes_{};
  core::AlignedBuffer between_;
  int between_top_ = 0;  // The source's row that it starts with.
};

std::unique_ptr<GroupKernel> make_resample(const KernelSetup& setup, bool in_passes) {
  return core::with_arithmetic(setup.group.nodes[0].as<core::Resample>()->arithmetic,
                               [&]<class Arithmetic>() -> std::unique_ptr<GroupKernel> {
                                 return std::make_unique<ResampleKernel<Arithmetic>>(setup, in_passes);
                               });
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_resample_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_resample)(setup, false);
}

std::unique_ptr<GroupKernel> make_two_pass_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_resample)(setup, true);
}

}  // namespace pixlane::cpu
#endif
