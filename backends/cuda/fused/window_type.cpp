// Names the template in kernels/windows.cuh that computes a stencil, and sizes a thread's share of it.
#include "backends/cuda/fused/window_type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "api/program/median_network.hpp"
#include "backends/cuda/kernels/arguments.hpp"
#include "support/overloaded.hpp"

namespace pixlane::gpu {
namespace {

// Four columns of this many rows, with the span of one input row, come near a thread's 255 registers.
constexpr int largest_separable_side = 33;
// A window that does not separate keeps whole spans of its rows, and its code grows with its area.
constexpr int largest_dense_side = 11;
// For the rows that a thread keeps, and again for those that it loads. Twice this was no faster on an H100.
constexpr int register_budget = 100;
constexpr int interleaved_budget = 128;

// The sorted rows that a median keeps for each column, or pair of columns.
int kept_values(core::Size window) { return window.width * (window.height + kernels::median_windows - 1); }

std::string function_of(const core::Network& network, std::string_view name) {
  const auto value = [&](int number) {
    return fmt::format(fmt::runtime(number < network.inputs ? "in[{}]" : "v{}"), number);
  };
  std::string text =
      fmt::format("  template <class Order>\n  static PIXLANE_INLINE void {}(const int* in, int* out) {{\n", name);
  int number = network.inputs;
  for (const core::Network::Step& step : network.steps)
    text += fmt::format("    const int v{} = Order::{}({}, {});\n", number++, step.greater ? "greater" : "lesser",
                        value(step.a), value(step.b));
  for (std::size_t i = 0; i < network.outputs.size(); ++i)
    text += fmt::format("    out[{}] = {};\n", i, value(network.outputs[i]));
  return text + "  }\n";
}

}  // namespace

bool fits_registers(const core::Stencil& stencil) {
  if (stencil.keeps_samples() && kept_values(stencil.window) > kept_values({7, 7})) return false;
  return std::max(stencil.window.width, stencil.window.height) <=
         (stencil.separates() ? largest_separable_side : largest_dense_side);
}

int taps_a_sample(const core::Stencil& stencil) {
  const auto [width, height] = stencil.window;
  return stencil.separates() ? width + height : width * height / (stencil.keeps_samples() ? 1 : 2);
}

WindowType::WindowType(const core::Program& program, const core::Node& node, bool sharpening)
    : stencil(*node.stencil()),
      sharpens(sharpening),
      from(program.planes[node.inputs[0]].type),
      to(sharpens ? from : program.planes[node.outputs[0]].type) {
  const int width = stencil.window.width;
  const int height = stencil.window.height;
  const std::string sides = fmt::format("{}, {}", width, height);
  const auto separable = [&](const core::Separable& filter) {
    parameter_bytes = filter.weight_bytes() + (sharpens ? sizeof(float) : 0);
    name = sharpens ? fmt::format("SharpeningWindow<{}, {}>", to_string(from), sides)
                    : fmt::format("SeparableWindow<{}, {}, {}>", to_string(from), to_string(to), sides);
  };
  const auto dense = [&](const core::Dense& filter) {
    const std::array<ops::u64, 2> used = mask_of(filter);
    name = fmt::format("DenseWindow<{}, {}, {}, {:#x}ULL, {:#x}ULL>", to_string(from), to_string(to), sides, used[0],
                       used[1]);
    parameter_bytes = filter.weight_bytes();
  };
  const auto box = [&](const core::Box& /*filter*/) {
    if (from == SampleType::f32) {
      name = fmt::format("FloatBoxWindow<{}>", sides);

    } else {
      name = fmt::format("BoxWindow<{}, {}>", to_string(from), sides);
      parameter_bytes = sizeof(ops::Divisor);
    }
  };
  const auto extremum = [&](const core::Extremum& filter) {
    name = fmt::format("ExtremumWindow<{}, {}, {}, pixlane::Shape({})>", to_string(from), sides, filter.greatest,
                       static_cast<int>(filter.shape));
  };
  const auto median = [&](const core::Median& /*filter*/) {
    const std::string network = fmt::format("Network{}x{}", width, height);
    definition =
        fmt::format("#include \"backends/cuda/kernels/median.cuh\"\nstruct {} {{\n{}{}}};\n", network,
                    function_of(core::NetworkBuilder::sorter(width), "sort"),
                    function_of(core::NetworkBuilder::medians(width, height, kernels::median_windows, true), "select"));
    name = fmt::format("MedianWindow<{}, {}, {}>", to_string(from), sides, network);
  };
  std::visit(core::Overloaded{separable, dense, box, extremum, median}, stencil.filter);
}

std::array<ops::u64, 2> mask_of(const core::Dense& filter) {
  std::array<ops::u64, 2> used{};
  for (std::size_t tap = 0; tap < filter.weights.size(); ++tap)
    used.at(tap / 64) |= ops::u64{filter.weights[tap] != 0} << tap % 64;
  return used;
}

void write_parameters(const core::Stencil& stencil, SampleType from, std::byte* to) {
  const auto append = [&](const auto& values) { to = std::ranges::copy(std::as_bytes(std::span(values)), to).out; };
  const core::Size window = stencil.window;
  std::visit(core::Overloaded{[&](const core::Separable& filter) { append(filter.across), append(filter.down); },
                              [&](const core::Dense& filter) { append(filter.weights); },
                              [&](const core::Box& /*filter*/) {
                                from == SampleType::f32
                                    ? append(std::array{ops::box_scale(window.width, window.height)})
                                    : append(std::array{ops::Divisor::of(window.width * window.height)});
                              },
                              [](const core::Extremum& /*filter*/) {}, [](const core::Median& /*filter*/) {}},
             stencil.filter);
}

WindowType::Share WindowType::share(int step, int most_samples) const {
  const auto [width, height] = stencil.window;
  if (stencil.keeps_samples()) {
    int samples = most_samples;
    while (samples * size_of(from) > 4 &&
           kept_values(stencil.window) * samples / (from == SampleType::f32 ? 1 : 2) > register_budget)
      samples /= 2;
    return {samples, kernels::median_windows};
  }
  const int halo = (width - 1) * step;
  // Each batch ends by moving the window's rows along, so tall windows want long batches; its loads have to fit too.
  const int loaded_words = (most_samples + halo) * size_of(from) / 4 + 1;
  const int wanted = stencil.separates() && height > 3 ? std::clamp(height / 2, 6, 10) : (height <= 5 ? 4 : 2);
  const int rows = std::clamp(register_budget / loaded_words, 1, wanted);
  const int fewest = std::max(4 / size_of(from), 4 / size_of(to));
  const int earlier_rows = height - 1 + (sharpens ? height / 2 : 0);
  // Interleaved channels lengthen the span that is unpacked for a share, so a wide share is worth shorter batches.
  if (const int room = interleaved_budget / most_samples - earlier_rows;
      step > 1 && room >= 4 && std::holds_alternative<core::Separable>(stencil.filter))
    return {most_samples, std::min(rows, room)};
  const int kept_rows = earlier_rows + rows;
  int samples = most_samples;
  while (samples > std::max(fewest, 2) && kept_rows * (samples + (stencil.separates() ? 0 : halo)) > register_budget)
    samples /= 2;
  return {samples, rows};
}

}  // namespace pixlane::gpu
