// Builds a program, operation by operation.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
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

  // In api/program/crops.cpp.
  PlaneId view(const View& seen, Size size);
  std::optional<Rect> uncrop(std::vector<PlaneId>& planes);
  PlaneId crop_first(PlaneId plane);
  [[nodiscard]] int point_maker(PlaneId plane) const {
    return plane < std::ssize(point_makers_) ? point_makers_[plane] : -1;
  }

  Program program_;
  std::map<std::array<int, 7>, PlaneId> views_;
  std::vector<int> point_makers_;  // The node of each plane that a point operation made; else -1.
  std::unordered_map<PlaneId, PlaneId> cropped_first_;
  std::unordered_map<std::size_t, int> copies_;  // How often each node has been repeated on a crop.
  std::string_view stage_;
  std::uint64_t serves_ = 0;
  std::size_t last_planes_ = 0;  // Of the last program, which the next is likely to resemble.
  std::size_t last_nodes_ = 0;
  int pass_ = 0;
};

}  // namespace pixlane::core
