// The prices of stencils, and asking their filters.
#include "api/program/stencil.hpp"

#include <algorithm>
#include <cmath>

namespace pixlane::core {
namespace {

using ops::Effort;

double area_of(Size window) { return static_cast<double>(window.width) * window.height; }

// How often a fold by doubling meets each sample.
double doublings(Size window) { return std::log2(std::clamp(area_of(window), 2.0, 1024.0)); }

// Whether it outgrows a GPU's registers. A median is priced as if it separated.
bool is_large(Size window, bool separates) { return std::max(window.width, window.height) > (separates ? 33 : 11); }

}  // namespace

void Separable::price(ops::Meter& meter, Size window) {
  meter.add(Effort::weighted, meter.samples());
  meter.add(is_large(window, separates()) ? Effort::large_tap : Effort::tap,
            meter.samples() * (window.width + window.height));
}

void Dense::price(ops::Meter& meter, Size window) const {
  const double taps = area_of(window) - static_cast<double>(std::ranges::count(weights, 0.0F));
  meter.add(Effort::weighted, meter.samples());
  meter.add(is_large(window, separates()) ? Effort::large_tap : Effort::dense_tap, meter.samples() * taps);
}

void Box::price(ops::Meter& meter, Size window) { meter.add(Effort::box, meter.samples() * doublings(window)); }

void Extremum::price(ops::Meter& meter, Size window) const {
  if (separates()) {
    meter.add(Effort::extremum, meter.bytes() * doublings(window));
  } else {
    meter.add(Effort::shaped_tap, meter.bytes() * window.height);
  }
}

void Median::price(ops::Meter& meter, Size window) {
  const int largest_network = meter.reads_bytes() ? 9 : 13;
  if (std::max(window.width, window.height) <= largest_network) {
    meter.add(Effort::network_median, meter.bytes() * (area_of(window) * doublings(window) / 4));
  } else {
    meter.add(Effort::sliding_median, meter.bytes() * std::sqrt(window.width));
  }
}

void Stencil::price(ops::Meter& meter) const {
  std::visit([&](const auto& own) { own.price(meter, window); }, filter);
  meter.add(Effort::row, 3 * meter.planes * meter.result.height);
  meter.add(Effort::window, 1);
  const bool large = is_large(window, separates() || keeps_samples());
  if (large) meter.add(Effort::large_window, meter.samples());
  if (!large && meter.shares_group) meter.add(Effort::chained, meter.samples());
  // A compiled kernel holds about six small windows.
  meter.compiled_launches += large ? 2 : 1.0 / 6;
  meter.prebuilt_launches += 2;
}

bool Stencil::separates() const {
  return std::visit([](const auto& own) { return own.separates(); }, filter);
}

bool Stencil::keeps_samples() const {
  return std::visit([](const auto& own) { return own.keeps_samples(); }, filter);
}

bool Stencil::depends_on_position(SampleType type) const {
  return std::visit([&](const auto& own) { return own.depends_on_position(type); }, filter);
}

std::size_t Stencil::weight_bytes() const {
  return std::visit([](const auto& own) { return own.weight_bytes(); }, filter);
}

}  // namespace pixlane::core
