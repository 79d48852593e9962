// The instruction sets that row kernels are compiled for. Include this before any Highway header.
#pragma once

// Targets without a fused multiply-add would round differently, and the others only add to the build time.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_AVX3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::cpu {

enum class Target : std::uint8_t { avx512, avx2, neon, portable };

/// The names of those that this processor runs, best first.
std::vector<std::string> supported_targets();

/// The best target if `name` is empty. Throws `BackendError` if this processor does not run it.
Target choose_target(std::string_view name);

/// `portable` stands in for a target that the compiler left out.
template <class Function>
Function pick(Target target, std::type_identity_t<Function> avx512, std::type_identity_t<Function> avx2,
              std::type_identity_t<Function> neon, Function portable) {
  const Function wanted = target == Target::avx512 ? avx512
                          : target == Target::avx2 ? avx2
                          : target == Target::neon ? neon
                                                   : nullptr;
  return wanted != nullptr ? wanted : portable;
}

/// The version of a per-target function that was compiled for `target`.
#define PIXLANE_FOR_TARGET(target, function)                                                    \
  pick(target, HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_NEON(function), \
       HWY_CHOOSE_FALLBACK(function))

}  // namespace pixlane::cpu
