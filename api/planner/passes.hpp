// Cuts a program into passes over its input, none of which needs all of it at once.
//
// A node that folds a whole image as it comes gets a pass of its own. What it measures is then a further input of the
// later passes.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "api/program/program.hpp"

namespace pixlane::core {

struct Measurement {
  std::variant<ops::Count, ops::Moments, ops::Percentiles> reduction;
  std::optional<ops::Derive> derive;  ///< What finishes it, if anything does.
  ImageSpec finished;                 ///< Of each plane that it gives: one for each plane that it reads.
};

struct Pass {
  Program program;  ///< It has one result.
  /// For each of its inputs, a place among those of the whole program followed by the planes of each measurement.
  std::vector<std::size_t> inputs;
  /// If set, the result is the planar image to be measured.
  std::optional<Measurement> measurement{};
};

/// The measurements, each after those that it depends on, and then a pass for each result.
std::vector<Pass> cut_into_passes(Program program);

/// Planes side by side, as an image.
Format planar_format(int planes, SampleType type);

}  // namespace pixlane::core
