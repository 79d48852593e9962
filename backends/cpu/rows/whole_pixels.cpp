// Finds the groups that treat all channels alike.
#include "backends/cpu/rows/whole_pixels.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <type_traits>
#include <vector>

namespace pixlane::cpu {
namespace {

using core::Node;
using core::PlaneId;

bool same_operation(const core::Point& a, const core::Point& b) {
  if (a.operation.index() != b.operation.index()) return false;
  if (a.table) return a.table == b.table || *a.table == *b.table;
  const auto same = [&]<class Operation>(const Operation& own) {
    const void* other = &std::get<Operation>(b.operation);
    return std::is_empty_v<Operation> || std::memcmp(static_cast<const void*>(&own), other, sizeof own) == 0;
  };
  return std::visit(same, a.operation);
}

class Channels {
 public:
  Channels(const core::Program& program, int count) : program_(program), count_(count) {}

  // Declares planes to be the channels of one image.
  bool add_pixel(std::span<const PlaneId> planes) {
    if (std::ssize(planes) != count_ || std::ranges::count(planes, core::no_plane) != 0) return false;
    for (int c = 0; c < count_; ++c) places_[planes[c]] = {c, planes[0]};
    return true;
  }

  [[nodiscard]] bool is_pixel(std::span<const PlaneId> planes) const {
    for (int c = 0; c < std::ssize(planes); ++c) {
      if (!places_.contains(planes[c]) || places_.at(planes[c]) != Place{c, planes[0]}) return false;
    }
    return std::ssize(planes) == count_;
  }

  bool add(const Node& node) {
    if (node.point() != nullptr) return add_point(node);
    return !node.mixes_planes() && !node.reduces() && is_pixel(node.source()) && add_pixel(node.outputs);
  }

 private:
  struct Place {
    int channel;
    PlaneId first;  // The same image's first channel.
    bool operator==(const Place&) const = default;
  };

  // A point operation is a node for each channel, the first channel's first.
  bool add_point(const Node& node) {
    const auto varies = std::ranges::find_if(node.inputs, [&](PlaneId plane) { return places_.contains(plane); });
    if (node.outputs.size() != 1 || varies == node.inputs.end()) return false;
    const int channel = places_.at(*varies).channel;
    if (channel == 0) first_points_.push_back(&node);
    const auto corresponds = [&](PlaneId own, PlaneId first) {
      if (places_.contains(own)) return places_.at(own) == Place{channel, first};
      const std::optional<float>& a = program_.planes[own].constant;
      const std::optional<float>& b = program_.planes[first].constant;
      return a && b && ops::bits_of(*a) == ops::bits_of(*b);
    };
    const auto twin = std::find_if(first_points_.rbegin(), first_points_.rend(), [&](const Node* first) {
      return std::ranges::equal(node.inputs, first->inputs, corresponds) &&
             same_operation(*node.point(), *first->point()) &&
             program_.planes[node.outputs[0]].type == program_.planes[first->outputs[0]].type;
    });
    if (twin == first_points_.rend()) return false;
    places_[node.outputs[0]] = {channel, (*twin)->outputs[0]};
    return true;
  }

  const core::Program& program_;
  int count_;
  std::map<PlaneId, Place> places_;
  std::vector<const Node*> first_points_;
};

}  // namespace

int alike_channels(const core::Program& program, const core::Group& group) {
  const int count = group.stores[0].channels;
  if (count == 1) return 1;
  Channels channels(program, count);
  const auto loads_pixels = [&](const core::Port& port) {
    if (group.sampler() != nullptr && !port.sampled) return true;
    return !port.view.enlarges() && !port.view.spreads() && channels.add_pixel(planes_of(port));
  };
  const bool alike =
      std::ranges::all_of(group.loads, loads_pixels) &&
      std::ranges::all_of(group.nodes, [&](const Node& node) { return channels.add(node); }) &&
      std::ranges::all_of(group.stores, [&](const core::Port& port) { return channels.is_pixel(planes_of(port)); });
  return alike ? count : 1;
}

}  // namespace pixlane::cpu
