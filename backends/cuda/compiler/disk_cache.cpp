// Compiled kernels kept on disk. A file holds the checksum of the rest of it, the whole key, and the value.
#include "backends/cuda/compiler/disk_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <system_error>
#include <vector>

#include "support/files/atomic_file.hpp"
#include "support/files/cache_folder.hpp"

namespace pixlane::gpu {
namespace {

constexpr std::size_t checksum_digits = 16;
constexpr std::uintmax_t largest_entry = std::uintmax_t{64} << 20;

std::string in_hex(std::uint64_t value) { return fmt::format("{:016x}", value); }

}  // namespace

std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

DiskCache DiskCache::of_user() { return DiskCache(core::in_cache_folder("kernels")); }

std::filesystem::path DiskCache::file_for(const std::string& key) const {
  return folder_ / (in_hex(checksum(key)) + ".kernel");
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file_for(key), error);
  if (error || size <= checksum_digits + key.size() || size > largest_entry) return std::nullopt;
  std::string content(size, '\0');
  std::ifstream(file_for(key), std::ios::binary).read(content.data(), static_cast<std::streamsize>(size));
  const std::string_view rest = std::string_view(content).substr(checksum_digits);
  if (!content.starts_with(in_hex(checksum(rest))) || !rest.starts_with(key + '\0')) return std::nullopt;
  std::filesystem::last_write_time(file_for(key), std::filesystem::file_time_type::clock::now(), error);
  return std::string(rest.substr(key.size() + 1));
}

// Other processes may be adding and deleting entries meanwhile.
void DiskCache::trim() const {
  struct Entry {
    std::filesystem::file_time_type used;
    std::uintmax_t bytes;
    std::filesystem::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(folder_)) {
    const std::uintmax_t bytes = file.file_size(error);
    if (!error && file.path().extension() == ".kernel") entries.push_back({file.last_write_time(error), bytes, file});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_) std::filesystem::remove(entry.path, error);
  }
}

void DiskCache::keep(const std::string& key, const std::string& value) const {
  if (folder_.empty()) return;
  const std::string rest = key + '\0' + value;
  const std::string content = in_hex(checksum(rest)) + rest;
  try {
    std::filesystem::create_directories(folder_);
    core::write_atomically(file_for(key),
                           [&](std::FILE* file) { std::fwrite(content.data(), 1, content.size(), file); });
    trim();
  } catch (const std::system_error&) {
    return;  // The kernel is compiled again next time.
  }
}

}  // namespace pixlane::gpu
