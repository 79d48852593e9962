// The operations on masks and labels. A mask is a plane of u8, set where it is not 0. Labels are i32: see integers.hpp.
#pragma once

#include "api/ops/color.hpp"
#include "api/ops/gather.hpp"
#include "api/ops/integers.hpp"

namespace pixlane::ops {

/// An operation that makes one plane from all of its inputs.
template <Effort Price, int Launches>
struct OnWholeImage {
  static constexpr Reads reads() { return Reads::everything; }
  static constexpr bool mixes_planes() { return true; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Price, meter.source_samples());
    meter.add_kernels(Launches);
  }
};

/// The connected sets of a mask.
struct Sets : OnWholeImage<Effort::connected, 6> {
  /// All but `labels` give a mask. For those, each set has a *weight*: its area if it is `large`, and otherwise a
  /// number that is 0 unless the set touches the image's edge.
  enum class Result : u8 {
    labels,  ///< From 1, in the order of each set's first pixel.
    large,   ///< The sets of at least `least_weight`.
    inner,   ///< Those that do not touch the edge.
    filled,  ///< Here the sets are those of the background, and the result is all but the ones that touch the edge.
  };

  Result result;
  bool diagonal;  ///< Whether pixels that share only a corner are connected.
  u32 least_weight = 1;

  /// Whether the pixels of a set are marked. For `filled`, the result is the opposite.
  [[nodiscard]] PIXLANE_FUNCTION bool marks(u32 weight) const {
    return (weight >= least_weight) != (result == Result::inner);
  }
};

/// From a mask to the Euclidean distance to its nearest 0.
struct Distance : OnWholeImage<Effort::distant, 4> {
  /// No distance along a column is this long.
  static constexpr int none = 1 << 29;

  /// Rounding the square first would change the result.
  static PIXLANE_FUNCTION float root_of(u64 square) {
    return static_cast<float>(double_root(static_cast<double>(square)));
  }
};

/// From heights of any type, markers and perhaps a mask to labels: see api/objects/flood.hpp.
struct Watershed : OnWholeImage<Effort::flooded, 60> {
  bool diagonal;
};

/// From labels and up to four planes of intensities to a table of objects: see api/objects/census.hpp. The size of its
/// result says how many objects it has room for.
struct Census : OnWholeImage<Effort::surveyed, 6> {
  int color_code;  ///< For the table's head.
};

/// Copies labels, and makes the run fail if one is negative.
struct LabelCheck {
  enum class Reader : u8 { regions, watershed, overlay };
  Reader reader;

  static constexpr Reads reads() { return Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION Area footprint(const Area& rect) { return rect; }
  static PIXLANE_FUNCTION void price(Meter& meter) {
    meter.add(Effort::moved, meter.bytes());
    meter.add_kernels(1);
  }
};

/// Red, green and blue from 0 to 1 for a label. What is full scale in an integer type is a mask, and is red.
struct LabelColor : OnFloats<1, Effort::hue> {
  static constexpr const char* name = "LabelColor";
  static constexpr int outputs = 3;

  PIXLANE_FUNCTION void operator()(const float* in, float* out) const {
    const u32 label = bits_of(in[0]);
    const u32 is_label = label == highest<u8> || label == highest<i16> || label == highest<u16> ? 0 : 1;
    // Steps of the golden ratio keep the hues of close labels far apart.
    const auto turn = static_cast<int>(label * is_label * 0x9E3779B9U >> 8);
    const auto shade = static_cast<int>(label * is_label & 3);
    const float hsv[] = {static_cast<float>(turn) * 0x1p-24F, 1 - 0.3F * static_cast<float>(shade >> 1),
                         1 - 0.2F * static_cast<float>(shade & 1)};
    HsvToRgb{}(hsv, out);
  }
};

}  // namespace pixlane::ops
