// Resampling: which samples each result takes along an axis, and with what weights.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/ops/border.hpp"
#include "api/ops/operation.hpp"
#include "api/ops/resample.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::core {

/// `count` samples from `first`. Neither end ever moves back from one result to the next.
struct Taps {
  int first = 0;
  int count = 0;

  [[nodiscard]] int end() const { return first + count; }
};

struct ResampleAxis {
  /// `centres` is linear between the centres of tiles, and level beyond them.
  enum class Filter : std::uint8_t { linear, cubic, lanczos, area, centres };

  Filter filter = Filter::linear;
  int from = 1;
  int to = 1;
  bool antialias = true;
  int tile = 1;  ///< For `centres`.

  [[nodiscard]] Taps taps(int index) const;
  /// No result has more.
  [[nodiscard]] int most_taps() const;
  /// Appends the weights of one result. They add up to `total()`.
  void add_weights(int index, std::vector<double>& weights) const;
  /// 1 but for `area`, whose weights are whole numbers, scaled by a power of two to bring this just below 1.
  [[nodiscard]] double total() const;
  /// For `area`: the sum of those whole numbers.
  [[nodiscard]] int whole_total() const;
};

/// Applied to each input plane separately, as api/ops/resample.hpp describes.
struct Resample {
  enum class Arithmetic : std::uint8_t { fixed, floats, doubles };

  ResampleAxis across;
  ResampleAxis down;
  Arithmetic arithmetic = Arithmetic::floats;
  bool exact = false;  ///< Whether no sum is rounded, so that a backend may add in any order.

  static constexpr ops::Reads reads() { return ops::Reads::footprint; }
  static constexpr bool mixes_planes() { return false; }
  void price(ops::Meter& meter) const;
  [[nodiscard]] std::size_t weight_bytes() const;
  [[nodiscard]] ops::Area footprint(const ops::Area& rect) const;

  [[nodiscard]] double divisor() const { return across.total() * down.total(); }
};

/// Calls `body.template operator()<A>()` with the arithmetic's type.
template <class Body>
decltype(auto) with_arithmetic(Resample::Arithmetic arithmetic, const Body& body) {
  if (arithmetic == Resample::Arithmetic::fixed) return body.template operator()<ops::FixedPoint>();
  if (arithmetic == Resample::Arithmetic::floats) return body.template operator()<ops::FloatingPoint<float>>();
  return body.template operator()<ops::FloatingPoint<double>>();
}

/// The taps and weights of every result along an axis.
template <class Weight>
struct WeightTable {
  explicit WeightTable(const ResampleAxis& axis) : stride(axis.most_taps()), taps(axis.to), weights(stride * axis.to) {
    std::vector<double> own;
    for (int index = 0; index < axis.to; ++index) {
      if (index % 1024 == 0) throw_if_stopped();
      taps[index] = axis.taps(index);
      own.clear();
      axis.add_weights(index, own);
      for (std::size_t tap = 0; tap < own.size(); ++tap) {
        // Each fixed-point weight is rounded alone, away from zero on a tie.
        const double scaled = own[tap] * (1 << ops::FixedPoint::bits) + std::copysign(0.5, own[tap]);
        weights[index * stride + tap] = static_cast<Weight>(std::is_integral_v<Weight> ? scaled : own[tap]);
      }
    }
  }

  [[nodiscard]] const Weight* of(int index) const { return &weights[index * stride]; }

  std::size_t stride;
  std::vector<Taps> taps;
  std::vector<Weight> weights;  ///< With zeros after each result's own.
};

}  // namespace pixlane::core
