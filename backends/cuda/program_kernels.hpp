// The two ways to run a program on the GPU, and the choice between them. Both give the same result.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backends/cuda/device.hpp"
#include "backends/cuda/fused/compiler.hpp"
#include "backends/cuda/fused/fused.hpp"
#include "backends/cuda/kernel_sequence.hpp"

namespace pixlane::gpu {

class ProgramKernels {
 public:
  /// With `wait`, or with a variant asked for by name, the fused kernels are compiled on return. The program and the
  /// options must outlive it.
  ProgramKernels(const core::Program& program, const EngineOptions& options, const Architecture& architecture,
                 Pool& pool, bool wait);

  /// The fused kernels if they are ready and can address the job's images; else the prebuilt ones.
  KernelSequence& choose(const core::Job& job);

  bool fused_is_ready();

  /// For a CUDA graph that may outlive this object.
  void keep_kernels_loaded();

  /// Whether kernels read memory that this object owns.
  [[nodiscard]] bool has_constants() const { return !constants_.empty(); }

 private:
  KernelSequence& prebuilt();
  void report(const Compilation& failed) const;
  [[nodiscard]] Upload uploader();

  const core::Program& program_;
  const EngineOptions& options_;
  bool fusion_;
  Variant variant_;
  Pool& pool_;
  Stream stream_;
  std::vector<Buffer> constants_;
  std::optional<FusedProgram> pending_;  // Until its kernels are compiled.
  std::vector<std::shared_ptr<Compilation>> compilations_;
  bool variant_required_ = false;
  std::unique_ptr<const core::Program> fused_program_;
  std::optional<KernelSequence> prebuilt_;
  std::optional<KernelSequence> fused_;
};

}  // namespace pixlane::gpu
