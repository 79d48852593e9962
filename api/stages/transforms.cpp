// Transforms of the plane: composing, inverting and fitting them.
#include "api/stages/transforms.hpp"

// Eigen's vector code fuses and orders its sums by processor. Under a name of its own, this scalar build of it cannot
// be mixed up with another at link time.
#define EIGEN_DONT_VECTORIZE
#define Eigen pixlane_eigen  // NOLINT(readability-identifier-naming)
#include <Eigen/LU>
#include <Eigen/QR>
#include <cmath>
#include <numbers>
#include <utility>

namespace pixlane::core {
namespace {

using Square = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
using Points = Eigen::Matrix<double, Eigen::Dynamic, 2, Eigen::RowMajor>;

Eigen::Map<const Square> square(const Transform& transform) { return Eigen::Map<const Square>(transform.data()); }

Transform flat(const Square& matrix) {
  Transform transform;
  Eigen::Map<Square>(transform.data()) = matrix;
  return transform;
}

// Centres the points and brings them to a spread of about 1, without which the equations are badly conditioned.
Square normalise(Points& points) {
  const Eigen::RowVector2d centre = points.colwise().mean();
  points.rowwise() -= centre;
  const double spread = points.cwiseAbs().maxCoeff();
  const double scale = spread > 0 ? 1 / spread : 1;
  points *= scale;
  return square({scale, 0, -scale * centre.x(), 0, scale, -scale * centre.y(), 0, 0, 1});
}

}  // namespace

Transform rotation(double degrees) {
  int quarters = 0;
  const double rest = std::remquo(degrees, 90, &quarters) * std::numbers::pi / 180;
  double cosine = std::cos(rest);
  double sine = std::sin(rest);
  for (int turn = 0; turn < (quarters & 3); ++turn) sine = std::exchange(cosine, -sine);
  return {cosine, sine, 0, -sine, cosine, 0, 0, 0, 1};
}

Transform compose(const Transform& first, const Transform& second, const Transform& third) {
  return flat(square(third) * (square(second) * square(first)));
}

double determinant(const Transform& transform) { return square(transform).determinant(); }

std::optional<Transform> inverse(const Transform& transform) {
  // The determinant is a sum of six products, and means nothing once it is lost in their rounding.
  const Square sizes = square(transform).cwiseAbs();
  double products = 0;
  for (int i = 0; i < 3; ++i)
    products +=
        sizes(0, i) * (sizes(1, (i + 1) % 3) * sizes(2, (i + 2) % 3) + sizes(1, (i + 2) % 3) * sizes(2, (i + 1) % 3));
  if (!(std::abs(determinant(transform)) > 1e-12 * products)) return std::nullopt;
  const Square inverted = square(transform).inverse();
  return inverted.allFinite() ? std::optional(flat(inverted)) : std::nullopt;
}

std::optional<Transform> fit(const Matrix& source, const Matrix& target, bool perspective) {
  const Eigen::Index count = source.rows;
  Points from = Eigen::Map<const Points>(source.values.data(), count, 2);
  Points to = Eigen::Map<const Points>(target.values.data(), count, 2);
  const Square before = normalise(from);
  const Square after = normalise(to);
  // The unknowns are the entries but for the last, which is 1. An affine transform has only the first six.
  Eigen::MatrixXd equations = Eigen::MatrixXd::Zero(2 * count, perspective ? 8 : 6);
  for (Eigen::Index row = 0; row < 2 * count; ++row) {
    const Eigen::Index axis = row % 2;
    equations.row(row).segment<3>(3 * axis) << from(row / 2, 0), from(row / 2, 1), 1;
    if (perspective) equations.row(row).tail<2>() = -to(row / 2, axis) * from.row(row / 2);
  }
  Eigen::ColPivHouseholderQR<Eigen::MatrixXd> solver(equations);
  constexpr double negligible = 1e-10;
  if (solver.setThreshold(negligible).rank() < equations.cols()) return std::nullopt;
  Transform solution = translation(0, 0);
  Eigen::Map<Eigen::VectorXd>(solution.data(), equations.cols()) =
      solver.solve(Eigen::Map<const Eigen::VectorXd>(to.data(), 2 * count));
  if (std::abs(determinant(solution)) < negligible) return std::nullopt;
  return compose(flat(before), solution, flat(after.inverse()));
}

}  // namespace pixlane::core
