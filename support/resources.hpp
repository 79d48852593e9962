// The processors and the memory that this process may use, within its container.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace pixlane::core {

/// Those that it may run on, but no more than its control group's quota of time would keep busy.
/// Tests give another `root` for /proc and /sys.
int available_processors(const std::filesystem::path& root = "/");

/// The bytes that it can still take, within its control group and its resource limits.
std::uint64_t available_bytes(const std::filesystem::path& root = "/");

/// Throws `Failure`, naming `what`, unless that much memory is available.
template <class Failure>
void require_memory(std::uint64_t bytes, std::string_view what) {
  // Smaller allocations are not worth a look at the system's files.
  constexpr std::uint64_t small_bytes = std::uint64_t{16} << 20;
  if (bytes <= small_bytes) return;
  if (const std::uint64_t room = available_bytes(); bytes > room)
    throw Failure(fmt::format("{} needs {} MiB of memory, and {} MiB are available", what, bytes >> 20, room >> 20));
}

}  // namespace pixlane::core
