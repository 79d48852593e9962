// The prebuilt kernels that count, measure, and derive tables. Nothing of a table passes through the host.
#include "backends/cuda/kernels/statistics.cuh"
#include "backends/cuda/prebuilt/support.cuh"
#include "backends/cuda/statistics_plan.hpp"

namespace pixlane::gpu {
namespace {

// One channel as a source.
template <class T>
struct Source {
  const Channel& channel;
  int width;

  template <int N, int Rows, class Take>
  __device__ void operator()(kernels::Chunk<N, Rows>, int x, int y, const Take& take) const {
    static_assert(Rows == 1);
    kernels::Results<T, N, 1> found;
#pragma unroll
    for (int i = 0; i < N; ++i) found.planes[0].values[i] = read<T>(address(channel, min(x + i, width - 1), y));
    take(0, found);
  }
};

template <class T>
__global__ void __launch_bounds__(kernels::count_threads)
    count(const __grid_constant__ Channel input, const __grid_constant__ kernels::Counting counting) {
  kernels::count_tile<T, 1, 1>(counting, Source<T>{input, counting.count.tile_width * counting.count.columns});
}

template <class T>
__global__ void __launch_bounds__(kernels::moments_threads)
    measure(const __grid_constant__ Channel input, const __grid_constant__ kernels::Measuring measuring) {
  kernels::measure_segment<T, 1>(measuring, Source<T>{input, measuring.width});
}

constexpr int threads = ops::Derive::parts;

__global__ void __launch_bounds__(threads)
    copy_counts(kernels::Counting counting, const __grid_constant__ Channels outputs, Rect rect) {
  each_pixel_of(rect, [&](int bin, int tile) {
    for (int c = 0; c < outputs.count; ++c)
      write(address(outputs.list[c], bin, tile),
            counting.totals[(u64{counting.tiles} * c + tile) * counting.count.bins + bin]);
  });
}

// A block for each row of each plane.
__global__ void __launch_bounds__(threads) derive_rows(ops::Derive derive, const __grid_constant__ Channels inputs,
                                                       const __grid_constant__ Channels outputs, Rect rect) {
  __shared__ ops::Derive::SharedSums sums;
  const auto team = [](int count, const auto& body) {
    if (threadIdx.x < count) body(threadIdx.x);
    __syncthreads();
  };
  const Channel& input = inputs.list[blockIdx.y];
  const Channel& output = outputs.list[blockIdx.y];
  const int y = rect.y + blockIdx.x;
  const auto wanted = [&](int x) { return x >= rect.x && x < rect.right(); };
  if (derive.kind == ops::Derive::Kind::summary) {
    derive.summarise(
        team, sums, [&](int row) { return reinterpret_cast<const double*>(address(input, 0, row)); },
        [&](int x, double value) {
          if (wanted(x)) write(address(output, x, y), value);
        });
  } else {
    derive.tabulate(team, sums, reinterpret_cast<const u64*>(address(input, 0, y)), [&](int level, int entry) {
      if (wanted(level)) write_any(output, level, y, static_cast<float>(entry));
    });
  }
}

class CountKernel final : public Kernel {
 public:
  CountKernel(const core::Program& program, const core::Group& group, const Upload& upload)
      : places_(program, group, upload), plan_(program, group, 1) {}

  [[nodiscard]] std::size_t scratch_bytes(const Rect& /*rect*/) const override { return plan_.scratch_bytes(); }

  void launch(const Launch& launch) override {
    plan_.clear(launch);
    const auto config =
        cuda::make_config(cuda::grid_dims(static_cast<int>(plan_.blocks())), cuda::block_dims<kernels::count_threads>(),
                          cuda::dynamic_shared_memory<u32[]>(plan_.shared_bytes() / sizeof(u32)));
    for (std::size_t c = 0; c < places_.source.size(); ++c) {
      const auto kernel = with_sample_type(places_.source[c].type, [&]<class T>() { return &count<T>; });
      launch_with(launch.stream, config, kernel, places_.source[c].in(launch.loads), plan_.arguments(launch, c));
    }
    plan_.store(launch);
  }

 private:
  NodePlaces places_;
  CountPlan plan_;
};

class MomentsKernel final : public Kernel {
 public:
  MomentsKernel(const core::Program& program, const core::Group& group, const Upload& upload)
      : group_(group), places_(program, group, upload) {}

  void launch(const Launch& launch) override {
    for (std::size_t c = 0; c < places_.source.size(); ++c) {
      const kernels::Measuring arguments = measuring(group_, std::span(group_.nodes[0].outputs).subspan(c, 1), launch);
      const auto kernel = with_sample_type(places_.source[c].type, [&]<class T>() { return &measure<T>; });
      launch_on<kernels::moments_threads>(launch.stream, dim3(blocks_for(arguments)), kernel,
                                          places_.source[c].in(launch.loads), arguments);
    }
  }

 private:
  const core::Group& group_;
  NodePlaces places_;
};

class DeriveKernel final : public Kernel {
 public:
  DeriveKernel(const core::Program& program, const core::Group& group, const Upload& upload)
      : derive_(*group.nodes[0].as<ops::Derive>()), places_(program, group, upload) {}

  void launch(const Launch& launch) override {
    launch_on<threads>(launch.stream, dim3(launch.rect.height, places_.source.size()), derive_rows, derive_,
                       Channels::of(places_.source, launch.loads), Channels::of(places_.outputs, launch.stores),
                       launch.rect);
  }

 private:
  ops::Derive derive_;
  NodePlaces places_;
};

}  // namespace

void store_counts(const kernels::Counting& counting, const Channels& outputs, const Launch& launch) {
  launch_on<threads>(launch.stream, grid_for(launch.rect.width, launch.rect.height, threads), copy_counts, counting,
                     outputs, launch.rect);
}

std::unique_ptr<Kernel> make_count_kernel(const core::Program& program, const core::Group& group,
                                          const Upload& upload) {
  return std::make_unique<CountKernel>(program, group, upload);
}

std::unique_ptr<Kernel> make_moments_kernel(const core::Program& program, const core::Group& group,
                                            const Upload& upload) {
  return std::make_unique<MomentsKernel>(program, group, upload);
}

std::unique_ptr<Kernel> make_derive_kernel(const core::Program& program, const core::Group& group,
                                           const Upload& upload) {
  return std::make_unique<DeriveKernel>(program, group, upload);
}

}  // namespace pixlane::gpu
