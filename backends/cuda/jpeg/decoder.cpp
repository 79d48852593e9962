// Takes JPEGs to the GPU in a few packets.
#include "backends/cuda/jpeg/decoder.hpp"

#include <algorithm>

#include "backends/cuda/jpeg/steps.hpp"
#include "backends/interface/each_index.hpp"

namespace pixlane::gpu {
namespace {

// A packet has enough bytes to repay its launches, and files for several threads to fill it with. On an H100, four take
// 256 small photographs in 2.9 ms, and one in 4.1.
constexpr std::size_t least_packet_bytes = std::size_t{2} << 20;
constexpr std::size_t least_packet_files = 4;
constexpr std::size_t most_packets = 4;
// Fewer are read sooner than another thread wakes.
constexpr std::size_t headers_a_task = 16;

}  // namespace

void JpegDecoder::decode(std::span<core::JpegJob> jobs, const Event* last_use) {
  const Range range("jpeg");
  frames_.resize(jobs.size());
  core::for_each_index(workers_, jobs.size(), headers_a_task,
                       [&](std::size_t i) { frames_[i] = jpeg::read_markers(jobs[i].content, *jobs[i].info); });

  std::size_t bytes = 0;
  for (const core::JpegJob& job : jobs) bytes += job.content.size();
  const std::size_t packets =
      std::clamp<std::size_t>(std::min(bytes / least_packet_bytes, jobs.size() / least_packet_files), 1, most_packets);
  while (carriers_.size() < packets) carriers_.emplace_back(pool_);
  for (std::size_t index = 0; index < packets; ++index) {
    Carrier& carrier = carriers_[index];
    carrier.packet.clear();
    carrier.jobs.clear();
    for (std::size_t i = index * jobs.size() / packets; i < (index + 1) * jobs.size() / packets; ++i) {
      const std::optional<jpeg::Frame>& frame = frames_[i];
      if (!frame) continue;
      carrier.packet.add(*frame, *jobs[i].info, jobs[i].part, jobs[i].shrink);
      carrier.jobs.push_back(&jobs[i]);
    }
    send(carrier, last_use);
  }

  for (std::size_t index = 0; index < packets; ++index) {
    const Carrier& carrier = carriers_[index];
    carrier.stream.wait();
    for (std::size_t i = 0; i < carrier.jobs.size(); ++i) {
      if (carrier.failed[i] == 0)
        carrier.jobs[i]->pixels = carrier.packet.pixels(i, carrier.places, {Memory::device, device_});
    }
  }
}

void JpegDecoder::send(Carrier& carrier, const Event* last_use) {
  jpeg::Packet& packet = carrier.packet;
  const std::size_t upload_bytes = packet.upload_bytes();
  const std::size_t bytes = upload_bytes + packet.working_bytes();
  // In memory that has spilled to the host, libjpeg would be faster.
  if (bytes > carrier.memory.capacity()) {
    const std::size_t wanted = pool_.used() - carrier.memory.capacity() + with_room_to_grow(bytes);
    if (wanted > pool_.limit(wanted)) carrier.jobs.clear();
  }
  if (carrier.jobs.empty()) return;
  cudaStream_t stream = carrier.stream.get();
  if (last_use != nullptr) last_use->hold_back(stream);
  std::byte* device = carrier.memory.reserve(with_room_to_grow(bytes));
  const jpeg::Packet::Memory& places =
      carrier.places = {carrier.staged.reserve(upload_bytes, device_), device, device + upload_bytes};
  workers_.run(packet.size(), [&](std::size_t index, int /*slot*/) { packet.fill(index, places); });
  const jpeg::Work work = packet.finish(places);

  check(cudaMemcpyAsync(device, places.staged, upload_bytes, cudaMemcpyDefault, stream), "uploading JPEGs");
  launch_jpeg_steps(work, stream);
  std::byte* failed = places.staged + (reinterpret_cast<std::byte*>(work.failed) - device);
  check(cudaMemcpyAsync(failed, work.failed, packet.size() * sizeof(jpeg::u32), cudaMemcpyDefault, stream),
        "asking which JPEGs were decoded");
  carrier.failed = reinterpret_cast<const jpeg::u32*>(failed);
}

void JpegDecoder::drain() noexcept {
  for (const Carrier& carrier : carriers_) cudaStreamSynchronize(carrier.stream.get());
}

}  // namespace pixlane::gpu
