// Resampling RGBA with its colours weighted by alpha, from samples to samples. Only the rows that some result reads go
// through the first pass, a band at a time, into a ring.
#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/resampling/patch_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/resampling/alpha_resample.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/resampling/alpha_passes-inl.hpp"
#include "backends/cpu/kernels/resampling/row_sums-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class AlphaResampleKernel final : public PatchKernel {
 public:
  explicit AlphaResampleKernel(const KernelSetup& setup)
      : PatchKernel(setup, Pixels::whole),
        resample_(*node_.as<core::Resample>()),
        across_(resample_.across),
        down_(resample_.down),
        split_(pixel_kernels(setup.target, source_.type(), max_channels).split),
        ring_(core::round_up(static_cast<int>(down_.stride) + alpha_band, alpha_band)) {
    const bool bytes = source_.type() == SampleType::u8;
    along_rows_ = bytes ? weigh_along_rows<ops::u8, Real> : weigh_along_rows<ops::u16, Real>;
    unweigh_ = bytes ? unweigh_row<ops::u8> : unweigh_row<ops::u16>;
    // The ring and a band of the source stay in the second-level cache.
    constexpr double ring_bytes = 384 << 10;
    constexpr double longest_span = 2048;
    const double step = 1.0 * resample_.across.from / resample_.across.to;
    const double width = std::max(std::min(ring_bytes / ring_ / sizeof(Real) / max_channels, longest_span / step), 8.0);
    const int share =
        core::divide_up(resample_.across.to, core::divide_up(resample_.across.to, static_cast<int>(width)));
    set_patch({share > 16 ? core::round_up(share, 16) : share, patch_rows});
    fewest_rows_ = fewest_patch_rows(resample_, ring_, patch_rows);
    span_ = static_cast<int>(
                std::min<double>(patch_.width * step + static_cast<double>(across_.stride), resample_.across.from)) +
            2;
  }

 private:
  static constexpr int patch_rows = 256;

  struct Memory {
    PlaneRows loaded, ring, out;
    std::span<WeightedColumn> columns;
    const std::byte** rows;
    Real* sums;
    float* means;
    std::byte* pixels;
  };

  Memory carve(Scratch& scratch) const {
    const std::size_t columns = std::bit_ceil(across_.stride + AlphaBand::slack);
    const std::size_t samples = max_channels * patch_.width + 64;
    return {source_.room(scratch, {span_, alpha_band}),
            scratch.planes(1, max_channels * sizeof(Real), {patch_.width, ring_}),
            results(scratch, 1),
            {scratch.take<WeightedColumn>(columns), columns},
            scratch.take<const std::byte*>(down_.stride),
            scratch.take<Real>(samples),
            scratch.take<float>(samples),
            scratch.take<std::byte>(patch_.width * source_.value_bytes())};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // Goes through the source rows that a patch's results read, and then stays at the last.
  struct Needed {
    const core::WeightTable<Real>& table;
    int result, last_result;
    int row = -1;

    int next() {
      while (result < last_result && row + 1 >= table.taps[result].end()) ++result;
      return row = std::clamp(row + 1, table.taps[result].first, table.taps[result].end() - 1);
    }
  };

  // The row's taps are the needed rows from `index` on.
  void store_row(const Part& patch, int y, int index, const Memory& memory) const {
    const int width = patch.rect.width;
    const int taps = down_.taps[y].count;
    for (int i = 0; i < taps; ++i) memory.rows[i] = memory.ring.row(0, (index + i) % ring_);
    add_rows<ops::FloatingPoint<Real>, Real>(memory.rows, down_.of(y), taps, true, memory.sums, width * max_channels);
    const auto* means = reinterpret_cast<const float*>(memory.sums);
    if (!ops::is_float<Real> || divisor_ != 1) {
      for (int i = 0; i < core::round_up(width * max_channels, 64); ++i)
        memory.means[i] = static_cast<float>(memory.sums[i] / divisor_);
      means = memory.means;
    }
    const bool whole = has_whole_results();
    unweigh_(means, scale_, whole ? memory.out.first : memory.pixels, width);
    if (!whole) {
      const std::array planes{memory.out.row(0, 0), memory.out.row(1, 0), memory.out.row(2, 0), memory.out.row(3, 0)};
      split_(memory.pixels, source_.value_bytes(), planes.data(), width);
    }
    store(patch, memory.out.from(patch.rect.x, y), y, y + 1);
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const ops::Area read = core::footprint(resample_, rect);
    const std::optional<PlaneRows> there =
        source_.in_place(patch, {read.left, read.top, read.right + AlphaBand::slack, read.bottom});
    AlphaBand band{{}, {}, {}, read.left, rect.x, rect.width, memory.columns, scale_};
    Needed needed{down_, rect.y, rect.bottom() - 1};
    for (int y = rect.y, done = 0, end = 0, last_end = 0; y < rect.bottom(); ++y) {
      const core::Taps taps = down_.taps[y];
      end += taps.end() - std::max(std::exchange(last_end, taps.end()), taps.first);
      for (; done < end; done += alpha_band) {
        for (int i = 0; i < alpha_band; ++i) {
          const int row = needed.next();
          band.in[i] = there ? there->row(0, row)
                             : source_.load(patch, {read.left, row, read.right, row + 1}, memory.loaded.below(i)).first;
          band.out[i] = memory.ring.row(0, (done + i) % ring_);
        }
        Needed later = needed;
        for (int i = 0; i < alpha_band; ++i) band.upcoming[i] = there ? there->row(0, later.next()) : band.in[i];
        along_rows_(across_, band);
      }
      store_row(patch, y, end - taps.count, memory);
    }
  }

  const core::Resample& resample_;
  core::WeightTable<Real> across_;
  core::WeightTable<Real> down_;
  SplitKernel split_;
  int ring_;
  int span_ = 0;  // The most source pixels of a patch.
  Real divisor_ = static_cast<Real>(resample_.divisor());
  float scale_ = alpha_scale(source_.type());
  decltype(&weigh_along_rows<ops::u8, Real>) along_rows_;
  decltype(&unweigh_row<ops::u8>) unweigh_;
};

std::unique_ptr<GroupKernel> make_alpha_resample(const KernelSetup& setup) {
  if (setup.group.nodes[0].as<core::Resample>()->arithmetic == core::Resample::Arithmetic::floats)
    return std::make_unique<AlphaResampleKernel<float>>(setup);
  return std::make_unique<AlphaResampleKernel<double>>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_alpha_resample_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_alpha_resample)(setup);
}

}  // namespace pixlane::cpu
#endif
