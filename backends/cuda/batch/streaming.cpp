// Filling pinned memory that the GPU is about to read.
#include "backends/cuda/batch/streaming.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "api/image/views.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace pixlane::gpu {
namespace {

// Only whole lines pass the caches.
void stream(const std::byte* from, std::byte* to, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (const std::size_t end = done + (bytes - done) / line * line; done < end; done += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

// Short rows are first packed together, since few of their lines would be whole.
void copy_plane(const ImageView& from, const ImageView& to) {
  alignas(64) std::array<std::byte, 32 << 10> packed;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const auto row = static_cast<std::size_t>(to.width()) * to.format().plane_pixel_bytes();
  if (row > packed.size() || row * to.height() < packed.size() / 8) return core::copy_on_host(from, to);
  const auto rows = static_cast<int>(packed.size() / row);
  for (int top = 0; top < to.height(); top += rows) {
    const ImageView band = from.region({0, top, to.width(), std::min(rows, to.height() - top)});
    core::copy_on_host(band, ImageView(packed.data(), band.spec()));
    stream(packed.data(), to.address(0, top), row * band.height());
  }
}

}  // namespace

void copy_past_caches(const ImageView& from, const ImageView& to) {
  for (int index = 0; index < to.format().planes(); ++index) copy_plane(from.plane(index), to.plane(index));
}

}  // namespace pixlane::gpu
