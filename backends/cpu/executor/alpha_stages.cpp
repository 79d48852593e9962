// Finds the stages that weight RGBA by alpha, sample it and divide again.
#include "backends/cpu/executor/alpha_stages.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "api/planner/alpha_weighting.hpp"
#include "backends/cpu/kernels/alpha.hpp"

namespace pixlane::cpu {
namespace {

using core::Node;
using core::PlaneId;

// Four casts and three products come before the sampler. After it come the opacity, three quotients and four casts.
constexpr std::size_t nodes_before = 7;
constexpr std::size_t nodes_after = 8;

// Empty unless `after` takes the sampler's floats back to samples.
std::vector<PlaneId> results_of(const Node& sampler, std::span<const Node> after) {
  const auto is_cast_of = [](const Node& node, PlaneId plane) {
    return node.point_as<ops::Cast>() != nullptr && node.inputs[0] == plane;
  };
  const Node& opacity = after.front();
  if (opacity.point_as<ops::Affine>() == nullptr || opacity.inputs[0] != sampler.outputs.back() ||
      !is_cast_of(after.back(), sampler.outputs.back()))
    return {};
  std::vector<PlaneId> results;
  for (std::size_t c = 0; c < rgba_colours; ++c) {
    const Node& quotient = after[1 + 2 * c];
    const Node& cast = after[2 + 2 * c];
    if (quotient.point_as<ops::Divide>() == nullptr ||
        quotient.inputs != std::vector{sampler.outputs[c], opacity.outputs[0]} ||
        !is_cast_of(cast, quotient.outputs[0]))
      return {};
    results.push_back(cast.outputs[0]);
  }
  results.push_back(after.back().outputs[0]);
  return results;
}

// The kernel weights a constant border like any pixel. Returns whether there is one that gives these very floats.
bool unweigh_fills(std::vector<float>& fills, float scale) {
  std::vector<float> pixel = fills;
  unweigh_pixel(pixel.data(), scale);
  for (float& sample : pixel) sample = std::round(sample);
  std::vector<float> again = pixel;
  weigh_pixel(again.data(), scale);
  const bool same =
      std::ranges::equal(again, fills, [](float a, float b) { return ops::bits_of(a) == ops::bits_of(b); });
  fills = pixel;
  return same;
}

// A large shrink of what the program has made is left to the two passes that spare its source.
bool has_kernel(const core::Program& program, const Node& sampler) {
  const auto* resample = sampler.as<core::Resample>();
  if (resample == nullptr) return sampler.gather_as<ops::Warp>() != nullptr;
  constexpr int most_taps = 1024;
  const auto is_input = [&](PlaneId plane) { return program.stored(plane) <= program.inputs.back().ids.back(); };
  return resample->arithmetic == core::Resample::Arithmetic::floats ||
         (std::ranges::all_of(sampler.inputs, is_input) &&
          std::max(resample->across.most_taps(), resample->down.most_taps()) <= most_taps);
}

// The stage as one node, from its source's samples to its results.
std::optional<Node> as_one_node(const core::Program& program, std::span<const Node> nodes) {
  const Node& sampler = nodes[nodes_before];
  if (sampler.outputs.size() != max_channels || nodes.back().pass != sampler.pass) return std::nullopt;
  const std::optional<core::AlphaWeighting> weighting = core::alpha_weighting_of(nodes.first(nodes_before + 1));
  if (!weighting) return std::nullopt;
  const SampleType type = program.planes[weighting->planes[0]].type;
  const auto has_type = [&](PlaneId plane) { return program.planes[plane].type == type; };
  Node whole = sampler;
  std::ranges::copy(weighting->planes, whole.inputs.begin());
  whole.outputs = results_of(sampler, nodes.last(nodes_after));
  if ((type != SampleType::u8 && type != SampleType::u16) || !std::ranges::all_of(weighting->planes, has_type) ||
      whole.outputs.empty() || !has_kernel(program, whole))
    return std::nullopt;
  auto* gather = std::get_if<core::Gather>(&whole.operation);
  if (gather != nullptr && gather->border == Border::constant && !unweigh_fills(gather->fills, weighting->scale))
    return std::nullopt;
  return whole;
}

// A crop of the results can have its own copy of the divisions, which reads the sampler's floats.
std::vector<const Node*> last_readers(const core::Program& program) {
  std::vector<const Node*> last(program.planes.size(), program.nodes.data());
  for (const Node& node : program.nodes) {
    for (const PlaneId plane : node.inputs) last[program.stored(plane)] = &node;
  }
  return last;
}

}  // namespace

AlphaStages::AlphaStages(const core::Program& program) {
  const std::span<const Node> all = program.nodes;
  std::vector<const Node*> last;
  for (std::size_t i = nodes_before; i + nodes_after < all.size(); ++i) {
    const std::span<const Node> nodes = all.subspan(i - nodes_before, nodes_before + 1 + nodes_after);
    std::optional<Node> whole = all[i].samples() ? as_one_node(program, nodes) : std::nullopt;
    if (!whole) continue;
    if (last.empty()) last = last_readers(program);
    const auto is_private = [&](PlaneId plane) {
      return last[plane] <= &nodes.back() || std::ranges::count(whole->outputs, plane) != 0;
    };
    if (std::ranges::all_of(nodes, [&](const Node& node) { return std::ranges::all_of(node.outputs, is_private); }))
      stages_.push_back({nodes, std::make_shared<const Node>(std::move(*whole))});
  }
}

// The first that ends with this node, or later.
const AlphaStages::Stage* AlphaStages::first_beyond(const Node* node) const {
  const auto found =
      std::ranges::lower_bound(stages_, node, {}, [](const Stage& stage) { return &stage.nodes.back(); });
  return found == stages_.end() ? nullptr : &*found;
}

const AlphaStages::Stage* AlphaStages::find(std::span<const Node> nodes) const {
  const Stage* stage = first_beyond(nodes.data());
  return stage != nullptr && stage->nodes.data() == nodes.data() && stage->nodes.size() == nodes.size() ? stage
                                                                                                        : nullptr;
}

bool AlphaStages::are_apart_from(std::span<const Node> nodes) const {
  const Stage* stage = first_beyond(nodes.data());
  return stage == nullptr || stage->nodes.data() > &nodes.back();
}

void AlphaStages::mark(core::Schedule& schedule) const {
  for (core::Group& group : schedule.groups) {
    if (const Stage* stage = find(group.nodes)) {
      group.weighted_sampler = stage->sampler;
      group.nodes = {stage->sampler.get(), 1};
    }
  }
}

}  // namespace pixlane::cpu
