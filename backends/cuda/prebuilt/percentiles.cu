// Finds two of a plane's samples by rank, digit by digit. For each digit, one kernel counts the samples that start as
// those two do, and another picks it. Nothing passes through the host.
#include "backends/cuda/kernels/reduce.cuh"
#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu {
namespace {

using kernels::warp_size;
using ops::Percentiles;

constexpr int threads = 256;
constexpr int run_length = 16;  // The samples that a thread loads at once.
constexpr int most_bits = 11;
constexpr int most_digits = 1 << most_bits;
constexpr int results = Percentiles::results;

// One plane's, in working memory. While the prefixes are the same, only the first result has counts.
struct Search {
  u64 ranks[results];     // Among the samples that start with the prefix.
  u32 prefixes[results];  // The digits that are known.
  u64 is_empty;
  u64 counts[results][most_digits];
};

struct Digit {
  int shift, bits;
  bool is_first;
};

// Runs go down columns or, in an image of few rows, along them with their samples a warp apart.
struct Runs {
  explicit Runs(core::Size its_size)
      : size(its_size),
        go_down(size.height >= run_length),
        columns(go_down ? size.width : core::divide_up(size.width, run_length * warp_size) * warp_size),
        rows(go_down ? core::divide_up(size.height, run_length) : size.height) {}

  core::Size size;
  bool go_down;
  u32 columns, rows;
};

// Neighbouring blocks take the channels of the same pixels, so memory is read once.
template <class T>
PIXLANE_KERNEL count_digits(const SourceLines& inputs, const Runs& runs, u32 blocks, Digit digit, Search* searches) {
  __shared__ u32 counters[results][most_digits];
  const Lines input = inputs.of<T>(blockIdx.x % inputs.count);
  Search& search = searches[blockIdx.x % inputs.count];
  const u32 digits = 1U << digit.bits;
  const int tables = search.prefixes[0] == search.prefixes[1] ? 1 : results;
  const u32 starts[] = {search.prefixes[0] << digit.bits, search.prefixes[1] << digit.bits};
  for (int table = 0; table < tables; ++table) {
    for (u32 i = threadIdx.x; i < digits; i += threads) counters[table][i] = 0;
  }
  __syncthreads();

  const u32 step = blocks * threads;
  const u32 first = blockIdx.x / inputs.count * threads + threadIdx.x;
#pragma unroll 1
  for (u32 column = first % runs.columns, row = first / runs.columns; row < runs.rows;) {
    const int x = runs.go_down ? column : column / warp_size * (run_length * warp_size) + column % warp_size;
    const int y = runs.go_down ? row * run_length : row;
    const int count = runs.go_down ? runs.size.height - y : (runs.size.width - x + warp_size - 1) / warp_size;
    u32 bits[run_length];
    (runs.go_down ? SampleLine::down(input, x, y) : SampleLine::along(input, x, y, warp_size)).load(bits, count);
    const auto take = [&](int taken) {
#pragma unroll
      for (int i = 0; i < run_length; ++i) {
        const u32 leading = sizeof(T) == 1 ? bits[i] : ops::ordinal(from_bits<T>(bits[i])) >> digit.shift;
        if (i < taken && (sizeof(T) == 1 || leading - starts[0] < digits))
          atomicAdd(&counters[0][sizeof(T) == 1 ? leading : leading - starts[0]], 1U);
        if (sizeof(T) > 1 && tables > 1 && i < taken && leading - starts[1] < digits)
          atomicAdd(&counters[1][leading - starts[1]], 1U);
      }
    };
    count >= run_length ? take(run_length) : take(count);
    column += step % runs.columns;
    row += step / runs.columns + (column >= runs.columns ? 1 : 0);
    column -= column >= runs.columns ? runs.columns : 0;
  }
  __syncthreads();
  for (int table = 0; table < tables; ++table) {
    for (u32 i = threadIdx.x; i < digits; i += threads) {
      if (counters[table][i] != 0) atomicAdd(&search.counts[table][i], u64{counters[table][i]});
    }
  }
}

// A block for each plane, and a few neighbouring digits for each thread. It clears the counts again.
PIXLANE_KERNEL pick_digits(const Percentiles& percentiles, SampleType type, Digit digit, Search* searches,
                           const Channels& outputs, Rect rect) {
  constexpr int own_digits = most_digits / threads;
  __shared__ u64 warp_totals[results][threads / warp_size];
  Search& search = searches[blockIdx.x];
  const u32 prefixes[] = {search.prefixes[0], search.prefixes[1]};
  const u64 ranks[] = {search.ranks[0], search.ranks[1]};
  const bool was_empty = search.is_empty != 0;
  const u32 first = threadIdx.x * own_digits;
  u64 counts[results][own_digits];
  u64 through[results] = {};
#pragma unroll
  for (int result = 0; result < results; ++result) {
#pragma unroll
    for (int i = 0; i < own_digits; ++i) {
      // In a float's first digit, every NaN and nothing else has all the bits set.
      const bool is_nan = digit.is_first && first + i == most_digits - 1;
      counts[result][i] = is_nan ? 0 : search.counts[prefixes[0] == prefixes[1] ? 0 : result][first + i];
      through[result] += counts[result][i];
    }
    through[result] = kernels::warp_prefix(through[result]);
    if (threadIdx.x % warp_size == warp_size - 1) warp_totals[result][threadIdx.x / warp_size] = through[result];
  }
  __syncthreads();
#pragma unroll
  for (int result = 0; result < results; ++result) {
    u64 total = 0;
    u64 end = through[result];
    for (int warp = 0; warp < threads / warp_size; ++warp) {
      total += warp_totals[result][warp];
      if (warp < threadIdx.x / warp_size) end += warp_totals[result][warp];
    }
    const bool is_empty = digit.is_first ? total == 0 : was_empty;
    const u64 rank = digit.is_first ? percentiles.rank(result, total) : ranks[result];
    const auto give = [&](float value) {
      if (digit.shift == 0 && result >= rect.x && result < rect.right())
        write(address(outputs.list[blockIdx.x], result, 0), value);
    };
    if (is_empty && threadIdx.x == 0) {
      search.is_empty = 1;
      give(ops::not_a_number());
    }
#pragma unroll
    for (int i = own_digits - 1; i >= 0; end -= counts[result][i--]) {
      search.counts[result][first + i] = 0;
      if (is_empty || rank >= end || rank < end - counts[result][i]) continue;
      const u32 prefix = search.prefixes[result] = prefixes[result] << digit.bits | (first + i);
      search.ranks[result] = rank - (end - counts[result][i]);
      give(with_type(type, [&]<class T>(T) -> float { return ops::from_ordinal<T>(prefix); }));
    }
  }
}

class PercentilesKernel final : public Kernel {
 public:
  PercentilesKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& /*piece*/) const override {
    return places_.source.size() * sizeof(Search);
  }

