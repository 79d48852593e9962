// Memory of any kind for more bytes than a row of an image can have.
#pragma once

#include <cstddef>

#include "pixlane/error.hpp"
#include "pixlane/image.hpp"
#include "support/arithmetic.hpp"
#include "support/resources.hpp"

namespace pixlane::engine {

/// Throws `Error`, naming `what`, if the host lacks the memory.
inline Image block_of(std::size_t bytes, Location location, std::string_view what) {
  constexpr int row = 4096;
  if (location.memory != Memory::device) core::require_memory<Error>(bytes, what);
  return Image({row, static_cast<int>(core::divide_up<std::size_t>(bytes, row)), gray8}, location);
}

}  // namespace pixlane::engine
