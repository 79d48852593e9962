// The planner: cuts a program into groups that each make one pass through memory.
#include "api/src/schedule.hpp"

#include <algorithm>
#include <set>

namespace pixlane::core {
namespace {

void widen(Reach& reach, const Reach& by) {
  reach = {std::max(reach.x, by.x), std::max(reach.y, by.y), reach.wraps || by.wraps};
}

bool wraps(const Node& node) { return node.stencil() != nullptr && node.stencil()->edge == ops::Edge::wrap; }

// Whether a wrapping stencil would need a plane past the edge that the group cannot compute there.
bool wraps_too_late(const Program& program, std::span<const Node> nodes) {
  const std::map<PlaneId, Reach> reach = reach_of(nodes);
  return std::ranges::any_of(nodes, [&](const Node& node) {
    if (node.stencil() == nullptr) return false;
    // A float box adds in an order that depends on the position, so its result does not repeat bit for bit.
    const bool anchored =
        std::holds_alternative<Box>(node.stencil()->filter) && program.planes[node.inputs[0]].type == SampleType::f32;
    return (anchored || !wraps(node)) &&
           std::ranges::any_of(node.outputs, [&](PlaneId plane) { return reach.at(plane).wraps; });
  });
}

// The ports of an image, with the planes that `wanted` accepts.
template <class Wanted>
void add_ports(std::vector<Port>& ports, Port::Storage storage, int input, const Planes& image, const Wanted& wanted) {
  const Format format = image.spec.format;
  const int channels = format.channels() / format.planes();
  for (int image_plane = 0; image_plane < format.planes(); ++image_plane) {
    Port port{storage, input, image_plane, format.type, channels};
    for (int c = 0; c < channels; ++c) {
      if (wanted(image.ids[image_plane + c])) port.planes[c] = image.ids[image_plane + c];
    }
    if (port.planes != Port{}.planes) ports.push_back(port);
  }
}

class Planner {
 public:
  Planner(const Program& program, bool fusion, const CanFuse& can_fuse)
      : program_(program),
        nodes_(program.nodes),
        fusion_(fusion),
        can_fuse_(can_fuse),
        last_use_(program.planes.size(), 0) {
    schedule_.program = &program;
    schedule_.buffer_of.assign(program.planes.size(), -1);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const PlaneId plane : nodes_[i].inputs) last_use_[plane] = i;
    }
    for (const PlaneId plane : program.output.ids) last_use_[plane] = nodes_.size();
  }

  Schedule run() {
    for (std::size_t first = 0; first < nodes_.size();) {
      std::size_t end = first + 1;
      while (end < nodes_.size() && can_join(first, end)) ++end;
      add_group(first, end);
      first = end;
    }
    if (!stored_output_) add_group(nodes_.size(), nodes_.size());
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] Size size_read_by(const Node& node) const { return program_.planes[node.inputs[0]].size; }

  // Whether the node at `next` may join those from `first` up to it.
  [[nodiscard]] bool can_join(std::size_t first, std::size_t next) const {
    const Node& node = nodes_[next];
    if (nodes_[next - 1].tile() != nullptr || size_read_by(node) != size_read_by(nodes_[first])) return false;
    if (!fusion_ && node.pass != nodes_[first].pass) return false;
    const std::span<const Node> joined = nodes_.subspan(first, next + 1 - first);
    if (node.tile() != nullptr && !needed_from(joined.first(next - first), next + 1).empty()) return false;
    if (wraps(node) && wraps_too_late(program_, joined)) return false;
    return can_fuse_(joined, needed_from(joined, next + 1));
  }

