// Texture objects over the images that a stream set has been given.
#pragma once

#include <vector>

#include "api/planner/regions.hpp"
#include "backends/cuda/device/runtime.hpp"

namespace pixlane::gpu {

/// Its GPU must be current whenever it is used or destroyed.
class Textures {
 public:
  Textures() = default;
  ~Textures() { clear(); }
  Textures(const Textures&) = delete;
  Textures& operator=(const Textures&) = delete;

  /// Makes sure that the next few calls of `over` leave one another's textures alone.
  void make_room();

  /// A texture of unsigned texels of 1, 2, 4, 8 or 16 bytes over a surface's rows. Past its edge it repeats the last
  /// texel or, with `zero_border`, gives 0. Throws `VariantError` with the reason if the hardware cannot address it.
  cudaTextureObject_t over(const core::Surface& surface, int texel_bytes, bool zero_border);

  /// A texture that interpolates between a surface's pixels, which have 1, 2 or 4 channels. It gives floats: shares of
  /// full scale, or samples of 4 bytes as they are.
  cudaTextureObject_t filtered(const core::Surface& surface, int channels);

  /// Whether the hardware can address a surface's rows.
  static bool can_lie_over(const core::Surface& surface);

 private:
  struct Key {
    const void* data;
    std::ptrdiff_t row_stride;
    std::ptrdiff_t width;
    int height;
    int texel_bytes;
    bool zero_border;
    int filtered_channels;  ///< 0 if it does not interpolate.

    friend bool operator==(const Key&, const Key&) = default;
  };

  void clear() noexcept;
  cudaTextureObject_t find_or_make(const core::Surface& surface, int texel_bytes, bool zero_border,
                                   int filtered_channels);

  std::vector<std::pair<Key, cudaTextureObject_t>> made_;
};

}  // namespace pixlane::gpu
