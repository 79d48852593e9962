// The reference's planes, and its operations on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "api/program/program.hpp"
#include "api/program/sample_types.hpp"
#include "pixlane/stop.hpp"

namespace pixlane::reference {

/// A whole plane. A float holds every sample exactly, or its bits; the planes of tables have members of their own.
struct Samples {
  SampleType type = SampleType::u8;
  core::Size size;
  std::vector<float> values;
  std::vector<ops::u64> counts;
  std::vector<double> reals;

  void reshape(const core::PlaneInfo& info) {
    type = info.type;
    size = info.size;
    const std::size_t count = index(0, size.height);
    if (type == SampleType::u64) return counts.resize(count);
    if (type == SampleType::f64) return reals.resize(count);
    values.resize(count);
  }
  [[nodiscard]] std::size_t index(int x, int y) const { return static_cast<std::size_t>(y) * size.width + x; }
  float& at(int x, int y) { return values[index(x, y)]; }
  [[nodiscard]] float at(int x, int y) const { return values[index(x, y)]; }
};

/// For the standard algorithms. GCC cannot always call through a pointer what it must inline.
inline constexpr auto rank_key = [](float sample) { return ops::rank_key(sample); };

/// The mean of `count` integer samples, with halves rounded up.
inline float rounded_mean(std::int64_t sum, std::int64_t count) {
  constexpr int bias = -ops::lowest<ops::i16>;  // Keeps the sum positive, so that dividing rounds down.
  const std::int64_t mean = (sum + bias * count + count / 2) / count - bias;
  return static_cast<float>(mean);
}

/// `scratch` keeps its memory between calls.
void run_stencil(const core::Stencil& stencil, float fill, const Samples& input, Samples& output,
                 std::vector<float>& scratch);
void run_tiles(const ops::Tile& tile, const Samples& input, Samples& output, std::vector<float>& scratch);

void run_gather(const core::Gather& gather, std::span<const Samples* const> inputs, std::span<Samples* const> outputs);
void run_resample(const core::Resample& operation, const Samples& input, Samples& output);
void run_count(const ops::Count& count, const Samples& input, Samples& output);
void run_moments(const Samples& input, Samples& output);
void run_percentiles(const ops::Percentiles& percentiles, const Samples& input, Samples& output,
                     std::vector<float>& scratch);
void run_column_median(const Samples& input, Samples& output, std::vector<float>& scratch);
void run_derive(const ops::Derive& derive, const Samples& input, Samples& output);
void run_hysteresis(const Samples& input, Samples& output);

void run_sets(const ops::Sets& sets, const Samples& mask, Samples& output);
void run_distance(const Samples& mask, Samples& output);
void run_watershed(const ops::Watershed& watershed, std::span<const Samples* const> inputs, Samples& output);
void run_census(const ops::Census& census, std::span<const Samples* const> inputs, Samples& output);
void run_label_check(const ops::LabelCheck& check, const Samples& labels, Samples& output);

}  // namespace pixlane::reference
