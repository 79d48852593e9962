// The stages that a message advises for turning one format into another. Each works on the format that it is given.
#pragma once

#include <fmt/core.h>

#include <string>

#include "pixlane/format.hpp"

namespace pixlane::core {

/// Whether colour stages can tell what the channels are.
constexpr bool has_colors(Format format) { return !format.is_bands() || format.rgb_first; }

inline std::string stages_to_gray(Format format) { return has_colors(format) ? "gray" : "channel(0)"; }

inline std::string stages_to_rgb(Format format) {
  return format.is_bands() && format.bands < 3 ? "channel(0) | color(rgb)" : "color(rgb)";
}

/// Stages that make another sample type, and what their user must know.
struct Conversion {
  std::string stages;
  std::string caveat;  ///< Empty, or the end of a message, from a semicolon on.
};

/// No message has seen the samples, so where a plain `convert` could clip them, it says so.
inline Conversion conversion_between(SampleType from, SampleType to) {
  if (from == SampleType::i16 && to == SampleType::u16) return {"convert(u16, scale=1, offset=32768)", ""};
  const std::string plain = fmt::format("convert({})", to_string(to));
  if (from == SampleType::u8 || from == SampleType::u16 || to == SampleType::f32) return {plain, ""};
  return {plain, fmt::format("; {} is for samples from 0 to {} and clips the rest, so give others a scale, as in "
                             "convert({}, scale=1)",
                             plain, full_scale(from), to_string(to))};
}

/// Joins the stages that are not empty.
inline std::string chain_of(std::initializer_list<std::string> stages) {
  std::string chain;
  for (const std::string& stage : stages) chain += chain.empty() || stage.empty() ? stage : " | " + stage;
  return chain;
}

/// What must come first if any stage but `convert` is to read the format.
inline std::string stages_to_computable(Format format) { return format.type == SampleType::f16 ? "convert(f32)" : ""; }

}  // namespace pixlane::core
