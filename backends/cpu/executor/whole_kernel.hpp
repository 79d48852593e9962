// What the kernels share that make one plane from the whole of several: they read and write pieces of rows.
#pragma once

#include <vector>

#include "backends/cpu/executor/ports.hpp"

namespace pixlane::cpu {

class WholeKernel : public GroupKernel {
 public:
  [[nodiscard]] std::size_t memory_needed() const final { return memory_bytes_; }
  void run(const Parts& parts, const core::Workers& workers) final;

 protected:
  /// The longest piece of a row, in pixels. It stays in the first-level cache.
  static constexpr int piece = 2048;

  /// One image's turn.
  struct Turn {
    const Parts& parts;
    std::size_t image;
    const core::Workers& workers;

    /// Calls `body(part)` for each block, on all threads.
    template <class Body>
    void each_block(const core::Grid& grid, const Body& body) const {
      workers.run(grid.blocks(),
                  [&](std::size_t index, int slot) { body(parts.part(image, grid.block(index), slot)); });
    }
    /// Bands of rows that are worth a task each, and no more than this many for each thread.
    [[nodiscard]] core::Grid bands(const Rect& rect, int for_a_thread) const;
  };

  /// Each thread has `spare_bytes` for the kernel's own use.
  explicit WholeKernel(const KernelSetup& setup, std::size_t spare_bytes = 0);

  virtual void run_image(const Turn& turn) = 0;

  /// Calls `visit(row)` for the pieces of a rectangle, in reading order.
  template <class Visit>
  static void each_piece(const Rect& rect, const Visit& visit) {
    for (int y = rect.y; y < rect.bottom(); ++y) {
      throw_if_stopped();
      for (int x = rect.x; x < rect.right(); x += piece) visit(Rect{x, y, std::min(piece, rect.right() - x), 1});
    }
  }

  /// A piece of one of the node's inputs, and nothing beyond it. It lasts until the thread's next of that input.
  template <class T>
  [[nodiscard]] const T* read(std::size_t input, const Part& part, const Rect& row) const {
    return reinterpret_cast<const T*>(read_bytes(input, part, row));
  }
  [[nodiscard]] SampleType type_of(std::size_t input) const { return loaders_[input].type(); }
  [[nodiscard]] std::size_t inputs() const { return loaders_.size(); }

  /// Room for a piece of the result, and a vector more.
  template <class T>
  [[nodiscard]] static T* results(const Part& part) {
    return reinterpret_cast<T*>(part.memory);
  }
  /// Other threads see what is written after `flush`.
  void write(const Part& part, const Rect& row, const void* samples) const;
  void flush() const { writer_.flush(); }

  [[nodiscard]] std::byte* spare(const Part& part) const { return part.memory + spare_start_; }

  core::Size size_;  ///< Of the inputs.

 private:
  [[nodiscard]] const std::byte* read_bytes(std::size_t input, const Part& part, const Rect& row) const;

  std::vector<Loader> loaders_;
  Writer writer_;
  std::vector<std::size_t> room_starts_;
  std::size_t merging_start_ = 0;
  std::size_t spare_start_ = 0;
  std::size_t memory_bytes_ = 0;
};

}  // namespace pixlane::cpu
