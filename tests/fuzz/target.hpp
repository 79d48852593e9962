// What every fuzz target shares. Refusing an input with `pixlane::Error` is right; any other failure is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "pixlane/error.hpp"

namespace pixlane::fuzz {

/// Each target defines this.
void try_input(std::string_view bytes);

inline void expect(bool holds) {
  if (!holds) std::abort();
}

}  // namespace pixlane::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name. A program includes this header once.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    pixlane::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  } catch (const pixlane::Error&) {
    return 0;
  }
  return 0;
}
