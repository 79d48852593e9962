// Exact distances. The mask's zeros are packed into bits down each column, which gives every pixel its distance along
// that. Along a row, vectors then look outward until no nearer zero can come. Where that takes long, the rest of the
// row is read off the lower envelope of its parabolas.
#include <algorithm>
#include <vector>

#include "backends/cpu/executor/whole_kernel.hpp"
#include "support/large_buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/objects/distance.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::i64;
using ops::u32;
using ops::u8;

constexpr int band_rows = 32;
constexpr int none = ops::Distance::none;
// Looking this far costs a pixel about as much as the envelope does.
constexpr int farthest_look = 160;
constexpr int out_of_sight = farthest_look * farthest_look;
constexpr int most_lanes = 16;

// One row's distances along its columns, as far as they exist.
class Envelope {
 public:
  // `corners` has room for every column.
  Envelope(const int* along, int width, int* corners) : along_(along), corners_(corners) {
    for (int x = 0; x < width; ++x) {
      if (along[x] >= none) continue;
      while (count_ > 1 && hides(corners[count_ - 2], corners[count_ - 1], x)) --count_;
      corners[count_++] = x;
    }
  }

  // From left to right.
  float distance_at(int x) {
    if (count_ == 0) return ops::infinity();
    while (current_ + 1 < count_ && square(corners_[current_ + 1], x) <= square(corners_[current_], x)) ++current_;
    return ops::Distance::root_of(square(corners_[current_], x));
  }

 private:
  [[nodiscard]] i64 square(int column, i64 x) const {
    return (x - column) * (x - column) + i64{along_[column]} * along_[column];
  }
  // Whether the middle column is nowhere the nearest.
  [[nodiscard]] bool hides(int left, int middle, int right) const {
    return __int128_t{square(middle, 0) - square(left, 0)} * (right - middle) >=
           __int128_t{square(right, 0) - square(middle, 0)} * (middle - left);
  }

  const int* along_;
  int* corners_;
  int count_ = 0;
  int current_ = 0;
};

// `squares` are those of the distances along columns, up to `out_of_sight`, with a margin of `farthest_look`. It fails
// if a pixel's zero may be farther than that.
bool look_outward(const int* squares, int count, float* out) {
  const hn::ScalableTag<int> d;
  const hn::RebindToFloat<decltype(d)> floats;
  constexpr int steps_a_check = 4;
  for (int x = 0; x < count; x += hn::MaxLanes(d)) {
    const auto wanted = hn::FirstN(d, count - x);
    auto best = hn::IfThenElseZero(wanted, hn::LoadU(d, squares + x));
    for (int step = 1; !hn::AllFalse(d, best > hn::Set(d, step * step));) {
      for (const int end = step + steps_a_check; step < end; ++step) {
        const auto nearer = hn::Min(hn::LoadU(d, squares + x - step), hn::LoadU(d, squares + x + step));
        best = hn::Min(best, nearer + hn::Set(d, step * step));
      }
    }
    if (!hn::AllFalse(d, best == hn::Set(d, out_of_sight))) return false;
    const auto real = hn::ConvertTo(floats, best);
    if (hn::AllTrue(d, best == hn::Zero(d))) {
      hn::StoreU(real, floats, out + x);
      continue;
    }
#if PIXLANE_HAS_VECTORS
    hn::StoreU(hn::Sqrt(real), floats, out + x);
#else
    hn::StoreU(real, floats, out + x);
    for (std::size_t i = 0; i < hn::Lanes(d); ++i) out[x + i] = ops::square_root(out[x + i]);
#endif
  }
  return true;
}

class DistanceKernel final : public WholeKernel {
 public:
  explicit DistanceKernel(const KernelSetup& setup)
      : WholeKernel(setup, (piece + 2 * farthest_look) * sizeof(int)),
        pitch_(core::round_up(size_.width, most_lanes)),
        bands_(core::divide_up(size_.height, band_rows)),
        threads_(std::min<std::size_t>(setup.slots, bands_)) {}

  [[nodiscard]] std::size_t own_memory() const override { return (3 * bands_ + 2 * threads_) * pitch_ * sizeof(int); }

 private:
  // For each column of a band: a bit for each of its rows that is 0, and the nearest such rows above and below it.
  struct Columns {
    u32* zeros;
    int* above;
    int* below;
  };

  [[nodiscard]] int* line(std::size_t index) const { return lines_ + index * pitch_; }
  [[nodiscard]] Columns columns(std::size_t band) const {
    return {reinterpret_cast<u32*>(line(3 * band)), line(3 * band + 1), line(3 * band + 2)};
  }

