// Counts, moments, percentiles and what is derived from them.
#include <algorithm>
#include <array>

#include "backends/reference/operations.hpp"

namespace pixlane::reference {
namespace {

template <class T>
void segment_moments(const float* samples, int count, double* out) {
  using M = ops::Moments;
  const auto shift = M::shift(static_cast<T>(samples[0]));
  using Sum = std::remove_const_t<decltype(shift)>;
  std::array<Sum, M::lanes> first{};
  std::array<Sum, M::lanes> second{};
  int numbers = 0;
  float least = ops::infinity();
  float greatest = -ops::infinity();
  for (int i = 0; i < count; ++i) {
    if (ops::is_nan(samples[i])) continue;
    const Sum shifted = static_cast<Sum>(samples[i]) - shift;
    first[i % M::lanes] += shifted;
    second[i % M::lanes] += shifted * shifted;
    least = std::ranges::min(least, samples[i], {}, rank_key);
    greatest = std::ranges::max(greatest, samples[i], {}, rank_key);
    ++numbers;
  }
  out[M::least] = least;
  out[M::greatest] = greatest;
  M::finish(shift, M::fold(first.data()), M::fold(second.data()), numbers, out);
}

}  // namespace

void run_count(const ops::Count& count, const Samples& input, Samples& output) {
  std::ranges::fill(output.counts, 0);
  for (int y = 0; y < output.size.height / count.columns * count.tile_height; ++y) {
    for (int x = 0; x < count.columns * count.tile_width; ++x) {
      const int bin = count.bin(input.at(ops::source_index(x, count.width, Border::reflect101),
                                         ops::source_index(y, count.height, Border::reflect101)));
      if (bin < count.bins)
        ++output.counts[output.index(bin, y / count.tile_height * count.columns + x / count.tile_width)];
    }
  }
}

void run_moments(const Samples& input, Samples& output) {
  using M = ops::Moments;
  with_sample_type(input.type, [&]<class T>() {
    for (int y = 0; y < input.size.height; ++y) {
      for (int x = 0; x < input.size.width; x += M::segment) {
        segment_moments<T>(&input.values[input.index(x, y)], std::min(M::segment, input.size.width - x),
                           &output.reals[output.index(x / M::segment * M::fields, y)]);
      }
    }
  });
}

void run_percentiles(const ops::Percentiles& percentiles, const Samples& input, Samples& output,
                     std::vector<float>& scratch) {
  scratch.clear();
  std::ranges::remove_copy_if(input.values, std::back_inserter(scratch),
                              [](float value) { return ops::is_nan(value); });
  std::ranges::fill(output.values, ops::not_a_number());
  for (int result = 0; result < ops::Percentiles::results && !scratch.empty(); ++result) {
    const auto element = scratch.begin() + static_cast<std::ptrdiff_t>(percentiles.rank(result, scratch.size()));
    std::ranges::nth_element(scratch, element, {}, rank_key);
    output.values[result] = *element;
  }
}

void run_derive(const ops::Derive& derive, const Samples& input, Samples& output) {
  if (derive.reads_moments()) {
    derive.summarise([&](int y) { return &input.reals[input.index(0, y)]; },
                     [&](int index, double value) {
                       if (output.type == SampleType::f64) output.reals[index] = value;
                       if (output.type == SampleType::f32) output.values[index] = static_cast<float>(value);
                     });
    return;
  }
  if (derive.kind == ops::Derive::Kind::otsu_level) {
    output.values[0] = static_cast<float>(derive.best_threshold(input.counts.data()));
    return;
  }
  for (int y = 0; y < output.size.height; ++y) {
    derive.tabulate(&input.counts[input.index(0, y)],
                    [&](int level, int entry) { output.at(level, y) = static_cast<float>(entry); });
  }
}

}  // namespace pixlane::reference
