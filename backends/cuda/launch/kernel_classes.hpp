// An engine's kernels, by class. Programs that differ only in sizes and values are of one class, and share its
// schedules and kernels; so a new size or value generates no source, and takes nothing of the GPU's.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/planner/structure.hpp"
#include "backends/cuda/fused/fused.hpp"
#include "backends/cuda/launch/kernel_sequence.hpp"

namespace pixlane::gpu {

/// What kernels are made for, beside the program.
struct Use {
  bool takes_tables = false;
  bool has_variables = false;
};

/// The two ways to run a class, which give the same result. Each is made when it is first asked for, on any thread.
class KernelClass {
 public:
  /// The options must outlive it.
  KernelClass(core::Program model, Use use, const EngineOptions& options, const Architecture& architecture);

  const SharedSequence& prebuilt();
  /// Null until its kernels are compiled, or if they cannot be. A variant asked for by name is waited for, or refused.
  const SharedSequence& fused(bool wait);
  [[nodiscard]] bool requires_variant() const { return requires_variant_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  void start_compiling(bool wait);
  void finish_compiling();
  void report(const Compilation& failed) const;

  std::shared_ptr<const core::Program> model_;
  bool takes_tables_;
  const EngineOptions& options_;
  Architecture architecture_;
  bool requires_variant_;
  std::size_t bytes_;

  std::once_flag prebuilt_once_;
  SharedSequence prebuilt_;
  std::mutex mutex_;
  std::optional<FusedProgram> pending_;  // Until its kernels are compiled.
  std::vector<std::shared_ptr<Compilation>> compilations_;
  SharedSequence fused_;
  std::atomic<bool> settled_{false};  // Whether `fused_` stays as it is.
};

/// It serves many threads at once, and forgets the classes that were used longest ago.
class KernelClasses {
 public:
  /// The options must outlive it.
  KernelClasses(const EngineOptions& options, const Architecture& architecture)
      : options_(options), architecture_(architecture) {}

  static void describe(const core::Program& program, Use use, core::Structure& structure);
  /// `structure` is what `describe` made of the other two.
  std::shared_ptr<KernelClass> find(const core::Program& program, Use use, const core::Structure& structure);
  std::shared_ptr<KernelClass> find(const core::Program& program, Use use);

  [[nodiscard]] const EngineOptions& options() const { return options_; }

 private:
  struct Known {
    std::shared_ptr<KernelClass> kernels;
    std::uint64_t last_use = 0;
  };

  const EngineOptions& options_;
  Architecture architecture_;
  std::mutex mutex_;
  std::unordered_map<std::u32string, Known> known_;
  std::size_t bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace pixlane::gpu
