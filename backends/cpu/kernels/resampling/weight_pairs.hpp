// Fixed-point resampling weights in the form that SIMD multiplies best: 16 bits each, two taps at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "api/program/resampling.hpp"

namespace pixlane::cpu {

/// Rows that go through the pass along rows together: a word of each fills the widest vector.
constexpr int band_rows = 16;

/// Pair p is the samples 2 p and 2 p + 1. A weight is split into high and low bits, which are summed apart.
struct WeightPairs {
  static constexpr int low_bits = 11;
  struct Pair {
    std::int32_t high = 0;
    std::int32_t low = 0;

    /// Once for each of its two places.
    void set(int place, int weight) {
      high |= (weight >> low_bits & 0xFFFF) << 16 * place;
      low |= (weight & ((1 << low_bits) - 1)) << 16 * place;
    }
  };

  WeightPairs() = default;
  explicit WeightPairs(const core::WeightTable<int>& table)
      : stride(table.stride / 2 + 1), weights(stride * table.taps.size()) {
    for (const core::Taps& own : table.taps) {
      const auto index = static_cast<int>(taps.size());
      taps.push_back({own.first / 2, (own.end() + 1) / 2 - own.first / 2});
      for (int tap = 0; tap < own.count; ++tap) {
        const int place = own.first % 2 + tap;
        weights[index * stride + place / 2].set(place % 2, table.of(index)[tap]);
      }
    }
  }

  std::size_t stride = 0;
  std::vector<core::Taps> taps;  ///< Counted in pairs.
  std::vector<Pair> weights;
};

}  // namespace pixlane::cpu
