// Gathers consecutive point operations of a group into relays.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/planner/schedule.hpp"
#include "backends/cpu/kernels/points/relay.hpp"
#include "backends/cpu/rows/last_readers.hpp"

namespace pixlane::cpu {

class RelayBuilder {
 public:
  RelayBuilder(const core::Program& program, const core::Group& group, const LastReaders& readers, Target target)
      : program_(program), group_(group), readers_(readers), target_(target) {}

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

  const core::Program& program_;
  const core::Group& group_;
  const LastReaders& readers_;
  Target target_;
  std::vector<const core::Node*> nodes_;
  std::vector<core::PlaneId> inputs_;
  std::vector<core::PlaneId> outputs_;
};

}  // namespace pixlane::cpu
