// Warps with `sampler=hardware`. The texture unit interpolates all of a pixel's channels at once, in the source itself
// or, where a texture cannot lie over that, in a copy.
#include <cmath>

#include "backends/cuda/fused/textures.hpp"
#include "backends/cuda/kernels/point.cuh"
#include "backends/cuda/prebuilt/gathering.cuh"
#include "backends/cuda/prebuilt/sample_lines.cuh"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

// Positions whose taps are not all in the texture take the same weights in software.
struct TextureWarp {
  using Position = ops::Warp::Position;

  ops::Warp warp;
  cudaTextureObject_t texture;
  Rect held;
  Position first, last;  // Of its texels.
  float scale;           // Integer texels come as shares of full scale.

  [[nodiscard]] __device__ bool holds(Position at) const {
    return at.x >= first.x && at.x < last.x && at.y >= first.y && at.y < last.y;
  }

  // The float is exact, and a texel's centre is half a step in.
  static __device__ float coordinate(double position, int start) {
    constexpr int bits = ops::Warp::texture_bits;
    constexpr int dropped = ops::Place::bits - bits;
    const ops::Place place = ops::Place::of(position);
    const int steps = ((place.index - start) << bits) + ((place.fraction + (1 << dropped >> 1)) >> dropped);
    return ops::multiply_add(static_cast<float>(steps), 1.0F / (1 << bits), 0.5F);
  }

  template <int Count>
  __device__ void fetch(Position at, float* out) const {
    const float x = coordinate(at.x, held.x);
    const float y = coordinate(at.y, held.y);
    if constexpr (Count == 1) {
      out[0] = scale * tex2D<float>(texture, x, y);
    } else {
      const auto texel = tex2D<float4>(texture, x, y);
      out[0] = scale * texel.x, out[1] = scale * texel.y, out[2] = scale * texel.z, out[3] = scale * texel.w;
    }
  }

  __device__ void operator()(const AnySource& source, int x, int y, const float* map, float* out) const {
    const Position at = warp.position(x, y, map);
    holds(at) ? fetch<max_channels>(at, out) : warp(source, x, y, map, out);
  }
};

// A thread has a chunk of neighbouring pixels in each of some rows, and a warp 8 chunks of 4 rows at a time. The
// texture unit serves four lanes together, and those of one column read the closest texels.
constexpr int chunk = 4;
constexpr int patch_width = 8 * chunk;
constexpr int rows_at_once = threads / 8;
// On an H100 at 8K, 1 and 4 turns were slower, and 8 blocks to a multiprocessor by 5 to 16%.
constexpr int fewest_turns = 2;
constexpr int fewest_blocks = 12;

struct Sampling {
  GatherWork work;
  TextureWarp rule;
  bool has_plain_fill;  // Whether the border is a fill that interpolating leaves as it is.
  int together;         // The channels of each image that is stored; 0 if chunks cannot be stored whole.
  int turns;
};

__device__ __noinline__ void sample_one(const Sampling& sampling, int x, int y) {
  gather_pixel(sampling.work, sampling.rule, x, y);
}

template <class T, int Count>
__device__ __forceinline__ void store(const Sampling& sampling, int x, int y, const float (&pixels)[chunk][Count]) {
  const Channels& outputs = sampling.work.outputs;
  const auto plane = [&](int c) {
    kernels::Samples<T, chunk> samples;
#pragma unroll
    for (int i = 0; i < chunk; ++i) samples.values[i] = ops::round_to<T>(pixels[i][c]);
    return samples;
  };
  const auto write_from = [&](int c, const auto&... planes) {
    kernels::write({reinterpret_cast<u8*>(outputs.list[c].origin), outputs.list[c].row_stride, {}}, x, y,
                   {x, y, x + chunk, y + 1}, planes...);
  };
  if constexpr (Count > 1) {
    if (sampling.together == 2) return write_from(0, plane(0), plane(1));
    if (sampling.together == 3) return write_from(0, plane(0), plane(1), plane(2));
    if (sampling.together == 4) return write_from(0, plane(0), plane(1), plane(2), plane(3));
  }
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    if (c < outputs.count) write_from(c, plane(c));
  }
}

