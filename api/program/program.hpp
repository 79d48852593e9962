// A program: a pipeline lowered, for one size and format of input, to the few operations that backends know.
//
// Programs work on planes: single channels. So reordering, dropping or repeating channels, passing alpha through
// and changing the layout cost no operation, and a backend's kernels need not know about channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "api/image/size.hpp"
#include "api/ops/adjustments.hpp"
#include "api/ops/binary.hpp"
#include "api/ops/color.hpp"
#include "api/ops/column_median.hpp"
#include "api/ops/derive.hpp"
#include "api/ops/gathers.hpp"
#include "api/ops/half.hpp"
#include "api/ops/integers.hpp"
#include "api/ops/objects.hpp"
#include "api/ops/percentiles.hpp"
#include "api/ops/series.hpp"
#include "api/ops/tile.hpp"
#include "api/ops/tone.hpp"
#include "api/program/resampling.hpp"
#include "api/program/stencil.hpp"
#include "pixlane/format.hpp"

namespace pixlane::core {

/// The one list of point operations. Every backend builds its kernels from it.
using PointOperation =
    std::variant<ops::Cast, ops::Affine, ops::Normalize, ops::Lookup, ops::Power, ops::Add, ops::Subtract,
                 ops::AbsoluteDifference, ops::Minimum, ops::Maximum, ops::Greater, ops::Multiply, ops::Divide,
                 ops::WeightedSum, ops::Sharpen, ops::Magnitude, ops::Composite, ops::Luma, ops::ColorMatrix,
                 ops::RgbToHsv, ops::HsvToRgb, ops::ToHalf, ops::FromHalf, ops::Product, ops::Quotient, ops::AtLeast,
                 ops::Equal, ops::Unequal, ops::Select, ops::Floor, ops::Round, ops::SquareRoot, ops::Hypotenuse,
                 ops::Modulo, ops::Exponential, ops::Logarithm, ops::RaisedTo, ops::Sine, ops::Cosine, ops::Angle,
                 ops::Stretch, ops::Contrast, ops::BrightenedGray, ops::Saturation, ops::HueShift, ops::WideAffine,
                 ops::LabelColor>;

/// The most planes that a point operation reads or writes.
constexpr int max_arity = 3;

struct Point {
  PointOperation operation;
  std::shared_ptr<const std::vector<std::byte>> table{};  ///< Owns what a `Lookup` points to.
  bool has_variants = false;                              ///< Whether `EngineOptions::variant` applies to the stage.

  static constexpr ops::Reads reads() { return ops::Reads::own_pixel; }
  static constexpr bool mixes_planes() { return true; }
  void price(ops::Meter& meter) const;
  [[nodiscard]] std::size_t weight_bytes() const { return table ? table->size() : 0; }
  /// Of the operation's own members, which a kernel takes as arguments.
  [[nodiscard]] std::size_t parameter_bytes() const;
};

struct Gather {
  ops::Gathers<std::variant> rule;
  Border border = Border::replicate;
  std::vector<float> fills{};  ///< For each plane of the source, a sample of its type.
  int aligned = 0;             ///< How many of the node's last inputs are aligned planes rather than the source.

  // What its rule says.
  [[nodiscard]] ops::Reads reads() const;
  [[nodiscard]] bool mixes_planes() const;
  void price(ops::Meter& meter) const;
  [[nodiscard]] ops::Area footprint(const ops::Area& rect) const;
};

/// Full scale where a ridge is strong or touches, also by a corner, one that is kept; else 0.
struct Hysteresis {
  static constexpr ops::Reads reads() { return ops::Reads::everything; }
  static constexpr bool mixes_planes() { return false; }
  static void price(ops::Meter& meter) {
    meter.add(ops::Effort::linked, meter.samples());
    meter.add_kernels(4);
  }
};

/// An index into `Program::planes`.
using PlaneId = int;
constexpr PlaneId no_plane = -1;

/// Another plane, seen from an offset. This costs no operation either: a group loads it from where the other plane is.
///
/// Unless it is a plain crop, only point operations may read it, and it has just one of the other three ways of seeing.
struct View {
  /// Each pixel sees one at an offset in the crop, with a border round that.
  struct Neighbour {
    int x = 0;
    int y = 0;
    Border border = Border::replicate;

    bool operator==(const Neighbour&) const = default;
    auto operator<=>(const Neighbour&) const = default;
  };

  PlaneId of = no_plane;  ///< Never a view itself.
  int x = 0;
  int y = 0;
  int shift_x = 0;  ///< Pixel (i, j) is the other plane's ((x + i) >> shift_x, (y + j) >> shift_y).
  int shift_y = 0;
  bool spreads_x = false;  ///< Whether its first column serves every column.
  bool spreads_y = false;
  Neighbour neighbour{};
  float fill = 0;  ///< For a neighbour's constant border.

  [[nodiscard]] bool enlarges() const { return shift_x != 0 || shift_y != 0; }
  [[nodiscard]] bool spreads() const { return spreads_x || spreads_y; }
  [[nodiscard]] bool is_neighbour() const { return neighbour.x != 0 || neighbour.y != 0; }
  [[nodiscard]] bool is_crop() const { return !enlarges() && !spreads() && !is_neighbour(); }

  /// How it sees its plane, but for the fill.
  [[nodiscard]] auto sight() const { return std::tuple(x, y, shift_x, shift_y, spreads_x, spreads_y, neighbour); }
  [[nodiscard]] bool is_like(const View& other) const { return sight() == other.sight(); }

