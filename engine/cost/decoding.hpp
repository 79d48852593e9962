// What decoding a call's inputs asks for, in amounts that have a price.
#pragma once

#include <array>
#include <cstddef>

#include "pixlane/sources.hpp"

namespace pixlane::engine {

/// Only so many calls have files on the GPU at once, since each needs streams and pinned memory of its own.
constexpr int most_gpu_callers = 4;

struct Decoding {
  static constexpr std::array codings{Coding::other, Coding::jpeg, Coding::sequential_jpeg};

  struct Files {
    double count = 0;
    double coded_bytes = 0;
    double samples = 0;  ///< The bytes of pixels that are made.
  };

  struct OfOneCoding {
    Files all;
    Files largest;
  };

  /// `share` of each image is read, at 1 / `shrink` of its sides.
  void add(const SourceInfo& info, int shrink, double share, double count = 1) {
    const double made = info.coding == Coding::other ? 1 : share / shrink / shrink;
    const Files one{1, static_cast<double>(info.coded_bytes), made * static_cast<double>(info.spec.bytes())};
    auto& [all, largest] = by_coding.at(static_cast<std::size_t>(info.coding));
    all = {all.count + count, all.coded_bytes + count * one.coded_bytes, all.samples + count * one.samples};
    if (one.coded_bytes >= largest.coded_bytes) largest = one;
    images += count;
  }

  [[nodiscard]] const OfOneCoding& of(Coding coding) const { return by_coding.at(static_cast<std::size_t>(coding)); }
  [[nodiscard]] const Files& for_gpu() const { return of(Coding::sequential_jpeg).all; }

  std::array<OfOneCoding, codings.size()> by_coding{};
  double images = 0;
  int callers = 1;  ///< As in `RunOptions`.
};

}  // namespace pixlane::engine
