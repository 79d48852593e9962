// The cases whose results a release has pinned. This uses only the public API, so it builds against any release.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pixlane/pixlane.hpp"

namespace pixlane::test {

/// One line of a list: `DIGEST INPUT_SIZE INPUT_FORMAT OTHER_FORMAT SEED PIPELINE`.
struct PinnedCase {
  static PinnedCase parse(const std::string& line);
  [[nodiscard]] std::string line() const;

  /// The digest of what the engine gives today.
  [[nodiscard]] std::uint64_t run(const Engine& engine) const;

  std::uint64_t digest = 0;
  ImageSpec input;
  Format other;  ///< Of the further input `other`, which has the main one's size.
  std::uint64_t seed = 0;
  std::string pipeline;
};

/// FNV-1a over a host image's size, format and samples. A NaN's payload is free, so all NaNs count as one.
std::uint64_t digest_of(const Image& image);

}  // namespace pixlane::test
