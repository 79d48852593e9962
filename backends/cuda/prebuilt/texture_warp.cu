// Warps with `sampler=hardware`: each plane is copied into a texture, and the texture unit interpolates.
#include "backends/cuda/fused/textures.hpp"
#include "backends/cuda/prebuilt/gathering.cuh"
#include "backends/cuda/prebuilt/windows/windows.hpp"

namespace pixlane::gpu {
namespace {

constexpr int threads = 128;

// Positions whose taps are not all in the textures take the same weights in software.
struct TextureWarp {
  ops::Warp warp;
  cudaTextureObject_t textures[max_channels];
  Rect held;
  float scale;  // Integer texels come as shares of full scale.

  __device__ void operator()(const AnySource& source, int x, int y, const float* map, float* out) const {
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

PIXLANE_KERNEL sample(const GatherWork& work, const TextureWarp& rule) {
  each_pixel_of(work.rect, [&](int x, int y) { gather_pixel(work, rule, x, y); });
}

PIXLANE_KERNEL widen(Channel from, Channel to, Rect rect) {
  each_pixel_of(rect, [&](int x, int y) { write_any(to, x, y, read_any(from, x, y)); });
}

class TextureWarpKernel final : public Kernel {
 public:
  TextureWarpKernel(const core::Program& program, const core::Group& group)
      : places_(program, group), in_software_(make_gather_kernel(program, group)) {}

  [[nodiscard]] std::size_t scratch_bytes(const Piece& piece) const override {
    const Rect held = textured(piece);
    return held.empty() ? 0 : places_.source.size() * texture_bytes(held);
  }

  void launch(const Launch& launch) const override {
    const Rect held = textured(launch);
    if (held.empty()) return in_software_->launch(launch);
    const GatherWork work = GatherWork::of(places_, launch);
    launch_on<threads, sample>(launch.launcher, grid_for(launch.rect.width, launch.rect.height, threads), work,
                               with_textures(work.source, held, launch));
    places_.copy_repeats(launch);
  }

 private:
  // The part of the source that goes into textures; empty if none does.
  static Rect textured(const Piece& piece) {
    const core::Group& group = piece.group;
    const auto load = std::ranges::find_if(group.loads, &core::Port::sampled);
    if (load == group.loads.end()) return {};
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
  TextureWarp with_textures(const AnySource& source, const Rect& held, const Launch& launch) const {
    Textures& textures = *launch.launcher.textures();
    TextureWarp rule{
        *launch.group.nodes[0].gather_as<ops::Warp>(), {}, held, static_cast<float>(full_scale(texel_type()))};
    textures.make_room();
    Windows copies{{}, {}, {}, source.planes.count, 1, source.size, {1, 1}, Border::replicate, held};
    for (int c = 0; c < copies.channels; ++c) {
      const core::Surface copy{launch.scratch + c * texture_bytes(held), texture_pitch(held), size_of(texel_type()),
                               held};
      copies.inputs[c] = source.planes.list[c];
      copies.outputs[c] = {copy.at(0, 0), copy.row_stride, copy.pixel_stride, texel_type()};
      rule.textures[c] = textures.over(copy, size_of(texel_type()), false, true);
    }
    if (copies.type() == texel_type()) copy_samples(copies, launch.launcher);
    for (int c = 0; c < copies.channels && copies.type() != texel_type(); ++c) {
      launch_on<threads, widen>(launch.launcher, grid_for(held.width, held.height, threads), copies.inputs[c],
                                copies.outputs[c], held);
    }
    return rule;
  }

  NodePlaces places_;
  std::unique_ptr<Kernel> in_software_;
};

}  // namespace

std::unique_ptr<Kernel> make_texture_warp_kernel(const core::Program& program, const core::Group& group) {
  return std::make_unique<TextureWarpKernel>(program, group);
}

}  // namespace pixlane::gpu
