// Boxes of floats. Each axis adds a suffix of one block and a prefix of the next, in the order of `ops::block_phase`.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/windows/float_boxes.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/blocks-inl.hpp"
#include "backends/cpu/kernels/windows/folds-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

// Up to these sides, adding up each window is quicker than running sums.
constexpr int widest_in_strips = 9;
constexpr int tallest_in_strips = 15;

struct Sum {
  template <class V>
  static HWY_INLINE V of(V a, V b) {
    return a + b;
  }
};

// The windows of a vector of results. Each lane adds its first samples from their far end, and the others from the
// near.
template <int Width>
struct Windows {
  std::array<hn::Mask<Floats>, Width> is_suffix;

  HWY_INLINE explicit Windows(const std::int32_t* suffix_lengths) {
#pragma GCC unroll 8
    for (int i = 1; i < Width; ++i)
      is_suffix[i] = hn::RebindMask(Floats(), load_words(suffix_lengths) > hn::Set(Words(), i));
  }

  HWY_INLINE FloatVector add(const float* first, std::ptrdiff_t channels) const {
    std::array<FloatVector, Width> samples;
#pragma GCC unroll 9
    for (int i = 0; i < Width; ++i) samples[i] = in_register(hn::LoadU(Floats(), first + i * channels));
    FloatVector suffix = all(-0.0F);
    FloatVector prefix = all(-0.0F);
#pragma GCC unroll 8
    for (int i = 1; i < Width; ++i) {
      suffix = hn::IfThenElse(is_suffix[Width - i], suffix + samples[Width - i], suffix);
      prefix = hn::IfThenElse(is_suffix[i], prefix, prefix + samples[i]);
    }
    return suffix + samples[0] + prefix;
  }
};

// For the samples from the column `x` on. They repeat after a block, and a strip can start anywhere in the first.
template <int Width>
auto list_suffix_lengths(int x, int channels) {
  std::array<std::int32_t, (Width + 1) * max_channels + four_samples> lengths;
  for (int i = 0; i < Width * channels + four_samples; i += channels, ++x)
    std::fill_n(&lengths[i], channels, Width - ops::block_phase(x - Width / 2, Width));
  return lengths;
}

// The sum of `count` rows, `step` apart.
HWY_INLINE Four add_rows(const Four* row, int count, int step) {
  Four sums{all(-0.0F), all(-0.0F), all(-0.0F), all(-0.0F)};
  for (int i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) sums[k] = sums[k] + row[i * step][k];
  }
  return sums;
}

// A batch of rows of a strip goes through both passes in the first-level cache. The state is the strip's last rows
// after the first pass.
template <int Width>
void small_box_strips(const RowTask& given) {
  const RowTask task = given;  // A copy, which the stores below cannot change.
  const int height = stencil_of(task).window.height;
  const int kept = height - 1;
  const int first = task.first_row ? 0 : kept;
  const std::byte* const* rows = list_rows(task, first);
  const std::array<float*, most_batch_rows + 1> out = list_results<float>(task);
  const FloatVector scale = all(ops::box_scale(Width, height));
  const int top_phase = ops::block_phase(task.y - height / 2, height);

  const int period = Width * task.channels;
  const auto suffix_lengths = list_suffix_lengths<Width>(task.x, task.channels);

  Four tile[tallest_in_strips + most_batch_rows];
  Four* state = reinterpret_cast<Four*>(task.state.first);
  for (int x = 0; x < task.count; x += four_samples, state += kept) {
    if (!task.first_row) copy_rows(state, tile, kept);
    const std::int32_t* lengths = &suffix_lengths[x % period];
#pragma GCC unroll 1
    for (int k = 0; k < 4; ++k) {
      const Windows<Width> windows(lengths + k * word_lanes);
      const int at = x + k * word_lanes;
      for (int row = first; row < kept + task.rows; ++row) {
        ask_for<float, word_lanes>(task.loads, row - kept, at);
        ask_for<float, word_lanes>(task.stores, row - kept, at);
        tile[row][k] =
            windows.add(reinterpret_cast<const float*>(rows[row]) + at - Width / 2 * task.channels, task.channels);
      }
    }
    for (int row = 0, phase = top_phase; row < task.rows; ++row, phase = phase == kept ? 0 : phase + 1) {
      const Four suffix = add_rows(tile + row + kept - phase, height - phase, -1);
      const Four prefix = add_rows(tile + row + height - phase, phase, 1);
      for (int k = 0; k < 4; ++k) hn::StoreU((suffix[k] + prefix[k]) * scale, Floats(), out[row] + x + k * word_lanes);
    }
    copy_rows(tile + task.rows, state, kept);
  }
}

// The results from `begin` to `end`, which lie in the block that starts at `block`.
void add_part_of_block(const float* row, float* out, int size, int block, int begin, int end) {
  float sum = -0.0F;
  for (int i = block + size - 1; i >= end; --i) sum += row[i];
  for (int i = end - 1; i >= begin; --i) out[i] = sum += row[i];
  sum = -0.0F;
  int next = block + 1;
  for (; next < begin; ++next) sum += row[next + size - 1];
  for (; next < end; ++next) out[next] += sum += row[next + size - 1];
}

