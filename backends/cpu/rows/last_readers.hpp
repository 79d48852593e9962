// How long each plane of a group is needed.
#pragma once

#include <algorithm>
#include <map>
#include <memory>

#include "api/planner/schedule.hpp"

namespace pixlane::cpu {

class LastReaders {
 public:
  explicit LastReaders(const core::Group& group) : end_(std::to_address(group.nodes.end())) {
    for (const core::Node& node : group.nodes) {
      for (const core::PlaneId plane : node.inputs) note(plane, node.reduces() ? end_ : &node);
    }
    for (const core::Port& port : group.stores) {
      for (const core::PlaneId plane : port.planes) note(plane, end_);
    }
  }

  [[nodiscard]] bool is_read_after(core::PlaneId plane, const core::Node& node) const {
    const auto found = last_.find(plane);
    return found != last_.end() && found->second > &node;
  }

  /// Whether it is stored or reduced, which comes after all other steps.
  [[nodiscard]] bool reaches_sink(core::PlaneId plane) const { return is_read_after(plane, end_[-1]); }

 private:
  void note(core::PlaneId plane, const core::Node* reader) {
    const core::Node*& last = last_.try_emplace(plane, reader).first->second;
    last = std::max(last, reader);
  }

  const core::Node* end_;
  std::map<core::PlaneId, const core::Node*> last_;
};

}  // namespace pixlane::cpu
