// Cuts a program into passes over its input.
#include "api/planner/passes.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "api/program/builder.hpp"

namespace pixlane::core {
namespace {

Pass computing(Program program, Result result) {
  program.outputs = {std::move(result)};
  drop_unused_work(program);
  for (Node& node : program.nodes) node.serves = 1;
  program.checks_labels = std::ranges::any_of(program.nodes, &Node::as<ops::LabelCheck>);
  const std::vector<Planes> all = std::exchange(program.inputs, {});
  std::vector<std::size_t> inputs;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i > 0 && !program.reads(all[i])) continue;
    program.inputs.push_back(all[i]);
    inputs.push_back(i);
  }
  return {std::move(program), std::move(inputs)};
}

ImageSpec spec_of(const Program& program, std::span<const PlaneId> planes) {
  const PlaneInfo& first = program.planes[planes[0]];
  return {first.size.width, first.size.height, planar_format(static_cast<int>(planes.size()), first.type)};
}

decltype(Measurement::reduction) reduction_of(const Node& node) {
  using Reduction = decltype(Measurement::reduction);
  const auto own = []<class Kind>(const Kind& operation) -> Reduction {
    if constexpr (std::is_constructible_v<Reduction, Kind>) {
      return operation;
    } else {
      if constexpr (requires { Kind::reads(); })
        static_assert(Kind::reads() != ops::Reads::everything_in_turn, "a `Measurement` lists every such operation");
      throw std::logic_error("only a reduction is measured");
    }
  };
  return std::visit(own, node.operation);
}

// Takes the node out of the program, with the one that finishes it, and makes inputs of what they gave.
Pass take_measurement(Program& program, std::size_t index) {
  const Node node = program.nodes[index];
  Pass pass = computing(program, {{spec_of(program, node.inputs), node.inputs}});
  Measurement& measurement = pass.measurement.emplace(Measurement{reduction_of(node), {}, {}});
  std::vector<PlaneId> made = node.outputs;
  program.nodes.erase(program.nodes.begin() + static_cast<std::ptrdiff_t>(index));
  const auto finishes = [&](const Node& other) { return other.as<ops::Derive>() != nullptr && other.inputs == made; };
  if (const auto finisher = std::ranges::find_if(program.nodes, finishes); finisher != program.nodes.end()) {
    measurement.derive = *finisher->as<ops::Derive>();
    made = finisher->outputs;
    program.nodes.erase(finisher);
  }
  measurement.finished = spec_of(program, std::span(made).first(1));
  for (const PlaneId plane : made) program.inputs.push_back({measurement.finished, {plane}});
  return pass;
}

}  // namespace

Format planar_format(int planes, SampleType type) {
  if (planes == 1) return {ColorModel::gray, type};
  return {
      .color = ColorModel::bands, .type = type, .layout = Layout::planar, .bands = static_cast<std::uint8_t>(planes)};
}

std::vector<Pass> cut_into_passes(Program program) {
  std::vector<Pass> passes;
  for (std::size_t index = 0; index < program.nodes.size();) {
    if (program.nodes[index].reads() == ops::Reads::everything_in_turn) {
      passes.push_back(take_measurement(program, index));
    } else {
      ++index;
    }
  }
  for (const Result& result : program.outputs) passes.push_back(computing(program, result));
  return passes;
}

}  // namespace pixlane::core
