// Moving images between the host and the GPU.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "api/image/views.hpp"
#include "backends/cuda/device/runtime.hpp"
#include "backends/interface/pieces.hpp"
#include "backends/interface/workers.hpp"
#include "pixlane/image.hpp"

namespace pixlane::gpu {

/// Queues a copy between views of one size and format that have plain rows.
void copy_rows(const ImageView& from, const ImageView& to, cudaStream_t stream);

using core::is_direct;

/// Copies that the GPU cannot make by itself go through rings of pinned chunks, which the host's threads fill or
/// empty while the GPU works on another. That is several times as fast as leaving pageable memory to the driver.
class Transfers {
 public:
  /// The threads that copy, from now on. They must outlive their use.
  void use(const core::Workers& workers) { workers_ = &workers; }

  void upload(const ImageView& host, const ImageView& device, cudaStream_t stream);
  /// Unless `host` is direct, it holds the pixels only after `finish`.
  void download(const ImageView& device, const ImageView& host, cudaStream_t stream);
  void finish();
  /// Forgets unfinished downloads, after a failure.
  void abandon();

 private:
  struct Chunk {
    /// Makes `view` an image of `spec`, in pinned memory.
    void shape(const ImageSpec& spec, int device);

    std::shared_ptr<void> memory;
    std::size_t capacity = 0;
    Event copied;
    ImageView view;
    ImageView destination;  // Set while a download waits in it.
    // During an upload, the number of the piece that it is open for and of the last one sent, each counted from 1.
    std::atomic<std::size_t> opened{0};
    std::atomic<std::size_t> sent{0};
    std::atomic<std::size_t> filled_parts{0};
  };

  void empty(Chunk& chunk);

  const core::Workers* workers_ = nullptr;
  std::array<Chunk, core::chunks_a_ring> uploads_;
  std::array<Chunk, core::chunks_a_ring> downloads_;
  std::size_t next_upload_ = 0;
  std::size_t next_download_ = 0;
};

}  // namespace pixlane::gpu
