// How a resample is cut into blocks and launches.
#include "backends/cuda/launch/resample_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "api/planner/grid.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

using kernels::ResampleShape;
using kernels::Resampling;

constexpr int narrowest_patch = ResampleShape::columns_at_once;
constexpr int widest_patch = 256;
constexpr int highest_patch = 128;
// Four for each multiprocessor of an H100.
constexpr double blocks_at_once = 528;

// No run of these many results reads more samples.
double samples_under(const core::ResampleAxis& axis, int taps, int results) {
  return static_cast<double>(std::min<std::int64_t>(
      core::divide_up<std::int64_t>(std::int64_t{results - 1} * axis.from, axis.to) + taps + 1, axis.from));
}

double rounded_up(double value, int multiple) { return std::ceil(value / multiple) * multiple; }

bool is_fixed(const ResampleShape& shape) { return shape.taps > 1; }

double ratio_of(const core::ResampleAxis& axis) { return static_cast<double>(axis.from) / axis.to; }

}  // namespace

ResamplePlan::ResamplePlan(const core::Resample& resample, const Means& means)
    : resample_(resample),
      shape_(means.shape),
      shared_bytes_(means.shared_bytes),
      turns_(means.turns),
      open_sums_(means.open_sums),
      taps_across_(resample.across.most_taps()),
      taps_down_(resample.down.most_taps()),
      method_(choose_method()) {}

ResampleShape ResamplePlan::shape_for(const core::Resample& resample, bool holds_bytes) {
  using enum core::Resample::Arithmetic;
  const int taps = resample.arithmetic == fixed ? 4 : 1;
  return {taps, holds_bytes ? taps : 4, resample.arithmetic == doubles ? 8 : 4, 0, 0, 0, 0};
}

// A filter is 2, 4 or 6 results wide, and rounding can add one.
int ResamplePlan::open_sums_of(const core::Resample& resample) {
  using enum core::ResampleAxis::Filter;
  const core::ResampleAxis& axis = resample.across;
  if (axis.filter == centres) return 0;
  return axis.filter == area ? 2 : axis.filter == linear ? 3 : axis.filter == cubic ? 5 : 7;
}

// A patch's pixels start at a whole chunk, and its rows at a whole element of weights.
double ResamplePlan::span_for(int width) const {
  return rounded_up(samples_under(resample_.across, taps_across_, width) + shape_.chunk - 1, shape_.chunk);
}

double ResamplePlan::rows_for(int height) const {
  return samples_under(resample_.down, taps_down_, height) + shape_.taps - 1;
}

// Of the highest patch that reads no more than these rows; 0 if there is none.
int ResamplePlan::height_for(double rows) const {
  const core::ResampleAxis& axis = resample_.down;
  const int highest = std::min(axis.to, highest_patch);
  if (rows_for(highest) <= rows) return highest;
  const auto spare = static_cast<std::int64_t>(rows) - shape_.taps - taps_down_;
  return spare < 0 ? 0 : static_cast<int>(spare * axis.to / axis.from) + 1;
}

double ResamplePlan::slab_bytes(double span) const { return span / shape_.chunk * shape_.slab_bytes(shape_.chunk); }

// For each slab.
double ResamplePlan::between_bytes(int width) const {
  return 1.0 * ResampleShape::groups * shape_.group_pitch(shape_.rows / shape_.taps, width * turns_) * shape_.sum_bytes;
}

// Whose sums fit beside one that is loaded.
int ResamplePlan::most_slabs(int width) const {
  return static_cast<int>(std::max(shared_bytes_ - slab_bytes(span_for(width)), 0.0) / between_bytes(width));
}

// A patch weighs some rows that its neighbours weigh too. For a small image, a second launch costs as much as many.
ResamplePlan::Method ResamplePlan::choose_method() const {
  const Method in_two = open_sums_ > 0 ? Method::sweeps : Method::spans;
  const int height = height_for(most_slabs(narrowest_patch) * shape_.slab_rows());
  if (height == 0) return in_two;
  const bool is_large = 1.0 * resample_.across.from * resample_.down.from > 4e6;
  const bool overlaps =
      ratio_of(resample_.down) > 2 && rows_for(height) > (is_large ? 1.5 : 4) * height * ratio_of(resample_.down);
  return overlaps ? in_two : Method::one_pass;
}

