// Passing on who may use a file to the one that replaces it.
#pragma once

#include <filesystem>

namespace pixlane::core {

/// Gives an open file the owner, group, permissions, ACL and extended attributes of another. Returns whether it could.
bool copy_access(const std::filesystem::path& from, int to);

}  // namespace pixlane::core