  // The planes that `nodes` make and that the node at `from`, a later one or the output reads.
  [[nodiscard]] std::vector<PlaneId> needed_from(std::span<const Node> nodes, std::size_t from) const {
    std::vector<PlaneId> planes;
    for (const Node& node : nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(planes), [&](PlaneId p) { return last_use_[p] >= from; });
    }
    return planes;
  }

  void add_group(std::size_t first, std::size_t end) {
    Group group;
    group.nodes = nodes_.subspan(first, end - first);
    const Planes& output = program_.output;
    group.size = group.nodes.empty() ? Size{output.spec.width, output.spec.height} : size_read_by(group.nodes[0]);
    group.reach = reach_of(group.nodes);
    stored_output_ = end == nodes_.size() && (group.tile() == nullptr || group.nodes.back().outputs == output.ids);
    if (stored_output_) {
      add_ports(group.stores, Port::Storage::output, 0, output, [](PlaneId) { return true; });
      if (group.tile() == nullptr) {
        for (const PlaneId plane : output.ids) group.reach.try_emplace(plane);
      }
    } else {
      for (const PlaneId plane : needed_from(group.nodes, end)) {
        schedule_.buffer_of[plane] = take_buffer();
        group.stores.push_back(buffer_port(plane));
      }
    }
    add_loads(group);
    for (const Port& port : group.loads) {
      if (port.storage == Port::Storage::buffer && last_use_[port.planes[0]] < end) {
        free_buffers_.push_back(schedule_.buffer_of[port.planes[0]]);
      }
    }
    schedule_.groups.push_back(std::move(group));
  }

  void add_loads(Group& group) const {
    std::set<PlaneId> loaded;
    for (const auto& [plane, reach] : group.reach) {
      if (!program_.planes[plane].constant) loaded.insert(plane);
    }
    for (const Node& node : group.nodes) {
      for (const PlaneId plane : node.outputs) loaded.erase(plane);
    }
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      add_ports(group.loads, Port::Storage::input, static_cast<int>(i), program_.inputs[i],
                [&](PlaneId plane) { return loaded.erase(plane) != 0; });
    }
    for (const PlaneId plane : loaded) group.loads.push_back(buffer_port(plane));
    for (Port& port : group.loads) {
      for (const PlaneId plane : port.planes) {
        if (plane != no_plane) widen(port.reach, group.reach.at(plane));
      }
    }
  }

  [[nodiscard]] Port buffer_port(PlaneId plane) const {
    Port port{.storage = Port::Storage::buffer, .type = program_.planes[plane].type};
    port.planes[0] = plane;
    return port;
  }

  int take_buffer() {
    if (free_buffers_.empty()) return schedule_.buffers++;
    const int buffer = free_buffers_.back();
    free_buffers_.pop_back();
    return buffer;
  }

  const Program& program_;
  std::span<const Node> nodes_;
  bool fusion_;
  const CanFuse& can_fuse_;
  std::vector<std::size_t> last_use_;  // The last node that reads each plane; the output counts as one past the end.
  std::vector<int> free_buffers_;
  bool stored_output_ = false;
  Schedule schedule_;
};

}  // namespace

bool is_byte_luma(const Node& node, const Port& port) {
  const auto starts_port = [&](const auto& first, const auto& last) {
    return std::equal(first, last, port.planes.begin());
  };
  return node.point_as<ops::Luma>() != nullptr && port.type == SampleType::u8 &&
         (starts_port(node.inputs.begin(), node.inputs.end()) || starts_port(node.inputs.rbegin(), node.inputs.rend()));
}

std::string Group::name() const {
  std::string text;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i == 0 || nodes[i].pass != nodes[i - 1].pass) text += (i == 0 ? "" : " | ") + nodes[i].stage;
  }
  return text.empty() ? "copy" : text;
}

std::map<PlaneId, Reach> reach_of(std::span<const Node> nodes) {
  std::map<PlaneId, Reach> reach;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    // A node computes all its outputs over the same rectangle.
    Reach needed;
    if (node->tile() == nullptr) {
      for (const PlaneId plane : node->outputs) widen(needed, reach[plane]);
      for (const PlaneId plane : node->outputs) reach[plane] = needed;
    }
    if (const Stencil* stencil = node->stencil()) {
      needed = {needed.x + stencil->radius_x(), needed.y + stencil->radius_y(), wraps(*node)};
    }
    for (const PlaneId plane : node->inputs) widen(reach[plane], needed);
  }
  return reach;
}

Schedule make_schedule(const Program& program, bool fusion, const CanFuse& can_fuse) {
  return Planner(program, fusion, can_fuse).run();
}

}  // namespace pixlane::core
