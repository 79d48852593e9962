// A program with whatever has been readied for it, and one job for it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "api/image/views.hpp"
#include "backends/cpu/executor/backend.hpp"
#include "engine/context.hpp"
#include "engine/cost/work.hpp"
#include "engine/encoded.hpp"
#include "engine/parts.hpp"

namespace pixlane::engine {

/// One thread at a time may use its host side, and one its GPU side. The context must outlive it.
class Prepared {
 public:
  enum class Life : std::uint8_t {
    lasting,           ///< It serves every image of its size.
    until_new_values,  ///< It does so while the variables keep their values.
    one_call,          ///< It is one of many in a batch.
  };

  Prepared(std::shared_ptr<const core::Program> program, Context& context, Life life)
      : program_(std::move(program)), context_(&context), life_(life) {}

  [[nodiscard]] const std::shared_ptr<const core::Program>& program() const { return program_; }
  [[nodiscard]] Life life() const { return life_; }
  /// The host's working memory passes to the new program.
  void replace(std::shared_ptr<const core::Program> program) {
    program_ = std::move(program);
    work_.reset();
    part_read_.reset();
    gpu_.reset();
    if (host_) earlier_host_ = std::move(host_);
  }

  const Work& work() {
    if (!work_) work_.emplace(cpu::schedule_for(*program_, context_->options().fusion));
    return *work_;
  }

  /// A rectangle round all that is read of the main input.
  Rect part_read(bool on_gpu) {
    // The GPU groups the stages of such a program in its class's way, which only it knows. Finding out would also take
    // longer than decoding a small image whole.
    if (on_gpu && life_ != Life::lasting) return cropped_part(*program_);
    if (!part_read_) part_read_ = find_part_read();
    return *part_read_;
  }

  /// `cpu` or `reference`.
  core::Executable& on_host(Backend backend) {
    if (!host_) host_ = context_->host(backend).prepare(program_, {.earlier = std::exchange(earlier_host_, {}).get()});
    return *host_;
  }

  /// The bytes of the host's memory that a region of the first result can take, beside the images.
  std::size_t working_memory(const Rect& region) {
    const Backend backend = context_->options().backend;
    return backend == Backend::cuda ? 0 : on_host(context_->host_backend()).memory_needed(region);
  }

  [[nodiscard]] bool is_on_gpu() const { return gpu_ != nullptr; }
  /// Only the first call's `wait` counts.
  core::GpuProgram& on_gpu(bool wait = false) {
    if (!gpu_) gpu_ = context_->own(context_->gpu().prepare(program_, wait));
    return *gpu_;
  }
  core::GpuJob gpu_job(const core::Job& job, bool wait = false) {
    return {program_.get(), life_ == Life::one_call ? nullptr : &on_gpu(wait && life_ == Life::lasting),
            life_ != Life::lasting, job};
  }

  /// Of the host's memory, in bytes.
  [[nodiscard]] std::size_t memory_held() const {
    return program_->planning_bytes() + (host_ ? host_->memory_held() : 0) +
           (earlier_host_ ? earlier_host_->memory_held() : 0);
  }

 private:
  Rect find_part_read() {
    constexpr double nearly_all = 0.9;
    const Rect cropped = cropped_part(*program_);
    const auto bytes =
        static_cast<double>(ImageSpec{cropped.width, cropped.height, program_->inputs[0].spec.format}.bytes());
    if (work().main_input_bytes > nearly_all * bytes) return cropped;
    const ImageSpec& result = program_->output().spec;
    return InputRegions(program_, *context_).of({0, 0, result.width, result.height})[0];
  }

  std::shared_ptr<const core::Program> program_;
  Context* context_;
  Life life_;
  std::optional<Work> work_;
  std::optional<Rect> part_read_;
  std::unique_ptr<core::Executable> host_;  // An engine uses only one of the host's backends.
  std::unique_ptr<core::Executable> earlier_host_;
  GpuOwned<core::GpuProgram> gpu_;
};

struct Task {
  Prepared* prepared = nullptr;
  core::Job job;
  const Encoded* encoded = nullptr;  ///< Set if the job's main input only stands in for this.

  [[nodiscard]] bool decodes_on_gpu() const {
    return encoded != nullptr && encoded->info.coding == Coding::sequential_jpeg;
  }
};

using core::on_device;

inline bool touches_device(std::span<const Task> tasks) {
  return !std::ranges::all_of(tasks, [](const Task& task) { return task.job.every_view(std::not_fn(on_device)); });
}

}  // namespace pixlane::engine
