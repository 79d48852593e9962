// The list of stages, with their parameters and help.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/pipeline.hpp"

namespace PIXLANE_PUBLIC pixlane {

enum class StageKind : std::uint8_t { point, stencil, reduce, geometry, objects, stack };

/// `table` has as many rows as its stage says, and `objects` is a table with as many as the image has objects.
enum class ResultKind : std::uint8_t { image, table, objects };

enum class ParameterKind : std::uint8_t {
  integer,     ///< A whole number.
  number,      ///< Any finite number.
  numbers,     ///< One number, or a list with one for each channel.
  levels,      ///< As `numbers`, in sample units or as percentages of full scale.
  word,        ///< One of `ParameterInfo::words`.
  window,      ///< An odd number, or `[width, height]`.
  matrix,      ///< A list of equally long rows of numbers; a flat list is one row.
  operand,     ///< As `levels`, or an image.
  image,       ///< The name of an image.
  level,       ///< One number, in sample units or as a percentage of full scale.
  expression,  ///< That of `formula`. In C++ it is a string.
};

struct ParameterInfo {
  std::string name;
  ParameterKind kind = ParameterKind::number;
  std::string help;
  Value default_value{};  ///< Unset where the parameter is required, or where `help` says how it is derived.
  bool required = false;
  bool named_only = false;
  double minimum = -std::numeric_limits<float>::max();
  double maximum = std::numeric_limits<float>::max();
  std::vector<std::string> words{};

  [[nodiscard]] bool takes_image() const { return kind == ParameterKind::operand || kind == ParameterKind::image; }
  /// What it accepts, in words: "a whole number from 1 to 100".
  [[nodiscard]] std::string accepts() const;
};

struct StageInfo {
  std::string name;
  StageKind kind = StageKind::point;
  std::string help;
  std::vector<ParameterInfo> parameters{};
  std::vector<std::string> examples{};  ///< Whole pipelines. The tests run each one on every backend.
  ResultKind result = ResultKind::image;

  /// For example `box(size; border=replicate, fill)`. Parameters after the `;` are given by name.
  [[nodiscard]] std::string signature() const;
};

/// Every stage, in the order of the manual.
std::span<const StageInfo> stages();

/// One stage; throws `PipelineError` with the nearest name if there is none.
const StageInfo& find_stage(std::string_view name);

/// What a stage does to the grid of pixels. It decides what becomes of a resolution or a pixel's aspect.
enum class GridEffect : std::uint8_t {
  none,           ///< The result has its input's grid, wherever in it the samples go.
  reframes,       ///< It cuts pixels off, or adds some.
  transposes,     ///< Rows become columns.
  turns_upright,  ///< By an odd number of quarter turns.
  turns,          ///< By any other angle.
  scales,         ///< Pixels get another size, and keep their shape.
  stretches,      ///< The sides are scaled apart, each to the result's.
  warps,          ///< Nothing simple can be said of a pixel's size.
};

/// One stage on the way from an input to a pipeline's result.
struct Step {
  const StageInfo* stage = nullptr;
  GridEffect effect = GridEffect::none;
  Pipeline before;  ///< What it reads.
  Pipeline after;   ///< What it makes.
};

/// The chain that ends in the result, from its start. The stages that only make its arguments are not in it.
std::vector<Step> steps_of(const Pipeline& pipeline);

/// A pipeline in two: `after` takes the result of `before` as its main input.
struct Halves {
  Pipeline before;
  Pipeline after;
};

/// The pipeline cut after a step of its chain. Nothing if the rest also reads the main input in another way.
std::optional<Halves> cut_after(const Pipeline& pipeline, const Step& step);

/// Whether a stage would work on the planes of a camera frame, as `flip` does on `nv12`.
bool uses_yuv_planes(const Pipeline& pipeline, const ImageSpec& input, std::span<const NamedSpec> with = {});

/// What the last stage of a pipeline with one result gives.
ResultKind result_kind(const Pipeline& pipeline);

std::string_view to_string(StageKind kind);
std::string_view to_string(ParameterKind kind);

}  // namespace PIXLANE_PUBLIC pixlane
