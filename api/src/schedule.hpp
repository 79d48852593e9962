// The planner: cuts a program into groups that each make one pass through memory.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "api/src/program.hpp"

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
  int input = 0;        ///< For `Storage::input`: which one.
  int image_plane = 0;  ///< For an input or the output: which plane of its view.
  SampleType type = SampleType::u8;
  int channels = 1;
  std::array<PlaneId, max_channels> planes{no_plane, no_plane, no_plane, no_plane};  ///< `no_plane` where unused.
  Reach reach{};  ///< For a load: the farthest that any of its planes is needed.

  [[nodiscard]] int pixel_bytes() const { return channels * size_of(type); }
};

/// Whether a node takes the luma of a port's interleaved u8 pixels, red or blue first: both backends do so as they
/// load.
bool is_byte_luma(const Node& node, const Port& port);

/// Consecutive nodes on planes of one size. A tile reduction can only come last, and is then all that is stored.
struct Group {
  std::span<const Node> nodes;
  Size size;  ///< Of the planes that it loads.
  std::vector<Port> loads;
  std::vector<Port> stores;
  std::map<PlaneId, Reach> reach;  ///< For every plane of that size that it touches, constants included.

  [[nodiscard]] const ops::Tile* tile() const { return nodes.empty() ? nullptr : nodes.back().tile(); }
  /// Its stages: "gray | tile_median".
  [[nodiscard]] std::string name() const;
};

/// It points into its program, which must outlive it.
struct Schedule {
  const Program* program = nullptr;
  std::vector<Group> groups;   ///< The last one stores the output.
  std::vector<int> buffer_of;  ///< For each plane that passes between groups, its buffer; else -1.
  int buffers = 0;
};

/// Whether a backend can run these two or more nodes as one group, which would store `kept` of their planes.
using CanFuse = std::function<bool(std::span<const Node> nodes, std::span<const PlaneId> kept)>;

/// Makes each group as long as `can_fuse` allows; without `fusion`, no longer than one stage.
Schedule make_schedule(const Program& program, bool fusion, const CanFuse& can_fuse);

/// The reach of every plane that `nodes` read or write.
std::map<PlaneId, Reach> reach_of(std::span<const Node> nodes);

}  // namespace pixlane::core
