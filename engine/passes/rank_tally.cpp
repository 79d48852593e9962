// Percentiles of an image that comes in bands. Each round counts 16 bits of the samples' ordinals, so floats take two.
#include <algorithm>
#include <array>
#include <numeric>

#include "api/program/sample_types.hpp"
#include "engine/passes/tally.hpp"

namespace pixlane::engine {
namespace {

using ops::u32;
using ops::u64;

template <class T>
class RankTally final : public Tally {
  static constexpr std::size_t digits = sizeof(T) == 1 ? 1 << 8 : 1 << 16;
  static constexpr int results_in_a_plane = ops::Percentiles::results;

 public:
  RankTally(const ops::Percentiles& percentiles, const ImageSpec& image, const core::Workers& workers)
      : percentiles_(percentiles), image_(image), workers_(workers), searches_(image.format.channels()) {}

  [[nodiscard]] int rounds() const override { return ops::is_float<T> ? 2 : 1; }

  [[nodiscard]] std::size_t memory_needed(int /*rows*/) const override {
    return sizeof(u64) * results_in_a_plane * digits * (searches_.size() + workers_.slots());
  }

  void add(const ImageView& rows, int top) override {
    for (std::size_t c = 0; c < searches_.size(); ++c) count(rows.plane(static_cast<int>(c)), searches_[c]);
    if (top + rows.height() < image_.height) return;
    for (Search& search : searches_) narrow(search);
    if (++round_ < rounds()) return;
    for (const Search& search : searches_) {
      auto* found =
          reinterpret_cast<float*>(results.emplace_back(ImageSpec{results_in_a_plane, 1, gray32f}).bytes().data());
      for (int i = 0; i < results_in_a_plane; ++i)
        found[i] = search.is_empty ? ops::not_a_number() : static_cast<float>(ops::from_ordinal<T>(search.known[i]));
    }
    own_counts_ = {};
  }

 private:
  struct Search {
    std::vector<u64> counts;                      // After the first round, `digits` for each result.
    std::array<u32, results_in_a_plane> known{};  // The digits that have been found.
    std::array<u64, results_in_a_plane> rank{};   // Among the samples that start with those.
    bool is_empty = false;
  };

  void count(const ImageView& plane, Search& search) {
    const std::size_t size = round_ == 0 ? digits : results_in_a_plane * digits;
    own_counts_.assign(size * workers_.slots(), 0);
    workers_.run(plane.height(), [&](std::size_t y, int slot) {
      count_row(
          {reinterpret_cast<const T*>(plane.address(0, static_cast<int>(y))), static_cast<std::size_t>(plane.width())},
          search.known, &own_counts_[slot * size]);
    });
    search.counts.resize(size);
    for (std::size_t i = 0; i < own_counts_.size(); i += size)
      std::ranges::transform(search.counts, std::span(own_counts_).subspan(i, size), search.counts.begin(),
                             std::plus());
  }

  void count_row(std::span<const T> row, const std::array<u32, results_in_a_plane> known, u64* counts) const {
    const bool is_first = round_ == 0;
    for (const T sample : row) {
      const u32 place = ops::ordinal(sample);
      if constexpr (!ops::is_float<T>) {
        ++counts[place];
      } else if (is_first) {
        counts[place / digits] += ops::is_nan(sample) ? 0 : 1;
      } else if (!ops::is_nan(sample)) {
        for (int i = 0; i < results_in_a_plane; ++i) {
          if (place / digits == known[i]) ++counts[i * digits + place % digits];
        }
      }
    }
  }

  void narrow(Search& search) const {
    const u64 samples = std::reduce(search.counts.begin(), search.counts.end());
    search.is_empty = samples == 0;
    for (int i = 0; i < results_in_a_plane && !search.is_empty; ++i) {
      if (round_ == 0) search.rank[i] = percentiles_.rank(i, samples);
      const u64* counts = &search.counts[round_ == 0 ? 0 : i * digits];
      u32 digit = 0;
      for (; digit + 1 < digits && counts[digit] <= search.rank[i]; ++digit) search.rank[i] -= counts[digit];
      search.known[i] = search.known[i] * digits + digit;
    }
    search.counts = {};
  }

  ops::Percentiles percentiles_;
  ImageSpec image_;
  const core::Workers& workers_;
  std::vector<Search> searches_;  // For each plane.
  std::vector<u64> own_counts_;   // For each thread.
  int round_ = 0;
};

}  // namespace

std::unique_ptr<Tally> make_rank_tally(const ops::Percentiles& percentiles, const ImageSpec& image,
                                       const core::Workers& workers) {
  std::unique_ptr<Tally> tally;
  with_sample_type(image.format.type, [&]<class T>() {
    if constexpr (ops::is_float<T> || sizeof(T) <= 2)
      tally = std::make_unique<RankTally<T>>(percentiles, image, workers);
  });
  return tally;
}

}  // namespace pixlane::engine
