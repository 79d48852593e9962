// Takes JPEGs to the GPU in a few packets, so that the host prepares one while the GPU decodes another.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "api/jpeg/packet.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "backends/cuda/streams/growing_memory.hpp"
#include "backends/interface/gpu.hpp"
#include "backends/interface/workers.hpp"

namespace pixlane::gpu {

/// One call at a time, with the GPU current. It keeps its memory for the next. The pool and the workers must outlive
/// it.
class JpegDecoder {
 public:
  JpegDecoder(Pool& pool, int device, const core::Workers& workers) : pool_(pool), device_(device), workers_(workers) {}

  /// As in `core::StreamSet`. `last_use`, if given, marks the end of the work on the last call's pixels.
  void decode(std::span<core::JpegJob> jobs, const Event* last_use);
  /// Frees its GPU memory, which nothing may still be reading.
  void shed() noexcept { carriers_.clear(); }
  void drain() noexcept;

 private:
  // One packet, with its stream and its memory.
  struct Carrier {
    explicit Carrier(Pool& pool) : memory(pool, stream) {}

    Stream stream{Stream::Kind::independent};
    Buffer memory;
    PinnedBuffer staged;
    jpeg::Packet packet;
    std::vector<core::JpegJob*> jobs;
    jpeg::Packet::Memory places{};
    const jpeg::u32* failed = nullptr;  // In the staged memory, where the flags come back to.
  };

  void send(Carrier& carrier, const Event* last_use);

  Pool& pool_;
  int device_;
  const core::Workers& workers_;
  std::vector<std::optional<jpeg::Frame>> frames_;
  std::deque<Carrier> carriers_;  // Their buffers point at their streams, so they must not move.
};

}  // namespace pixlane::gpu
