// Resampling with few taps. Shuffles pick each tap of every result out of a row, whole pixels or not, and the sums are
// then of vectors that lie side by side. Only the rows that some result reads go through the first pass.
#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "api/program/sample_types.hpp"
#include "backends/cpu/executor/patch_kernel.hpp"
#include "backends/cpu/kernels/gathers/picks.hpp"
#include "backends/cpu/kernels/resampling/patch_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/resampling/picking_resample.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/resampling/float_taps-inl.hpp"
#include "backends/cpu/kernels/resampling/picked_passes-inl.hpp"
#include "backends/cpu/kernels/resampling/shuffled_taps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

#if PIXLANE_HAS_VECTORS

// With more, transposing bands of rows is quicker on a Xeon.
constexpr int most_taps_across = 5;
constexpr int most_taps = 16;
// The lists for a longer row would be a burden.
constexpr int most_samples = 1 << 18;

bool halves(const core::ResampleAxis& axis) {
  using enum core::ResampleAxis::Filter;
  return axis.from % 2 == 0 && axis.from / 2 == axis.to &&
         (axis.filter == area || (axis.filter == linear && !axis.antialias));
}

class PickingKernel final : public PatchKernel {
 public:
  explicit PickingKernel(const KernelSetup& setup)
      : PatchKernel(setup, Pixels::whole),
        resample_(*node_.as<core::Resample>()),
        fixed_(resample_.arithmetic == core::Resample::Arithmetic::fixed),
        halves_((source_.type() != SampleType::f32 || source_.channels() == 1) && halves(resample_.across) &&
                halves(resample_.down)),
        term_bytes_(2 * size_of(source_.type())),
        ring_(core::round_up(resample_.down.most_taps(), picked_rows) + picked_rows),
        weights_stride_(resample_.across.to * source_.channels() + four_samples) {
    const core::ResampleAxis& across = resample_.across;
    if (fixed_) {
      fixed_down_.emplace(resample_.down);
      const core::WeightTable<int> table(across);
      list_blends(table);
      if (blends_.empty()) shuffled_taps_.emplace(table, across.from, source_.type(), source_.channels());
    } else {
      float_down_.emplace(resample_.down);
      if (!halves_ && source_.type() == SampleType::f32 && FloatTaps::suits(across, source_.channels())) {
        float_taps_.emplace(across, source_.channels());
      } else if (!halves_) {
        shuffled_taps_.emplace(core::WeightTable<float>(across), across.from, source_.type(), source_.channels());
      }
    }
    if (!float_taps_ && !shuffled_taps_) list_pairs(setup.target);
    with_sample_type(source_.type(), [&]<class T>() {
      down_ = floats_down<T>;
      halve_ = halve<T>;
    });
    const double step = 1.0 * resample_.across.from / resample_.across.to;
    constexpr int picked_bytes = 8 << 10;
    constexpr double most_loaded_bytes = 24 << 10;
    const double width = std::min(1.0 * picked_bytes / term_bytes_ / source_.channels(),
                                  most_loaded_bytes / step / source_.value_bytes());
    const int columns = core::divide_up(resample_.across.to, std::max(static_cast<int>(width), 1));
    const int share = core::divide_up(resample_.across.to, columns);
    set_patch({share > 64 ? core::round_up(share, 64) : share, patch_rows});
    fewest_rows_ = fewest_patch_rows(resample_, ring_, patch_rows);
    span_ = static_cast<int>(std::min<double>((patch_.width + 2 * ShuffledTaps::unit) * step, across.from)) +
            2 * most_taps + 4 * Picks::width;
  }

 private:
  static constexpr int patch_rows = 128;

  struct Memory {
    PlaneRows source, picked, ring, out;
    int* needed;  // The source rows that the patch reads, in order.
  };

  [[nodiscard]] core::Taps rows_of(int y) const { return fixed_ ? fixed_down_->taps[y] : float_down_->taps[y]; }

  // A result that has one tap gets a 0 beside it.
  void list_pairs(Target target) {
    const int sample_bytes = size_of(source_.type());
    const int pixel_bytes = source_.value_bytes();
    std::vector<int> sources;
    sources.reserve(std::size_t{2} * resample_.across.to * pixel_bytes);
    for (int x = 0; x < resample_.across.to; ++x) {
      const core::Taps taps = resample_.across.taps(x);
      for (int at = taps.first * pixel_bytes; at < (taps.first + 1) * pixel_bytes; at += sample_bytes) {
        for (int byte = 0; byte < sample_bytes; ++byte) sources.push_back(at + byte);
        for (int byte = 0; byte < sample_bytes; ++byte)
          sources.push_back(taps.count > 1 ? at + pixel_bytes + byte : Picks::zero_near(at));
      }
    }
    pairs_.emplace(target, sources, resample_.across.from * pixel_bytes);
  }

