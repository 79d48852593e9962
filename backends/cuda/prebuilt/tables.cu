// The prebuilt kernels that count, measure, and derive tables. Nothing of a table passes through the host.
#include "backends/cuda/kernels/statistics.cuh"
#include "backends/cuda/launch/statistics_plan.hpp"
#include "backends/cuda/prebuilt/support.cuh"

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
PIXLANE_KERNEL count(const Channel& input, const kernels::Counting& counting) {
  kernels::count_tile<T, 1, 1>(counting, Source<T>{input, counting.count.tile_width * counting.count.columns});
}

template <class T>
PIXLANE_KERNEL measure(const Channel& input, const kernels::Measuring& measuring) {
  kernels::measure_segment<T, 1>(measuring, Source<T>{input, measuring.width});
}

constexpr int threads = ops::Derive::parts;

PIXLANE_KERNEL copy_counts(kernels::Counting counting, const Channels& outputs, Rect rect) {
  each_pixel_of(rect, [&](int bin, int tile) {
    for (int c = 0; c < outputs.count; ++c)
      write(address(outputs.list[c], bin, tile),
            counting.totals[(u64{counting.tiles} * c + tile) * counting.count.bins + bin]);
  });
}

// A block for each row of each plane. Each kind has a kernel, so that none takes the registers of another.
template <ops::Derive::Kind Kind>
PIXLANE_KERNEL derive_rows(ops::Derive derive, const Channels& inputs, const Channels& outputs, Rect rect) {
  derive.kind = Kind;
  __shared__ ops::Derive::SharedSums sums;
  const auto team = [](int count, const auto& body) {
    if (threadIdx.x < count) body(threadIdx.x);
    __syncthreads();
  };
  const Channel& input = inputs.list[blockIdx.y];
  const Channel& output = outputs.list[blockIdx.y];
  const int y = rect.y + blockIdx.x;
  const auto wanted = [&](int x) { return x >= rect.x && x < rect.right(); };
  if constexpr (Kind == ops::Derive::Kind::summary) {
    derive.summarise(
        team, sums, [&](int row) { return reinterpret_cast<const double*>(address(input, 0, row)); },
        [&](int x, double value) {
          if (wanted(x)) write(address(output, x, y), value);
        });
  } else {
    const auto tabulate = [&]<class T>(T) {
      derive.levels = 1 << 8 * sizeof(T);
      derive.tabulate(team, sums, reinterpret_cast<const u64*>(address(input, 0, y)), [&](int level, int entry) {
        if (wanted(level)) write(address(output, level, y), ops::saturate<T>(entry));
      });
    };
    derive.levels == 256 ? tabulate(u8{}) : tabulate(ops::u16{});
  }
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
    for (std::size_t c = 0; c < places_.source.size(); ++c) {
      with_sample_type(places_.source[c].type, [&]<class T>() { start<T>(plan, c, launch); });
    }
    plan.store(launch, places_.outputs);
  }

 private:
  template <class T>
  void start(const CountPlan& plan, std::size_t c, const Launch& launch) const {
    launch_on<kernels::count_threads, count<T>>(launch.launcher, {dim3(plan.blocks()), plan.shared_bytes()},
                                                places_.source[c].loaded(launch), plan.arguments(c));
  }

  NodePlaces places_;
};

class MomentsKernel final : public Kernel {
 public:
  MomentsKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    for (std::size_t c = 0; c < places_.source.size(); ++c) {
      with_sample_type(places_.source[c].type, [&]<class T>() { start<T>(c, launch); });
    }
  }

 private:
  template <class T>
  void start(std::size_t c, const Launch& launch) const {
    const kernels::Measuring arguments = measuring(std::span(launch.group.nodes[0].outputs).subspan(c, 1), launch);
    launch_on<kernels::moments_threads, measure<T>>(launch.launcher, dim3(blocks_for(arguments)),
                                                    places_.source[c].loaded(launch), arguments);
  }

  NodePlaces places_;
};

class DeriveKernel final : public Kernel {
 public:
  DeriveKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  void launch(const Launch& launch) const override {
    using Kind = ops::Derive::Kind;
    const ops::Derive& derive = *launch.group.nodes[0].as<ops::Derive>();
    switch (derive.kind) {
      case Kind::equalize: return start<Kind::equalize>(derive, launch);
      case Kind::otsu: return start<Kind::otsu>(derive, launch);
      case Kind::clahe: return start<Kind::clahe>(derive, launch);
      case Kind::summary: return start<Kind::summary>(derive, launch);
    }
  }

 private:
  template <ops::Derive::Kind Kind>
  void start(const ops::Derive& derive, const Launch& launch) const {
    launch_on<threads, derive_rows<Kind>>(launch.launcher, dim3(launch.rect.height, places_.source.size()), derive,
                                          Channels::loaded(places_.source, launch),
                                          Channels::stored(places_.outputs, launch), launch.rect);
  }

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

std::unique_ptr<Kernel> make_derive_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<DeriveKernel>(program, group);
}

}  // namespace pixlane::gpu
