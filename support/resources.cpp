// The processors and the memory that this process may use, from the kernel's tables.
#include "support/resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <thread>

#include "support/arithmetic.hpp"

namespace pixlane::core {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t unlimited = UINT64_MAX;

// The number after `key` in one of the kernel's tables, or the file's first if there is no key. The kernel writes the
// lack of a limit as `max` or as -1.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::int64_t value = 0;
  return file >> value && value >= 0 ? std::optional<std::uint64_t>(value) : std::nullopt;
}

// The least of `limit_of(folder, unified)` over this process's control groups and those that hold them.
template <class LimitOf>
std::uint64_t least_in_groups(const fs::path& root, std::string_view controller, const LimitOf& limit_of) {
  std::uint64_t least = unlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  for (std::string path; std::getline(std::getline(std::getline(groups, number, ':'), controllers, ':'), path);) {
    const bool unified = controllers.empty();
    if (!unified && fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) == std::string::npos)
      continue;
    const fs::path top = root / "sys/fs/cgroup" / (unified ? "" : controller);
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      least = std::min(least, limit_of(top / group, unified));
      if (group.empty()) break;
    }
  }
  return least;
}

std::uint64_t room_under(std::uint64_t limit, std::uint64_t used) { return limit - std::min(limit, used); }

// Cached files count against a control group, but give way.
std::uint64_t room_in_group(const fs::path& group, bool unified) {
  const std::optional<std::uint64_t> limit = number_in(group / (unified ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit) return unlimited;
  return room_under(*limit, number_in(group / "memory.stat", unified ? "anon" : "total_rss").value_or(0));
}

// A group may run for `quota` microseconds in each `period`.
std::uint64_t processors_in_group(const fs::path& group, bool unified) {
  const std::optional<std::uint64_t> quota = number_in(group / (unified ? "cpu.max" : "cpu.cfs_quota_us"));
  if (!quota) return unlimited;
  const std::optional<std::uint64_t> period =
      unified ? number_in(group / "cpu.max", std::to_string(*quota)) : number_in(group / "cpu.cfs_period_us");
  return period > 0U ? divide_up(*quota, *period) : unlimited;
}

}  // namespace

int available_processors(const fs::path& root) {
  cpu_set_t allowed;
  const std::uint64_t count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return std::max(static_cast<int>(std::min(count, least_in_groups(root, "cpu", processors_in_group))), 1);
}

std::uint64_t available_bytes(const fs::path& root) {
  const std::uint64_t page = sysconf(_SC_PAGESIZE);
  const std::optional<std::uint64_t> free_kilobytes = number_in(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t room = free_kilobytes ? *free_kilobytes * 1024 : sysconf(_SC_PHYS_PAGES) * page;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    room = std::min(room, room_under(limit.rlim_cur, number_in(root / "proc/self/statm").value_or(0) * page));
  return std::min(room, least_in_groups(root, "memory", room_in_group));
}

}  // namespace pixlane::core
