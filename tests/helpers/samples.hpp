// Images for tests: written out, or seeded and random.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::test {

using Rows = std::vector<std::vector<double>>;

Image generate(const ImageSpec& spec, const std::function<double(int x, int y, int channel)>& sample);

/// Each row lists its pixels' channels one after another.
Image image_of(const char* format, const Rows& rows);

Image flat(const ImageSpec& spec, double value);

/// The same numbers with every standard library, which `std::uniform_int_distribution` does not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(bits_() % (high - low + 1)); }
  double real(double low, double high) { return low + (high - low) * static_cast<double>(bits_() >> 11) * 0x1p-53; }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, static_cast<int>(choices.size()) - 1)];
  }

  /// Noise, a few levels with many ties, or noise among extremes; for floats, NaN, infinities, -0 and denormals.
  Image image(const ImageSpec& spec);
  Format format();

 private:
  std::mt19937_64 bits_;
};

}  // namespace pixlane::test
