// The prebuilt kernels for gathers and resampling: a thread for each pixel, on samples of any type held as floats.
#include "backends/cuda/fused/textures.hpp"
#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

// A gather's source.
struct Source {
  static constexpr int channels = max_channels;
  static constexpr bool staged = false;
  using Pixel = ops::Pixel<float, channels>;

  Channels planes;
  core::Size size;
  Border border;
  Pixel fills;

  __device__ const Pixel& fill() const { return fills; }

  __device__ __noinline__ Pixel operator()(int x, int y) const {
    const int column = ops::source_index(x, size.width, border);
    const int row = ops::source_index(y, size.height, border);
    Pixel pixel = fills;
#pragma unroll
    for (int c = 0; c < channels; ++c) {
      if (c < planes.count && column >= 0 && row >= 0) pixel.samples[c] = read_any(planes.list[c], column, row);
    }
    return pixel;
  }
};

struct Work {
  Source source;
  Channels aligned, outputs;
  Rect rect;
};

// `Warp` with `sampler=hardware`. Positions whose taps are not all in the textures take the same weights in software.
struct TextureWarp {
  ops::Warp warp;
  cudaTextureObject_t textures[max_channels];
  Rect held;
  float scale;  // Integer texels come as shares of full scale.

  __device__ void operator()(const Source& source, int x, int y, const float* map, float* out) const {
    const ops::Warp::Position found = warp.position(x, y, map);
    if (!(found.x >= held.x && found.x < held.right() - 1 && found.y >= held.y && found.y < held.bottom() - 1))
      return warp(source, x, y, map, out);
    const auto coordinate = [&](double position, int first) {
      const ops::Place place = ops::Place::of(position);
      return static_cast<float>(place.index - first) + ops::Warp::share(warp.weight(place.fraction)) + 0.5F;
    };
#pragma unroll
    for (int c = 0; c < max_channels; ++c) {
      if (c < source.planes.count)
        out[c] = scale * tex2D<float>(textures[c], coordinate(found.x, held.x), coordinate(found.y, held.y));
    }
  }
};

template <class Rule>
PIXLANE_KERNEL gather(const Work& work, const Rule& rule) {
  each_pixel_of(work.rect, [&](int x, int y) {
    float aligned[2] = {};
    if (work.aligned.count > 0) aligned[0] = read_any(work.aligned.list[0], x, y);
    if (work.aligned.count > 1) aligned[1] = read_any(work.aligned.list[1], x, y);
    float pixel[max_channels] = {};
    rule(work.source, x, y, aligned, pixel);
#pragma unroll
    for (int c = 0; c < max_channels; ++c) {
      if (c < work.outputs.count && work.outputs.list[c].pixel_stride != 0)
        write_any(work.outputs.list[c], x, y, pixel[c]);
    }
  });
}

PIXLANE_KERNEL copy_channel(Channel from, Channel to, Rect rect) {
  each_pixel_of(rect, [&](int x, int y) { write_any(to, x, y, read_any(from, x, y)); });
}

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    const Rect held = textured(piece);
    return held.empty() ? 0 : places_.source.size() * texture_bytes(held);
  }

  void launch(const Launch& launch) const override {
    const core::Node& node = launch.group.nodes[0];
    const core::Gather& own = *node.as<core::Gather>();
    Work work{{Channels::loaded(places_.source, launch), launch.program.planes[node.inputs[0]].size, own.border, {}},
              Channels::loaded(places_.aligned, launch),
              Channels::stored(places_.outputs, launch),
              launch.rect};
    std::ranges::copy(own.fills, work.source.fills.samples);
    const auto start = [&]<class Rule>(const Rule& rule) {
      launch_on<threads, gather<Rule>>(launch.launcher, grid_for(launch.rect.width, launch.rect.height, threads), work,
                                       rule);
    };
    const Rect held = textured(launch);
    held.empty() ? std::visit(start, own.rule) : start(with_textures(work.source.planes, held, launch));
    places_.copy_repeats(launch);
  }

 private:
  // The part of the source that goes into textures; empty if none does.
  static Rect textured(const Piece& piece) {
    const core::Group& group = piece.group;
    const auto load = std::ranges::find_if(group.loads, &core::Port::sampled);
    if (!uses_texture_unit(group.nodes[0]) || load == group.loads.end()) return {};
    const Rect held = core::footprint(piece.program, group, *load, piece.rect);
    // Beyond this, a float coordinate has fewer than eight bits for its fraction.
    constexpr int longest = 1 << 15;
    return std::max(held.width, held.height) <= longest ? held : Rect{};
  }

  // A texture unit has no signed format that reaches -32768.
  [[nodiscard]] SampleType texel_type() const {
    return places_.source[0].type == SampleType::i16 ? SampleType::f32 : places_.source[0].type;
  }
  [[nodiscard]] i64 texture_pitch(const Rect& held) const {
    return core::round_up(held.width * size_of(texel_type()), core::Regions::buffer_alignment);
  }
  [[nodiscard]] i64 texture_bytes(const Rect& held) const {
    return core::round_up<i64>(texture_pitch(held) * held.height, Buffer::alignment);
  }

  // A texture needs aligned rows, and cannot have three channels, so each plane is copied.
  TextureWarp with_textures(const Channels& planes, const Rect& held, const Launch& launch) const {
    Textures& textures = *launch.launcher.textures();
    TextureWarp rule{
        *launch.group.nodes[0].gather_as<ops::Warp>(), {}, held, static_cast<float>(full_scale(texel_type()))};
    textures.make_room();
    for (int c = 0; c < planes.count; ++c) {
      const core::Surface copy{launch.scratch + c * texture_bytes(held), texture_pitch(held), size_of(texel_type()),
                               held};
      launch_on<threads, copy_channel>(launch.launcher, grid_for(held.width, held.height, threads), planes.list[c],
                                       Channel{copy.at(0, 0), copy.row_stride, copy.pixel_stride, texel_type()}, held);
      rule.textures[c] = textures.over(copy, size_of(texel_type()), false, true);
    }
    return rule;
  }

  NodePlaces places_;
};

