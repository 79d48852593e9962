// The kinds of picture that the main job is timed on.
#pragma once

#include <array>
#include <string>

#include "pixlane/pixlane.hpp"

namespace pixlane::bench {

inline constexpr std::array contents{"noise", "flat", "photo"};
inline constexpr std::array tile_sizes{32, 16, 20, 64, 100};

/// An `rgb8` or `rgb8p` image that stays until another is asked for. The photograph is `photos/sunset.jpg` in
/// `PIXLANE_TEST_IMAGES`, repeated; without it this throws `FileError`.
const Image& picture(const std::string& content, const ImageSpec& spec, Memory memory);

/// The main job's input: three planar images of 8000x8000, as the three parts of one that is three times as tall.
std::array<ImageView, 3> three_pictures(const std::string& content, Memory memory);

}  // namespace pixlane::bench
