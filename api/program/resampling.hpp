// Resampling as a node, and its weights on the host.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/ops/border.hpp"
#include "api/ops/operation.hpp"
#include "api/ops/resample.hpp"
#include "api/ops/resample_axis.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::core {

using ops::ResampleAxis;
using ops::Taps;

/// Appends the weights of one result. They add up to `axis.total()`.
void add_weights(const ResampleAxis& axis, int index, std::vector<double>& weights);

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
      add_weights(axis, index, own);
      for (std::size_t tap = 0; tap < own.size(); ++tap)
        weights[index * stride + tap] = ResampleAxis::stored<Weight>(own[tap]);
    }
  }

  [[nodiscard]] const Weight* of(int index) const { return &weights[index * stride]; }

  std::size_t stride;
  std::vector<Taps> taps;
  std::vector<Weight> weights;  ///< With zeros after each result's own.
};

}  // namespace pixlane::core
