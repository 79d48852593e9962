// The median of each column. A thread has one, and finds its answer two bits at a time, by counting the samples below
// each of three trials. All but the first pass come from the caches.
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

PIXLANE_KERNEL find_medians(const Channel& source, const Channel& output, const Rect& rect, int rows) {
  each_pixel_of(rect, [&](int x, int /*y*/) {
    with_type(source.type, [&]<class T>(T) {
      u32 found = 0;
      for (int shift = 8 * sizeof(T) - 2; shift >= 0; shift -= 2) {
        int below[3] = {};
        const std::byte* next = address(source, x, 0);
#pragma unroll 4
        for (int y = 0; y < rows; ++y, next += source.row_stride) {
          const u32 key = ops::ordinal(read<T>(next));
#pragma unroll
          for (u32 i = 0; i < 3; ++i) below[i] += key < found + ((i + 1) << shift);
        }
        found += static_cast<u32>((below[0] <= rows / 2) + (below[1] <= rows / 2) + (below[2] <= rows / 2)) << shift;
      }
      write(address(output, x, 0), ops::from_ordinal<T>(found));
    });
  });
}

class ColumnMedianKernel final : public Kernel {
 public:
  ColumnMedianKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    launch_on<threads, find_medians>(launch.launcher, grid_for(launch.rect.width, 1, threads),
                                     places_.source[0].loaded(launch), places_.outputs[0].stored(launch), launch.rect,
                                     launch.group.nodes[0].as<ops::ColumnMedian>()->rows);
  }

 private:
  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_column_median_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<ColumnMedianKernel>(program, group);
}

}  // namespace pixlane::gpu
