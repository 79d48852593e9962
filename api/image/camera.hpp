// The samples of camera frames.
#pragma once

#include "pixlane/format.hpp"

namespace pixlane::core {

/// With so many bits, where the model leaves a choice.
constexpr Format camera_format(ColorModel color, int bits) {
  Format format{color};
  if (format.has_chroma_planes() && bits > 8) format.depth = static_cast<std::uint8_t>(bits);
  if (format.depth > 0 || color == ColorModel::p010) format.type = SampleType::u16;
  return format;
}

/// A code is a sample as video's standards count it: from 0 to this.
constexpr int top_code(Format format) { return (1 << format.bits()) - 1; }
/// What is stored for a code of 1.
constexpr int code_step(Format format) { return format.color == ColorModel::p010 ? 64 : 1; }
/// The code that stands for one of 8 bits.
constexpr int deepened(int code, Format format) { return code << (format.bits() - 8); }

}  // namespace pixlane::core
