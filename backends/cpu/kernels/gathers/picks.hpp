// Rearranges rows in a way that is the same for each of them, as a list of byte shuffles.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/executor/targets.hpp"

namespace pixlane::cpu {

/// Rows that are rearranged together, so that reading the list is a small part of the work.
constexpr int picked_rows = 4;

struct PickedRows {
  std::array<const std::byte*, picked_rows> in{};        ///< Each at the source byte that `Picks::run` is told.
  std::array<std::byte*, picked_rows> out{};             ///< Each at the first byte that is wanted.
  std::array<const std::byte*, picked_rows> upcoming{};  ///< The next call's `in`, to ask for meanwhile.
};

class Picks {
 public:
  /// The bytes of a shuffle. A row of results needs this much room before and after what is wanted.
  static constexpr int width = 16;
  /// In place of a source byte. Its shuffle still reads there, and so no farther from its neighbours.
  static constexpr int zero_near(int source) { return ~source; }

  /// Takes as many results as lie within `width` bytes of the source. The next shuffle overwrites the rest.
  struct Shuffle {
    std::array<std::uint8_t, width> picks;
    int from;
    int to;
  };

  /// Some results, and the source bytes that their shuffles read.
  struct Range {
    std::span<const Shuffle> shuffles;
    int first = 0;
    int left = 0;
    int right = 0;
  };

  /// Byte i of a result is byte `sources[i]` of a row. No shuffle reads past `row_bytes`, unless that is too few for
  /// one.
  Picks(Target target, std::span<const int> sources, int row_bytes);

  /// For the result's bytes from `first` up to `end`.
  [[nodiscard]] Range range(int first, int end) const;
  void run(const Range& range, const PickedRows& rows, int in_first) const { kernel_(range, rows, in_first); }

 private:
  std::vector<Shuffle> shuffles_;
  void (*kernel_)(const Range& range, const PickedRows& rows, int in_first);
};

}  // namespace pixlane::cpu