  void launch(const Launch& launch) const override {
    const SourceLines inputs(places_, launch);
    const Runs runs(launch.group.size);
    const u32 blocks = blocks_for(runs, inputs.count * launch.launcher.images());
    auto* const searches = reinterpret_cast<Search*>(launch.scratch);
    clear_words(reinterpret_cast<u64*>(searches), scratch_bytes(launch) / sizeof(u64), launch.launcher);

    const SampleType type = places_.source[0].type;
    const int all_bits = 8 * size_of(type);
    for (int left = all_bits; left > 0;) {
      const int bits = std::min(left, type == SampleType::f32 ? most_bits : 8);
      const Digit digit{left - bits, bits, left == all_bits};
      left -= bits;
      with_sample_type(type, [&]<class T>() {
        launch_on<threads, count_digits<T>>(launch.launcher, dim3(blocks * inputs.count), inputs, runs, blocks, digit,
                                            searches);
      });
      launch_on<threads, pick_digits>(launch.launcher, dim3(inputs.count), *launch.group.nodes[0].as<Percentiles>(),
                                      type, digit, searches, Channels::stored(places_.outputs, launch), launch.rect);
    }
  }

 private:
  // Each block clears its counters and adds them up, so there are only enough to fill a large GPU. Those count in 32
  // bits.
  static u32 blocks_for(const Runs& runs, i64 planes) {
    constexpr i64 enough_blocks = 768;
    constexpr i64 fewest_turns = 2;
    constexpr i64 most_turns = 1 << 19;
    const i64 turns = core::divide_up(i64{runs.columns} * runs.rows, threads);
    return static_cast<u32>(
        std::max(std::min(enough_blocks / planes, turns / fewest_turns), core::divide_up(turns, most_turns)));
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_percentiles_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<PercentilesKernel>(program, group);
}

}  // namespace pixlane::gpu
