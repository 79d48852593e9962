// JPEGs of every kind, and their pixels, from libjpeg-turbo alone.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "pixlane/image.hpp"
#include "tests/helpers/samples.hpp"

namespace pixlane::test {

using FileBytes = std::vector<std::byte>;

struct JpegRecipe {
  enum class Content : std::uint8_t { terrain, noise, flat, half_flat };
  enum class Colors : std::uint8_t { ycbcr, gray, rgb, cmyk };
  enum class Scans : std::uint8_t { one, one_a_component, progressive, arithmetic };

  int width = 64;
  int height = 48;
  Content content = Content::terrain;
  Colors colors = Colors::ycbcr;
  std::array<int, 4> sampling{2, 2, 1, 1};  ///< Across and down for the first component, and for the others.
  int quality = 90;
  bool is_optimised = false;
  bool has_wide_quantisers = false;  ///< Whether they may exceed 255.
  int restart_mcus = 0;
  Scans scans = Scans::one;
  int orientation = 1;
  std::uint64_t seed = 1;

  /// A sequential one, with sides of up to `longest`.
  static JpegRecipe draw(Random& random, int longest);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] FileBytes encode() const;
};

/// A sound file of one or three components, turned as `orientation` says.
Image libjpeg_pixels(const FileBytes& file, int orientation = 1, int shrink = 1);

/// One that starts and ends anywhere.
Rect random_part(Random& random, const ImageSpec& spec);

/// Cut short, or with a few bits flipped.
FileBytes damaged(FileBytes file, Random& random);

}  // namespace pixlane::test
