// The stages that a message advises for turning one format into another.
#include "pixlane/advice.hpp"

#include <fmt/core.h>

namespace pixlane::advice {

std::string stages_to_gray(Format format) { return has_colors(format) ? "gray" : "channel(0)"; }

std::string stages_to_rgb(Format format) {
  return format.is_bands() && format.bands < 3 ? "channel(0) | color(rgb)" : "color(rgb)";
}

// No message has seen the samples, so where a plain `convert` could clip them, it says so.
Conversion conversion_between(SampleType from, SampleType to) {
  if (from == SampleType::i16 && to == SampleType::u16) return {"convert(u16, scale=1, offset=32768)", ""};
  const std::string plain = fmt::format("convert({})", to_string(to));
  if (from == SampleType::u8 || from == SampleType::u16 || to == SampleType::f32) return {plain, ""};
  if (from == SampleType::i32) return {plain, fmt::format("; {} keeps the values that fit, and clips the rest", plain)};
  return {plain, fmt::format("; {} is for samples from 0 to {} and clips the rest, so give others a scale, as in "
                             "convert({}, scale=1)",
                             plain, full_scale(from), to_string(to))};
}

std::string chain_of(std::initializer_list<std::string> stages) {
  std::string chain;
  for (const std::string& stage : stages) chain += chain.empty() || stage.empty() ? stage : " | " + stage;
  return chain;
}

std::string stages_to_computable(Format format) {
  return format.type == SampleType::f16 || format.type == SampleType::i32 ? "convert(f32)" : "";
}

}  // namespace pixlane::advice
