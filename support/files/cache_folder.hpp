// Where a user's compiled kernels and profile are kept.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <utility>

namespace pixlane::core {

/// `PIXLANE_CACHE_DIR`, or `pixlane` in `XDG_CACHE_HOME` or `~/.cache`; then `name`. Empty if none of them is set.
inline std::filesystem::path in_cache_folder(const char* name) {
  for (const auto& [variable, folder] : {std::pair{"PIXLANE_CACHE_DIR", ""}, std::pair{"XDG_CACHE_HOME", "pixlane"},
                                         std::pair{"HOME", ".cache/pixlane"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::filesystem::path(value) / folder / name;
  }
  return {};
}

}  // namespace pixlane::core
