// A pipeline with `project`, cut into what runs on each slice and what runs on the folded images.
#pragma once

#include <string>
#include <vector>

#include "api/language/call.hpp"

namespace pixlane::core {

struct Projections {
  struct Fold {
    const Call* call = nullptr;  ///< It lasts as long as the pipeline.
    /// What `after` calls the folded image: the first is its main input.
    std::string input;
  };

  /// Throws `PipelineError` if the pipeline cannot be cut so.
  explicit Projections(const Pipeline& pipeline);

  std::vector<Fold> folds;
  Pipeline after;
  std::string axis;
};

}  // namespace pixlane::core