// Returns false, with nothing stored, if a pixel is neither in the texture nor far out in the fill.
template <int Count>
__device__ __forceinline__ bool sample_chunk(const Sampling& sampling, int x, int y) {
  const auto& [source, map, outputs, rect] = sampling.work;
  const TextureWarp& rule = sampling.rule;
  if (sampling.together == 0 || x + chunk > rect.right()) return false;
  using Position = TextureWarp::Position;
  const auto is_far_out = [&](Position at) {
    return at.x < -2 || at.y < -2 || at.x > source.size.width || at.y > source.size.height;
  };
  float pixels[chunk][Count];
  // Where positions move evenly, the ends of a chunk bound the rest.
  const auto fetch_all = [&](bool is_even, const auto& position_of) {
    Position at[chunk];
#pragma unroll
    for (int i = 0; i < chunk; ++i) at[i] = position_of(i);
    if (rule.holds(at[0]) & rule.holds(at[3]) & (is_even || (rule.holds(at[1]) & rule.holds(at[2])))) {
#pragma unroll
      for (int i = 0; i < chunk; ++i) rule.fetch<Count>(at[i], pixels[i]);
      return true;
    }
#pragma unroll
    for (int i = 0; i < chunk * Count; ++i) pixels[i / Count][i % Count] = source.fills.samples[i % Count];
    return sampling.has_plain_fill && is_far_out(at[0]) && is_far_out(at[1]) && is_far_out(at[2]) && is_far_out(at[3]);
  };
  const auto affine = [&](int i) { return rule.warp.project(static_cast<double>(x) + i, y); };
  const auto any = [&](int i) {
    float mapped[2] = {};
    if (map.count > 0) mapped[0] = read_any(map.list[0], x + i, y), mapped[1] = read_any(map.list[1], x + i, y);
    return rule.warp.position(x + i, y, mapped);
  };
  if (!(rule.warp.positions == ops::Warp::Positions::affine ? fetch_all(true, affine) : fetch_all(false, any)))
    return false;
  with_type(outputs.list[0].type, [&]<class T>(T) { store<T>(sampling, x, y, pixels); });
  return true;
}

template <int Count>
PIXLANE_KERNEL sample(const Sampling& sampling) {
  const Rect& rect = sampling.work.rect;
  const int lane = threadIdx.x % kernels::warp_size;
  const auto x_of = [&](int its_lane) { return rect.x + blockIdx.x * patch_width + its_lane / 4 * chunk; };
  const int end = rect.y + min(i64{blockIdx.y + 1} * sampling.turns * rows_at_once, i64{rect.height});
#pragma unroll 1
  for (int top = rect.y + blockIdx.y * sampling.turns * rows_at_once + threadIdx.x / kernels::warp_size * 4; top < end;
       top += rows_at_once) {
    const int x = x_of(lane);
    const int y = top + lane % 4;
    const u32 left =
        __ballot_sync(kernels::all_lanes, x < rect.right() && y < end && !sample_chunk<Count>(sampling, x, y));
    // The warp shares out the pixels of the chunks that are left.
#pragma unroll 1
    for (int i = lane; i < __popc(left) * chunk; i += kernels::warp_size) {
      const int owner = __fns(left, 0, i / chunk + 1);
      if (const int column = x_of(owner) + i % chunk; column < rect.right())
        sample_one(sampling, column, top + owner % 4);
    }
  }
}

struct Copying {
  Lines planes[max_channels];
  int count;
  SampleType type;
  std::byte* texels;
  i64 pitch;
  Rect rect;
};

// A texture unit has no signed format that reaches -32768, and none of three channels.
template <class T>
using TexelSample = std::conditional_t<ops::is_same<T, ops::i16>, float, T>;
SampleType texel_type_for(SampleType type) { return type == SampleType::i16 ? SampleType::f32 : type; }
int texel_channels_for(int channels) { return channels == 3 ? 4 : channels; }

constexpr int copied_rows = 8;

// A thread has a run down a column. The blocks start from the bottom, which leaves the top in the cache.
template <int Count>
PIXLANE_KERNEL copy_to_texels(const Copying& copying) {
  const Rect& rect = copying.rect;
  const int x = blockIdx.x * threads + threadIdx.x;
  const int y = (gridDim.y - 1 - blockIdx.y) * copied_rows;
  if (x >= rect.width) return;
  u32 bits[Count][copied_rows] = {};
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    if (c < copying.count) SampleLine::down(copying.planes[c], rect.x + x, rect.y + y).load(bits[c], rect.height - y);
  }
  with_type(copying.type, [&]<class T>(T) {
    struct alignas(Count * sizeof(TexelSample<T>)) Texel {
      TexelSample<T> samples[Count];
    };
#pragma unroll
    for (int r = 0; r < copied_rows; ++r) {
      Texel texel;
#pragma unroll
      for (int c = 0; c < Count; ++c) texel.samples[c] = from_bits<T>(bits[c][r]);
      if (y + r < rect.height) reinterpret_cast<Texel*>(copying.texels + (y + r) * copying.pitch)[x] = texel;
    }
  });
}

