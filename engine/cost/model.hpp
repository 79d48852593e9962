// The cost model: how long a call takes on each backend.
#pragma once

#include <span>

#include "engine/cost/costs.hpp"
#include "engine/cost/decoding.hpp"
#include "pixlane/engine.hpp"

namespace pixlane::engine {

/// Images of one size in a call.
struct Load {
  const Work* work = nullptr;
  Memory input = Memory::pageable;
  Memory output = Memory::pageable;
  double images = 1;
  double share = 1;             ///< Of each result, that is computed.
  bool decoded_on_gpu = false;  ///< Whether a run on the GPU has its main input there already.
};

class Model {
 public:
  /// The costs and the loads must outlive it.
  Model(const Costs& costs, int threads, std::span<const Load> loads, const Decoding& decoding = {});

  /// For `cpu`, `cuda` or `hybrid`, once it has started; `compiled` says which kernels the GPU has.
  [[nodiscard]] Timings time(Backend backend, bool compiled) const;
  /// The GPU's time as one side of `hybrid`, where a single thread copies pageable memory for it.
  [[nodiscard]] double unaided_gpu_ms(bool compiled) const;
  /// Pinning the memory that pageable images pass through, which an engine does once.
  [[nodiscard]] double pinning_ms() const;
  /// Whether the CPU and the GPU could share the call.
  [[nodiscard]] bool can_split() const;
  /// What `hybrid` leaves to the CPU, of the files that the GPU could decode.
  [[nodiscard]] double cpu_share_of_files(bool compiled) const { return split_files(compiled).cpu_share; }
  [[nodiscard]] int callers() const { return decoding_.callers; }

 private:
  // In nanoseconds.
  struct GpuTime {
    double upload = 0;
    double compute = 0;
    double download = 0;
    double steady = 0;  // With every transfer hidden that can be.
    double open = 0;    // What nothing hides, at the start and the end.
  };

  struct FileSplit {
    double cpu_share = 0;
    double time = 0;
  };

  [[nodiscard]] double speed_of(double threads) const;
  [[nodiscard]] double cpu_time() const;
  [[nodiscard]] double copy_time(double bytes, double bands, int threads, Cost shared) const;
  [[nodiscard]] GpuTime gpu_time(bool compiled, int copiers) const;
  [[nodiscard]] double hybrid_time(bool compiled) const;

  // In decoding_model.cpp.
  [[nodiscard]] double thread_time(const Decoding::Files& files, Coding coding) const;
  [[nodiscard]] double host_decoding(bool with_suited, int threads) const;
  [[nodiscard]] double gpu_decoding(int stagers) const;
  [[nodiscard]] FileSplit split_files(bool compiled) const;

  const Costs& costs_;
  int threads_;
  std::span<const Load> loads_;
  Decoding decoding_;
  double images_ = 0;
  double pageable_bytes_ = 0;
};

}  // namespace pixlane::engine
