// Finds the stages that weight RGBA by alpha, sample it and divide again, for which one kernel does all three.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/planner/schedule.hpp"

namespace pixlane::cpu {

class AlphaStages {
 public:
  explicit AlphaStages(const core::Program& program);

  /// Whether these nodes are all of one such stage.
  [[nodiscard]] bool is_whole(std::span<const core::Node> nodes) const { return find(nodes) != nullptr; }
  /// Whether they have no part in any.
  [[nodiscard]] bool are_apart_from(std::span<const core::Node> nodes) const;

  /// Gives each group that is such a stage its `weighted_sampler`.
  void mark(core::Schedule& schedule) const;

 private:
  struct Stage {
    std::span<const core::Node> nodes;
    std::shared_ptr<const core::Node> sampler;
  };

  [[nodiscard]] const Stage* first_beyond(const core::Node* node) const;
  [[nodiscard]] const Stage* find(std::span<const core::Node> nodes) const;

  std::vector<Stage> stages_;  // In the program's order.
};

}  // namespace pixlane::cpu
