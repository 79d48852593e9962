// Stencils: a window round each pixel, and the filters that make a sample of it. Each filter says:
//
// - `separates()`: whether a pass along rows and one down columns compute it;
// - `keeps_samples()`: whether it needs all of a window's samples at once, and cannot fold them as they come;
// - `depends_on_position(type)`: whether equal windows at different places can give different bits;
// - `weight_bytes()` and `price(meter, window)`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "api/image/size.hpp"
#include "api/ops/border.hpp"
#include "api/ops/operation.hpp"
#include "api/ops/window.hpp"
#include "pixlane/format.hpp"

namespace pixlane::core {

/// Weighs each row, then each column of the result, in floats. Each pass multiplies its first tap and adds the
/// others to it in order, with fused multiply-adds.
struct Separable {
  std::vector<float> across;
  std::vector<float> down;

  static bool separates() { return true; }
  static bool keeps_samples() { return false; }
  static bool depends_on_position(SampleType /*type*/) { return false; }
  [[nodiscard]] std::size_t weight_bytes() const { return (across.size() + down.size()) * sizeof(float); }
  static void price(ops::Meter& meter, Size window);
};

/// Starts from 0 and adds each tap whose weight is not 0, row after row, with fused multiply-adds.
struct Dense {
  std::vector<float> weights;

  static bool separates() { return false; }
  static bool keeps_samples() { return false; }
  static bool depends_on_position(SampleType /*type*/) { return false; }
  [[nodiscard]] std::size_t weight_bytes() const { return weights.size() * sizeof(float); }
  void price(ops::Meter& meter, Size window) const;
};

/// The window's mean: exact for integers, and for floats as `ops::block_phase` describes.
struct Box {
  static bool separates() { return true; }
  static bool keeps_samples() { return false; }
  static bool depends_on_position(SampleType type) { return type == SampleType::f32; }
  static std::size_t weight_bytes() { return 0; }
  static void price(ops::Meter& meter, Size window);
};

/// The least or greatest sample under a shape, in the order of `ops::rank_key`.
struct Extremum {
  bool greatest = false;
  Shape shape = Shape::rect;

  [[nodiscard]] bool separates() const { return shape == Shape::rect; }
  static bool keeps_samples() { return false; }
  static bool depends_on_position(SampleType /*type*/) { return false; }
  static std::size_t weight_bytes() { return 0; }
  void price(ops::Meter& meter, Size window) const;
};

/// The middle sample, in the same order.
struct Median {
  static bool separates() { return false; }
  static bool keeps_samples() { return true; }
  static bool depends_on_position(SampleType /*type*/) { return false; }
  static std::size_t weight_bytes() { return 0; }
  static void price(ops::Meter& meter, Size window);
};

struct Stencil {
  std::variant<Separable, Dense, Box, Extremum, Median> filter;
  Size window;
  Border border = Border::replicate;
  std::vector<float> fills{};  ///< For each input plane, a sample of its type.
  bool has_variants = false;   ///< Whether `EngineOptions::variant` applies to the stage.

  [[nodiscard]] int radius_x() const { return window.width / 2; }
  [[nodiscard]] int radius_y() const { return window.height / 2; }

  static constexpr ops::Reads reads() { return ops::Reads::window; }
  static constexpr bool mixes_planes() { return false; }
  void price(ops::Meter& meter) const;

  // What its filter says.
  [[nodiscard]] bool separates() const;
  [[nodiscard]] bool keeps_samples() const;
  [[nodiscard]] bool depends_on_position(SampleType type) const;
  [[nodiscard]] std::size_t weight_bytes() const;
};

/// Whether a box's sum of integer samples, counted from the lowest, suits `ops::Divisor`.
inline bool has_narrow_sum(Size window, SampleType type) {
  const std::int64_t largest = type == SampleType::u8 ? 256 : 65536;
  return largest * window.width * window.height <= (std::int64_t{1} << 31);
}

}  // namespace pixlane::core
