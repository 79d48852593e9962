// Transforms of the plane: composing, inverting and fitting them. Eigen stays behind this header.
#pragma once

#include <array>
#include <optional>

#include "api/language/parameters.hpp"

namespace pixlane::core {

constexpr Transform translation(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }
constexpr Transform scaling(double x, double y) { return {x, 0, 0, 0, y, 0, 0, 0, 1}; }

/// Anticlockwise where y points down. Quarter turns are exact.
Transform rotation(double degrees);

/// `first`, then `second`, then `third`.
Transform compose(const Transform& first, const Transform& second, const Transform& third);

double determinant(const Transform& transform);

/// Nothing if it is singular, or so nearly that rounding decides.
std::optional<Transform> inverse(const Transform& transform);

/// The transform that takes each row of `source` nearest to that of `target`, by least squares. Nothing if the points
/// leave it open.
std::optional<Transform> fit(const Matrix& source, const Matrix& target, bool perspective);

}  // namespace pixlane::core
