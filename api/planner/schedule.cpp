// The planner: cuts a program into groups that each make one pass through memory.
#include "api/planner/schedule.hpp"

#include <algorithm>
#include <set>

#include "api/planner/alpha_weighting.hpp"
#include "api/program/sample_types.hpp"

namespace pixlane::core {
namespace {

void widen(Reach& reach, const Reach& by) {
  reach = {std::max(reach.x, by.x), std::max(reach.y, by.y), reach.wraps || by.wraps};
}

bool wraps(const Node& node) { return node.stencil() != nullptr && node.stencil()->border == Border::wrap; }

// Whether a wrapping stencil would need a plane past the edge that the group cannot compute there.
bool wraps_too_late(const Program& program, std::span<const Node> nodes) {
  const std::map<PlaneId, Reach> reach = reach_of(nodes);
  return std::ranges::any_of(nodes, [&](const Node& node) {
    if (node.stencil() == nullptr) return false;
    const bool anchored = node.stencil()->depends_on_position(program.planes[node.inputs[0]].type);
    return (anchored || !wraps(node)) &&
           std::ranges::any_of(node.outputs, [&](PlaneId plane) { return reach.at(plane).wraps; });
  });
}

// The ports that hold an image, with all of their planes.
std::vector<Port> ports_of(const Planes& image, Port::Storage storage, int index) {
  const Format format = image.spec.format;
  const std::vector<PlaneId>& ids = image.ids;
  std::vector<Port> ports;
  const auto add = [&](int image_plane, std::span<const PlaneId> planes) {
    Port port{storage, index, image_plane, storage_type(format.type), static_cast<int>(planes.size())};
    std::ranges::copy(planes, port.planes.begin());
    port.chroma = format.is_camera() && !ports.empty();
    ports.push_back(port);
  };
  if (format.color == ColorModel::yuyv) {
    add(0, std::array{ids[0], no_plane});
    add(0, std::array{no_plane, ids[1], no_plane, ids[2]});
    return ports;
  }
  for (int image_plane = 0; image_plane < format.planes(); ++image_plane)
    add(image_plane, std::span(ids).subspan(image_plane, image.spec.plane(image_plane).format.channels()));
  return ports;
}

bool makes(std::span<const Node> nodes, PlaneId plane) {
  return std::ranges::any_of(nodes, [&](const Node& node) { return std::ranges::count(node.outputs, plane) != 0; });
}

class Planner {
 public:
  Planner(const Program& program, bool fusion, const CanFuse& can_fuse, Buffers layout)
      : program_(program),
        nodes_(program.nodes),
        fusion_(fusion),
        can_fuse_(can_fuse),
        layout_(layout),
        made_by_(program.planes.size(), 0),
        last_read_(program.planes.size(), 0) {
    schedule_.program = &program;
    schedule_.buffer_of.assign(program.planes.size(), -1);
    schedule_.first_in_buffer.assign(program.planes.size(), no_plane);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const PlaneId plane : nodes_[i].inputs) last_read_[program.stored(plane)] = i;
      for (const PlaneId plane : nodes_[i].outputs) made_by_[plane] = i + 1;
    }
    for (std::size_t i = 0; i < program.outputs.size(); ++i) {
      for (const Port& port : ports_of(program.outputs[i], Port::Storage::output, static_cast<int>(i))) {
        if (parts_.empty() || parts_.back()[0].chroma != port.chroma || parts_.back()[0].image != port.image)
          parts_.emplace_back();
        parts_.back().push_back(port);
      }
    }
  }

  Schedule run() {
    for (std::size_t first = 0; first < nodes_.size();) {
      std::size_t end = farthest_end(first);
      end = end == first + 1 ? end_of_whole_stage(first) : end_before_reduction(first, end);
      add_group(first, end);
      first = end;
    }
    while (!parts_.empty()) add_group(nodes_.size(), nodes_.size());
    return std::move(schedule_);
  }

 private:
  // Ports of one output that are of one size, and that one group stores.
  using Part = std::vector<Port>;

  [[nodiscard]] Size extent(PlaneId plane) const { return program_.planes[plane].size; }

