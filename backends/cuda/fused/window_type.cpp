// Names the template in kernels/windows.cuh that computes a stencil, and sizes a thread's share of it.
#include "backends/cuda/fused/window_type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace pixlane::gpu {
namespace {

// Four columns of this many rows, with the span of one input row, come near a thread's 255 registers.
constexpr int largest_separable_side = 33;
// A window that does not separate keeps whole spans of its rows, and its code grows with its area.
constexpr int largest_dense_side = 11;
// For the rows that a thread keeps, and again for those that it loads. Twice this was no faster on an H100.
constexpr int register_budget = 100;

bool separates(const core::Stencil& stencil) {
  const auto* extremum = std::get_if<core::Extremum>(&stencil.filter);
  return !std::holds_alternative<core::Dense>(stencil.filter) &&
         (extremum == nullptr || extremum->footprint == ops::Footprint::rect);
}

}  // namespace

bool fits_registers(const core::Stencil& stencil) {
  return std::max(stencil.window.width, stencil.window.height) <=
         (separates(stencil) ? largest_separable_side : largest_dense_side);
}

int taps_a_sample(const core::Stencil& stencil) {
  const auto [width, height] = stencil.window;
  return separates(stencil) ? width + height : width * height / 2;
}

WindowType::WindowType(const core::Program& program, const core::Node& node)
    : stencil(*node.stencil()), from(program.planes[node.inputs[0]].type), to(program.planes[node.outputs[0]].type) {
  const auto append = [&](const auto& values) {
    std::ranges::copy(std::as_bytes(std::span(values)), std::back_inserter(parameters));
  };
  const auto [width, height] = stencil.window;
  const std::string sides = fmt::format("{}, {}", width, height);
  if (const auto* separable = std::get_if<core::Separable>(&stencil.filter)) {
    name = fmt::format("SeparableWindow<{}, {}, {}>", to_string(from), to_string(to), sides);
    append(separable->across);
    append(separable->down);
  } else if (const auto* dense = std::get_if<core::Dense>(&stencil.filter)) {
    std::array<ops::u64, 2> used{};
    for (std::size_t tap = 0; tap < dense->weights.size(); ++tap)
      used.at(tap / 64) |= ops::u64{dense->weights[tap] != 0} << tap % 64;
    name = fmt::format("DenseWindow<{}, {}, {}, {:#x}ULL, {:#x}ULL>", to_string(from), to_string(to), sides, used[0],
                       used[1]);
    append(dense->weights);
  } else if (const auto* extremum = std::get_if<core::Extremum>(&stencil.filter)) {
    name = fmt::format("ExtremumWindow<{}, {}, {}, Footprint({})>", to_string(from), sides, extremum->greatest,
                       static_cast<int>(extremum->footprint));
    append(std::array{0});
  } else if (from == SampleType::f32) {
    name = fmt::format("FloatBoxWindow<{}>", sides);
    append(std::array{ops::box_scale(width, height)});
  } else {
    name = fmt::format("BoxWindow<{}, {}>", to_string(from), sides);
    append(std::array{ops::Divisor::of(width * height)});
  }
}

WindowType::Share WindowType::share(int step, int most_samples) const {
  const auto [width, height] = stencil.window;
  const int halo = (width - 1) * step;
  // Each batch ends by moving the window's rows along, so tall windows want long batches; its loads have to fit too.
  const int loaded_words = (most_samples + halo) * size_of(from) / 4 + 1;
  const int wanted = separates(stencil) && height > 3 ? std::clamp(height / 2, 6, 10) : (height <= 5 ? 4 : 2);
  const int rows = std::clamp(register_budget / loaded_words, 1, wanted);
  const int fewest = std::max(4 / size_of(from), 4 / size_of(to));
  int samples = most_samples;
  while (samples > std::max(fewest, 2) &&
         (height - 1 + rows) * (samples + (separates(stencil) ? 0 : halo)) > register_budget)
    samples /= 2;
  return {samples, rows};
}

}  // namespace pixlane::gpu