#if PIXLANE_HAS_VECTORS

// Each lane runs through one of some whole blocks, four samples at a time. Up to three results after a block are
// spoilt, so the blocks go in order, and each one's start is written last.
void add_blocks(const float* row, float* out, int size, int blocks) {
  std::array<std::ptrdiff_t, word_lanes> starts;
  for (int lane = 0; lane < word_lanes; ++lane) starts[lane] = std::min(lane, blocks - 1) * size;
  const auto load = [&](const float* from, int k) PIXLANE_INLINE {
    return hn::BitCast(Floats(), load_blocks([&](int block) PIXLANE_INLINE { return from + starts[4 * block + k]; }));
  };
  const auto store = [&](FloatVector values, float* to, int k) PIXLANE_INLINE {
    store_blocks(hn::BitCast(Words(), values), [&](int block) PIXLANE_INLINE { return to + starts[4 * block + k]; });
  };
  const auto transposed = [](const Four& four) PIXLANE_INLINE {
    const auto bits = [&](int k) PIXLANE_INLINE { return hn::BitCast(Words(), four[k]); };
    const std::array<WordVector, 4> words = transpose_blocks(bits(0), bits(1), bits(2), bits(3));
    return Four{hn::BitCast(Floats(), words[0]), hn::BitCast(Floats(), words[1]), hn::BitCast(Floats(), words[2]),
                hn::BitCast(Floats(), words[3])};
  };
  const auto columns = [&](const float* from) PIXLANE_INLINE {
    return transposed({load(from, 0), load(from, 1), load(from, 2), load(from, 3)});
  };

  FloatVector sum = all(-0.0F);
  for (int x = (size - 1) / 4 * 4; x >= 0; x -= 4) {
    Four sums = columns(row + x);
#pragma GCC unroll 4
    for (int i = 3; i >= 0; --i) sums[i] = sum = x + i < size ? sum + sums[i] : sum;
    sums = transposed(sums);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) store(sums[k], out + x, k);
  }
  sum = all(-0.0F);
  for (int x = 0; x < size; x += 4) {
    Four sums = columns(row + size - 1 + x);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) sums[i] = sum = x + i > 0 && x + i < size ? sum + sums[i] : all(-0.0F);
    sums = transposed(sums);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) sums[k] = sums[k] + load(out + x, k);
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) store(sums[k], out + x, k);
  }
}

#endif

// For widths from 5.
void box_across(const RowTask& task) {
  const int size = stencil_of(task).window.width;
  const float* row = input_of<float>(task) - size / 2;
  auto* out = output_of<float>(task);
  for (int block = -ops::block_phase(task.x - size / 2, size); block < task.count;) {
#if PIXLANE_HAS_VECTORS
    if (const int whole = std::min((task.count - block) / size, word_lanes); block >= 0 && whole > 1) {
      add_blocks(row + block, out + block, size, whole);
      block += whole * size;
      continue;
    }
#endif
    add_part_of_block(row, out, size, block, std::max(block, 0), std::min(block + size, task.count));
    block += size;
  }
}

template <int Width>
void narrow_box_across(const RowTask& task) {
  const auto suffix_lengths = list_suffix_lengths<Width>(task.x, 1);
  const float* row = input_of<float>(task) - Width / 2;
  auto* out = output_of<float>(task);
  for (int x = 0, count = task.count; x < count; x += word_lanes)
    hn::StoreU(Windows<Width>(&suffix_lengths[x % Width]).add(row + x, 1), Floats(), out + x);
}

void box_down(const RowTask& task) {
  const core::Size window = stencil_of(task).window;
  auto* out = output_of<float>(task);
  const float scale = ops::box_scale(window.width, window.height);
  down_by_blocks<Sum>(task, task.y, 0, 0, out, task.count);
  for (float& sum : std::span(out, task.count)) sum *= scale;
}

StencilKernels find_float_box(core::Size window) {
  if (window.width <= widest_in_strips && window.height <= tallest_in_strips) {
    constexpr std::array<RowKernel, widest_in_strips / 2 + 1> for_width{
        small_box_strips<1>, small_box_strips<3>, small_box_strips<5>, small_box_strips<7>, small_box_strips<9>};
    return {.down = for_width[window.width / 2],
            .value_bytes = sizeof(float),
            .state_rows = window.height > 1 ? 1 : 0,
            .state_bytes = (window.height - 1) * static_cast<int>(sizeof(float)),
            .in_strips = true};
  }
  constexpr std::array<RowKernel, 3> for_width{narrow_box_across<1>, narrow_box_across<3>, box_across};
  return {.across = for_width[std::min(window.width / 2, 2)],
          .down = box_down,
          .value_bytes = sizeof(float),
          .state_rows = window.height + 2};
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

StencilKernels float_box_kernels(Target target, const core::Stencil& stencil) {
  return PIXLANE_FOR_TARGET(target, find_float_box)(stencil.window);
}

}  // namespace pixlane::cpu
#endif