  template <class Test>
  static bool any_plane(const Part& part, const Test& test) {
    return std::ranges::any_of(part, [&](const Port& port) {
      return std::any_of(port.planes.begin(), port.planes.begin() + port.channels, test);
    });
  }

  // Whether the node at `from`, a later one or a part of the output that is not yet stored reads the plane.
  [[nodiscard]] bool is_needed(PlaneId plane, std::size_t from) const {
    const auto same = [&](PlaneId other) { return program_.stored(other) == plane; };
    return last_read_[plane] >= from ||
           std::ranges::any_of(parts_, [&](const Part& part) { return any_plane(part, same); });
  }

  [[nodiscard]] std::vector<PlaneId> needed_from(std::span<const Node> nodes, std::size_t from) const {
    std::vector<PlaneId> planes;
    for (const Node& node : nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(planes), [&](PlaneId p) { return is_needed(p, from); });
    }
    return planes;
  }

  // A view is loaded from memory, which the group that starts at `first` has not written yet.
  [[nodiscard]] bool is_view_made_since(PlaneId plane, std::size_t first) const {
    return program_.planes[plane].view && made_by_[program_.stored(plane)] > first;
  }

  // Whether the node at `next` may join those from `first` up to it, if the backend agrees.
  [[nodiscard]] bool can_join(std::size_t first, std::size_t next) const {
    const Node& node = nodes_[next];
    const std::span<const Node> before = nodes_.subspan(first, next - first);
    const std::span<const Node> joined = nodes_.subspan(first, next + 1 - first);

    // A reduction's result is whole only when the group ends.
    if (before.back().reduces()) return false;
    // A group walks over one rectangle.
    if (extent(node.inputs[0]) != extent(before.back().outputs[0])) return false;
    if (!fusion_ && node.pass != nodes_[first].pass) return false;
    // What only one result needs has groups of its own, the last of which can then write that result.
    if (node.serves != nodes_[first].serves) return false;
    if (reads_a_view_made_since(node, first)) return false;
    // A sampler's results come pixel by pixel, without their neighbours.
    if (node.point() == nullptr && sampler_of(before) != nullptr) return false;
    // What comes before either is computed over another rectangle than the group stores, so it cannot be stored too.
    if ((node.reduces() || node.samples()) && !needed_from(before, next + 1).empty()) return false;
    if (node.samples() && !can_feed_sampler(node, before, first)) return false;
    return !wraps(node) || !wraps_too_late(program_, joined);
  }

  [[nodiscard]] bool can_fuse(std::size_t first, std::size_t end) const {
    const std::span<const Node> nodes = nodes_.subspan(first, end - first);
    return can_fuse_(nodes, needed_from(nodes, end));
  }

  [[nodiscard]] std::size_t farthest_end(std::size_t first) const {
    std::size_t end = first + 1;
    while (end < nodes_.size() && can_join(first, end) && can_fuse(first, end + 1)) ++end;
    return end;
  }

  // A reduction at `end` could not join these nodes. The point operations that lead only to it go with it instead,
  // where less then passes through memory.
  [[nodiscard]] std::size_t end_before_reduction(std::size_t first, std::size_t end) const {
    if (end == nodes_.size() || !nodes_[end].reduces()) return end;
    std::size_t best = end;
    int least = bytes_across(first, end, end);
    for (std::size_t cut = end - 1; cut > first && leads_only_to(cut, end); --cut) {
      if (const int bytes = bytes_across(first, cut, end); bytes < least) least = bytes, best = cut;
    }
    return best < end && farthest_end(best) > end ? best : end;
  }

  [[nodiscard]] bool leads_only_to(std::size_t index, std::size_t reduction) const {
    return nodes_[index].point() != nullptr && needed_from(nodes_.subspan(index, 1), reduction + 1).empty();
  }

  // For each pixel, what the nodes from `first` up to `cut` store, and what those from there through `last` load.
  [[nodiscard]] int bytes_across(std::size_t first, std::size_t cut, std::size_t last) const {
    std::set<PlaneId> loaded;
    for (const Node& node : nodes_.subspan(cut, last + 1 - cut)) {
      std::ranges::copy_if(node.inputs, std::inserter(loaded, loaded.end()), [&](PlaneId plane) {
        const PlaneInfo& info = program_.planes[plane];
        return made_by_[plane] <= cut && !info.constant && !(info.view && info.view->spreads());
      });
    }
    int bytes = 0;
    for (const PlaneId plane : loaded) bytes += size_of(program_.planes[plane].type);
    for (const PlaneId plane : needed_from(nodes_.subspan(first, cut - first), cut))
      bytes += size_of(program_.planes[plane].type);
    return bytes;
  }

  // A backend may have a kernel for all of a stage, and none for its first few nodes. If not, the node stays alone.
  [[nodiscard]] std::size_t end_of_whole_stage(std::size_t first) const {
    std::size_t end = first + 1;
    while (end < nodes_.size() && nodes_[end].pass == nodes_[first].pass && can_join(first, end)) ++end;
    return end > first + 2 && can_fuse(first, end) ? end : first + 1;
  }

  [[nodiscard]] bool reads_a_view_made_since(const Node& node, std::size_t first) const {
    return std::ranges::any_of(node.inputs, [&](PlaneId plane) { return is_view_made_since(plane, first); });
  }

  // The nodes before a sampler run wherever it reads its source. So they must be point operations, and cannot also make
  // its aligned planes, which it reads at its own pixels.
  [[nodiscard]] bool can_feed_sampler(const Node& sampler, std::span<const Node> before, std::size_t first) const {
    return std::ranges::all_of(before, &Node::point) &&
           std::ranges::none_of(sampler.aligned(), [&](PlaneId plane) { return made_by_[plane] > first; });
  }

  // Whether the group of the nodes from `first` up to `end` can write a part of the output.
  [[nodiscard]] bool can_store(const Part& part, std::size_t first, std::size_t end) const {
    const std::span<const Node> nodes = nodes_.subspan(first, end - first);
    // What is left after the last node is copied, one part to a group.
    if (nodes.empty()) return &part == parts_.data();

    const auto made_here = [&](PlaneId plane) { return makes(nodes, plane); };
    // Storing only other groups' planes would gain nothing.
    if (!any_plane(part, made_here)) return false;
    if (extent(part[0].any_plane()) != extent(nodes.back().outputs[0])) return false;
    // A pixel's channels are written together.
    if (waits_for_a_plane(part, first, end)) return false;
    if (nodes.back().reduces()) return is_whole_output(nodes.back().outputs, program_.outputs[part[0].image]);
    return lets_planes_pass(nodes) || !any_plane(part, std::not_fn(made_here));
  }

  [[nodiscard]] bool waits_for_a_plane(const Part& part, std::size_t first, std::size_t end) const {
    return any_plane(part, [&](PlaneId plane) {
      return made_by_[program_.stored(plane)] > end || is_view_made_since(plane, first);
    });
  }

  // A reduction writes its planes in their order, and knows nothing of a camera frame's.
  static bool is_whole_output(const std::vector<PlaneId>& planes, const Result& output) {
    return !output.spec.format.is_camera() && planes == output.ids;
  }

  // Only where there are point operations, or rows that pass through rings, can other planes go by on their way out.
  static bool lets_planes_pass(std::span<const Node> nodes) {
    return nodes.size() > 1 || !(nodes[0].samples() || nodes[0].keeps_samples());
  }

  // A group stores parts of one output, and only if it need store nothing else, which could take a larger rectangle.
  void add_stores(Group& group, std::size_t first, std::size_t end) {
    const std::vector<Part> all = parts_;
    std::vector<Part> others;
    for (const Part& part : parts_) {
      if (can_store(part, first, end) && (group.stores.empty() || group.stores[0].image == part[0].image)) {
        group.stores.insert(group.stores.end(), part.begin(), part.end());
      } else {
        others.push_back(part);
      }
    }
    parts_ = others;
    if (!group.stores.empty() && needed_from(group.nodes, end).empty()) return;
    parts_ = all;
    group.stores.clear();
    const std::vector<PlaneId> planes = needed_from(group.nodes, end);
    const std::size_t channels = are_interleaved(planes, group.nodes, end) ? planes.size() : 1;
    for (std::size_t i = 0; i < planes.size(); i += channels)
      group.stores.push_back(add_buffer(std::span(planes).subspan(i, channels)));
  }

  // Whether the planes that some nodes leave for those from `next` on share a buffer.
  [[nodiscard]] bool are_interleaved(const std::vector<PlaneId>& planes, std::span<const Node> nodes,
                                     std::size_t next) const {
    const auto is_like_first = [&](PlaneId plane) {
      return program_.planes[plane].type == program_.planes[planes[0]].type && extent(plane) == extent(planes[0]);
    };
    if (layout_ == Buffers::planar || nodes.back().reduces() || !std::ranges::all_of(planes, is_like_first))
      return false;
    const Format input = program_.inputs[0].spec.format;
    const bool like_input = input.planes() == 1 && std::ssize(planes) == input.channels();
    if (layout_ == Buffers::whole_for_stencils) {
      const bool feeds_stencil =
          next < nodes_.size() && nodes_[next].stencil() != nullptr && nodes_[next].inputs == planes;
      return like_input && (feeds_stencil || nodes[0].stencil() != nullptr);
    }
    return is_source_of<ops::Warp>(planes, next) ||
           (like_input && (is_source_of<ops::Move>(planes, next) || nodes[0].gather_as<ops::Move>() != nullptr));
  }

  // Whether the nodes from `next` on start with such a gather of the planes, as they are or weighted by alpha.
  template <class Rule>
  [[nodiscard]] bool is_source_of(const std::vector<PlaneId>& planes, std::size_t next) const {
    constexpr std::size_t most_nodes = 2 * max_channels;  // A cast of each channel, a product of each colour, and it.
    const std::span<const Node> nodes = nodes_.subspan(next, std::min(most_nodes, nodes_.size() - next));
    const Node* gather = sampler_of(nodes);
    if (gather == nullptr || gather->gather_as<Rule>() == nullptr) return false;
    const auto are_these = [&](std::span<const PlaneId> source) {
      return std::ranges::equal(source, planes, {}, [&](PlaneId plane) { return program_.stored(plane); });
    };
    if (gather == nodes.data()) return are_these(gather->source());
    const std::optional<AlphaWeighting> weighting = alpha_weighting_of({nodes.data(), gather + 1});
    return weighting && are_these(weighting->planes);
  }

  const Port& add_buffer(std::span<const PlaneId> planes) {
    Port& port = buffer_ports_[planes[0]];
    port.type = program_.planes[planes[0]].type;
    port.channels = static_cast<int>(planes.size());
    std::ranges::copy(planes, port.planes.begin());
    const int buffer = take_buffer();
    for (const PlaneId plane : planes) {
      schedule_.buffer_of[plane] = buffer;
      schedule_.first_in_buffer[plane] = planes[0];
    }
    return port;
  }

  void add_group(std::size_t first, std::size_t end) {
    Group group;
    group.nodes = nodes_.subspan(first, end - first);
    group.reach = reach_of(group.nodes);
    add_stores(group, first, end);
    group.size = extent(group.typical_plane());
    std::set<PlaneId> sampled;
    std::set<PlaneId> aligned;
    const Node* sampler = group.sampler();
    for (const Node& node : group.nodes) {
      const std::span<const PlaneId> source =
          sampler != nullptr && &node <= sampler ? node.source() : std::span<const PlaneId>();
      sampled.insert(source.begin(), source.end());
      aligned.insert(node.inputs.begin() + std::ssize(source), node.inputs.end());
    }
    for (const Port& port : group.reduces() ? std::vector<Port>() : group.stores) {
      for (int c = 0; c < port.channels; ++c) group.reach.try_emplace(*aligned.insert(port.planes[c]).first);
    }
    add_loads(group, aligned, false);
    add_loads(group, sampled, true);
    std::set<PlaneId> done;
    for (const Port& port : group.loads) {
      if (port.storage != Port::Storage::buffer) continue;
      const Part buffer{port_holding(program_.stored(port.any_plane()))};
      const PlaneId owner = buffer[0].planes[0];
      if (!any_plane(buffer, [&](PlaneId plane) { return is_needed(plane, end); }) && done.insert(owner).second)
        free_buffers_.push_back(schedule_.buffer_of[owner]);
    }
    schedule_.groups.push_back(std::move(group));
  }

  void add_loads(Group& group, std::set<PlaneId> wanted, bool sampled) const {
    std::erase_if(wanted, [&](PlaneId plane) { return program_.planes[plane].constant.has_value(); });
    for (const Node& node : group.nodes) {
      for (const PlaneId plane : node.outputs) wanted.erase(plane);
    }
    while (!wanted.empty()) {
      const PlaneId first = *wanted.begin();
      Port port = port_holding(program_.stored(first));
      port.view = program_.planes[first].view.value_or(View{});
      port.sampled = sampled;
      for (PlaneId& plane : port.planes) {
        const auto found = std::ranges::find_if(wanted, [&](PlaneId other) {
          return program_.stored(other) == plane && program_.planes[other].view.value_or(View{}).is_like(port.view);
        });
        plane = found == wanted.end() ? no_plane : wanted.extract(found).value();
        if (plane != no_plane) widen(port.reach, group.reach.at(plane));
      }
      group.loads.push_back(port);
    }
  }

  [[nodiscard]] Port port_holding(PlaneId plane) const {
    for (std::size_t i = 0; i < program_.inputs.size() && made_by_[plane] == 0; ++i) {
      for (const Port& port : ports_of(program_.inputs[i], Port::Storage::input, static_cast<int>(i))) {
        if (std::ranges::count(port.planes, plane) != 0) return port;
      }
    }
    return buffer_ports_.at(schedule_.first_in_buffer[plane]);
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
  Buffers layout_;
  std::vector<std::size_t> made_by_;    // For each plane, one more than the index of its node; 0 if it has none.
  std::vector<std::size_t> last_read_;  // The last node that reads each plane, or a view of it.
  std::vector<Part> parts_;             // Those that no group stores yet.
  std::vector<int> free_buffers_;
  std::map<PlaneId, Port> buffer_ports_;  // By their first channel.
  Schedule schedule_;
};

}  // namespace

