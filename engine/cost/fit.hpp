// Fitting the costs to measured times.
#pragma once

#include <memory>
#include <span>

#include "engine/cost/model.hpp"

namespace pixlane::engine {

struct Sample {
  std::shared_ptr<const Work> work;
  Backend backend = Backend::cpu;
  Memory memory = Memory::pageable;
  bool compiled = true;
  double milliseconds = 0;
  Decoding decoding{};  ///< If it has any files, `memory` is that of the results.

  [[nodiscard]] double predicted_ms(const Costs& costs, int threads) const {
    const Load load = decoding.images > 0
                          ? Load{work.get(), Memory::pageable, memory, decoding.images, 1, decoding.for_gpu().count > 0}
                          : Load{work.get(), memory, memory};
    return Model(costs, threads, {&load, 1}, decoding).time(backend, compiled).total_ms;
  }
};

/// The costs whose times are nearest to the samples', by ratio. One that the samples say little of stays near its
/// default, or moves with the other efforts of its doer.
Costs fit(std::span<const Sample> samples, int threads);

}  // namespace pixlane::engine
