// What an output's name stands for.
#pragma once

#include <filesystem>
#include <optional>

namespace pixlane::core {

struct LinkEnd {
  /// It is no symbolic link, unless it names a descriptor; and it need not exist.
  std::filesystem::path path;
  bool names_descriptor = false;  ///< As `/dev/stdout` and `/proc/7/fd/3` do.
  std::optional<int> own_descriptor{};
};

/// Follows symbolic links as `open` would to create a file.
LinkEnd follow_links(const std::filesystem::path& path);

}  // namespace pixlane::core
