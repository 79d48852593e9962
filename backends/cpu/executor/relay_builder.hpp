// Gathers consecutive point operations of a group into relays.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/cpu/kernels/points/relay.hpp"

namespace pixlane::cpu {

class RelayBuilder {
 public:
  RelayBuilder(const core::Program& program, const core::Group& group, Target target);

  /// Takes the node, unless no relay does, or the one in hand has no room for it.
  bool add(const core::Node& node);
  void clear();

  [[nodiscard]] std::span<const core::Node* const> nodes() const { return nodes_; }
  /// Whether `build` gives something faster than the nodes' own kernels, on rows of so many channels.
  [[nodiscard]] bool pays(int channels) const;
  /// The planes from outside that the nodes read, but for constants.
  [[nodiscard]] const std::vector<core::PlaneId>& inputs() const { return inputs_; }
  /// Those that they make, and that something after them reads.
  [[nodiscard]] const std::vector<core::PlaneId>& outputs() const { return outputs_; }

  [[nodiscard]] std::shared_ptr<const Relay> build() const;

 private:
  [[nodiscard]] Relay::Function function_of(const core::Node& node, unsigned held) const;
  [[nodiscard]] bool is_read_after(core::PlaneId plane, const core::Node* node) const;

  const core::Program& program_;
  const core::Group& group_;
  Target target_;
  std::map<core::PlaneId, const core::Node*> last_reader_;  // For one that is stored, the end of the group.
  std::vector<const core::Node*> nodes_;
  std::vector<core::PlaneId> inputs_;
  std::vector<core::PlaneId> outputs_;
};

}  // namespace pixlane::cpu
