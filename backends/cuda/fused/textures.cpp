// Texture objects over the images that a stream set has been given.
#include "backends/cuda/fused/textures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "backends/cuda/fused/generators.hpp"

namespace pixlane::gpu {
namespace {

// Making a texture takes microseconds, and destroying one means waiting for the GPU, so many are kept.
constexpr std::size_t most_kept = 256;

int limit(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  check(cudaDeviceGetAttribute(&value, which, device), "asking about textures");
  return value;
}

bool is_aligned(const void* data, std::ptrdiff_t row_stride) {
  return reinterpret_cast<std::uintptr_t>(data) % limit(cudaDevAttrTextureAlignment) == 0 && row_stride > 0 &&
         row_stride % limit(cudaDevAttrTexturePitchAlignment) == 0;
}

}  // namespace

void Textures::make_room() {
  if (made_.size() >= most_kept) clear();
}

void Textures::clear() noexcept {
  if (!made_.empty()) cudaDeviceSynchronize();
  for (const auto& entry : made_) cudaDestroyTextureObject(entry.second);
  made_.clear();
}

bool Textures::can_lie_over(const core::Surface& surface) {
  return is_aligned(surface.data, surface.row_stride) &&
         surface.row_stride >= surface.held.width * surface.pixel_stride &&
         surface.row_stride <= limit(cudaDevAttrMaxTexture2DLinearPitch);
}

cudaTextureObject_t Textures::over(const core::Surface& surface, int texel_bytes, bool zero_border) {
  return find_or_make(surface, texel_bytes, zero_border, 0);
}

cudaTextureObject_t Textures::filtered(const core::Surface& surface, int channels) {
  return find_or_make(surface, static_cast<int>(surface.pixel_stride), false, channels);
}

cudaTextureObject_t Textures::find_or_make(const core::Surface& surface, int texel_bytes, bool zero_border,
                                           int filtered_channels) {
  const std::ptrdiff_t row_bytes = surface.held.width * surface.pixel_stride;
  const int pitch_alignment = core::Regions::buffer_alignment;
  const Key key{surface.data,
                surface.held.height == 1 ? (row_bytes + pitch_alignment - 1) / pitch_alignment * pitch_alignment
                                         : surface.row_stride,
                row_bytes / texel_bytes,
                surface.held.height,
                texel_bytes,
                zero_border,
                filtered_channels};
  if (const auto found = std::ranges::find(made_, key, &std::pair<Key, cudaTextureObject_t>::first);
      found != made_.end())
    return found->second;

  if (!is_aligned(key.data, key.row_stride)) {
    refuse_variant(Variant::texture,
                   fmt::format("a texture starts at a multiple of {} bytes, and its rows at multiples of {}",
                               limit(cudaDevAttrTextureAlignment), limit(cudaDevAttrTexturePitchAlignment)));
  }
  const int widest = limit(cudaDevAttrMaxTexture2DLinearWidth);
  const int tallest = limit(cudaDevAttrMaxTexture2DLinearHeight);
  if (key.width > widest || key.height > tallest || key.row_stride > limit(cudaDevAttrMaxTexture2DLinearPitch)) {
    refuse_variant(Variant::texture,
                   fmt::format("a texture holds at most {}x{} samples, in rows at most {} bytes apart", widest, tallest,
                               limit(cudaDevAttrMaxTexture2DLinearPitch)));
  }
  const bool interpolates = filtered_channels > 0;
  const int channels = interpolates ? filtered_channels : std::max(texel_bytes / 4, 1);
  const int bits = 8 * texel_bytes / channels;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D.devPtr = surface.data;
  resource.res.pitch2D.desc = {bits, channels >= 2 ? bits : 0, channels == 4 ? bits : 0, channels == 4 ? bits : 0,
                               interpolates && bits == 32 ? cudaChannelFormatKindFloat : cudaChannelFormatKindUnsigned};
  resource.res.pitch2D.width = key.width;
  resource.res.pitch2D.height = key.height;
  resource.res.pitch2D.pitchInBytes = key.row_stride;
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = zero_border ? cudaAddressModeBorder : cudaAddressModeClamp;
  if (interpolates) sampling.filterMode = cudaFilterModeLinear;
  if (interpolates && bits < 32) sampling.readMode = cudaReadModeNormalizedFloat;
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr), "making a texture");
  made_.emplace_back(key, texture);
  return texture;
}

}  // namespace pixlane::gpu