// The patch that takes the fewest instructions, counting threads that idle and a GPU that too few blocks leave idle.
ResamplePlan::Tiling ResamplePlan::for_both(double images) const {
  // A block's start, its wait for memory, and then for each sample.
  constexpr double a_block = 40'000;
  constexpr double a_wait = 15'000;
  const double a_load = is_fixed(shape_) ? 3 : 8;
  const double a_tap = is_fixed(shape_) ? 2 : shape_.sum_bytes + 1;
  const double planes = shape_.channels * turns_;
  Tiling found;
  double least = std::numeric_limits<double>::infinity();
  for (int width = narrowest_patch; width <= widest_patch; width *= 2) {
    const double span = span_for(width);
    const double side_by_side = core::divide_up(resample_.across.to, width);
    const int rows_at_once = kernels::resample_threads * shape_.stored / (width * turns_);
    const int most = most_slabs(width);
    for (int slabs = 0, height = 0; slabs < most && height < std::min(resample_.down.to, highest_patch);) {
      slabs = std::min(slabs + 1 + slabs / 8, most);
      const double kept = slabs * between_bytes(width);
      const double fitting = std::min<double>(std::floor((shared_bytes_ - kept) / slab_bytes(span)), slabs);
      const int rows = slabs * shape_.slab_rows();
      height = height_for(rows);
      if (height == 0) continue;
      const double waits = std::ceil(slabs / fitting);
      const double across = rows_for(height) * span * a_load + rows * width * (taps_across_ + 4.0) * a_tap;
      const double down = rounded_up(height, std::min(rows_at_once, 8)) * width * (taps_down_ + 4.0) * a_tap;
      const double blocks = side_by_side * core::divide_up(resample_.down.to, height);
      const double cost =
          (blocks + blocks_at_once / images) * (a_block + waits * turns_ * a_wait + planes * (across + down));
      if (cost >= least) continue;
      least = cost;
      const double at_once = std::ceil(slabs / waits);
      found = {{width, height},
               static_cast<int>(span),
               static_cast<int>(at_once),
               1,
               static_cast<std::size_t>(kept + at_once * slab_bytes(span))};
    }
  }
  return found;
}

// A wider patch loads less twice, as long as there are enough of them.
ResamplePlan::Tiling ResamplePlan::for_across(double images) const {
  const auto sums_bytes = [&](int width) {
    return ResampleShape::groups * shape_.group_pitch(shape_.rows, width) * shape_.sum_bytes;
  };
  const double stacked = images * turns_ * core::divide_up(resample_.down.from, shape_.slab_rows());
  // The sums leave room for a long span, and a patch of four columns loads most of its pixels twice.
  const auto is_too_wide = [&](int width) {
    return sums_bytes(width) > (13 << 10) || width / 2 >= resample_.across.to ||
           stacked * core::divide_up(resample_.across.to, width) < (width > 8 ? 4 : 0.25) * blocks_at_once;
  };
  int width = 128;
  while (width > 4 && is_too_wide(width)) width /= 2;
  const double room = shared_bytes_ - sums_bytes(width);
  const double longest = std::floor(room / slab_bytes(shape_.chunk)) * shape_.chunk;
  const double span = rounded_up(span_for(width) / std::ceil(span_for(width) / longest), shape_.chunk);
  // Only the columns whose taps are in a span have work there.
  const double busy =
      std::min<double>((span + taps_across_) / ratio_of(resample_.across), std::min(width, resample_.across.to));
  const auto parts =
      std::bit_floor(static_cast<unsigned>(std::clamp(ResampleShape::columns_at_once / busy, 1.0, 32.0)));
  return {{width, shape_.slab_rows()},
          static_cast<int>(span),
          1,
          is_fixed(shape_) ? static_cast<int>(parts) : 1,
          static_cast<std::size_t>(slab_bytes(span)) + sums_bytes(width)};
}