  void list_blends(const core::WeightTable<int>& table) {
    const int channels = source_.channels();
    std::vector<ops::i16> blends(2 * weights_stride_);
    for (int x = 0; x < std::ssize(table.taps); ++x) {
      const std::optional<Blend> blend = Blend::of({table.of(x), table.of(x) + table.taps[x].count});
      if (!blend) return;
      std::fill_n(&blends[x * channels], channels, blend->highs);
      std::fill_n(&blends[weights_stride_ + x * channels], channels, blend->low);
    }
    blends_ = std::move(blends);
  }

  Memory carve(Scratch& scratch) const {
    const int samples = patch_.width * source_.channels();
    return {source_.room(scratch, {span_, picked_rows}),
            scratch.planes(picked_rows, term_bytes_, {samples + 2 * picked_margin, pairs_ ? 1 : 0}),
            scratch.planes(source_.planes(), fixed_ ? 1 : sizeof(float), {samples + ShuffledTaps::unit, ring_}),
            results(scratch, picked_rows / 2), scratch.take<int>(patch_.height * most_taps + 2 * picked_rows)};
  }
  void reserve(Scratch& scratch) const override { carve(scratch); }

  // Room for what shuffles write before a row, which leaves that aligned.
  static constexpr int picked_margin = 64;

  // What is the same for all rows of a patch.
  struct Columns {
    Picks::Range range{};
    int left = 0;  // The source pixels that are read.
    int right = 0;
    int first;  // The results, in samples.
    int count;
    std::optional<PlaneRows> in_place{};
    std::optional<PlaneRows>
        pairs{};  // For halving one channel, which needs no shuffle, if vectors keep within its rows.
  };

  [[nodiscard]] Columns columns_of(const Part& patch) const {
    const Rect& rect = patch.rect;
    Columns columns{.first = rect.x * source_.channels(), .count = rect.width * source_.channels()};
    const ops::Area read = core::footprint(resample_, rect);
    if (pairs_) {
      columns.range = pairs_->range(columns.first * term_bytes_, (columns.first + columns.count) * term_bytes_);
      columns.left = columns.range.left / source_.value_bytes();
      columns.right = core::divide_up(columns.range.right, source_.value_bytes());
    }
    if (shuffled_taps_)
      std::tie(columns.left, columns.right) = shuffled_taps_->columns(columns.first, columns.first + columns.count);
    if (float_taps_) std::tie(columns.left, columns.right) = float_taps_->columns(rect.x, rect.right());
    columns.in_place = source_.in_place(patch, {columns.left, read.top, columns.right, read.bottom});
    if (halves_ && source_.channels() == 1)
      columns.pairs = source_.in_place(
          patch, {read.left, read.top, read.left + 2 * core::round_up(rect.width, four_samples), read.bottom});
    return columns;
  }

  // Takes the needed rows from `index` on through the first pass, into the ring; when halving, through both.
  void pass_rows(const Part& patch, const Columns& columns, int index, const Memory& memory) const {
    const int* needed = memory.needed + index;
    if (const std::optional<PlaneRows>& in = columns.pairs) {
      for (int i = 0; i < picked_rows; i += 2)
        halve_({{in->row(0, needed[i]), in->row(0, needed[i + 1])}, memory.out.row(0, i / 2), columns.count, fixed_});
      return;
    }
    for (int i = 0; i < picked_rows && !columns.in_place; ++i)
      source_.load(patch, {columns.left, needed[i], columns.right, needed[i] + 1}, memory.source.below(i));
    const auto picked = [&](int row) { return memory.picked.row(row, 0) + picked_margin; };
    for (int plane = 0; plane < source_.planes(); ++plane) {
      PickedRows rows;
      for (int i = 0; i < picked_rows; ++i) {
        rows.in[i] = columns.in_place ? columns.in_place->row(0, needed[i]) : memory.source.row(plane, i);
        rows.upcoming[i] = columns.in_place ? columns.in_place->row(0, needed[picked_rows + i]) : rows.in[i];
        rows.out[i] = pairs_ ? picked(i) : memory.ring.row(plane, (index + i) % ring_);
      }
      if (float_taps_) float_taps_->run(rows, columns.left, patch.rect.x, patch.rect.right());
      if (shuffled_taps_) shuffled_taps_->run(rows, columns.left, columns.first, columns.first + columns.count);
      if (!pairs_) continue;
      pairs_->run(columns.range, rows, columns.left * source_.value_bytes());
      for (int i = 0; i < picked_rows && halves_; i += 2)
        halve_({{picked(i), picked(i + 1)}, memory.out.row(plane, i / 2), columns.count, fixed_});
      for (int i = 0; i < picked_rows && !halves_; ++i)
        blends_across(picked(i), &blends_[columns.first], &blends_[weights_stride_ + columns.first],
                      memory.ring.row(plane, (index + i) % ring_), columns.count);
    }
  }

