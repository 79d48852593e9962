// Reading and writing small files of text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pixlane::core {

/// It stops once it has more than `most` bytes, so that a device or a huge file costs nothing. Throws `Error` with
/// only the reason.
std::string read_text(const std::string& path, std::size_t most);

/// Whole or not at all. Throws `FileError`.
void write_text(const std::string& path, std::string_view text);

}  // namespace pixlane::core