ResamplePlan::Tiling ResamplePlan::for_down(double images) const {
  const int planes = shape_.channels * turns_;
  const double blocks = images * resample_.across.to * resample_.down.to * planes / kernels::resample_threads;
  // With few results, threads share a sum, as long as that leaves each a few loads.
  int parts = 1;
  while (is_fixed(shape_) && parts < kernels::warp_size && blocks * parts < blocks_at_once && taps_down_ > 32 * parts)
    parts *= 2;
  const int width = std::max(kernels::warp_size / parts, shape_.stored);
  const int rounds = blocks > 8 * blocks_at_once ? 4 : 1;
  const int height = std::max(rounds * kernels::resample_threads / (planes * width * parts), 1);
  return {{width, height}, 0, 0, parts, static_cast<std::size_t>(width) * height * planes * shape_.sum_bytes};
}

// The results that a thread makes. Short sweeps fill the GPU several times over, so that its last round matters little.
// But both ends of one go over their neighbours' pixels, so only a GPU that would idle is worth very short ones.
int ResamplePlan::sweep_length(const core::ResampleAxis& axis, int lines, double images) const {
  // Enlarging, more results could share a sample than a thread has sums.
  if (axis.to > axis.from) return open_sums_;
  constexpr double plenty_of_threads = 200'000;
  constexpr double fewest_threads = 30'000;
  const double results = images * lines * axis.to;
  const double length = std::max(results / plenty_of_threads, std::min(results / fewest_threads, 2.0 * open_sums_));
  return static_cast<int>(std::clamp(length, 1.0, 256.0));
}

// The columns of the result, and the rows of the source, in whole loads of the second pass.
Rect ResamplePlan::source_rows(const Rect& rect) const {
  const int multiple = method_ == Method::sweeps ? swept_rows : shape_.taps;
  const int top = resample_.down.taps(rect.y).first & -multiple;
  return {rect.x, top, rect.width, core::round_up(resample_.down.taps(rect.bottom() - 1).end() - top, multiple)};
}

std::size_t ResamplePlan::scratch_bytes(const Rect& rect) const {
  if (method_ == Method::one_pass) return 0;
  const std::size_t rows = source_rows(rect).height / shape_.taps;
  return rows * shape_.channels * turns_ * rect.width * shape_.sum_bytes;
}

ResamplePlan::Passes ResamplePlan::passes(const Launch& launch, int turns) const {
  const ResampleWeights weights = launch.memo.once([&] { return launch.launcher.weights(resample_); });
  const auto images = static_cast<double>(launch.launcher.images());
  const Rect rows = method_ == Method::one_pass ? Rect{} : source_rows(launch.rect);
  const auto pass_of = [&](Resampling::Pass pass, const Tiling& tiling) -> Pass {
    const bool is_across = pass == Resampling::Pass::across;
    const core::Grid grid{is_across ? rows : launch.rect, tiling.patch.width, tiling.patch.height};
    const kernels::Patches patches{core::area_of(grid.whole), grid.width, grid.height,
                                   static_cast<ops::u32>(grid.columns())};
    const ops::u32 per_chunks = core::divide_up(1U << 31, std::max(tiling.span / shape_.chunk, 1));
    return {{patches, pass, tiling.span, per_chunks, tiling.slabs, tiling.parts, weights[0], weights[1],
             resample_.divisor(), launch.scratch, rows.y / shape_.taps, rows.height / shape_.taps},
            grid.blocks() * (is_across ? turns : 1),
            tiling.bytes};
  };
  using enum Resampling::Pass;
  if (method_ == Method::one_pass) return {{pass_of(both, launch.memo.once([&] { return for_both(images); }))}, 1};
  if (method_ == Method::spans) return {{pass_of(across, for_across(images)), pass_of(down, for_down(images))}, 2};
  constexpr int threads = kernels::sweep_threads;
  const std::size_t steps = threads * core::round_up<std::size_t>(open_sums_ * shape_.sum_bytes + sizeof(ops::u32), 16);
  return {{pass_of(across, {{sweep_length(resample_.across, resample_.down.from, images), threads}, 0, 0, 1, steps}),
           pass_of(down, {{threads, sweep_length(resample_.down, resample_.across.to, images)}, 0, 0, 1, steps})},
          2};
}

}  // namespace pixlane::gpu