  // The row's taps are the needed rows from `index` on.
  void weigh_rows(int y, int index, const Columns& columns, const Memory& memory) const {
    const int count = columns.count;
    const int skipped_bytes = shuffled_taps_ ? columns.first % ShuffledTaps::unit * (fixed_ ? 1 : 4) : 0;
    const auto taps = static_cast<std::size_t>(rows_of(y).count);
    for (int plane = 0; plane < source_.planes(); ++plane) {
      std::array<const std::byte*, most_taps> rows;
      for (std::size_t i = 0; i < taps; ++i)
        rows[i] = memory.ring.row(plane, (index + static_cast<int>(i)) % ring_) + skipped_bytes;
      std::array<WeightPairs::Pair, most_taps / 2> pairs;
      std::byte* out = memory.out.row(plane, 0);
      fixed_ ? weigh_down({fixed_down_->of(y), taps}, rows.data(), pairs.data(), out, count)
             : down_({float_down_->of(y), taps}, rows.data(), divisor_, out, count);
    }
  }

  void compute(const Part& patch, Scratch& scratch) const override {
    const Memory memory = carve(scratch);
    const Rect& rect = patch.rect;
    const Columns columns = columns_of(patch);
    std::array<int, patch_rows> ends;  // For each result, one more than the index of its last needed row.
    int count = 0;
    for (int y = rect.y, next = 0; y < rect.bottom(); ++y) {
      for (next = std::max(next, rows_of(y).first); next < rows_of(y).end(); ++next) memory.needed[count++] = next;
      ends[y - rect.y] = count;
    }
    std::fill_n(memory.needed + count, 2 * picked_rows, memory.needed[count - 1]);
    for (int y = rect.y, done = 0; y < rect.bottom(); ++y) {
      const int end = ends[y - rect.y];
      for (; done < end; done += picked_rows) pass_rows(patch, columns, done, memory);
      if (!halves_) weigh_rows(y, end - rows_of(y).count, columns, memory);
      store(patch, memory.out.from(rect.x, halves_ ? y - (y - rect.y) % 2 : y), y, y + 1);
    }
  }

  const core::Resample& resample_;
  bool fixed_;
  bool halves_;
  int term_bytes_;
  int ring_;
  std::ptrdiff_t weights_stride_;
  float divisor_ = static_cast<float>(resample_.divisor());
  int span_ = 0;  // The most source pixels of a patch.
  std::optional<core::WeightTable<int>> fixed_down_;
  std::optional<core::WeightTable<float>> float_down_;
  // One of these three makes the first pass.
  std::optional<FloatTaps> float_taps_;
  std::optional<ShuffledTaps> shuffled_taps_;
  std::optional<Picks> pairs_;  // For halving, or for blends.
  std::vector<ops::i16> blends_;
  decltype(&floats_down<float>) down_ = nullptr;
  decltype(&halve<float>) halve_ = nullptr;
};

std::unique_ptr<GroupKernel> make_picking(const KernelSetup& setup) {
  const core::Resample& resample = *setup.group.nodes[0].as<core::Resample>();
  const bool suits = resample.arithmetic != core::Resample::Arithmetic::doubles &&
                     resample.across.most_taps() <= most_taps_across && resample.down.most_taps() <= most_taps &&
                     std::max(resample.across.from, resample.across.to) <= most_samples / max_channels &&
                     resample.down.from >= picked_rows;
  return suits ? std::make_unique<PickingKernel>(setup) : nullptr;
}

#else

std::unique_ptr<GroupKernel> make_picking(const KernelSetup& /*setup*/) { return nullptr; }

#endif

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_picking_resample_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_picking)(setup);
}

}  // namespace pixlane::cpu
#endif
