// Joins the recorded launches of many images: one launch and one table of arguments for each kernel in turn.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backends/cuda/batch/recorder.hpp"

namespace pixlane::gpu {

/// It keeps its memory for the next round.
class Joiner {
 public:
  /// The most images of one launch, each of which has a layer of its grid.
  static constexpr std::size_t most_images = 65535;

  /// The recorders must stay as they are until `launch` is over.
  void join(std::span<Recorder* const> recorders);

  /// The tables start with what is uploaded, which is at most the first size. The GPU writes the rest.
  [[nodiscard]] std::size_t host_bytes() const { return host_words_ * sizeof(ops::u64); }
  [[nodiscard]] std::size_t device_bytes() const { return (host_words_ + written_words_) * sizeof(ops::u64); }
  /// Returns how much of `host` it filled, for uploading to `device`.
  std::size_t write(std::byte* host, std::byte* device);
  void launch(cudaStream_t stream) const;

 private:
  struct Member {
    const Recorder* recorder;
    const Recorder::Recorded* launch;
    std::size_t images;

    [[nodiscard]] const ops::u64* entry() const { return &recorder->words[launch->entry]; }
  };

  struct Cursor {
    Member next;
    std::size_t left;
  };

  struct Joined {
    Start start;
    std::size_t images = 0;
    std::size_t first = 0;  // Among the members.
    std::size_t end = 0;
    const void* table = nullptr;
  };

  void join_scripts();
  void add_launches(std::size_t first);
  [[nodiscard]] Joined joined(std::size_t first, std::size_t end) const;

  bool takes_tables_ = false;
  std::vector<Cursor> cursors_;
  std::vector<Member> members_;
  std::vector<Joined> launches_;
  std::size_t host_words_ = 0;
  std::size_t written_words_ = 0;
  Recorder writers_;  // The launches that write the entries of stacks.
};

}  // namespace pixlane::gpu
