// From what a reduction gathered to a finished table. `tabulate` and `summarise` are the host's loops over the
// arithmetic that follows them.
#pragma once

#include "api/ops/count.hpp"

namespace pixlane::ops {

struct Derive {
  enum class Kind : u8 {
    equalize,  ///< This and the next two make a row of a `TableLookup`'s table from a row of counts.
    otsu,
    clahe,
    summary,     ///< The first four of `Measure` from all of the `Moments`, as doubles. A NaN counts as a sample.
    measures,    ///< All of them as floats, without NaN.
    otsu_level,  ///< The highest level of the lower class, as one float. If there is one class, that is the last.
  };
  enum Measure : u8 { minimum, maximum, mean, deviation, sum_of_all, measure_count };
  /// A summary adds the segments of every so-manyth row in turn, and then those parts by halves.
  static constexpr int parts = 256;

  Kind kind;
  int width, height;      ///< Of the pixels behind one row of the result.
  int levels = 0;         ///< 256 or 65,536.
  u64 limit = ~u64{0};    ///< For `clahe`: the most that a bin keeps.
  bool may_lack = false;  ///< For moments: whether they may have left some samples out.

  [[nodiscard]] PIXLANE_FUNCTION bool reads_moments() const { return kind == Kind::summary || kind == Kind::measures; }

  static constexpr Reads reads() { return Reads::everything; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add_kernels(1); }

  /// `write(level, entry)` takes the table.
  template <class Write>
  PIXLANE_FUNCTION void tabulate(const u64* counts, const Write& write) const {
    u64 darkest = 0;
    u64 kept = 0;
    for (int level = 0; level < levels; ++level) {
      darkest = darkest == 0 ? counts[level] : darkest;
      kept += smaller(counts[level], limit);
    }
    const int threshold = kind == Kind::otsu ? best_threshold(counts) : 0;
    u64 count = 0;
    for (int level = 0; level < levels; ++level) {
      count += smaller(counts[level], limit);
      write(level, kind == Kind::clahe      ? clipped(level, count, kept)
                   : kind == Kind::equalize ? equalized(level, count, darkest)
                                            : (level > threshold ? levels - 1 : 0));
    }
  }

  /// `row(y)` has the moments of a row's segments, and `write(index, value)` takes each `Measure`.
  template <class Row, class Write>
  PIXLANE_FUNCTION void summarise(const Row& row, const Write& write) const {
    using M = Moments;
    const auto add_up = [&](const auto& value) {
      double totals[parts] = {};
      for (int y = 0; y < height; ++y) {
        for (int i = 0; i < segments(); ++i) totals[y % parts] += value(row(y) + static_cast<i64>(i) * M::fields);
      }
      for (int half = parts / 2; half > 0; half /= 2) {
        for (int part = 0; part < half; ++part) totals[part] += totals[part + half];
      }
      return totals[0];
    };
    Sums sums;
    sums.count = add_up([](const double* moments) { return moments[M::count]; });
    sums.sum = add_up([&](const double* moments) {
      if (moments[M::count] > 0) sums.take_extremes(moments[M::least], moments[M::greatest]);
      return moments[M::sum];
    });
    sums.squares = add_up([&](const double* moments) {
      return sums.squares_of(moments[M::sum], moments[M::squares], moments[M::count]);
    });
    write_measures(sums, write);
  }

  /// The moments of a whole plane.
  struct Sums {
    PIXLANE_FUNCTION void take_extremes(double low, double high) {
      least = smaller(least, rank_key(static_cast<float>(low)));
      greatest = larger(greatest, rank_key(static_cast<float>(high)));
    }
    /// A segment's squares about the whole plane's mean, from those about its own.
    [[nodiscard]] PIXLANE_FUNCTION double squares_of(double its_sum, double its_squares, double its_count) const {
      const double off = its_sum / its_count - sum / count;
      return its_count > 0 ? its_squares + off * off * its_count : 0;
    }

    int least = 0x7FFFFFFF, greatest = -0x7FFFFFFF;  ///< As rank keys. Both start as NaN.
    double count = 0, sum = 0, squares = 0;
  };

  template <class Write>
  PIXLANE_FUNCTION void write_measures(const Sums& sums, const Write& write) const {
    const bool is_spoilt = kind == Kind::summary && sums.count < static_cast<double>(pixels());
    const double spoilt = not_a_number();
    write(minimum, static_cast<double>(from_rank_key<float>(sums.least)));
    write(maximum, is_spoilt ? spoilt : from_rank_key<float>(sums.greatest));
    write(mean, is_spoilt ? spoilt : sums.sum / sums.count);
    write(deviation, is_spoilt ? spoilt : __builtin_sqrt((sums.squares < 0 ? 0 : sums.squares) / sums.count));
    if (kind == Kind::measures) write(sum_of_all, sums.sum);
  }

  /// The lowest of the levels that separate best.
  [[nodiscard]] PIXLANE_FUNCTION int best_threshold(const u64* counts) const {
    Mass whole{0, 0};
    for (int level = 0; level < levels; ++level) whole.count += counts[level], whole.levels += counts[level] * level;
    int threshold = threshold_of_one_class();
    double best = 0;
    Mass lower{0, 0};
    for (int level = 0; level < levels; ++level) {
      lower.count += counts[level];
      lower.levels += counts[level] * level;
      if (const double score = separation(lower, whole); score > best) best = score, threshold = level;
    }
    return threshold;
  }
  [[nodiscard]] PIXLANE_FUNCTION int threshold_of_one_class() const { return kind == Kind::otsu ? 0 : levels - 1; }

  // In the next two, `count` is that of the levels up to this one.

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

  /// How many samples a class has, and the sum of their levels.
  struct Mass {
    u64 count, levels;
  };

  /// The variance between the classes, times the samples squared. The difference is exact, so mirrored splits tie
  /// exactly.
  static PIXLANE_FUNCTION double separation(Mass lower, Mass whole) {
    if (lower.count == 0 || lower.count == whole.count) return 0;
    const __uint128_t apart =
        static_cast<__uint128_t>(whole.levels) * lower.count - static_cast<__uint128_t>(lower.levels) * whole.count;
    const double gap =
        static_cast<double>(static_cast<u64>(apart >> 64)) * 0x1p64 + static_cast<double>(static_cast<u64>(apart));
    return gap * gap / (static_cast<double>(lower.count) * static_cast<double>(whole.count - lower.count));
  }

  [[nodiscard]] PIXLANE_FUNCTION int segments() const { return (width - 1) / Moments::segment + 1; }
  [[nodiscard]] PIXLANE_FUNCTION u64 pixels() const { return static_cast<u64>(width) * height; }

 private:
  // For u8, OpenCV's floats and its ties to even.
  [[nodiscard]] PIXLANE_FUNCTION int spread(u64 count, u64 total) const {
    if (levels > 256) return static_cast<int>((2 * count * (levels - 1) + total) / (2 * total));
    return static_cast<int>(static_cast<float>(count) * (255.0F / static_cast<float>(total)) + 0x1p23F - 0x1p23F);
  }
};

}  // namespace pixlane::ops
