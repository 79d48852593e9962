// From what a reduction gathered to a finished table. `tabulate` and `summarise` are the host's loops over the
// arithmetic that follows them.
#pragma once

#include "api/ops/count.hpp"

namespace pixlane::ops {

struct Derive {
  /// The first three make a row of a `TableLookup`'s table from a row of counts; `summary` makes four statistics from
  /// all of the `Moments`.
  enum class Kind : u8 { equalize, otsu, clahe, summary };
  /// A summary adds the segments of every so-manyth row in turn, and then those parts by halves.
  static constexpr int parts = 256;

  Kind kind;
  int width, height;    ///< Of the pixels behind one row of the result.
  int levels = 0;       ///< 256 or 65,536.
  u64 limit = ~u64{0};  ///< For `clahe`: the most that a bin keeps.

  static constexpr Reads reads() { return Reads::everything; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add_kernels(1); }

  /// `write(level, entry)` takes the table.
  template <class Write>
  PIXLANE_FUNCTION void tabulate(const u64* counts, const Write& write) const {
    u64 darkest = 0;
    u64 kept = 0;
    u64 whole_mass = 0;
    for (int level = 0; level < levels; ++level) {
      darkest = darkest == 0 ? counts[level] : darkest;
      kept += smaller(counts[level], limit);
      whole_mass += counts[level] * level;
    }
    const int threshold = kind == Kind::otsu ? best_threshold(counts, whole_mass) : 0;
    u64 count = 0;
    for (int level = 0; level < levels; ++level) {
      count += smaller(counts[level], limit);
      write(level, kind == Kind::clahe      ? clipped(level, count, kept)
                   : kind == Kind::equalize ? equalized(level, count, darkest)
                                            : (level > threshold ? levels - 1 : 0));
    }
  }

  /// `row(y)` has the moments of a row's segments, and `write(index, value)` takes the minimum, maximum, mean and
  /// deviation.
  template <class Row, class Write>
  PIXLANE_FUNCTION void summarise(const Row& row, const Write& write) const {
    using M = Moments;
    const auto add_up = [&](const auto& value) {
      double totals[parts] = {};
      for (int y = 0; y < height; ++y) {
        for (int i = 0; i < segments(); ++i) totals[y % parts] += value(row(y) + static_cast<i64>(i) * M::fields, i);
      }
      for (int half = parts / 2; half > 0; half /= 2) {
        for (int part = 0; part < half; ++part) totals[part] += totals[part + half];
      }
      return totals[0];
    };
    const auto key = [](double value) { return rank_key(static_cast<float>(value)); };
    double least = row(0)[M::least];
    double greatest = row(0)[M::greatest];
    const double mean = mean_of(add_up([&](const double* moments, int /*segment*/) {
      least = key(moments[M::least]) < key(least) ? moments[M::least] : least;
      greatest = key(moments[M::greatest]) > key(greatest) ? moments[M::greatest] : greatest;
      return moments[M::sum];
    }));
    const double squares = add_up([&](const double* moments, int segment) {
      return squares_about(mean, moments[M::sum], moments[M::squares], segment);
    });
    write(0, least), write(1, greatest), write(2, mean), write(3, deviation_of(squares));
  }

  // In the next three, `count` is that of the levels up to this one.

  /// `darkest` is the count of the lowest level that has any.
  [[nodiscard]] PIXLANE_FUNCTION int equalized(int level, u64 count, u64 darkest) const {
    return darkest == pixels() ? level : spread(count - smaller(count, darkest), pixels() - darkest);
  }

  /// All bins together have `kept` within the limit. What was cut off goes evenly to all, and the remainder to bins at
  /// even steps from the first.
  [[nodiscard]] PIXLANE_FUNCTION int clipped(int level, u64 count, u64 kept) const {
    const u64 excess = pixels() - kept;
    const auto remainder = static_cast<int>(excess & (levels - 1));
    const int extra = remainder == 0 ? 0 : smaller(remainder, level / (levels / remainder) + 1);
    return spread(count + (excess >> (levels > 256 ? 16 : 8)) * (level + 1) + extra, pixels());
  }

  /// The variance between the classes, times pixels squared. A mass is a sum of counts times their levels. The
  /// difference is exact, so mirrored splits tie exactly.
  [[nodiscard]] PIXLANE_FUNCTION double separation(u64 count, u64 mass, u64 whole_mass) const {
    if (count == 0 || count == pixels()) return 0;
    const __uint128_t apart = static_cast<__uint128_t>(whole_mass) * count - static_cast<__uint128_t>(mass) * pixels();
    const double gap =
        static_cast<double>(static_cast<u64>(apart >> 64)) * 0x1p64 + static_cast<double>(static_cast<u64>(apart));
    return gap * gap / (static_cast<double>(count) * static_cast<double>(pixels() - count));
  }

  [[nodiscard]] PIXLANE_FUNCTION int segments() const { return (width - 1) / Moments::segment + 1; }
  [[nodiscard]] PIXLANE_FUNCTION double mean_of(double sum) const { return sum / static_cast<double>(pixels()); }
  [[nodiscard]] PIXLANE_FUNCTION double deviation_of(double squares) const {
    return __builtin_sqrt(mean_of(squares < 0 ? 0 : squares));
  }
  /// A segment's squares about the whole image's mean, from those about its own.
  [[nodiscard]] PIXLANE_FUNCTION double squares_about(double mean, double sum, double squares, int segment) const {
    const int count = smaller(Moments::segment, width - segment * Moments::segment);
    const double off = sum / count - mean;
    return squares + off * off * count;
  }

 private:
  [[nodiscard]] PIXLANE_FUNCTION u64 pixels() const { return static_cast<u64>(width) * height; }

  // For u8, OpenCV's floats and its ties to even.
  [[nodiscard]] PIXLANE_FUNCTION int spread(u64 count, u64 total) const {
    if (levels > 256) return static_cast<int>((2 * count * (levels - 1) + total) / (2 * total));
    return static_cast<int>(static_cast<float>(count) * (255.0F / static_cast<float>(total)) + 0x1p23F - 0x1p23F);
  }

  // The lowest of those that separate best.
  [[nodiscard]] PIXLANE_FUNCTION int best_threshold(const u64* counts, u64 whole_mass) const {
    int threshold = 0;
    double best = 0;
    u64 count = 0;
    u64 mass = 0;
    for (int level = 0; level < levels; ++level) {
      const double score = separation(count += counts[level], mass += counts[level] * level, whole_mass);
      if (score > best) best = score, threshold = level;
    }
    return threshold;
  }
};

}  // namespace pixlane::ops
