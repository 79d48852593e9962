// Resampling: which samples each result takes along an axis, and with what weights.
#include "api/program/resampling.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "support/arithmetic.hpp"

namespace pixlane::core {
namespace {

using Filter = ResampleAxis::Filter;

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

// Equalling Pillow byte for byte takes the same roundings, so the order of these operations matters.
double kernel(Filter filter, double offset) {
  const double x = std::abs(offset);
  if (filter == Filter::linear) return std::max(1 - x, 0.0);
  if (filter == Filter::lanczos) return offset >= -3 && offset < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

double scale_of(const ResampleAxis& axis) { return static_cast<double>(axis.from) / axis.to; }

double widening(const ResampleAxis& axis) { return axis.antialias ? std::max(scale_of(axis), 1.0) : 1; }

double support(const ResampleAxis& axis) {
  return (axis.filter == Filter::linear ? 1 : axis.filter == Filter::cubic ? 2 : 3) * widening(axis);
}

// Twice the centre of a tile, the last of which may be cut short.
std::int64_t doubled_centre(const ResampleAxis& axis, std::int64_t tile) {
  return tile * axis.tile + std::min<std::int64_t>((tile + 1) * axis.tile, axis.to);
}

}  // namespace

Taps ResampleAxis::taps(int index) const {
  if (from == to) return {index, 1};
  if (filter == Filter::area) {
    const auto first = static_cast<int>(std::int64_t{index} * from / to);
    return {first, static_cast<int>(divide_up((std::int64_t{index} + 1) * from, to)) - first};
  }
  if (filter == Filter::centres) {
    const int own = index / tile;
    const std::int64_t offset = 2 * std::int64_t{index} + 1 - doubled_centre(*this, own);
    const int first = offset < 0 ? std::max(own - 1, 0) : own;
    return {first, (offset > 0 ? std::min(own + 1, from - 1) : own) + 1 - first};
  }
  const double centre = (index + 0.5) * scale_of(*this);
  const auto bound = [&](double side) { return static_cast<int>(std::clamp(centre + side + 0.5, 0.0, 1.0 * from)); };
  return {bound(-support(*this)), bound(support(*this)) - bound(-support(*this))};
}

int ResampleAxis::most_taps() const {
  if (from == to) return 1;
  if (filter == Filter::centres) return 2;
  if (filter == Filter::area) return from % to == 0 ? from / to : std::min(from / to + 2, from);
  return static_cast<int>(std::min<double>(2 * support(*this) + 1.001, from));
}

void ResampleAxis::add_weights(int index, std::vector<double>& weights) const {
  const Taps own = taps(index);
  if (own.count == 1) {
    weights.push_back(total());
  } else if (filter == Filter::area) {
    for (std::int64_t tap = own.first; tap < own.end(); ++tap) {
      const std::int64_t covered =
          std::min((tap + 1) * to, (std::int64_t{index} + 1) * from) - std::max(tap * to, std::int64_t{index} * from);
      const std::int64_t whole = covered / std::gcd(from, to);
      weights.push_back(static_cast<double>(whole) * (total() / whole_total()));
    }
  } else if (filter == Filter::centres) {
    const std::int64_t start = doubled_centre(*this, own.first);
    const double share = static_cast<double>(2 * std::int64_t{index} + 1 - start) /
                         static_cast<double>(doubled_centre(*this, own.first + 1) - start);
    weights.insert(weights.end(), {1 - share, share});
  } else {
    const double centre = (index + 0.5) * scale_of(*this);
    const double inverse = 1 / widening(*this);
    double sum = 0;
    for (int tap = own.first; tap < own.end(); ++tap)
      sum += weights.emplace_back(kernel(filter, (tap - centre + 0.5) * inverse));
    std::for_each(weights.end() - own.count, weights.end(), [sum](double& weight) { weight /= sum; });
  }
}

int ResampleAxis::whole_total() const { return from / std::gcd(from, to); }

double ResampleAxis::total() const {
  if (filter != Filter::area) return 1;
  return static_cast<double>(whole_total()) / std::bit_ceil(static_cast<unsigned>(whole_total()));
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
