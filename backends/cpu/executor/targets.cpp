// Finds what this processor is, and which instruction sets it runs.
#include "backends/cpu/executor/targets.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "backends/cpu/executor/backend.hpp"
#include "pixlane/error.hpp"
#include "support/words.hpp"

namespace pixlane::cpu {
namespace {

constexpr std::array<std::string_view, 4> names{"avx512", "avx2", "neon", "portable"};

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed processor";
}

}  // namespace

std::vector<std::string> supported_targets() {
  static const std::int64_t supported = hwy::SupportedTargets() & HWY_TARGETS;
  constexpr std::array<std::int64_t, 3> bits{HWY_AVX3, HWY_AVX2, HWY_NEON};
  std::vector<std::string> found;
  for (std::size_t i = 0; i < bits.size(); ++i) {
    if ((supported & bits[i]) != 0) found.emplace_back(names[i]);
  }
  found.emplace_back(names.back());
  return found;
}

Target choose_target(std::string_view name) {
  const std::vector<std::string> supported = supported_targets();
  const std::string wanted = name.empty() ? supported[0] : core::lowercase(name);
  if (std::ranges::count(supported, wanted) == 0) {
    throw BackendError(fmt::format("this processor has no SIMD target '{}'; use {}", name, core::one_of(supported)));
  }
  return static_cast<Target>(std::ranges::find(names, wanted) - names.begin());
}

void describe(Devices& devices) {
  devices.cpu_name = processor_name();
  devices.threads = core::Workers::processors();
  devices.simd_targets = supported_targets();
}

}  // namespace pixlane::cpu
