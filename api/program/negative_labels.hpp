// What a backend throws when a `LabelCheck` fails.
#pragma once

#include <fmt/core.h>

#include "api/ops/objects.hpp"
#include "pixlane/error.hpp"

namespace pixlane::core {

[[noreturn]] inline void refuse_negative_label(ops::LabelCheck::Reader reader, int label) {
  using enum ops::LabelCheck::Reader;
  throw ImageError(fmt::format(
      "{}: it is given the label {}, and labels cannot be negative; clamp(0, 2147483647) makes such pixels background",
      reader == regions     ? "regions"
      : reader == watershed ? "watershed"
                            : "overlay",
      label));
}

}  // namespace pixlane::core
