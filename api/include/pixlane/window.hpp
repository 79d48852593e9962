// The shape of a window, and what it finds past the edge. Kernels share these, so it includes no system header.
#pragma once

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// What lies past the edge, shown left of `abcd`. Unset means `replicate`, or `constant` if there is a `fill`.
enum class Border : unsigned char {
  replicate,   ///< aaa
  reflect101,  ///< dcb
  symmetric,   ///< cba
  wrap,        ///< bcd
  constant,    ///< `fill`
};

/// The part of its window that an erosion or a dilation looks at.
enum class Shape : unsigned char { rect, cross, disk };

}  // namespace PIXLANE_PUBLIC pixlane