PortPlace place_of(std::span<const Port> ports, PlaneId plane, bool sampled) {
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const auto& planes = ports[index].planes;
    if (const auto* found = std::ranges::find(planes, plane); found != planes.end() && ports[index].sampled == sampled)
      return {index, static_cast<int>(found - planes.begin())};
  }
  return {};
}

const Node* sampler_of(std::span<const Node> nodes) {
  const auto found = std::ranges::find_if(nodes, &Node::samples);
  return found == nodes.end() ? nullptr : &*found;
}

std::array<float, max_channels> fills_of(const Program& program, const Port& port) {
  std::array<float, max_channels> fills{};
  for (int c = 0; c < port.channels; ++c) {
    if (port.planes[c] != no_plane) fills[c] = program.planes[port.planes[c]].view.value_or(View{}).fill;
  }
  return fills;
}

bool is_byte_luma(const Node& node, const Port& port) {
  const auto starts_port = [&](const auto& first, const auto& last) {
    return std::equal(first, last, port.planes.begin());
  };
  return node.point_as<ops::Luma>() != nullptr && port.type == SampleType::u8 && port.view.is_crop() &&
         (starts_port(node.inputs.begin(), node.inputs.end()) || starts_port(node.inputs.rbegin(), node.inputs.rend()));
}

std::string Group::name() const {
  std::string text;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i == 0 || nodes[i].pass != nodes[i - 1].pass) text += (i == 0 ? "" : " | ") + nodes[i].stage;
  }
  return text.empty() ? "copy" : text;
}

void Schedule::rebind(const Program& other) {
  program = &other;
  const Node* next = other.nodes.data();
  for (Group& group : groups) {
    group.nodes = {next, group.nodes.size()};
    next += group.nodes.size();
    group.size = other.planes[group.typical_plane()].size;
    for (Port& port : group.loads) port.view = other.planes[port.any_plane()].view.value_or(View{});
  }
}

std::map<PlaneId, Reach> reach_of(std::span<const Node> nodes) {
  std::map<PlaneId, Reach> reach;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    // A node computes all its outputs over the same rectangle.
    Reach needed;
    if (!node->reduces()) {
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

Schedule make_schedule(const Program& program, bool fusion, const CanFuse& can_fuse, Buffers layout) {
  return Planner(program, fusion, can_fuse, layout).run();
}

}  // namespace pixlane::core
