// Compiled kernels kept on disk, for each user. The cache only saves time, so no failure of it is an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::gpu {

/// FNV-1a. It guards against accidents, not against an attacker who can write to the user's own files.
std::uint64_t checksum(std::string_view bytes);

class DiskCache {
 public:
  /// `PIXLANE_CACHE_DIR`, or `pixlane` in `XDG_CACHE_HOME` or `~/.cache`; then `kernels`.
  static DiskCache of_user();

  /// An empty path keeps nothing. Past `most_bytes`, the entries that were used longest ago are deleted.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t most_bytes = std::uintmax_t{256} << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// Nothing if the entry is missing, is damaged or belongs to another key.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void keep(const std::string& key, const std::string& value) const;

 private:
  [[nodiscard]] std::filesystem::path file_for(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace pixlane::gpu
