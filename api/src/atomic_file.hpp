// Writing a file whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

namespace pixlane::core {

/// Has `write` fill a temporary file beside `path`, and then renames it. If anything fails, the temporary file is
/// removed and `path` is as it was. A file that was there passes on its permissions, and a symbolic link is followed.
/// Throws `std::system_error`, or what `write` throws.
void write_atomically(const std::filesystem::path& path, const std::function<void(std::FILE*)>& write);

}  // namespace pixlane::core
