// Moving images between the host and the GPU.
#include "backends/cuda/streams/transfers.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <thread>

#include "api/image/views.hpp"
#include "api/planner/grid.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/cuda/device/current_device.hpp"

namespace pixlane::gpu {
namespace {

using core::chunk_bytes;
using core::chunks_a_ring;

constexpr std::size_t parts_a_chunk = 16;

// An image cut into pieces of at most `bytes`: whole rows, unless one row is already more.
core::Grid pieces(const ImageSpec& spec, std::size_t bytes) {
  const std::size_t pixels = bytes / ImageSpec{1, 1, spec.format}.bytes();
  const auto width = static_cast<int>(std::min<std::size_t>(spec.width, pixels));
  return {{0, 0, spec.width, spec.height}, width, static_cast<int>(pixels / width)};
}

// One thread's share of copying a chunk: some rows or, of a single row, some columns.
void copy_part(const ImageView& from, const ImageView& to, std::size_t part, std::size_t count) {
  const auto share = [count](int whole) { return core::divide_up(whole, static_cast<int>(count)); };
  const Rect whole{0, 0, from.width(), from.height()};
  const core::Grid parts = whole.height == 1 ? core::Grid{whole, share(whole.width), 1}
                                             : core::Grid{whole, whole.width, share(whole.height)};
  if (part < parts.blocks()) core::copy_on_host(from.region(parts.block(part)), to.region(parts.block(part)));
}

std::size_t parts_for(const ImageView& view) {
  return view.spec().bytes() < core::least_shared_copy_bytes ? 1 : parts_a_chunk;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  return device;
}

}  // namespace

void copy_rows(const ImageView& from, const ImageView& to, cudaStream_t stream) {
  const std::ptrdiff_t row = std::ptrdiff_t{from.width()} * from.format().plane_pixel_bytes();
  const std::size_t rows = from.height();
  for (int index = 0; index < from.format().planes(); ++index) {
    const Plane& source = from.planes()[index];
    const Plane& target = to.planes()[index];
    if (rows == 1 || (source.row_stride == row && target.row_stride == row)) {
      check(cudaMemcpyAsync(target.data, source.data, row * rows, cudaMemcpyDefault, stream), "copying an image");
    } else if (std::max(source.row_stride, target.row_stride) <= std::numeric_limits<int>::max()) {
      check(cudaMemcpy2DAsync(target.data, target.row_stride, source.data, source.row_stride, row, rows,
                              cudaMemcpyDefault, stream),
            "copying an image");
    } else {
      for (int y = 0; y < from.height(); ++y) {
        check(cudaMemcpyAsync(to.address(0, y, index), from.address(0, y, index), row, cudaMemcpyDefault, stream),
              "copying an image");
      }
    }
  }
}

void Transfers::Chunk::shape(const ImageSpec& spec, int device) {
  if (capacity < spec.bytes()) {
    // Pinning memory is slow, so it should not happen again for each image that is a little larger.
    memory = gpu::memory().allocate(std::bit_ceil(spec.bytes()), {Memory::pinned, device});
    capacity = std::bit_ceil(spec.bytes());
  }
  view = ImageView(memory.get(), spec);
}

// The threads take the parts of all pieces in order, with no barrier between pieces: one that waited for its slowest
// thread left the bus idle for half the time. The first to reach a piece opens its chunk, and the last sends it.
void Transfers::upload(const ImageView& host, const ImageView& device, cudaStream_t stream) {
  if (host.format().is_camera()) {
    for (int index = 0; index < host.format().planes(); ++index) upload(host.plane(index), device.plane(index), stream);
    return;
  }
  const Range range("upload");
  if (is_direct(host)) {
    copy_rows(host, device, stream);
    return;
  }
  const core::Grid grid = pieces(host.spec(), chunk_bytes);
  const std::size_t parts = parts_for(host);
  const int gpu = current_device();
  for (Chunk& chunk : uploads_) chunk.opened = chunk.sent = 0;
  std::atomic<bool> failed{false};
  const auto reaches = [&](const std::atomic<std::size_t>& counter, std::size_t value) {
    while (counter < value && !failed) std::this_thread::yield();
    return !failed;
  };
  const auto upload_part = [&](std::size_t piece, std::size_t part) {
    Chunk& chunk = uploads_[(next_upload_ + piece) % chunks_a_ring];
    const Rect rect = grid.block(piece);
    if (part == 0) {
      if (piece >= chunks_a_ring && !reaches(chunk.sent, piece - chunks_a_ring + 1)) return;
      chunk.copied.wait();
      chunk.shape({rect.width, rect.height, host.format()}, gpu);
      chunk.filled_parts = 0;
      chunk.opened = piece + 1;
    }
    if (!reaches(chunk.opened, piece + 1)) return;
    copy_part(host.region(rect), chunk.view, part, parts);
    if (++chunk.filled_parts < parts) return;
    copy_rows(chunk.view, device.region(rect), stream);
    chunk.copied.record(stream);
    chunk.sent = piece + 1;
  };
  workers_->run(grid.blocks() * parts, [&](std::size_t task, int /*slot*/) {
    try {
      const CurrentDevice current(gpu);
      upload_part(task / parts, task % parts);
    } catch (...) {
      failed = true;
      throw;
    }
  });
  next_upload_ += grid.blocks();
}

void Transfers::download(const ImageView& device, const ImageView& host, cudaStream_t stream) {
  if (host.format().is_camera()) {
    for (int index = 0; index < host.format().planes(); ++index)
      download(device.plane(index), host.plane(index), stream);
    return;
  }
  const Range range("download");
  if (is_direct(host)) {
    copy_rows(device, host, stream);
    return;
  }
  const core::Grid grid = pieces(host.spec(), chunk_bytes);
  for (std::size_t piece = 0; piece < grid.blocks(); ++piece) {
    const Rect rect = grid.block(piece);
    Chunk& chunk = downloads_[next_download_++ % chunks_a_ring];
    empty(chunk);
    chunk.shape({rect.width, rect.height, host.format()}, current_device());
    copy_rows(device.region(rect), chunk.view, stream);
    chunk.copied.record(stream);
    chunk.destination = host.region(rect);
  }
}

void Transfers::empty(Chunk& chunk) {
  if (chunk.destination.empty()) return;
  chunk.copied.wait();
  const std::size_t parts = parts_for(chunk.view);
  workers_->run(parts, [&](std::size_t part, int /*slot*/) { copy_part(chunk.view, chunk.destination, part, parts); });
  chunk.destination = {};
}

void Transfers::finish() {
  for (std::size_t i = 0; i < chunks_a_ring; ++i) empty(downloads_[(next_download_ + i) % chunks_a_ring]);
  abandon();
}

void Transfers::abandon() {
  for (Chunk& chunk : downloads_) chunk.destination = {};
  // The next run then puts the same pieces in the same chunks, which are large enough.
  next_upload_ = next_download_ = 0;
}

}  // namespace pixlane::gpu
