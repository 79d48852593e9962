// Asking a node's operation what it is.
#include "api/program/program.hpp"

#include <algorithm>

namespace pixlane::core {
namespace {

using ops::Reads;

// All that follows from a way of reading: see the functions of `Node` with these names.
struct Consequences {
  bool reduces = false;
  bool samples = false;
  bool needs_whole_image = false;
  bool is_indivisible = false;
};

Consequences consequences_of(Reads reads) {
  switch (reads) {
    case Reads::own_pixel:
    case Reads::window: return {};
    case Reads::footprint: return {.samples = true};
    case Reads::anywhere: return {.samples = true, .needs_whole_image = true};
    case Reads::tile: return {.reduces = true};
    case Reads::everything_in_turn: return {.reduces = true, .needs_whole_image = true, .is_indivisible = true};
    case Reads::everything: break;
  }
  return {.samples = true, .needs_whole_image = true, .is_indivisible = true};
}

template <class Kind>
concept HasBorder = requires(Kind kind) {
  kind.border;
  kind.fills;
};

template <class Kind>
concept HasWeights = requires(const Kind kind) { kind.weight_bytes(); };

}  // namespace

std::size_t Point::parameter_bytes() const {
  return std::visit([]<class Own>(const Own& /*own*/) { return std::is_empty_v<Own> ? 0 : sizeof(Own); }, operation);
}

void Point::price(ops::Meter& meter) const {
  std::visit([&](const auto& own) { own.price(meter); }, operation);
  // One prebuilt kernel interprets a whole run of them.
  if (!meter.follows_point) ++meter.prebuilt_launches;
}

Reads Gather::reads() const {
  return std::visit([](const auto& own) { return own.reads(); }, rule);
}

bool Gather::mixes_planes() const {
  return std::visit([](const auto& own) { return own.mixes_planes(); }, rule);
}

void Gather::price(ops::Meter& meter) const {
  std::visit([&](const auto& own) { own.price(meter); }, rule);
  meter.add_kernels(1);
}

ops::Area Gather::footprint(const ops::Area& rect) const {
  return std::visit([&](const auto& own) { return own.footprint(rect); }, rule);
}

Reads Node::reads() const {
  return std::visit([](const auto& own) { return own.reads(); }, operation);
}

bool Node::mixes_planes() const {
  return std::visit([](const auto& own) { return own.mixes_planes(); }, operation);
}

void Node::price(ops::Meter& meter) const {
  meter.add(ops::Effort::row, meter.planes * meter.result.height);
  std::visit([&](const auto& own) { own.price(meter); }, operation);
}

std::optional<Border> Node::border() const {
  const auto border_of = []<class Kind>(const Kind& own) -> std::optional<Border> {
    if constexpr (HasBorder<Kind>) return own.border;
    return std::nullopt;
  };
  return std::visit(border_of, operation);
}

std::size_t Node::weight_bytes() const {
  const auto bytes_of = []<class Kind>(const Kind& own) -> std::size_t {
    static_assert(HasWeights<Kind> || HasBorder<Kind> || std::is_trivially_copyable_v<Kind>,
                  "an operation that owns memory says how much");
    if constexpr (HasWeights<Kind>) return own.weight_bytes();
    return 0;
  };
  return std::visit(bytes_of, operation);
}

bool Node::reduces() const { return consequences_of(reads()).reduces; }
bool Node::samples() const { return consequences_of(reads()).samples; }
bool Node::needs_whole_image() const { return consequences_of(reads()).needs_whole_image; }
bool Node::is_indivisible() const { return consequences_of(reads()).is_indivisible; }

std::size_t Program::planning_bytes() const {
  constexpr std::size_t for_any = 16 << 10;
  constexpr std::size_t for_a_node = 2 << 10;
  std::size_t bytes = for_any + nodes.size() * for_a_node + planes.size() * sizeof(PlaneInfo);
  for (const Node& node : nodes) bytes += node.weight_bytes();
  return bytes;
}

void Program::price(const Node& node, ops::Meter& meter) const {
  const auto side = [&](PlaneId plane) -> ops::Meter::Side {
    const PlaneInfo& info = planes[plane];
    return {1.0 * info.size.width, 1.0 * info.size.height, size_of(info.type)};
  };
  meter.source = side(node.inputs[0]);
  meter.result = side(node.outputs[0]);
  meter.planes = static_cast<double>(node.outputs.size());
  node.price(meter);
}

bool Program::reads(const Planes& input) const {
  const auto has_any = [&](const std::vector<PlaneId>& ids) {
    return std::ranges::any_of(ids, [&](PlaneId plane) { return std::ranges::count(input.ids, stored(plane)) > 0; });
  };
  return std::ranges::any_of(nodes, has_any, &Node::inputs) || std::ranges::any_of(outputs, has_any, &Result::ids);
}

bool Program::reads_neighbours(const Node& node) const {
  return std::ranges::any_of(node.inputs,
                             [&](PlaneId plane) { return planes[plane].view && planes[plane].view->is_neighbour(); });
}

void Node::drop_plane(std::ptrdiff_t index) {
  inputs.erase(inputs.begin() + index);
  outputs.erase(outputs.begin() + index);
  const auto drop_fill = [&]<class Kind>(Kind& own) {
    if constexpr (HasBorder<Kind>) own.fills.erase(own.fills.begin() + index);
  };
  std::visit(drop_fill, operation);
}

}  // namespace pixlane::core
