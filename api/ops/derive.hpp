// From what a reduction gathered to a finished table. A team works on each row of the result.
//
// `team(count, body)` calls `body(i)` for each i below `count`, in any order or at once, and returns when all are done.
// On the GPU the team is a block, and on the host a loop; the order of every addition is the same.
#pragma once

#include "api/ops/count.hpp"

namespace pixlane::ops {

/// The host's team.
struct SerialTeam {
  template <class Body>
  PIXLANE_FUNCTION void operator()(int count, const Body& body) const {
    for (int i = 0; i < count; ++i) body(i);
  }
};

struct Derive {
  /// The first three make a row of a `TableLookup`'s table from a row of counts; `summary` makes four statistics from
  /// all of the `Moments`.
  enum class Kind : u8 { equalize, otsu, clahe, summary };
  static constexpr int parts = 256;
  /// What would be one long loop over the parts takes two short ones: within squads of this many, and across them.
  static constexpr int squad = 16;

  Kind kind;
  int width, height;    ///< Of the pixels behind one row of the result.
  int levels = 0;       ///< 256 or 65,536.
  u64 limit = ~u64{0};  ///< For `clahe`: the most that a bin keeps.

  /// What a team shares.
  struct SharedSums {
    u64 counts[parts / squad][squad + 1], masses[parts / squad][squad + 1];  ///< Padded against bank conflicts.
    u64 squad_counts[parts / squad + 1], squad_masses[parts / squad + 1];
    double values[Moments::fields][parts];
    int levels[parts];
  };

  static constexpr Reads reads() { return Reads::everything; }
  static constexpr bool mixes_planes() { return false; }
  static PIXLANE_FUNCTION void price(Meter& meter) { meter.add_kernels(1); }

  /// `write(level, entry)` takes the table.
  template <class Team, class Write>
  PIXLANE_FUNCTION void tabulate(const Team& team, SharedSums& sums, const u64* counts, const Write& write) const {
    const int run = levels / parts;
    const u64 pixels = static_cast<u64>(width) * height;
    // Calls `visit(level, count, mass)` with the running sums of the counts, and of each count times its level.
    const auto walk = [&](int part, u64 count, u64 mass, const auto& visit) {
      for (int level = part * run; level < (part + 1) * run; ++level)
        visit(level, count += smaller(counts[level], limit), mass += counts[level] * level);
    };
    team(parts, [&](int part) {
      walk(part, 0, 0, [&](int, u64 count, u64 mass) {
        sums.counts[part / squad][part % squad] = count;
        sums.masses[part / squad][part % squad] = mass;
      });
    });
    // Puts the sum of those before it in the place of each, and returns the sum of all.
    const auto accumulate = [](u64* values, int count) {
      u64 sum = 0;
      for (int i = 0; i < count; ++i) {
        const u64 own = values[i];
        values[i] = sum;
        sum += own;
      }
      return sum;
    };
    constexpr int squads = parts / squad;
    team(2 * squads, [&](int i) {
      // Through pointers, because GCC 12's UBSan miscompiles `(choice ? array : other)[i % n]`.
      auto* rows = i < squads ? sums.counts : sums.masses;
      const u64 sum = accumulate(rows[i % squads], squad);
      u64* totals = i < squads ? sums.squad_counts : sums.squad_masses;
      totals[i % squads] = sum;
    });
    team(2, [&](int i) {
      u64* totals = i == 0 ? sums.squad_counts : sums.squad_masses;
      totals[squads] = accumulate(totals, squads);
    });
    const auto each_level = [&](const auto& visit) {
      team(parts, [&](int part) {
        walk(part, sums.squad_counts[part / squad] + sums.counts[part / squad][part % squad],
             sums.squad_masses[part / squad] + sums.masses[part / squad][part % squad], visit);
      });
    };
    if (kind == Kind::clahe) {
      const u64 excess = pixels - sums.squad_counts[squads];
      each_level([&](int level, u64 count, u64) { write(level, clipped(level, count, excess, pixels)); });
    } else if (kind == Kind::equalize) {
      each_level([&](int level, u64 count, u64) {
        if (count > 0 && count == counts[level]) sums.levels[0] = level;
      });
      const u64 first = counts[sums.levels[0]];
      each_level([&](int level, u64 count, u64) {
        write(level, first == pixels ? level : spread(count - smaller(count, first), pixels - first));
      });
    } else {
      each_level([&](int level, u64 count, u64 mass) {
        const double score = separation(count, mass, pixels, sums.squad_masses[squads]);
        if (level % run == 0 || score > sums.values[0][level / run])
          sums.values[0][level / run] = score, sums.levels[level / run] = level;
      });
      const auto keep_best = [&](int first, int count, int step) {
        for (int part = first + step; part < first + count * step; part += step) {
          if (sums.values[0][part] > sums.values[0][first])
            sums.values[0][first] = sums.values[0][part], sums.levels[first] = sums.levels[part];
        }
      };
      team(squads, [&](int i) { keep_best(i * squad, squad, 1); });
      team(1, [&](int) { keep_best(0, squads, squad); });
      each_level([&](int level, u64, u64) { write(level, level > sums.levels[0] ? levels - 1 : 0); });
    }
  }

