// The prebuilt kernels for resampling: those of kernels/resample.cuh, on one channel at a time of any type and strides.
#include "api/planner/alpha_weighting.hpp"
#include "backends/cuda/kernels/resample.cuh"
#include "backends/cuda/launch/resample_plan.hpp"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

// What any GPU gives a block unasked.
constexpr int shared_bytes = 48 << 10;
// The numbers of a `ResampleShape`. Neighbouring lanes load neighbouring places, as their samples may lie far apart.
constexpr int group_rows = 8;
constexpr int stored_for(int taps) { return taps > 1 ? 8 : 4; }

struct Work {
  kernels::Resampling resampling;
  Channels inputs;  // One for each turn.
  Channel output;   // With the samples of all turns as its pixels.
  ops::Area held;
  // The first so many turns are of colours, which are weighted by alpha as they load.
  int weighted_turns;
  Channel alpha;
  ops::Multiply weigh;
};

// From any address. It is out of line, so that unrolled loops stay small.
__device__ __noinline__ float read_slowly(const std::byte* from, SampleType type) {
  return with_type(type, [&]<class T>(T) -> float { return read<T>(from); });
}

template <class Held, int N, int Rows>
__device__ __forceinline__ void load(const Channel& channel, const ops::Area& held, int x, int y,
                                     kernels::Results<Held, N, 1> (&found)[Rows]) {
  const auto load_as = [&]<class T>(T, const auto& read_one) {
    T samples[Rows * N];
#pragma unroll
    for (int i = 0; i < Rows * N; ++i) {
      samples[i] = read_one(address(channel, min(max(x + i % N, held.left), held.right - 1),
                                    min(max(y + i / N, held.top), held.bottom - 1)));
    }
#pragma unroll
    for (int i = 0; i < Rows * N; ++i) found[i / N].planes[0].values[i % N] = samples[i];
  };
  const auto load_aligned = [&]<class T>(T) {
    load_as(T{}, [](const std::byte* from) { return __ldg(reinterpret_cast<const T*>(from)); });
  };
  if constexpr (ops::is_same<Held, u8>) {
    load_aligned(u8{});
  } else if (is_aligned(channel)) {
    with_type(channel.type, load_aligned);
  } else {
    load_as(float{}, [&](const std::byte* from) { return read_slowly(from, channel.type); });
  }
}

template <class T, int N>
__device__ __forceinline__ void store(const Channel& channel, int x, int y, const ops::Area& wanted,
                                      const kernels::Samples<T, N>& samples) {
  if (channel.pixel_stride == sizeof(T) && is_aligned(channel))
    return kernels::write({reinterpret_cast<u8*>(channel.origin), channel.row_stride, {}}, x, y, wanted, samples);
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (x + i < wanted.right) write(address(channel, x + i, y), samples.values[i]);
  }
}

template <class Arithmetic, bool InTwoPasses>
PIXLANE_KERNEL resample(const Work& work) {
  constexpr bool fixed = ops::is_same<Arithmetic, ops::FixedPoint>;
  using Held = std::conditional_t<fixed, u8, float>;
  constexpr int taps = kernels::TapSum<Arithmetic>::taps;
  using Slabs = kernels::Slabs<Arithmetic, Held, 1, group_rows, taps>;
  const auto source_of = [&](int turn) {
    return [&, turn]<int N, int Rows>(kernels::Chunk<N, Rows>, int x, int y, const auto& take) {
      kernels::Results<Held, N, 1> found[Rows];
      load(work.inputs.list[turn], work.held, x, y, found);
      if constexpr (!fixed) {
        if (turn < work.weighted_turns) {
          kernels::Results<float, N, 1> alphas[Rows];
          load(work.alpha, work.held, x, y, alphas);
#pragma unroll
          for (int r = 0; r < Rows; ++r)
            found[r] = kernels::apply<float>(work.weigh, found[r].planes[0], alphas[r].planes[0]);
        }
      }
#pragma unroll
      for (int r = 0; r < Rows; ++r) take(r, found[r]);
    };
  };
  const auto sink = [&](int x, int y, const ops::Area& wanted, const auto& sums) {
    const auto store_as = [&]<class T>(T) {
      store(work.output, x, y, wanted, kernels::finished<Arithmetic, T>(sums, work.resampling.divisor).planes[0]);
    };
    if constexpr (fixed) store_as(u8{});
    if constexpr (!fixed) with_type(work.output.type, store_as);
  };
  using Method = std::conditional_t<InTwoPasses, kernels::SpanResampler<Slabs, stored_for(taps)>,
                                    kernels::Resampler<Slabs, stored_for(taps)>>;
  Method(work.resampling, work.inputs.count)(source_of, sink);
}

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    return plan_for(piece).scratch_bytes(piece.rect);
  }

  void launch(const Launch& launch) const override {
    const Channels inputs = Channels::loaded(places_.source, launch);
    const Channels outputs = Channels::stored(places_.outputs, launch);
    const ops::Area held = resample_of(launch).footprint(core::area_of(launch.rect));
    const std::optional<core::AlphaWeighting> weighting = alpha_weighting_of(launch.group.nodes);
    const int turns = are_interleaved(outputs) ? outputs.count : 1;
    const ResamplePlan::Passes passes = plan_for(launch).passes(launch, turns);
    for (int c = 0; c < outputs.count; c += turns) {
      Work work{{},
                turns > 1 ? inputs : Channels{{inputs.list[c]}, 1},
                outputs.list[c],
                held,
                weighting ? outputs.count - 1 - c : 0,
                inputs.list[inputs.count - 1],
                {{}, weighting ? weighting->scale : 0}};
      work.output.pixel_stride /= turns;
      for (const ResamplePlan::Pass& pass : passes.all()) {
        work.resampling = pass.argument;
        start(launch, {dim3(pass.blocks), pass.shared_bytes}, work);
      }
    }
    places_.copy_repeats(launch);
  }

 private:
  static const core::Resample& resample_of(const Piece& piece) {
    return *piece.group.nodes.back().as<core::Resample>();
  }

  [[nodiscard]] ResamplePlan plan_for(const Piece& piece) const {
    const core::Resample& resample = resample_of(piece);
    kernels::ResampleShape shape =
        ResamplePlan::shape_for(resample, resample.arithmetic == core::Resample::Arithmetic::fixed);
    shape.channels = 1;
    shape.rows = group_rows;
    shape.chunk = shape.taps;
    shape.stored = stored_for(shape.taps);
    return {resample, {shape, shared_bytes, static_cast<int>(places_.source.size())}};
  }

  static void start(const Launch& launch, const Blocks& blocks, const Work& work) {
    constexpr int threads = kernels::resample_threads;
    core::with_arithmetic(resample_of(launch).arithmetic, [&]<class Arithmetic>() {
      work.resampling.pass == kernels::Resampling::Pass::both
          ? launch_on<threads, resample<Arithmetic, false>>(launch.launcher, blocks, work)
          : launch_on<threads, resample<Arithmetic, true>>(launch.launcher, blocks, work);
    });
  }

  NodePlaces places_;
};

}  // namespace

std::unique_ptr<Kernel> make_resample_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<ResampleKernel>(program, group);
}

}  // namespace pixlane::gpu
