// A program whose images go through the GPU one at a time: its kernels, and the weights that it has uploaded.
#pragma once

#include <memory>
#include <optional>

#include "backends/cuda/device/constants.hpp"
#include "backends/cuda/launch/kernel_classes.hpp"
#include "backends/cuda/streams/stream_slot.hpp"

namespace pixlane::gpu {

/// What one engine's programs and stream sets share. The GPU must be current when it is made and destroyed.
struct Resources {
  Resources(EngineOptions engine_options, const Architecture& architecture)
      : options(std::move(engine_options)), pool(options.device, options.gpu_memory), classes(options, architecture) {}

  EngineOptions options;
  Pool pool;
  Stream constants_stream;
  KernelClasses classes;
};

class ProgramKernels {
 public:
  /// The program and the resources must outlive it.
  ProgramKernels(const core::Program& program, bool has_variables, Resources& resources);

  /// It starts the compiling, if need be.
  bool fused_is_ready(bool wait = false);
  /// The fused kernels if they are ready and can address the job's images; else the prebuilt ones.
  Binding& choose(const core::Job& job);
  /// Queues the kernels of the last `choose`, for a job whose images are all in device memory.
  void launch(const core::Job& job, StreamSlot& slot, Textures& textures, ops::u64* label_fault, cudaStream_t stream);

  /// What launches read. They must stay until those have ended.
  [[nodiscard]] const std::shared_ptr<Constants>& constants() const { return constants_; }

 private:
  struct Way {
    Way(const SharedSequence& sequence, const core::Program& program) : binding(sequence) { binding.bind(program); }

    Binding binding;
    Memo memo;
  };

  class Direct final : public Launcher {
   public:
    [[nodiscard]] std::size_t images() const override { return 1; }
    [[nodiscard]] bool takes_tables() const override { return false; }
    void start(const Start& start, std::span<const std::byte> argument) override {
      launch_kernel(start, 1, argument.data(), into);
    }
    const std::byte* upload(std::span<const std::byte> bytes) override;
    ResampleWeights weights(const core::Resample& resample) override;
    [[nodiscard]] std::optional<cudaStream_t> stream() const override { return into; }
    Textures* textures() override { return known_textures; }

    cudaStream_t into = nullptr;
    Constants* constants = nullptr;
    Textures* known_textures = nullptr;
  };

  const core::Program& program_;
  Use use_;
  Resources& resources_;
  std::shared_ptr<Constants> constants_;
  std::optional<core::Program> adapted_;
  std::shared_ptr<KernelClass> fused_class_;
  std::optional<Way> prebuilt_;
  std::optional<Way> fused_;
  Way* chosen_ = nullptr;
  Direct launcher_;
};

}  // namespace pixlane::gpu
