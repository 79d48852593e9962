// The measurements behind `calibrate`.
#pragma once

#include <string>
#include <vector>

#include "engine/cost/fit.hpp"

namespace pixlane::engine {

struct Measurements {
  struct Case {
    std::string pipeline;
    ImageSpec input;
  };

  Machine machine;
  std::string gpu_problem{};
  double gpu_start_ms = 0;  ///< 0 if CUDA had started already.
  std::vector<Sample> samples{};
  std::vector<Case> cases{};  ///< For each sample.
};

Measurements measure_machine(const CalibrateOptions& options);
Calibration calibration_from(const Measurements& measurements);

}  // namespace pixlane::engine
