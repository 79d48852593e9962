// Where the tests and the benchmarks find the public test images.
#pragma once

#include <cstdlib>
#include <filesystem>

namespace pixlane::apps {

/// `PIXLANE_TEST_IMAGES`, or `../shared/images`. It may not be there.
inline std::filesystem::path public_images() {
  const char* chosen = std::getenv("PIXLANE_TEST_IMAGES");
  return std::filesystem::absolute(chosen != nullptr ? chosen : "../shared/images");
}

}  // namespace pixlane::apps
