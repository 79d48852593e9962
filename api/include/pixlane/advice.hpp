// Pipeline text for turning one format into another, as error messages advise it. Each works on the format it is given.
#pragma once

#include <initializer_list>
#include <string>

#include "pixlane/format.hpp"

namespace PIXLANE_PUBLIC pixlane {
namespace PIXLANE_PUBLIC advice {

/// Whether colour stages can tell what the channels are.
constexpr bool has_colors(Format format) { return !format.is_bands() || format.rgb_first; }

std::string stages_to_gray(Format format);
std::string stages_to_rgb(Format format);
/// What must come first if any stage but `convert` is to read the format; usually nothing.
std::string stages_to_computable(Format format);

/// Stages that make another sample type, and what their user must know.
struct Conversion {
  std::string stages;
  std::string caveat;  ///< Empty, or the end of a message, from a semicolon on.
};
Conversion conversion_between(SampleType from, SampleType to);

/// Joins the stages that are not empty.
std::string chain_of(std::initializer_list<std::string> stages);

}  // namespace PIXLANE_PUBLIC advice
}  // namespace PIXLANE_PUBLIC pixlane
