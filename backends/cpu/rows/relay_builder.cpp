// Gathers consecutive point operations of a group into relays.
#include "backends/cpu/rows/relay_builder.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>

namespace pixlane::cpu {
namespace {

// A relay's constants then fit the first-level cache, and their offsets 16 bits.
constexpr std::size_t most_legs = 32;
static_assert(most_legs * core::max_arity * sizeof(Relay::Values) <= UINT16_MAX);

Relay::Place place_in(std::size_t base, std::size_t index = 0) {
  return {static_cast<std::uint16_t>(base), static_cast<std::uint16_t>(index * sizeof(Relay::Values))};
}

}  // namespace

Relay::Function RelayBuilder::function_of(const core::Node& node, unsigned held) const {
  return leg_function(target_, node.point()->operation, program_.planes[node.inputs[0]].type,
                      program_.planes[node.outputs[0]].type, held);
}

bool RelayBuilder::add(const core::Node& node) {
  if (node.point() == nullptr || function_of(node, 0) == nullptr) return false;
  const auto is_constant = [&](core::PlaneId plane) { return program_.planes[plane].constant.has_value(); };
  if (is_constant(node.inputs[0]) && program_.planes[node.inputs[0]].type != SampleType::f32) return false;
  if (!nodes_.empty()) {
    const core::Reach& own = group_.reach.at(node.outputs[0]);
    const core::Reach& first = group_.reach.at(nodes_[0]->outputs[0]);
    if (own.x != first.x || own.y != first.y || own.wraps != first.wraps) return false;
  }
  const auto is_new = [&](core::PlaneId plane) {
    return !is_constant(plane) && std::ranges::count(inputs_, plane) + std::ranges::count(outputs_, plane) == 0;
  };
  if (nodes_.size() == most_legs || outputs_.size() == most_task_rows ||
      std::ssize(inputs_) + std::ranges::count_if(node.inputs, is_new) > most_task_rows)
    return false;

  for (const core::PlaneId plane : node.inputs) {
    if (is_new(plane)) inputs_.push_back(plane);
  }
  outputs_.push_back(node.outputs[0]);
  std::erase_if(outputs_, [&](core::PlaneId plane) { return !readers_.is_read_after(plane, node); });
  nodes_.push_back(&node);
  return true;
}

void RelayBuilder::clear() {
  nodes_.clear();
  inputs_.clear();
  outputs_.clear();
}

bool RelayBuilder::pays(int channels) const {
  return nodes_.size() > outputs_.size() && std::int64_t{group_.size.width} * channels >= Relay::turn_samples;
}

std::shared_ptr<const Relay> RelayBuilder::build() const {
  auto relay = std::make_shared<Relay>();
  std::map<core::PlaneId, Relay::Place> places;
  const auto add_rows = [&](const std::vector<core::PlaneId>& planes, std::size_t base) {
    for (const core::PlaneId plane : planes) {
      relay->sample_bytes[base] = size_of(program_.planes[plane].type);
      places[plane] = place_in(base++);
    }
  };
  add_rows(inputs_, Relay::inputs);
  add_rows(outputs_, Relay::outputs);

  std::array<core::PlaneId, most_task_rows> spare{};
  spare.fill(core::no_plane);
  core::PlaneId in_registers = core::no_plane;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const core::Node& node = *nodes_[index];
    Relay::Leg leg{.parameters = parameters_of(node.point()->operation)};
    unsigned held = 0;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const core::PlaneId plane = node.inputs[i];
      if (const std::optional<float>& value = program_.planes[plane].constant; value && !places.contains(plane)) {
        places[plane] = place_in(Relay::constant, relay->constants.size());
        relay->constants.emplace_back().samples.fill(*value);
      }
      if (plane == in_registers) {
        held |= 1U << i;
      } else {
        leg.in[i] = places.at(plane);
      }
    }
    leg.function = function_of(node, held);

    const core::PlaneId result = node.outputs[0];
    in_registers = program_.planes[result].type == SampleType::f32 ? result : core::no_plane;
    const bool is_handed_on = in_registers == result && index + 1 < nodes_.size();
    leg.stores = readers_.is_read_after(result, *nodes_[is_handed_on ? index + 1 : index]);
    if (leg.stores && !places.contains(result)) {
      // `add` has seen to it that no more values are needed at once than there is room for.
      const auto free = std::ranges::find_if(
          spare, [&](core::PlaneId plane) { return plane == core::no_plane || !readers_.is_read_after(plane, node); });
      *free = result;
      places[result] = place_in(Relay::spare, free - spare.begin());
    }
    if (leg.stores) leg.out = places.at(result);
    relay->legs.push_back(leg);
  }
  relay->legs.push_back({.function = relay_kernel(target_).end});
  return relay;
}

}  // namespace pixlane::cpu
