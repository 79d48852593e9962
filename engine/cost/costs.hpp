// The prices of the cost model: a profile's figures, in a form that is quick to use.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "engine/cost/work.hpp"
#include "pixlane/profile.hpp"

namespace pixlane::engine {

/// Costs are in nanoseconds, and the times of calls in milliseconds.
constexpr double ns_a_ms = 1e6;

/// In nanoseconds, unless it is a ratio. costs.cpp says what each is for.
enum class Cost : std::uint8_t {
  cpu_call,
  cpu_pass,
  cpu_wake,
  cpu_scaling,
  cpu_tail,
  cpu_halo,
  cpu_byte,
  cpu_shared_byte,
  cpu_file,
  cpu_file_sample,
  cpu_jpeg_byte,
  cpu_progressive_byte,
  cpu_jpeg_sample,
  gpu_start,
  gpu_open,
  gpu_prepare,
  gpu_compile,
  gpu_call,
  gpu_launch,
  gpu_byte,
  bus_call,
  bus_band,
  bus_up,
  bus_down,
  bus_duplex,
  copy_pin,
  copy_wake,
  copy_byte,
  copy_up,
  copy_down,
  copy_contention,
  hybrid_call,
  hybrid_pinned,
  hybrid_pageable,
  hybrid_files,
  jpeg_call,
  jpeg_file,
  jpeg_staged_byte,
  jpeg_byte,
  jpeg_sample,
  count,
};

/// What can do an `Effort`: one CPU thread, or the whole GPU with either kind of kernel.
enum class Doer : std::uint8_t { thread, compiled, prebuilt };

class Costs {
 public:
  static constexpr auto first_effort = static_cast<std::size_t>(Cost::count);
  static constexpr std::size_t doers = 3;
  static constexpr std::size_t size = first_effort + doers * effort_count;

  /// The defaults.
  Costs();
  explicit Costs(const Profile& profile);

  [[nodiscard]] double operator[](Cost cost) const { return values[static_cast<std::size_t>(cost)]; }
  [[nodiscard]] double& operator[](Cost cost) { return values[static_cast<std::size_t>(cost)]; }
  /// The time of all the efforts of a pass.
  [[nodiscard]] double of(const Pass& pass, Doer doer) const;

  /// As profiles spell it. Saved profiles depend on these names, and on what each means.
  static std::string name(std::size_t index);
  /// Whether a machine without a GPU can measure it.
  static bool is_for_cpu(std::size_t index);

  std::array<double, size> values{};
};

}  // namespace pixlane::engine
