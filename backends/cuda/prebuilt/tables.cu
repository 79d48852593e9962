// The prebuilt kernels that count and measure. Neighbouring blocks take the channels of the same pixels, so memory is
// read once.
#include "backends/cuda/kernels/statistics.cuh"
#include "backends/cuda/launch/statistics_plan.hpp"
#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu {
namespace {

template <class T>
PIXLANE_KERNEL count(const SourceLines& inputs, kernels::Counting counting) {
  constexpr int rows = sizeof(T) == 1 ? 16 : 8;
  const u32 plane = blockIdx.x % inputs.count;
  const Lines input = inputs.of<T>(plane);
  counting.totals += u64{plane} * counting.tiles * counting.count.bins;
  const auto source = [&]<int Rows>(kernels::Chunk<1, Rows>, int x, int y, const auto& take) {
    u32 bits[Rows];
    SampleLine::down(input, x, y).load(bits, Rows);
#pragma unroll
    for (int r = 0; r < Rows; ++r) take(r, kernels::Results<T, 1, 1>{{{{from_bits<T>(bits[r])}}}});
  };
  kernels::count_tile<T, 1, 1, rows>(counting, blockIdx.x / inputs.count, source);
}

template <class T>
PIXLANE_KERNEL measure(const SourceLines& inputs, const kernels::Measuring& measuring) {
  using kernels::warp_size;
  constexpr int n = 16;
  const u32 plane = blockIdx.x % inputs.count;
  const Lines input = inputs.of<T>(plane);
  const kernels::Segment segment(measuring, blockIdx.x / inputs.count);
  if (segment.y >= measuring.height) return;
  kernels::MomentSums<T> sums;
  sums.start(read<T>(address(input, segment.left, segment.y)));
#pragma unroll 1
  for (int x = segment.left + segment.lane; x < segment.right; x += n * warp_size) {
    const int count = (segment.right - x + warp_size - 1) / warp_size;
    u32 bits[n];
    SampleLine::along(input, x, segment.y, warp_size).load(bits, count);
#pragma unroll
    for (int i = 0; i < n; ++i) {
      if (i < count) sums.take(i, from_bits<T>(bits[i]));
    }
  }
  sums.template finish<false>(measuring, plane, segment);
}

constexpr int threads = 256;

PIXLANE_KERNEL copy_counts(kernels::Counting counting, const Channels& outputs, Rect rect) {
  each_pixel_of(rect, [&](int bin, int tile) {
    for (int c = 0; c < outputs.count; ++c)
      write(address(outputs.list[c], bin, tile),
            counting.totals[(u64{counting.tiles} * c + tile) * counting.count.bins + bin]);
  });
}

class CountKernel final : public Kernel {
 public:
  CountKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return CountPlan(piece, 1).scratch_bytes();
  }

  void launch(const Launch& launch) const override {
    const CountPlan plan(launch, 1, places_.outputs);
    plan.clear(launch);
    const SourceLines inputs(places_, launch);
    with_sample_type(places_.source[0].type, [&]<class T>() {
      launch_on<kernels::count_threads, count<T>>(
          launch.launcher, {dim3(plan.blocks() * inputs.count), plan.shared_bytes()}, inputs, plan.arguments());
    });
    plan.store(launch, places_.outputs);
  }

 private:
  NodePlaces places_;
};

class MomentsKernel final : public Kernel {
 public:
  MomentsKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    const kernels::Measuring arguments = measuring(launch, 1);
    const SourceLines inputs(places_, launch);
    with_sample_type(places_.source[0].type, [&]<class T>() {
      launch_on<kernels::moments_threads, measure<T>>(launch.launcher, dim3(blocks_for(arguments) * inputs.count),
                                                      inputs, arguments);
    });
  }

 private:
  NodePlaces places_;
};

}  // namespace

void store_counts(const kernels::Counting& counting, const Channels& outputs, const Launch& launch) {
  launch_on<threads, copy_counts>(launch.launcher, grid_for(launch.rect.width, launch.rect.height, threads), counting,
                                  outputs, launch.rect);
}

std::unique_ptr<Kernel> make_count_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<CountKernel>(program, group);
}

std::unique_ptr<Kernel> make_moments_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<MomentsKernel>(program, group);
}

}  // namespace pixlane::gpu
