// Generated images, and comparing results.
#include "apps/cli/measure/images.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "pixlane/samples.hpp"

namespace pixlane::apps {
namespace {

// SplitMix64's finaliser: each number stands alone, so any part of an image can be made without the rest.
std::uint64_t mix(std::uint64_t value) {
  value = (value + 1) * 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

float unit_float(std::uint64_t bits) { return static_cast<float>(bits >> 40) * 0x1p-24F; }

// Adds a row of smooth noise whose features are `cell` pixels wide.
void add_octave(std::vector<float>& heights, int y, int cell, float strength, std::uint64_t seed) {
  const auto ease = [cell](int offset) {
    const float t = static_cast<float>(offset) / static_cast<float>(cell);
    return t * t * (3 - 2 * t);
  };
  const auto post = [&, row = static_cast<std::uint64_t>(y / cell), down = ease(y % cell)](std::uint64_t column) {
    const auto corner = [&](std::uint64_t at) { return unit_float(mix(seed + (at << 32) + column)) - 0.5F; };
    return strength * std::lerp(corner(row), corner(row + 1), down);
  };
  const auto width = static_cast<int>(heights.size());
  for (int start = 0; start < width; start += cell) {
    const float left = post(start / cell);
    const float rise = post(start / cell + 1) - left;
    for (int i = 0, count = std::min(cell, width - start); i < count; ++i) heights[start + i] += left + rise * ease(i);
  }
}

}  // namespace

Image noise(const ImageSpec& spec, std::uint64_t seed) {
  Image image(spec);
  const std::span<std::byte> bytes = image.bytes();
  const std::uint64_t start = mix(seed);
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(std::uint64_t)) {
    std::uint64_t bits = mix(start + i);
    if (spec.format.type == SampleType::f32)
      bits = std::bit_cast<std::uint64_t>(std::array{unit_float(bits), unit_float(bits << 24)});
    if (bytes.size() - i >= sizeof bits) {
      std::memcpy(&bytes[i], &bits, sizeof bits);
    } else {
      std::memcpy(&bytes[i], &bits, bytes.size() - i);
    }
  }
  return image;
}

Image terrain(const ImageSpec& spec, std::uint64_t seed) {
  // Deep sea, shallows, sand, forest, rock and snow, at even steps of height.
  constexpr std::array<std::array<float, 3>, 6> colors{
      {{10, 25, 70}, {40, 110, 160}, {215, 200, 150}, {45, 105, 50}, {125, 110, 95}, {238, 238, 238}}};
  std::array<std::array<std::uint8_t, 3>, 256> palette{};
  for (int level = 0; level < 256; ++level) {
    for (int c = 0; c < 3; ++c) {
      palette[level][c] = static_cast<std::uint8_t>(
          std::lerp(colors[level / 52][c], colors[level / 52 + 1][c], static_cast<float>(level % 52) / 52));
    }
  }
  Image image(spec);
  const ImageView& view = image;
  const std::ptrdiff_t step = view.planes()[0].pixel_stride;
  std::vector<float> heights;
  for (int y = 0; y < spec.height; ++y) {
    heights.assign(spec.width, 128);
    float strength = 210;
    for (int cell = 2048; cell >= 32; cell /= 4, strength /= 2.6F)
      add_octave(heights, y, cell, strength, mix(seed + cell));
    const std::array<std::byte*, 3> rows{view.address(0, y, 0), view.address(0, y, 1), view.address(0, y, 2)};
    const std::uint64_t row_seed = mix(seed ^ (static_cast<std::uint64_t>(y) << 32));
    for (int x = 0; x < spec.width; ++x) {
      const auto& color = palette[std::clamp(static_cast<int>(heights[x]), 0, 255)];
      const std::uint64_t grain = mix(row_seed + x);
      for (int c = 0; c < 3; ++c) rows[c][x * step] = static_cast<std::byte>(color[c] + (grain >> 8 * c & 15));
    }
  }
  return image;
}

double sample_at(const ImageView& image, int x, int y, int channel) {
  const auto read = [&]<class T>() -> double {
    T sample{};
    std::memcpy(&sample, image.address(x, y, channel), sizeof sample);
    return static_cast<double>(sample);
  };
  switch (image.format().type) {
    case SampleType::f16: return from_half(static_cast<std::uint16_t>(read.operator()<std::uint16_t>()));
    case SampleType::i32: return read.operator()<std::int32_t>();
    case SampleType::u64: return read.operator()<std::uint64_t>();
    case SampleType::f64: return read.operator()<double>();
    default: return with_sample_type(image.format().type, read);
  }
}

std::optional<std::string> difference(const ImageView& expected, const ImageView& actual) {
  if (expected.spec() != actual.spec())
    return fmt::format("it is {}, not {}", actual.spec().name(), expected.spec().name());
  const Format format = expected.format();
  const bool plain = !format.is_camera() && expected.has_plain_rows() && actual.has_plain_rows();
  const std::size_t row_bytes = static_cast<std::size_t>(expected.width()) * format.plane_pixel_bytes();
  std::size_t count = 0;
  std::string first;
  for (int y = 0; y < expected.height(); ++y) {
    for (int c = 0; c < format.channels(); ++c) {
      const int plane = format.planes() > 1 ? c : 0;
      if (plain && std::memcmp(expected.address(0, y, plane), actual.address(0, y, plane), row_bytes) == 0) continue;
      for (int x = 0; x < expected.width(); ++x) {
        if (std::memcmp(expected.address(x, y, c), actual.address(x, y, c), size_of(format.type)) == 0) continue;
        const double wanted = sample_at(expected, x, y, c);
        const double found = sample_at(actual, x, y, c);
        if (std::isnan(wanted) && std::isnan(found)) continue;
        if (count++ == 0) first = fmt::format("channel {} of pixel ({}, {}) is {}, not {}", c, x, y, found, wanted);
      }
    }
  }
  if (count == 0) return std::nullopt;
  return fmt::format("{} sample(s) differ; {}", count, first);
}

}  // namespace pixlane::apps
