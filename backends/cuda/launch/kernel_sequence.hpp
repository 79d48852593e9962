// A class of programs as a sequence of kernels, and one program's way through it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/compiler/compiler.hpp"
#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

/// A schedule, with a kernel for each of its groups. Once it is made, many threads may use it.
struct KernelSequence {
  std::shared_ptr<const core::Program> model;  ///< What both were made for.
  core::Schedule schedule;
  std::vector<std::shared_ptr<Compilation>> compilations{};
  std::vector<std::unique_ptr<Kernel>> kernels{};
  std::vector<std::string> names{};
};

using SharedSequence = std::shared_ptr<const KernelSequence>;

/// A sequence, bound to one program of its class at a time.
class Binding {
 public:
  explicit Binding(SharedSequence sequence);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() = default;

  [[nodiscard]] const SharedSequence& sequence() const { return sequence_; }
  /// The program must outlive its use.
  void bind(const core::Program& program) { schedule_.rebind(program); }
  [[nodiscard]] ConstantBytes constant_bytes() const;

  /// What a rectangle of the output needs. It holds until the next call, and the three below are for that rectangle.
  const core::Regions& regions(const Rect& output);
  /// Working memory comes in blocks: one for within groups, and then one for each buffer between them.
  [[nodiscard]] std::size_t blocks() const { return blocks_.size(); }
  [[nodiscard]] std::size_t block_bytes(std::size_t index) const;
  [[nodiscard]] std::size_t working_bytes() const;

  /// Launches every group for a job whose images are all in device memory. `block(index, bytes)` gives working memory.
  template <class Block>
  void launch(const core::Job& job, const Block& block, Launcher& launcher, Memo& memo) {
    for (std::size_t i = 0; i < blocks_.size(); ++i) blocks_[i] = block(i, block_bytes(i));
    launch(job, launcher, memo);
  }

 private:
  void launch(const core::Job& job, Launcher& launcher, Memo& memo);

  SharedSequence sequence_;
  core::Schedule schedule_;
  core::Regions regions_;
  std::vector<std::byte*> blocks_;
  std::vector<core::Surface> surfaces_;
};

/// Fused kernels move whole words, and need adjacent pixels and aligned samples. Host images are staged that way.
bool suits_fused_kernels(const core::Job& job);

}  // namespace pixlane::gpu