template <class Arithmetic, class Sample>
__device__ auto weigh(const kernels::WeightColumns& columns, int index, const Sample& sample) {
  using Weight = typename Arithmetic::Weight;
  const kernels::Span taps = columns.taps[index];
  const Weight* weight = static_cast<const Weight*>(columns.weights) + index;
  Weight sum = Arithmetic::start;
  for (int tap = taps.first; tap < taps.end; ++tap, weight += columns.count)
    sum = Arithmetic::add(sum, *weight, static_cast<Weight>(sample(tap)));
  return sum;
}

// `between` has the columns of the result, and the rows of the source.
template <class Arithmetic>
PIXLANE_KERNEL weigh_across(Channel input, kernels::WeightColumns columns, typename Arithmetic::Between* between,
                            Rect held) {
  each_pixel_of(held, [&](int x, int y) {
    between[i64{y - held.y} * held.width + (x - held.x)] = with_type(input.type, [&]<class T>(T) {
      return Arithmetic::between(
          weigh<Arithmetic>(columns, x, [&](int tap) { return read<T>(address(input, tap, y)); }));
    });
  });
}

template <class Arithmetic>
PIXLANE_KERNEL weigh_down(const typename Arithmetic::Between* between, Rect held, kernels::WeightColumns columns,
                          typename Arithmetic::Weight divisor, Channel output, Rect rect) {
  each_pixel_of(rect, [&](int x, int y) {
    const auto sum =
        weigh<Arithmetic>(columns, y, [&](int tap) { return between[i64{tap - held.y} * held.width + (x - held.x)]; });
    with_type(output.type,
              [&]<class T>(T) { write(address(output, x, y), Arithmetic::template finish<T>(sum, divisor)); });
  });
}

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(const core::Program& program, const core::Group& group) : places_(program, group) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    const core::Resample& resample = resample_of(piece);
    const Rect& rect = piece.rect;
    const std::size_t bytes = core::with_arithmetic(
        resample.arithmetic, [&]<class Arithmetic>() { return sizeof(typename Arithmetic::Between); });
    return bytes * rect.width * core::rect_of(core::footprint(resample, rect)).height;
  }

  void launch(const Launch& launch) const override {
    core::with_arithmetic(resample_of(launch).arithmetic, [&]<class Arithmetic>() { run<Arithmetic>(launch); });
    places_.copy_repeats(launch);
  }

 private:
  static const core::Resample& resample_of(const Piece& piece) { return *piece.group.nodes[0].as<core::Resample>(); }

  template <class Arithmetic>
  void run(const Launch& launch) const {
    const core::Resample& resample = resample_of(launch);
    const ResampleWeights weights = launch.memo.once([&] { return launch.launcher.weights(resample, false); });
    const Rect& rect = launch.rect;
    const Rect read = core::rect_of(core::footprint(resample, rect));
    const Rect held{rect.x, read.y, rect.width, read.height};
    auto* between = reinterpret_cast<typename Arithmetic::Between*>(launch.scratch);
    for (std::size_t c = 0; c < places_.source.size(); ++c) {
      launch_on<threads, weigh_across<Arithmetic>>(launch.launcher, grid_for(held.width, held.height, threads),
                                                   places_.source[c].loaded(launch), weights[0], between, held);
      launch_on<threads, weigh_down<Arithmetic>>(
          launch.launcher, grid_for(rect.width, rect.height, threads), between, held, weights[1],
          static_cast<typename Arithmetic::Weight>(resample.divisor()), places_.outputs[c].stored(launch), rect);
    }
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

std::unique_ptr<Kernel> make_resample_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<ResampleKernel>(program, group);
}

}  // namespace pixlane::gpu
