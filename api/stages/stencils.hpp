// What stencil stages share: windows, Gaussian weights and iterations.
#pragma once

#include <vector>

#include "api/stages/borders.hpp"

namespace pixlane::core {

/// Marks the stage as a stencil, and adds the parameters `border` and `fill`.
StageInfo describe_stencil(StageInfo info);

ParameterInfo iterations_parameter();

/// The window that holds three sigma on each side, and the largest sigma for which that is within the limit.
Size window_for(double sigma);
constexpr int max_sigma = max_window / 6;

/// The weights of a Gaussian along one side, which add up to 1.
std::vector<float> bell(double sigma, int side);

inline Stencil with_variants(Stencil stencil) {
  stencil.has_variants = true;
  return stencil;
}

Planes repeat(const Stencil& stencil, int iterations, Planes image, StageBuilder& builder);

}  // namespace pixlane::core