class TextureWarpKernel final : public Kernel {
 public:
  TextureWarpKernel(const core::Program& program, const core::Group& group)
      : places_(program, group),
        in_software_(make_gather_kernel(program, group)),
        texel_type_(texel_type_for(places_.source[0].type)),
        texel_channels_(texel_channels_for(static_cast<int>(places_.source.size()))) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    const Rect held = textured(piece);
    return held.empty() ? 0 : pitch_of_copy(held) * held.height;
  }

  void launch(const Launch& launch) const override {
    const Rect held = textured(launch);
    if (held.empty()) return in_software_->launch(launch);
    const GatherWork work = GatherWork::of(places_, launch);
    Textures& textures = *launch.launcher.textures();
    textures.make_room();
    const TextureWarp rule{*launch.group.nodes[0].gather_as<ops::Warp>(),
                           textures.filtered(texels_of(work.source.planes, held, launch), texel_channels_),
                           held,
                           {1.0 * held.x, 1.0 * held.y},
                           {held.right() - 1.0, held.bottom() - 1.0},
                           static_cast<float>(full_scale(texel_type_))};
    const int rows = core::divide_up(launch.rect.height, rows_at_once);
    const int turns = std::max<int>(fewest_turns, core::divide_up<i64>(rows, most_grid_rows));
    const Sampling sampling{work, rule, has_plain_fill(work.source), stored_together(work.outputs), turns};
    const dim3 grid = grid_for(launch.rect.width, core::divide_up(rows, turns), patch_width);
    texel_channels_ == 1 ? launch_on<threads, sample<1>, fewest_blocks>(launch.launcher, grid, sampling)
                         : launch_on<threads, sample<max_channels>, fewest_blocks>(launch.launcher, grid, sampling);
    places_.copy_repeats(launch);
  }

 private:
  // The part of the source that the texture holds; empty if there is none.
  static Rect textured(const Piece& piece) {
    const core::Group& group = piece.group;
    const auto load = std::ranges::find_if(group.loads, &core::Port::sampled);
    if (load == group.loads.end()) return {};
    const Rect held = core::footprint(piece.program, group, *load, piece.rect);
    // Beyond this, a float coordinate has fewer than eight bits for its fraction.
    constexpr int longest = 1 << 15;
    return std::max(held.width, held.height) <= longest ? held : Rect{};
  }

  static bool has_plain_fill(const AnySource& source) {
    const auto is_plain = [](float fill) { return std::isfinite(fill) && ops::bits_of(fill) != ops::sign_bit; };
    return source.border == Border::constant && std::ranges::all_of(source.fills.samples, is_plain);
  }

  static int stored_together(const Channels& outputs) {
    if (!is_aligned(outputs)) return 0;
    if (are_interleaved(outputs)) return outputs.count;
    const auto is_plane = [](const Channel& one) { return one.pixel_stride == size_of(one.type); };
    return std::all_of(outputs.list, outputs.list + outputs.count, is_plane) ? 1 : 0;
  }

  [[nodiscard]] int texel_bytes() const { return texel_channels_ * size_of(texel_type_); }
  [[nodiscard]] i64 pitch_of_copy(const Rect& held) const {
    return core::round_up(held.width * texel_bytes(), core::Regions::buffer_alignment);
  }

  core::Surface texels_of(const Channels& planes, const Rect& held, const Launch& launch) const {
    const Channel& first = planes.list[0];
    const core::Surface own{first.origin + held.y * first.row_stride + held.x * first.pixel_stride, first.row_stride,
                            first.pixel_stride, held};
    if (are_interleaved(planes) && first.pixel_stride == texel_bytes() && Textures::can_lie_over(own)) return own;
    Copying copying{{}, planes.count, first.type, launch.scratch, pitch_of_copy(held), held};
    for (int c = 0; c < planes.count; ++c) copying.planes[c] = Lines(planes.list[c]);
    const dim3 grid = grid_for(held.width, core::divide_up(held.height, copied_rows), threads);
    if (texel_channels_ == 1) launch_on<threads, copy_to_texels<1>>(launch.launcher, grid, copying);
    if (texel_channels_ == 2) launch_on<threads, copy_to_texels<2>>(launch.launcher, grid, copying);
    if (texel_channels_ == 4) launch_on<threads, copy_to_texels<4>>(launch.launcher, grid, copying);
    return {copying.texels, copying.pitch, texel_bytes(), held};
  }

  NodePlaces places_;
  std::unique_ptr<Kernel> in_software_;
  SampleType texel_type_;
  int texel_channels_;
};

}  // namespace

std::unique_ptr<Kernel> make_texture_warp_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<TextureWarpKernel>(program, group);
}

}  // namespace pixlane::gpu
