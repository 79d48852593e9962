// Counts, moments and what is derived from them.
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
  for (int i = 0; i < count; ++i) {
    const Sum shifted = static_cast<Sum>(samples[i]) - shift;
    first[i % M::lanes] += shifted;
    second[i % M::lanes] += shifted * shifted;
  }
  const auto [least, greatest] = std::ranges::minmax(std::span(samples, count), {}, ops::rank_key<float>);
  out[M::least] = least;
  out[M::greatest] = greatest;
  M::finish(shift, M::fold(first.data()), M::fold(second.data()), count, out);
}

}  // namespace

void run_count(const ops::Count& count, const Samples& input, Samples& output) {
  std::ranges::fill(output.counts, 0);
  for (int y = 0; y < input.size.height; ++y) {
    for (int x = 0; x < input.size.width; ++x) {
      const int bin = count.bin(input.at(x, y));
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

void run_derive(const ops::Derive& derive, const Samples& input, Samples& output) {
  if (derive.kind == ops::Derive::Kind::summary) {
    derive.summarise([&](int y) { return &input.reals[input.index(0, y)]; },
                     [&](int index, double value) { output.reals[index] = value; });
    return;
  }
  for (int y = 0; y < output.size.height; ++y) {
    derive.tabulate(&input.counts[input.index(0, y)],
                    [&](int level, int entry) { output.at(level, y) = static_cast<float>(entry); });
  }
}

}  // namespace pixlane::reference
