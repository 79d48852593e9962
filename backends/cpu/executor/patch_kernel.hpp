// What the kernels of single nodes share: they work patch by patch, each small enough to stay in cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/executor/ports.hpp"

namespace pixlane::cpu {

class PatchKernel : public LocalKernel {
 public:
  [[nodiscard]] std::size_t memory_needed() const final;
  void run_part(const Part& part) final;

 protected:
  /// Whether its source and results stay whole pixels where the group treats its channels alike. The source of a warp
  /// or of a weighted sampler always does, and is put together if need be.
  enum class Pixels : std::uint8_t { apart, whole };

  explicit PatchKernel(const KernelSetup& setup, Pixels pixels = Pixels::apart);

  /// The largest patch. It is cut down to the image.
  void set_patch(core::Size size);
  /// Takes all the memory that `compute` does, in the same order.
  virtual void reserve(Scratch& scratch) const = 0;
  virtual void compute(const Part& patch, Scratch& scratch) const = 0;

  /// Room for `rows` rows of the node's outputs.
  [[nodiscard]] PlaneRows results(Scratch& scratch, int rows) const;
  /// Stores the patch's columns of the rows from `top` to `bottom`.
  void store(const Part& patch, const PlaneRows& rows, int top, int bottom) const;

  /// Calls `visit(patch, scratch)` for each patch of the part.
  template <class Visit>
  void for_patches(const Part& part, const Visit& visit) const {
    const core::Grid patches{part.rect, patch_.width, patch_.height};
    for (std::size_t index = 0; index < patches.blocks(); ++index) {
      throw_if_stopped();
      Part patch = part;
      patch.rect = patches.block(index);
      Scratch scratch(part.memory);
      scratch.take<std::byte>(patch_.width * writer_.spare_bytes());
      visit(patch, scratch);
    }
    writer_.flush();
  }

  [[nodiscard]] bool has_whole_results() const { return result_channels_ > 1; }

  const core::Node& node_;
  Loader source_;
  core::Size patch_;
  int fewest_rows_ = 8;  ///< A thread gets no fewer, even if that leaves others idle.

 private:
  [[nodiscard]] core::Grid split(const Rect& rect, std::size_t images, int threads) const final;

  core::Size size_;
  int result_channels_;
  int result_bytes_;
  Writer writer_;
  std::vector<std::array<int, max_channels>> output_of_;  // For each channel of each store.
};

}  // namespace pixlane::cpu
