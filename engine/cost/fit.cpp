// Fits the logarithms of the costs, which keeps them positive, by damped Gauss-Newton steps.
#include "engine/cost/fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cmath>

namespace pixlane::engine {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr auto unknowns = static_cast<Eigen::Index>(Costs::size);

Costs scaled_defaults(const VectorXd& logarithms) {
  Costs costs;
  for (Eigen::Index i = 0; i < unknowns; ++i) costs.values[i] *= std::exp(logarithms[i]);
  return costs;
}

// Each is the logarithm of a ratio, but grows only as its root when large: a sample may have met a stall.
VectorXd residuals(const VectorXd& logarithms, std::span<const Sample> samples, int threads) {
  constexpr double usual = 0.2;
  const Costs costs = scaled_defaults(logarithms);
  VectorXd all(samples.size());
  for (Eigen::Index i = 0; i < all.size(); ++i) {
    const double error = std::log(samples[i].predicted_ms(costs, threads) / samples[i].milliseconds);
    all[i] = error / std::sqrt(std::hypot(1, error / usual));
  }
  return all;
}

// The penalty, as a quadratic form, for leaving the defaults.
MatrixXd prior() {
  constexpr double alone = 0.002;
  constexpr double apart = 0.006;
  constexpr auto efforts = static_cast<Eigen::Index>(effort_count);
  MatrixXd penalty = MatrixXd::Identity(unknowns, unknowns) * (alone + apart);
  for (auto first = static_cast<Eigen::Index>(Costs::first_effort); first < unknowns; first += efforts)
    penalty.block(first, first, efforts, efforts).array() -= (apart + 0.9 * alone) / efforts;
  return penalty;
}

}  // namespace

Costs fit(std::span<const Sample> samples, int threads) {
  constexpr int most_steps = 60;
  constexpr double nudge = 1e-4;
  const MatrixXd penalty = prior();
  const auto badness = [&](const VectorXd& x) {
    return residuals(x, samples, threads).squaredNorm() + x.dot(penalty * x);
  };
  VectorXd x = VectorXd::Zero(unknowns);
  double damping = 1;
  for (int step = 0; step < most_steps; ++step) {
    const VectorXd errors = residuals(x, samples, threads);
    MatrixXd slopes(errors.size(), unknowns);
    for (Eigen::Index i = 0; i < unknowns; ++i)
      slopes.col(i) = (residuals(x + nudge * VectorXd::Unit(unknowns, i), samples, threads) - errors) / nudge;
    const MatrixXd curvature = slopes.transpose() * slopes + penalty + damping * MatrixXd::Identity(unknowns, unknowns);
    const VectorXd tried = x - curvature.llt().solve(slopes.transpose() * errors + penalty * x);
    const double gain = 1 - badness(tried) / badness(x);
    damping *= gain > 0 ? 0.3 : 5;
    if (gain > 0) x = tried;
    if (gain > 0 && gain < 1e-4) break;
  }
  return scaled_defaults(x);
}

}  // namespace pixlane::engine