  /// Columns and rows in memory, counted from the first that it sees. A neighbour's offset is not in them.
  [[nodiscard]] constexpr int column(int i) const { return spreads_x ? 0 : (i + (x & shift_x)) >> shift_x; }
  [[nodiscard]] constexpr int row(int j) const { return spreads_y ? 0 : (j + (y & shift_y)) >> shift_y; }
};

struct PlaneInfo {
  SampleType type = SampleType::u8;
  Size size;
  std::optional<float> constant{};  ///< Set for a plane that has one value everywhere, and no memory.
  std::optional<View> view{};
};

/// An image as planes, one a channel. The chroma planes of a camera frame are smaller than it.
struct Planes {
  ImageSpec spec;
  std::vector<PlaneId> ids;
};

/// The one list of the kinds of node. Each says what api/ops/operation.hpp asks for.
using Operation = std::variant<Point, Stencil, ops::Tile, ops::Count, ops::Moments, Resample, Gather, ops::Derive,
                               Hysteresis, ops::Percentiles, ops::Sets, ops::Distance, ops::Watershed, ops::Census,
                               ops::LabelCheck, ops::ColumnMedian>;

/// Unless its operation mixes planes, it maps each input to the output at the same position.
struct Node {
  Operation operation;
  std::vector<PlaneId> inputs;
  std::vector<PlaneId> outputs{};
  int pass = 0;              ///< Nodes of one stage, or of one iteration of it, share a number.
  std::string stage{};       ///< For profilers and messages.
  std::uint64_t serves = 0;  ///< A bit for each of the program's results that its stage leads to.

  [[nodiscard]] const Point* point() const { return std::get_if<Point>(&operation); }
  [[nodiscard]] const Stencil* stencil() const { return std::get_if<Stencil>(&operation); }
  [[nodiscard]] const ops::Tile* tile() const { return std::get_if<ops::Tile>(&operation); }

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&operation);
  }

  [[nodiscard]] ops::Reads reads() const;
  [[nodiscard]] bool mixes_planes() const;
  void price(ops::Meter& meter) const;
  /// What lies past the edge of its source, if it ever looks there.
  [[nodiscard]] std::optional<Border> border() const;
  /// About the memory that its weights and tables take, once a backend has made them.
  [[nodiscard]] std::size_t weight_bytes() const;

  // These follow from how it reads.

  /// Whether it takes its inputs as they come, and gives something smaller.
  [[nodiscard]] bool reduces() const;
  /// Whether it reads a source at other positions than its own, and not through a window.
  [[nodiscard]] bool samples() const;
  /// Whether any one result can depend on any pixel of the source.
  [[nodiscard]] bool needs_whole_image() const;
  /// Whether its results are computed together, so that a part of them costs as much as all.
  [[nodiscard]] bool is_indivisible() const;

  /// Whether it is a stencil that needs all of a window's samples at once.
  [[nodiscard]] bool keeps_samples() const { return stencil() != nullptr && stencil()->keeps_samples(); }
  /// Leaves out one input and its output. The operation must not mix planes.
  void drop_plane(std::ptrdiff_t index);

  /// The two kinds of input that a gather has. Those of any other node are all source.
  [[nodiscard]] std::span<const PlaneId> source() const {
    return std::span(inputs).first(inputs.size() - aligned().size());
  }
  [[nodiscard]] std::span<const PlaneId> aligned() const {
    return std::span(inputs).last(as<Gather>() != nullptr ? as<Gather>()->aligned : 0);
  }

  /// The gather, if the node holds one of this type.
  template <class Rule>
  [[nodiscard]] const Rule* gather_as() const {
    return as<Gather>() != nullptr ? std::get_if<Rule>(&as<Gather>()->rule) : nullptr;
  }

  /// The point operation, if the node holds one of this type.
  template <class Kind>
  [[nodiscard]] const Kind* point_as() const {
    return point() != nullptr ? std::get_if<Kind>(&point()->operation) : nullptr;
  }
};

/// An image that a program writes.
struct Result : Planes {
  /// Where it lies in its planes, which are larger than it after a crop.
  int x = 0;
  int y = 0;
};

/// As many as `Node::serves` has bits.
constexpr std::size_t max_results = 64;

struct Program {
  std::vector<PlaneInfo> planes;
  std::vector<Planes> inputs;  ///< The main input, then the further ones in the caller's order.
  std::vector<Node> nodes;     ///< Each follows those that it reads, and each is needed.
  std::vector<Result> outputs;
  int shrink = 1;              ///< The main input is the caller's image, decoded at this fraction of its sides.
  bool checks_labels = false;  ///< Whether any node is a `LabelCheck`.

  /// The first. Where there are others, all are computed whole.
  [[nodiscard]] const Result& output() const { return outputs[0]; }
  [[nodiscard]] bool can_be_cut() const { return outputs.size() == 1 && !output().spec.format.is_table(); }
  /// Roughly the memory that it takes, with its schedules, kernels and weights.
  [[nodiscard]] std::size_t planning_bytes() const;

  /// Whether any node or result reads the input.
  [[nodiscard]] bool reads(const Planes& input) const;
  /// Whether the node reads a view of neighbours.
  [[nodiscard]] bool reads_neighbours(const Node& node) const;
  /// Gives the meter the node's sizes, and has the node add its price.
  void price(const Node& node, ops::Meter& meter) const;

  /// The plane that has the memory.
  [[nodiscard]] PlaneId stored(PlaneId plane) const { return planes[plane].view ? planes[plane].view->of : plane; }
};

}  // namespace pixlane::core
