// Single values of any size: what borders and constant planes are made of.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>

#include "api/program/sample_types.hpp"

namespace pixlane::cpu {

/// The bytes of one sample or working value, or of those of a pixel.
using ValueBytes = std::array<std::byte, 4 * max_channels>;

inline ValueBytes bytes_of(std::span<const float> values, SampleType type) {
  ValueBytes bytes{};
  with_sample_type(type, [&]<class T>() {
    for (std::size_t c = 0; c < values.size(); ++c) {
      const auto sample = static_cast<T>(values[c]);
      std::memcpy(&bytes[c * sizeof sample], &sample, sizeof sample);
    }
  });
  return bytes;
}

inline void copy_value(std::byte* to, const std::byte* from, int bytes) {
  switch (bytes) {
    case 1: *to = *from; break;
    case 2: std::memcpy(to, from, 2); break;
    case 3: std::memcpy(to, from, 3); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, bytes);
  }
}

/// Doubles the filled part each time.
inline void fill_values(std::byte* to, const std::byte* value, int value_bytes, int count) {
  const std::size_t bytes = static_cast<std::size_t>(count) * value_bytes;
  if (count > 0) copy_value(to, value, value_bytes);
  for (std::size_t done = value_bytes; done < bytes; done *= 2)
    std::memcpy(to + done, to, std::min(done, bytes - done));
}

}  // namespace pixlane::cpu
