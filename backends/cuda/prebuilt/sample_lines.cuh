// A thread's samples along a line through memory, as their bits. The type is a run-time matter, so that one kernel
// serves all; neighbouring lanes take neighbouring pixels, and many loads in flight make up for how narrow they are.
#pragma once

#include "backends/cuda/prebuilt/support.cuh"

namespace pixlane::gpu {

/// A channel, with what the host has found out about it.
struct Lines {
  Lines() = default;
  explicit Lines(const Channel& channel)
      : origin(channel.origin),
        row_stride(channel.row_stride),
        pixel_stride(channel.pixel_stride),
        bytes(size_of(channel.type)),
        access(is_aligned(channel) ? bytes : 0) {}

  std::byte* origin;
  i64 row_stride, pixel_stride;
  int bytes;
  int access;  ///< As `bytes`, or 0 if samples are misaligned, and have to go slowly.
};

/// The channels that a node reads.
struct SourceLines {
  SourceLines(const NodePlaces& places, const Launch& launch) : count(places.source.size()) {
    for (u32 c = 0; c < count; ++c) list[c] = Lines(places.source[c].loaded(launch));
  }

  /// With its size known, the code for other samples falls away.
  template <class T>
  [[nodiscard]] __device__ Lines of(u32 plane) const {
    Lines lines = list[plane];
    lines.access = lines.access != 0 ? sizeof(T) : 0;
    return lines;
  }

  Lines list[max_channels]{};
  u32 count;
};

__device__ inline std::byte* address(const Lines& lines, int x, int y) {
  return lines.origin + y * lines.row_stride + x * lines.pixel_stride;
}

/// Of the samples that a thread has room for, only the first `count` exist. That can be more than all, or below 0.
class SampleLine {
 public:
  static __device__ SampleLine down(const Lines& lines, int x, int y) { return {lines, x, y, lines.row_stride}; }
  static __device__ SampleLine along(const Lines& lines, int x, int y, int apart) {
    return {lines, x, y, apart * lines.pixel_stride};
  }

  __device__ void move(i64 bytes) { first_ += bytes; }
  __device__ void skip(int samples) { first_ += samples * step_; }

  /// Calls `use` on the line. Where that is a lane's share of a row of gray, RGB or RGBA bytes, the compiler knows its
  /// step, and addresses take no arithmetic.
  template <class Use>
  __device__ __forceinline__ void with_known_step(const Use& use) const {
    const auto with = [&](i64 step) {
      SampleLine line = *this;
      line.step_ = step, line.access_ = 1;
      use(line);
    };
    constexpr int lanes = kernels::warp_size;
    if (access_ == 1 && step_ == lanes) return with(lanes);
    if (access_ == 1 && step_ == 3 * lanes) return with(3 * lanes);
    if (access_ == 1 && step_ == 4 * lanes) return with(4 * lanes);
    use(*this);
  }

  /// Those that do not exist come out as `filler`.
  template <int N>
  __device__ __forceinline__ void load(u32 (&bits)[N], int count, u32 filler = 0) const {
    const auto quickly = [&]<class Word>(Word) {
      const std::byte* next = first_;
#pragma unroll
      for (int i = 0; i < N; ++i, next += step_)
        bits[i] = i < count ? __ldg(reinterpret_cast<const Word*>(next)) : filler;
    };
    if (access_ == 1) return quickly(u8{});
    if (access_ == 2) return quickly(ops::u16{});
    if (access_ == 4) return quickly(u32{});
#pragma unroll
    for (u32& each : bits) each = 0;
#pragma unroll 1
    for (int i = 0; i < N; ++i) {
      u32 next = i < count ? 0 : filler;
#pragma unroll 1
      for (int byte = 0; byte < bytes_ && i < count; ++byte)
        next |= static_cast<u32>(first_[i * step_ + byte]) << 8 * byte;
      push(bits, next);
    }
  }

  template <int N>
  __device__ __forceinline__ void store(u32 (&&bits)[N], int count) const {
    const auto quickly = [&]<class Word>(Word) {
      std::byte* next = first_;
      __builtin_assume(__isGlobal(next));
#pragma unroll
      for (int i = 0; i < N; ++i, next += step_) {
        if (i < count) *reinterpret_cast<Word*>(next) = static_cast<Word>(bits[i]);
      }
    };
    if (access_ == 1) return quickly(u8{});
    if (access_ == 2) return quickly(ops::u16{});
    if (access_ == 4) return quickly(u32{});
#pragma unroll 1
    for (int i = 0; i < min(N, count); ++i, push(bits, 0)) {
#pragma unroll 1
      for (int byte = 0; byte < bytes_; ++byte) first_[i * step_ + byte] = static_cast<std::byte>(bits[0] >> 8 * byte);
    }
  }

 private:
  __device__ SampleLine(const Lines& lines, int x, int y, i64 step)
      : first_(address(lines, x, y)), step_(step), bytes_(lines.bytes), access_(lines.access) {}

  // A loop that is not unrolled cannot index registers, so it moves them all down by one.
  template <int N>
  static __device__ __forceinline__ void push(u32 (&bits)[N], u32 last) {
#pragma unroll
    for (int i = 0; i < N; ++i) bits[i] = i + 1 < N ? bits[(i + 1) % N] : last;
  }

  std::byte* first_;
  i64 step_;
  int bytes_, access_;
};

template <class T>
__device__ __forceinline__ T from_bits(u32 bits) {
  if constexpr (ops::is_float<T>) {
    return ops::float_from(bits);
  } else {
    if constexpr (ops::lowest<T> == 0) __builtin_assume(bits <= ops::highest<T>);
    return static_cast<T>(bits);
  }
}

template <class T>
__device__ __forceinline__ u32 to_bits(T sample) {
  if constexpr (ops::is_float<T>) {
    return ops::bits_of(sample);
  } else {
    return sample;
  }
}

}  // namespace pixlane::gpu
