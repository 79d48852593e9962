// The prebuilt kernels for gathers that read device memory directly, and the choice between them and the staged ones.
#include "backends/cuda/kernels/copy.cuh"
#include "backends/cuda/prebuilt/staged_gather.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

template <class Rule>
PIXLANE_KERNEL gather(const GatherWork& work, const Rule& rule) {
  each_pixel_of(work.rect, [&](int x, int y) { gather_pixel(work, rule, x, y); });
}

PIXLANE_KERNEL copy_channel(Channel from, Channel to, Rect rect) {
  each_pixel_of(rect, [&](int x, int y) { write_any(to, x, y, read_any(from, x, y)); });
}

// A thread has one sample of each of these many rows. Those of a pixel go to neighbouring lanes.
constexpr int copied_rows = 16;

template <class Rule>
PIXLANE_KERNEL copy_samples(const GatherWork& work, const Rule& rule) {
  const Rect& rect = work.rect;
  const u32 index = blockIdx.x * threads + threadIdx.x;
  const int c = index % work.outputs.count;
  const int x = rect.x + index / work.outputs.count;
  const Channel from = work.source.planes.list[c];
  const Channel to = work.outputs.list[c];
  const int column = x < rect.right() ? work.source.column(kernels::source_column(rule, x)) : -1;
  const float fill = work.source.fills.samples[c];
  for (int top = rect.y + blockIdx.y * copied_rows; top < rect.bottom(); top += gridDim.y * copied_rows) {
    // Each lane finds one of the rows for all.
    const int own_row =
        work.source.row(kernels::source_row(rule, min(top + int(threadIdx.x % copied_rows), rect.bottom() - 1)));
    const int count = x < rect.right() && to.pixel_stride != 0 ? rect.bottom() - top : 0;
    with_type(from.type, [&]<class T>(T) {
      T samples[copied_rows];
#pragma unroll
      for (int r = 0; r < copied_rows; ++r) {
        const int row = __shfl_sync(kernels::all_lanes, own_row, r);
        samples[r] =
            (column | row) < 0 ? static_cast<T>(fill) : __ldg(reinterpret_cast<T*>(address(from, column, row)));
      }
      std::byte* next = address(to, x, top);
#pragma unroll
      for (int r = 0; r < copied_rows; ++r, next += to.row_stride) {
        if (r < count) *reinterpret_cast<T*>(next) = samples[r];
      }
    });
  }
}

bool keeps_rows(const ops::Move& move) { return !move.transposed; }
bool keeps_rows(const ops::Roll& /*roll*/) { return true; }

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    const GatherWork work = GatherWork::of(places_, launch);
    std::visit([&](const auto& rule) { start(work, rule, launch); }, launch.group.nodes[0].as<core::Gather>()->rule);
    places_.copy_repeats(launch);
  }

 private:
  template <class Rule>
  static void start(const GatherWork& work, const Rule& rule, const Launch& launch) {
    const Rect& rect = work.rect;
    const bool aligned = is_aligned(work.source.planes) && is_aligned(work.outputs);
    if constexpr (requires { keeps_rows(rule); }) {
      if (aligned && keeps_rows(rule)) {
        const dim3 grid =
            grid_for(i64{rect.width} * work.outputs.count, core::divide_up(rect.height, copied_rows), threads);
        return launch_on<threads, copy_samples<Rule>>(launch.launcher, grid, work, rule);
      }
    }
    if (!aligned || !staged::try_launch(work, launch))
      launch_on<threads, gather<Rule>>(launch.launcher, grid_for(rect.width, rect.height, threads), work, rule);
  }

  NodePlaces places_;
};

}  // namespace

void NodePlaces::copy_repeats(const Launch& launch) const {
  for (const auto& [first, again] : repeats)
    launch_on<threads, copy_channel>(launch.launcher, grid_for(launch.rect.width, launch.rect.height, threads),
                                     first.stored(launch), again.stored(launch), launch.rect);
}

std::unique_ptr<Kernel> make_gather_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<GatherKernel>(program, group);
}

}  // namespace pixlane::gpu
