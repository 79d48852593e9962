// Running a program on a part of an image: what the part needs, and what keeps a program from it.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/planner/regions.hpp"
#include "engine/context.hpp"

namespace pixlane::engine {

/// The rectangles of the inputs that a rectangle of the result needs. They serve every backend, each of which groups
/// the stages in its own way, and so are the same on a machine with a GPU and on one without.
class InputRegions {
 public:
  InputRegions(const std::shared_ptr<const core::Program>& program, const Context& context);

  /// One for each input, and none empty. They last until the next call.
  std::span<const Rect> of(const Rect& region);

 private:
  std::shared_ptr<const core::Program> program_;
  std::deque<core::Outline> outlines_;  // The regions point into them.
  std::vector<core::Regions> regions_;
  std::vector<Rect> needed_;
};

/// The main input, or as much of it as its first crops keep. It is never empty, and takes next to no time to find.
Rect cropped_part(const core::Program& program);

/// See `Passes::widest_stage`.
std::string widest_stage(const core::Program& program, const Rect& region);

/// See `Plan::whole_image_stage`.
std::string whole_image_stage(const core::Program& program);

}  // namespace pixlane::engine
