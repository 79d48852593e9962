// How large an image may be, and how much memory there is.
#include "io/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "io/errors.hpp"
#include "pixlane/io.hpp"

namespace pixlane {
namespace {

namespace fs = std::filesystem;

// Smaller allocations are not worth a look at the system's files.
constexpr std::uint64_t small_bytes = std::uint64_t{16} << 20;

// The number after `key` in one of the kernel's tables, or the file's first if there is no key.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::uint64_t value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

std::uint64_t room_under(std::uint64_t limit, std::uint64_t used) { return limit - std::min(limit, used); }

// Cached files count against a control group, but give way.
std::uint64_t room_in_group(const fs::path& group, const char* limit_file, const char* used_key) {
  const std::optional<std::uint64_t> limit = number_in(group / limit_file);
  return limit ? room_under(*limit, number_in(group / "memory.stat", used_key).value_or(0)) : UINT64_MAX;
}

std::uint64_t room_in_control_groups() {
  const fs::path root = "/sys/fs/cgroup";
  std::uint64_t room = UINT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (fs::path group = fs::path(line.substr(line.rfind(':') + 1)).relative_path();; group = group.parent_path()) {
      room = std::min(room, unified ? room_in_group(root / group, "memory.max", "anon")
                                    : room_in_group(root / "memory" / group, "memory.limit_in_bytes", "total_rss"));
      if (group.empty()) break;
    }
  }
  return room;
}

}  // namespace

std::uint64_t io::available_memory() {
  const std::uint64_t page = sysconf(_SC_PAGESIZE);
  const std::optional<std::uint64_t> free_kilobytes = number_in("/proc/meminfo", "MemAvailable:");
  std::uint64_t room = free_kilobytes ? *free_kilobytes * 1024 : sysconf(_SC_PHYS_PAGES) * page;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    room = std::min(room, room_under(limit.rlim_cur, number_in("/proc/self/statm").value_or(0) * page));
  return std::min(room, room_in_control_groups());
}

namespace codecs {

ImageSpec checked_spec(std::uint64_t width, std::uint64_t height, Format format) {
  if (std::min(width, height) < 1 || std::max(width, height) > max_side)
    throw FileError(fmt::format("it claims a size of {}x{}; each side must be from 1 to {}", width, height, max_side));
  return {static_cast<int>(width), static_cast<int>(height), format};
}

void require_pixels(const ImageSpec& spec, std::optional<std::uint64_t> max_pixels) {
  const std::uint64_t pixels = static_cast<std::uint64_t>(spec.width) * spec.height;
  if (pixels > max_pixels.value_or(default_max_pixels)) {
    throw FileError(fmt::format("its {}x{} pixels are more than the limit of {}; --max-pixels raises that", spec.width,
                                spec.height, max_pixels.value_or(default_max_pixels)));
  }
}

void require_memory(std::uint64_t bytes, std::string_view what) {
  if (bytes <= small_bytes) return;
  if (const std::uint64_t room = available_memory(); bytes > room)
    throw FileError(fmt::format("{} needs {} MiB of memory, and {} MiB are available", what, bytes >> 20, room >> 20));
}

void require_plausible(std::uint64_t bytes, std::uint64_t file_bytes) {
  // A blank fax page at 600 dpi, about the most compressible file that people have, grows 35,000-fold.
  constexpr std::uint64_t most_growth = std::uint64_t{1} << 17;
  if (bytes > small_bytes && bytes / most_growth > file_bytes) {
    throw FileError(fmt::format("its {} bytes claim to hold {} MiB of pixels; if that is so, give --max-pixels",
                                file_bytes, bytes >> 20));
  }
}

}  // namespace codecs
}  // namespace pixlane
