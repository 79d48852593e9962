// The planner: cuts a program into groups that each make one pass through memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/program/program.hpp"

namespace pixlane::core {

/// How far beyond a group's rectangle a plane is needed.
struct Reach {
  int x = 0;
  int y = 0;
  /// Whether it is needed past the image's edge too, where it repeats. Only planes that a group loads, and those
  /// that point operations and wrapping stencils make of them, repeat there; the planner cuts before any other.
  bool wraps = false;
};

/// Memory that a group reads or writes: one plane, or the channels of an interleaved image.
struct Port {
  enum class Storage : std::uint8_t { input, buffer, output };

  Storage storage = Storage::buffer;
  int image = 0;        ///< For an input or an output: which one.
  int image_plane = 0;  ///< And which plane of its view.
  SampleType type = SampleType::u8;
  int channels = 1;
  std::array<PlaneId, max_channels> planes{no_plane, no_plane, no_plane, no_plane};  ///< `no_plane` where unused.
  Reach reach{};         ///< For a load: the farthest that any of its planes is needed.
  View view{};           ///< For a load: how its planes see the memory.
  bool sampled = false;  ///< For a load: whether it is read where the group's sampling node has its footprint.
  bool chroma = false;   ///< Whether it is the chroma of a camera frame, and smaller than that.

  [[nodiscard]] PlaneId any_plane() const { return *std::ranges::max_element(planes); }

  [[nodiscard]] int pixel_bytes() const { return channels * size_of(type); }
};

/// Where among some ports a plane is.
struct PortPlace {
  std::size_t port = 0;
  int channel = 0;
};
/// The first place; meaningless for a plane that is in none.
PortPlace place_of(std::span<const Port> ports, PlaneId plane, bool sampled = false);

/// For a load of neighbours: each channel's constant border.
std::array<float, max_channels> fills_of(const Program& program, const Port& port);

/// Whether a node takes the luma of a port's interleaved u8 pixels, red or blue first: both backends do so as they
/// load.
bool is_byte_luma(const Node& node, const Port& port);

/// The first node that samples; null if none does.
const Node* sampler_of(std::span<const Node> nodes);

/// Consecutive nodes on planes of one size. A reduction can only come last, and is then all that is stored.
///
/// Or one node that samples, with point operations round it: those before it make nothing but its source.
struct Group {
  std::span<const Node> nodes;
  Size size;  ///< Of the planes that it loads, but for the sampled ones.
  std::vector<Port> loads;
  std::vector<Port> stores;
  std::map<PlaneId, Reach> reach;  ///< For every plane of that size that it touches, constants included.
  /// Where a backend weights by alpha, samples and divides in one go: the one node that stands for all of that.
  std::shared_ptr<const Node> weighted_sampler;

  /// A plane of that size.
  [[nodiscard]] PlaneId typical_plane() const { return reduces() ? nodes.back().inputs[0] : stores[0].any_plane(); }
  [[nodiscard]] const ops::Tile* tile() const { return nodes.empty() ? nullptr : nodes.back().tile(); }
  [[nodiscard]] bool reduces() const { return !nodes.empty() && nodes.back().reduces(); }
  [[nodiscard]] const Node* sampler() const { return sampler_of(nodes); }
  /// Its stages: "gray | tile_median".
  [[nodiscard]] std::string name() const;
};

/// It points into its program, which must outlive it.
struct Schedule {
  const Program* program = nullptr;
  std::vector<Group> groups;             ///< The last stores an output or, of a camera frame, a part of one.
  std::vector<int> buffer_of;            ///< For each stored plane that passes between groups, its buffer; else -1.
  std::vector<PlaneId> first_in_buffer;  ///< For each of those, the first channel of its buffer.
  int buffers = 0;

  /// The first channel of the buffer that a port is in.
  [[nodiscard]] PlaneId owner_of(const Port& port) const { return first_in_buffer[program->stored(port.any_plane())]; }

  /// Makes it the schedule of a program with the same `Structure`. The one that it had need not be there any more.
  void rebind(const Program& other);
};

/// Whether a backend can run these two or more nodes as one group, which would store `kept` of their planes.
using CanFuse = std::function<bool(std::span<const Node> nodes, std::span<const PlaneId> kept)>;

/// How planes lie between groups.
enum class Buffers : std::uint8_t {
  planar,
  /// Before and after a stencil on an interleaved input's number of channels, they are interleaved too.
  whole_for_stencils,
  /// The same for a move; and before any warp.
  whole_for_gathers,
};

/// Makes each group as long as `can_fuse` allows; without `fusion`, no longer than one stage.
Schedule make_schedule(const Program& program, bool fusion, const CanFuse& can_fuse, Buffers layout = Buffers::planar);

/// The reach of every plane that `nodes` read or write.
std::map<PlaneId, Reach> reach_of(std::span<const Node> nodes);

}  // namespace pixlane::core