  /// `row(y)` has the moments of a row's segments, and `write(index, value)` takes the minimum, maximum, mean and
  /// deviation.
  template <class Team, class Row, class Write>
  PIXLANE_FUNCTION void summarise(const Team& team, SharedSums& sums, const Row& row, const Write& write) const {
    using M = Moments;
    const int segments = (width - 1) / M::segment + 1;
    // Folds one field of all segments, each part taking every 256th row, and then the parts by halves.
    const auto fold = [&](M::Field field, double start, const auto& value, const auto& combine) {
      double* parts_of = sums.values[field];
      team(parts, [&](int part) {
        double total = start;
        for (int y = part; y < height; y += parts) {
          for (int i = 0; i < segments; ++i)
            total = combine(
                total, value(row(y) + static_cast<i64>(i) * M::fields, smaller(M::segment, width - i * M::segment)));
        }
        parts_of[part] = total;
      });
      for (int half = parts / 2; half > 0; half /= 2)
        team(half, [&](int part) { parts_of[part] = combine(parts_of[part], parts_of[part + half]); });
      return parts_of[0];
    };
    const auto pick = [](M::Field field) { return [field](const double* moments, int) { return moments[field]; }; };
    const auto key = [](double value) { return rank_key(static_cast<float>(value)); };
    const auto add = [](double a, double b) { return a + b; };
    const double pixels = static_cast<double>(width) * height;
    const double least =
        fold(M::least, row(0)[M::least], pick(M::least), [&](double a, double b) { return key(b) < key(a) ? b : a; });
    const double greatest = fold(M::greatest, row(0)[M::greatest], pick(M::greatest),
                                 [&](double a, double b) { return key(b) > key(a) ? b : a; });
    const double mean = fold(M::sum, 0, pick(M::sum), add) / pixels;
    const auto about_mean = [mean](const double* moments, int count) {
      const double off = moments[M::sum] / count - mean;
      return moments[M::squares] + off * off * count;
    };
    const double squares = fold(M::squares, 0, about_mean, add);
    team(1, [&](int) {
      write(0, least), write(1, greatest), write(2, mean);
      write(3, __builtin_sqrt((squares < 0 ? 0 : squares) / pixels));
    });
  }

 private:
  // For u8, OpenCV's floats and its ties to even.
  [[nodiscard]] PIXLANE_FUNCTION int spread(u64 count, u64 total) const {
    if (levels > 256) return static_cast<int>((2 * count * (levels - 1) + total) / (2 * total));
    return static_cast<int>(static_cast<float>(count) * (255.0F / static_cast<float>(total)) + 0x1p23F - 0x1p23F);
  }

  // What was cut off goes evenly to all bins, and the remainder to bins at even steps from the first.
  [[nodiscard]] PIXLANE_FUNCTION int clipped(int level, u64 count, u64 excess, u64 pixels) const {
    const auto remainder = static_cast<int>(excess & (levels - 1));
    const int extra = remainder == 0 ? 0 : smaller(remainder, level / (levels / remainder) + 1);
    return spread(count + (excess >> (levels > 256 ? 16 : 8)) * (level + 1) + extra, pixels);
  }

  // The variance between the classes, times pixels squared. The difference is exact, so mirrored splits tie exactly.
  static PIXLANE_FUNCTION double separation(u64 count, u64 mass, u64 pixels, u64 whole_mass) {
    if (count == 0 || count == pixels) return 0;
    const __uint128_t apart = static_cast<__uint128_t>(whole_mass) * count - static_cast<__uint128_t>(mass) * pixels;
    const double gap =
        static_cast<double>(static_cast<u64>(apart >> 64)) * 0x1p64 + static_cast<double>(static_cast<u64>(apart));
    return gap * gap / (static_cast<double>(count) * static_cast<double>(pixels - count));
  }
};

}  // namespace pixlane::ops
