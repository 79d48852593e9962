// Builds a program, operation by operation.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "api/program/program.hpp"
#include "pixlane/error.hpp"

namespace pixlane::core {

/// A program past the limit on its length.
class TooManyOperations : public PipelineError {
 public:
  using PipelineError::PipelineError;
};

/// One channel has no layout, and must not pass one on to a stage that adds channels.
Planes without_idle_layout(Planes image);

/// Removes the nodes, and the planes of nodes that treat each separately, that the output does not depend on.
void drop_unused_work(Program& program);

class Builder {
 public:
  [[nodiscard]] SampleType type_of(PlaneId plane) const { return program_.planes[plane].type; }

  [[nodiscard]] Size extent_of(PlaneId plane) const { return program_.planes[plane].size; }

  [[nodiscard]] std::optional<float> constant_of(PlaneId plane) const { return program_.planes[plane].constant; }

  /// Whether a node has given the plane labels, none of which can then be negative.
  [[nodiscard]] bool has_numbered(PlaneId plane) const;

  /// A plane of `like`'s size that holds `value`, rounded to `type`.
  PlaneId constant(double value, SampleType type, PlaneId like);
  PlaneId cast(PlaneId plane, SampleType type);

  /// Applies a point operation. If the inputs and the result differ in type, it computes in floats between casts.
  std::vector<PlaneId> point(const Point& operation, std::vector<PlaneId> inputs, SampleType result);
  /// The same for an operation with one output.
  PlaneId map(const PointOperation& operation, const std::vector<PlaneId>& inputs, SampleType result);
  /// The operation that looks integer samples up in a table with an entry for every value, from the lowest.
  static Point table(std::span<const double> entries, SampleType type);

  Planes stencil(const Stencil& stencil, const Planes& input, SampleType result);
  Planes tiles(const ops::Tile& tile, const Planes& input);
  /// Any node that is no point operation. Its `outputs` planes are of one type and size.
  std::vector<PlaneId> node(Operation operation, std::vector<PlaneId> inputs, int outputs, SampleType type, Size size);
  /// The same for one that makes an image like `input`, of another size.
  Planes reshaped(Operation operation, const Planes& input, Size size);

  /// A part of a plane. Only what is kept is computed.
  PlaneId crop(PlaneId plane, const Rect& rect);
  /// A chroma plane at the size of its frame, each sample serving the pixels that it covers. Only point operations
  /// may read it.
  PlaneId enlarge(PlaneId plane, Size size);

  /// A plane of one pixel, row or column at a larger size. Only point operations may read it.
  PlaneId spread(PlaneId plane, Size size);
  /// A plane whose pixels are those at an offset in another. Only point operations may read it.
  PlaneId neighbours(PlaneId plane, const View::Neighbour& neighbour, float fill);
  /// Floats that hold each pixel's column or row. Only point operations may read them.
  PlaneId positions(Size size, bool rows);
  /// The plane itself or, if only point operations may read that, a copy.
  PlaneId readable(PlaneId plane);

  /// Puts tables in place of those of the stage's operations that take one byte to another by a longer way.
  void tabulate_stage();

  /// Starts another iteration of the stage, which `fusion = false` keeps apart from the last.
  void next_pass() { ++pass_; }

 protected:
  const Planes& add_input(const ImageSpec& spec);
  /// The operations that follow belong to the stage of this name, which must outlast them. See `Node::serves`.
  void begin_stage(std::string_view name, std::uint64_t serves);
  void add_output(Planes output);
  /// Hands over the program. It and `restart` leave the builder empty.
  Program finish();
  void restart();

 private:
  std::vector<PlaneId> add(Node node, int outputs, const PlaneInfo& like);
  std::vector<PlaneId> append(Node node, int outputs, const PlaneInfo& like);

  // In api/program/views.cpp.
  PlaneId view(const View& seen, Size size);
  std::optional<Rect> uncrop(std::vector<PlaneId>& planes);
  PlaneId crop_first(PlaneId plane);

  // The point operation that made a plane.
  struct Maker {
    int node = -1;
    int depth = 0;  // Of the point operations that a crop would have to pass.
  };
  // No crop passes more than this many, which bounds the recursion. None passes one that reads neighbours.
  static constexpr int deepest_crop = 1000;
  [[nodiscard]] Maker maker_of(PlaneId plane) const { return plane < std::ssize(makers_) ? makers_[plane] : Maker{}; }
  [[nodiscard]] int depth_of(const Node& node) const;

  Program program_;
  std::map<std::tuple<PlaneId, decltype(View{}.sight()), ops::u32, int, int>, PlaneId> views_;
  std::vector<Maker> makers_;
  std::unordered_map<PlaneId, PlaneId> cropped_first_;
  std::unordered_map<std::size_t, int> copies_;  // How often each node has been repeated on a crop.
  std::string_view stage_;
  std::uint64_t serves_ = 0;
  std::size_t last_planes_ = 0;  // Of the last program, which the next is likely to resemble.
  std::size_t last_nodes_ = 0;
  std::size_t stage_start_ = 0;  // Its first node.
  int pass_ = 0;
};

}  // namespace pixlane::core
