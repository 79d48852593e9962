// A program with whatever has been readied for it, and one job for it.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "api/image/views.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "engine/context.hpp"

namespace pixlane::engine {

/// Roughly the memory that a program takes, with its schedules, kernels and weights.
std::size_t planning_bytes(const core::Program& program);

/// One thread at a time may use its host side, and one its GPU side. The context must outlive it.
class Prepared {
 public:
  Prepared(std::shared_ptr<const core::Program> program, Context& context)
      : program_(std::move(program)), context_(&context), plan_bytes_(planning_bytes(*program_)) {}

  [[nodiscard]] const std::shared_ptr<const core::Program>& program() const { return program_; }

  const Work& work() {
    if (!work_) work_.emplace(cpu::schedule_for(*program_, context_->options().fusion));
    return *work_;
  }

  /// `cpu` or `reference`.
  core::Executable& on_host(Backend backend) {
    if (!host_) host_ = context_->host(backend).prepare(program_, true);
    return *host_;
  }
  /// Frees the host's working memory.
  void leave_host() { host_.reset(); }

  [[nodiscard]] bool is_on_gpu() const { return gpu_ != nullptr; }
  /// Only the first call's `wait` counts.
  core::GpuProgram& on_gpu(bool wait = false) {
    if (!gpu_) gpu_ = context_->own(context_->gpu().prepare(program_, wait));
    return *gpu_;
  }

  /// Of the host's memory, in bytes.
  [[nodiscard]] std::size_t memory_held() const { return plan_bytes_ + (host_ ? host_->memory_held() : 0); }

 private:
  std::shared_ptr<const core::Program> program_;
  Context* context_;
  std::size_t plan_bytes_;
  std::optional<Work> work_;
  std::unique_ptr<core::Executable> host_;  // An engine uses only one of the host's backends.
  GpuOwned<core::GpuProgram> gpu_;
};

struct Task {
  Prepared* prepared = nullptr;
  core::Job job;
};

using core::on_device;

inline bool touches_device(std::span<const Task> tasks) {
  return std::ranges::any_of(tasks, [](const Task& task) {
    return on_device(task.job.output.view) || std::ranges::any_of(task.job.inputs, on_device, &core::Patch::view);
  });
}

}  // namespace pixlane::engine
