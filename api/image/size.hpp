// The size of a plane, a window or a block.
#pragma once

namespace pixlane::core {

struct Size {
  int width = 0;
  int height = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

}  // namespace pixlane::core
