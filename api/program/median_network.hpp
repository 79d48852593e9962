// Selection networks for the median of a window: straight lines of minima and maxima.
//
// One network gives the medians of several windows, each a row below the last, from their sorted rows. It
// merges the rows that all of them share, drops the values that are too low or too high to be any median, and halves
// the windows, adding the rows that each half shares (Adams, "Fast median filters using separable sorting networks").
#pragma once

#include <algorithm>

#include "support/constexpr_vector.hpp"

namespace pixlane::core {

/// Values are numbered: first the inputs, then the result of each step.
struct Network {
  struct Step {
    int a = 0;
    int b = 0;
    bool greater = false;  ///< Whether it keeps the greater of the two, rather than the lesser.
  };

  int inputs = 0;
  ConstexprVector<Step> steps{};
  ConstexprVector<int> outputs{};
};

class NetworkBuilder {
 public:
  /// Sorts `count` values.
  static constexpr Network sorter(int count) {
    NetworkBuilder builder(count, 1, 1);
    builder.network_.outputs = builder.sorted(0, count);
    return builder.pruned();
  }

  /// Takes `height + windows - 1` rows of `width` values, one after another. Unless they come `sorted`, it sorts them.
  static constexpr Network medians(int width, int height, int windows, bool sorted) {
    NetworkBuilder builder(width, height, windows);
    builder.rows_are_sorted_ = sorted;
    builder.select(0, windows, {}, width * height / 2, {});
    return builder.pruned();
  }

 private:
  using List = ConstexprVector<int>;
  struct Rows {
    int first = 0;
    int end = 0;

    [[nodiscard]] constexpr int count() const { return std::max(end - first, 0); }
  };

  constexpr NetworkBuilder(int width, int height, int windows)
      : width_(width),
        height_(height),
        rows_(height + windows - 1),
        network_{width * rows_},
        merged_(static_cast<std::size_t>(rows_) * rows_) {}

  constexpr int step(int a, int b, bool greater) {
    network_.steps.push_back({a, b, greater});
    return network_.inputs + static_cast<int>(network_.steps.size()) - 1;
  }

  static constexpr List every_other(const List& list, std::size_t first) {
    List taken;
    for (std::size_t i = first; i < list.size(); i += 2) taken.push_back(list[i]);
    return taken;
  }

  // Batcher's odd-even merge, for lists of any lengths.
  constexpr List merge(const List& a, const List& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    if (a.size() == 1 && b.size() == 1) return {step(a[0], b[0], false), step(a[0], b[0], true)};
    const List even = merge(every_other(a, 0), every_other(b, 0));
    const List odd = merge(every_other(a, 1), every_other(b, 1));
    List all{even[0]};
    for (std::size_t i = 0; i < odd.size() || i + 1 < even.size(); ++i) {
      if (i < odd.size() && i + 1 < even.size()) {
        all.push_back(step(odd[i], even[i + 1], false));
        all.push_back(step(odd[i], even[i + 1], true));
      } else {
        all.push_back(i < odd.size() ? odd[i] : even[i + 1]);
      }
    }
    return all;
  }

  // Element `rank` of the two lists merged: the least, over the ways to take rank + 1 values, of the greatest taken.
  constexpr int element(const List& a, const List& b, int rank) {
    int best = -1;
    for (int from_a = std::max(0, rank + 1 - static_cast<int>(b.size()));
         from_a <= std::min(rank + 1, static_cast<int>(a.size())); ++from_a) {
      const int from_b = rank + 1 - from_a;
      const int greatest = from_a == 0 ? b[rank] : (from_b == 0 ? a[rank] : step(a[from_a - 1], b[from_b - 1], true));
      best = best < 0 ? greatest : step(best, greatest, false);
    }
    return best;
  }

  constexpr List sorted(int first, int count) {
    if (count == 1) return {first};
    const List low = sorted(first, count / 2);
    return merge(low, sorted(first + count / 2, count - count / 2));
  }

  // Rows are split where the index is roundest, so that different windows come upon the same parts.
  constexpr List merged(Rows rows) {
    if (rows.count() == 0) return {};
    const std::size_t slot = static_cast<std::size_t>(rows.first) * rows_ + rows.end - 1;
    if (!merged_[slot].empty()) return merged_[slot];
    if (rows.count() == 1 && !rows_are_sorted_) return merged_[slot] = sorted(rows.first * width_, width_);
    if (rows.count() == 1) {
      for (int i = 0; i < width_; ++i) merged_[slot].push_back(rows.first * width_ + i);
      return merged_[slot];
    }
    int middle = rows.end - 1;
    const auto roundness = [](int row) { return (row + 1) & -(row + 1); };
    for (int row = rows.first + 1; row < rows.end; ++row) middle = roundness(row) > roundness(middle) ? row : middle;
    const List upper = merged({rows.first, middle});
    return merged_[slot] = merge(upper, merged({middle, rows.end}));
  }

  // `candidates` are what is left of the rows `known`. The median is element `rank` of them and the other rows.
  constexpr void select(int first, int end, const List& candidates, int rank, Rows known) {
    const Rows shared{end - 1, first + height_};
    // One half's new rows are all above those known, and the other's all below.
    const Rows fresh = known.count() == 0 ? shared
                                          : (shared.first < known.first ? Rows{shared.first, known.first}
                                                                        : Rows{known.end, shared.end});
    const List added = merged(fresh);
    if (end - first == 1) {
      network_.outputs.push_back(element(candidates, added, rank));
      return;
    }
    const List all = merge(candidates, added);
    const int dropped = std::max(rank - (height_ - shared.count()) * width_, 0);
    const List kept(all.begin() + dropped, all.begin() + std::min(rank + 1, static_cast<int>(all.size())));
    select(first, (first + end) / 2, kept, rank - dropped, shared);
    select((first + end) / 2, end, kept, rank - dropped, shared);
  }

  // Without the steps that no output depends on.
  [[nodiscard]] constexpr Network pruned() const {
    const int inputs = network_.inputs;
    List number(inputs + network_.steps.size(), -1);
    for (const int output : network_.outputs) number[output] = 0;
    for (auto i = std::ssize(network_.steps) - 1; i >= 0; --i) {
      if (number[inputs + i] == 0) number[network_.steps[i].a] = number[network_.steps[i].b] = 0;
    }
    Network result{inputs};
    for (int value = 0; value < std::ssize(number); ++value) {
      if (value >= inputs && number[value] < 0) continue;
      number[value] = std::min(value, inputs + static_cast<int>(result.steps.size()));
      if (value < inputs) continue;
      const Network::Step& kept = network_.steps[value - inputs];
      result.steps.push_back({number[kept.a], number[kept.b], kept.greater});
    }
    for (const int output : network_.outputs) result.outputs.push_back(number[output]);
    return result;
  }

  int width_;
  int height_;
  int rows_;
  bool rows_are_sorted_ = true;
  Network network_;
  ConstexprVector<List> merged_;  // For each range of rows.
};

}  // namespace pixlane::core