  void run_image(const Turn& turn) override {
    lines_ = reinterpret_cast<int*>(memory_.reserve(own_memory()));
    const auto in_bands = [&](const Rect& rect) {
      core::Grid grid = turn.bands(rect, 8);
      grid.height = core::round_up(grid.height, band_rows);
      return grid;
    };
    turn.each_block(in_bands(core::whole(size_)), [&](const Part& part) { pack(part); });
    const int share = core::round_up(core::divide_up(static_cast<int>(pitch_), turn.workers.slots()), 256);
    turn.each_block({{0, 0, static_cast<int>(pitch_), 1}, share, 1}, [&](const Part& part) { link_bands(part.rect); });
    const Rect& wanted = turn.parts.rect;
    turn.each_block(
        in_bands(core::between(wanted.x, wanted.y / band_rows * band_rows, wanted.right(), wanted.bottom())),
        [&](const Part& part) {
          for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
            throw_if_stopped();
            measure_columns(y, line(3 * bands_ + 2 * part.slot));
            if (y >= wanted.y) measure_row(part, y);
          }
          flush();
        });
  }

  void pack(const Part& part) const {
    for (int top = part.rect.y; top < part.rect.bottom(); top += band_rows) {
      u32* const zeros = columns(top / band_rows).zeros;
      std::fill_n(zeros, pitch_, 0);
      each_piece({0, top, size_.width, std::min(band_rows, size_.height - top)}, [&](const Rect& row) HWY_ATTR {
        const u8* __restrict bytes = read<u8>(0, part, row);
        u32* __restrict own = zeros + row.x;
        const u32 bit = 1U << (row.y - top);
        for (int x = 0, count = row.width; x < count; ++x) own[x] |= bytes[x] == 0 ? bit : 0;
      });
    }
  }

  void link_bands(const Rect& share) const {
    std::fill_n(columns(0).above + share.x, share.width, -2 * none);
    std::fill_n(columns(bands_ - 1).below + share.x, share.width, 2 * none);
    for (int i = 1; i < static_cast<int>(bands_); ++i) {
      const int j = static_cast<int>(bands_) - i;
      const Columns upper = columns(i - 1);
      const Columns lower = columns(j);
      int* const above = columns(i).above;
      int* const below = columns(j - 1).below;
      for (int x = share.x, end = share.right(); x < end; ++x) {
        above[x] = upper.zeros[x] != 0 ? i * band_rows - 1 - std::countl_zero(upper.zeros[x]) : upper.above[x];
        below[x] = lower.zeros[x] != 0 ? j * band_rows + std::countr_zero(lower.zeros[x]) : lower.below[x];
      }
    }
  }

  // It takes the rows of a band in order, and keeps `above` up with them.
  void measure_columns(int y, int* along) const {
    const hn::ScalableTag<int> d;
    const hn::RebindToUnsigned<decltype(d)> words;
    const hn::RebindToFloat<decltype(d)> floats;
    const Columns own = columns(y / band_rows);
    const auto row = hn::Set(d, y);
    for (std::size_t x = 0; x < pitch_; x += hn::MaxLanes(d)) {
      const auto ahead = hn::BitCast(d, hn::ShiftRightSame(hn::LoadU(words, own.zeros + x), y % band_rows));
      // The exponent of the lowest bit, as a float, is its place.
      const auto lowest =
          hn::BitCast(words, hn::ConvertTo(floats, hn::BitCast(d, hn::BitCast(words, ahead) &
                                                                      (hn::Zero(words) - hn::BitCast(words, ahead)))));
      const auto place = hn::BitCast(d, hn::ShiftRight<24>(lowest + lowest)) - hn::Set(d, 127);
      const auto down = hn::IfThenElse(ahead == hn::Zero(d), hn::LoadU(d, own.below + x) - row, place);
      const auto above = hn::IfThenElse(down == hn::Zero(d), row, hn::LoadU(d, own.above + x));
      hn::StoreU(above, d, own.above + x);
      hn::StoreU(hn::Min(down, row - above), d, along + x);
    }
  }

  void measure_row(const Part& part, int y) const {
    int* const along = line(3 * bands_ + 2 * part.slot);
    int* const squares = reinterpret_cast<int*>(spare(part)) + farthest_look;
    float* const out = results<float>(part);
    std::optional<Envelope> envelope;
    each_piece({part.rect.x, y, part.rect.width, 1}, [&](const Rect& row) HWY_ATTR {
      const int first = std::max(-farthest_look, -row.x);
      const int end = std::min(row.width + farthest_look, size_.width - row.x);
      if (!envelope) {
        std::fill(squares - farthest_look, squares + first, out_of_sight);
        std::fill(squares + end, squares + row.width + farthest_look, out_of_sight);
        const int* __restrict own = along + row.x;
        for (int x = first; x < end; ++x)
          squares[x] = std::min(own[x], farthest_look) * std::min(own[x], farthest_look);
        if (!look_outward(squares, row.width, out)) envelope.emplace(along, size_.width, along + pitch_);
      }
      for (int x = 0; envelope && x < row.width; ++x) out[x] = envelope->distance_at(row.x + x);
      write(part, row, out);
    });
  }

  std::size_t pitch_;
  std::size_t bands_;
  std::size_t threads_;  // The most that work at once. Each has two lines, after those of the bands.
  core::LargeBuffer memory_;
  int* lines_ = nullptr;
};

std::unique_ptr<GroupKernel> make_distance(const KernelSetup& setup) { return std::make_unique<DistanceKernel>(setup); }

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_distance_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_distance)(setup);
}

}  // namespace pixlane::cpu
#endif
