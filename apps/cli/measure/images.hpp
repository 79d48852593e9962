// Generated images, and comparing results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pixlane/pixlane.hpp"

namespace pixlane::apps {

/// Uniform noise over an integer type's whole range, or from 0 to 1.
Image noise(const ImageSpec& spec, std::uint64_t seed);

/// An `rgb8` or `rgb8p` landscape seen from above: coasts, relief at every scale, and grain.
Image terrain(const ImageSpec& spec, std::uint64_t seed);

/// One sample of a host image.
double sample_at(const ImageView& image, int x, int y, int channel);

/// Where two host images differ, in words; nothing if they are the same bit for bit. Any NaN equals any other.
std::optional<std::string> difference(const ImageView& expected, const ImageView& actual);

}  // namespace pixlane::apps
