// One point of the map: a pipeline on an image, what it asks of any machine, and the short text for many of them.
#pragma once

#include <istream>
#include <string>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::bench::map {

/// In its text, `random(N)` or `random(WxH)` stands for a dense kernel, and `other` for a second image like the first.
struct Case {
  /// Throws `Error` if the pipeline does not suit the image.
  Case(const ImageSpec& its_input, const std::string& its_text);
  Case(const ImageSpec& its_input, std::string its_text, Pipeline its_pipeline);

  [[nodiscard]] std::string name() const;
  /// Whether it differs from `smaller` only by having the next larger window or tile.
  [[nodiscard]] bool follows(const Case& smaller) const;

  ImageSpec input;
  std::string text;
  Pipeline pipeline;
  std::vector<NamedSpec> with;
  ImageSpec output;
  double bytes = 0;  ///< Read and written.
  double multiply_adds = 0;
  bool refuses_noise = false;  ///< Its labels could be negative.
  int side = 0;                ///< Of its largest window or tile; 0 if it has none.
  int passes = 0;              ///< Stencils, one after another.
};

/// Reads lines of `FORMAT [WxH] PIPELINE`, with `#` for comments. `{a,b}` anywhere in a line gives a case for each, and
/// `{3..9}` gives 3, 5, 7 and 9. A case that makes no sense is reported, and left out.
std::vector<Case> read_cases(std::istream& lines, int width, int height);

}  // namespace pixlane::bench::map
