// Resampling as a node, and its weights on the host.
#include "api/program/resampling.hpp"

#include <algorithm>
#include <numbers>

namespace pixlane::core {
namespace {

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double lanczos(double offset) {
  const double x = std::abs(offset);
  return offset >= -3 && offset < 3 ? sinc(x) * sinc(x / 3) : 0;
}

}  // namespace

void add_weights(const ResampleAxis& axis, int index, std::vector<double>& weights) {
  const Taps own = axis.taps(index);
  const auto curve = [&](double offset) {
    return axis.filter == ResampleAxis::Filter::lanczos ? lanczos(offset) : axis.polynomial(offset);
  };
  const double sum = axis.weigh(index, own, curve, [&](double weight) { weights.push_back(weight); });
  std::for_each(weights.end() - own.count, weights.end(), [sum](double& weight) { weight /= sum; });
}

void Resample::price(ops::Meter& meter) const {
  const double first_pass = meter.planes * meter.result.width * meter.source.height;
  meter.add(ops::Effort::resampled, first_pass + meter.samples());
  meter.add(ops::Effort::resample_tap, first_pass * across.most_taps() + meter.samples() * down.most_taps());
  meter.add_kernels(2);
}

// Up to six taps of eight bytes for each row or column, on whichever side has more.
std::size_t Resample::weight_bytes() const {
  constexpr std::size_t for_a_line = 48;
  return for_a_line * std::max(across.from, across.to) + for_a_line * std::max(down.from, down.to);
}

ops::Area Resample::footprint(const ops::Area& rect) const {
  return {across.taps(rect.left).first, down.taps(rect.top).first, across.taps(rect.right - 1).end(),
          down.taps(rect.bottom - 1).end()};
}

}  // namespace pixlane::core
