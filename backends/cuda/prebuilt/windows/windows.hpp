// The prebuilt stencils: what their kernels are told, and the methods among which stencil_kernel.cpp chooses.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backends/cuda/prebuilt/channel.hpp"

namespace pixlane::gpu {

/// A rectangle of windows, on each of some channels. Inputs are of one type, and so are outputs.
struct Windows {
  Channel inputs[max_channels];
  Channel outputs[max_channels];
  ops::u32 fills[max_channels];  ///< The bits of a sample.
  int channels;
  /// How many channels neighbouring threads take: all of an interleaved output, whose stores then fill whole sectors.
  int together;
  core::Size size;
  core::Size window;
  Border border;
  Rect rect;

  // The samples that the windows hold. Nothing beyond them need be in memory.
  [[nodiscard]] PIXLANE_FUNCTION int left() const { return rect.x - window.width / 2; }
  [[nodiscard]] PIXLANE_FUNCTION int top() const { return rect.y - window.height / 2; }
  [[nodiscard]] PIXLANE_FUNCTION int columns() const { return rect.width + window.width - 1; }
  [[nodiscard]] PIXLANE_FUNCTION int rows() const { return rect.height + window.height - 1; }

  [[nodiscard]] PIXLANE_FUNCTION SampleType type() const { return inputs[0].type; }

  [[nodiscard]] Windows of_channel(int c) const {
    return {{inputs[c]}, {outputs[c]}, {fills[c]}, 1, 1, size, window, border, rect};
  }
};

struct WindowLaunch {
  const core::Stencil& stencil;
  std::optional<ops::Sharpen> sharpen;  ///< What follows the blur of an `unsharp`.
  const std::byte* constants;
  std::byte* scratch;
  Launcher& launcher;
};

/// What it does not need is null.
struct WindowMethod {
  void (*run)(const Windows& windows, const WindowLaunch& launch);
  /// Asked before the channels have addresses.
  std::size_t (*scratch_bytes)(const Windows& windows, const core::Stencil& stencil) = nullptr;
  /// The words that `WindowLaunch::constants` points to, and how many they are.
  std::vector<ops::u32> (*constants)(const core::Stencil& stencil) = nullptr;
  std::size_t (*constant_count)(const core::Stencil& stencil) = nullptr;
};

/// For `Separable` and `Dense`.
WindowMethod weighted_sums();
/// For `Separable`, where neither side is above `longest_strip_window`.
WindowMethod separable_strips();
/// For `Box` on integers, and for `Extremum` under a rectangle or a cross.
WindowMethod folds();
WindowMethod float_box();
WindowMethod disk_extremes();
WindowMethod median_3x3();
/// Only where `suits_bit_median`.
WindowMethod bit_median();
WindowMethod sliding_median();

constexpr int longest_strip_window = 49;

bool suits_bit_median(core::Size window, SampleType type);

/// Copies each input to its output, with a window of one pixel.
void copy_samples(const Windows& windows, Launcher& launcher);

}  // namespace pixlane::gpu
