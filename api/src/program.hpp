// A program: a pipeline lowered, for one size and format of input, to the few operations that backends know.
//
// Programs work on planes: single channels. So reordering, dropping or repeating channels, passing alpha through
// and changing the layout cost no operation, and a backend's kernels need not know about channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/ops/binary.hpp"
#include "api/ops/border.hpp"
#include "api/ops/color.hpp"
#include "api/ops/tile.hpp"
#include "api/ops/tone.hpp"
#include "api/ops/window.hpp"
#include "api/src/parameters.hpp"
#include "pixlane/format.hpp"

namespace pixlane::core {

/// The one list of point operations. Every backend builds its kernels from it.
using PointOperation = std::variant<ops::Cast, ops::Affine, ops::Normalize, ops::Lookup, ops::Power, ops::Add,
                                    ops::Subtract, ops::AbsoluteDifference, ops::Minimum, ops::Maximum, ops::Greater,
                                    ops::Multiply, ops::Divide, ops::WeightedSum, ops::Sharpen, ops::Magnitude,
                                    ops::Composite, ops::Luma, ops::ColorMatrix, ops::RgbToHsv, ops::HsvToRgb>;

/// The most planes that a point operation reads or writes.
constexpr int max_arity = 3;

struct Point {
  PointOperation operation;
  std::shared_ptr<const std::vector<std::byte>> table{};  ///< Owns what a `Lookup` points to.
  bool has_variants = false;                              ///< Whether `EngineOptions::variant` applies to the stage.
};

/// Weighs each row, then each column of the result, in floats. Each pass multiplies its first tap and adds the
/// others to it in order, with fused multiply-adds.
struct Separable {
  std::vector<float> across;
  std::vector<float> down;
};

/// Starts from 0 and adds each tap whose weight is not 0, row after row, with fused multiply-adds.
struct Dense {
  std::vector<float> weights;
};

/// The window's mean: exact for integers, and for floats as `ops::block_phase` describes.
struct Box {};

/// The least or greatest sample under a footprint, in the order of `ops::rank_key`.
struct Extremum {
  bool greatest = false;
  ops::Footprint footprint = ops::Footprint::rect;
};

/// A window round each pixel, applied to each input plane separately.
struct Stencil {
  std::variant<Separable, Dense, Box, Extremum> filter;
  Size window;
  ops::Edge edge = ops::Edge::replicate;
  std::vector<float> fills{};  ///< For each input plane, a sample of its type.
  bool has_variants = false;   ///< Whether `EngineOptions::variant` applies to the stage.

  [[nodiscard]] int radius_x() const { return window.width / 2; }
  [[nodiscard]] int radius_y() const { return window.height / 2; }
};

/// Whether a box's sum of integer samples, counted from the lowest, suits `ops::Divisor`.
inline bool has_narrow_sum(Size window, SampleType type) {
  const std::int64_t largest = type == SampleType::u8 ? 256 : 65536;
  return largest * window.width * window.height <= (std::int64_t{1} << 31);
}

/// An index into `Program::planes`.
using PlaneId = int;
constexpr PlaneId no_plane = -1;

struct PlaneInfo {
  SampleType type = SampleType::u8;
  Size size;
  std::optional<float> constant{};  ///< Set for a plane that has one value everywhere, and no memory.
};

/// An image as planes, one a channel.
struct Planes {
  ImageSpec spec;
  std::vector<PlaneId> ids;
};

/// A stencil or a tile reduction maps each input to the output at the same position.
struct Node {
  std::variant<Point, Stencil, ops::Tile> operation;
  std::vector<PlaneId> inputs;
  std::vector<PlaneId> outputs{};
  int pass = 0;         ///< Nodes of one stage, or of one iteration of it, share a number.
  std::string stage{};  ///< For profilers and messages.

  [[nodiscard]] const Point* point() const { return std::get_if<Point>(&operation); }
  [[nodiscard]] const Stencil* stencil() const { return std::get_if<Stencil>(&operation); }
  [[nodiscard]] const ops::Tile* tile() const { return std::get_if<ops::Tile>(&operation); }

  /// The point operation, if the node holds one of this type.
  template <class Operation>
  [[nodiscard]] const Operation* point_as() const {
    return point() != nullptr ? std::get_if<Operation>(&point()->operation) : nullptr;
  }
};

struct Program {
  std::vector<PlaneInfo> planes;
  std::vector<Planes> inputs;  ///< The main input, then the further ones in the caller's order.
  std::vector<Node> nodes;     ///< Each follows those that it reads, and each is needed.
  Planes output;
};

}  // namespace pixlane::core
