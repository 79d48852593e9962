// The names of the costs, and their defaults: those of an H100 beside Xeon cores with AVX-512, rounded.
#include "engine/cost/costs.hpp"

#include <fmt/core.h>

#include <numeric>
#include <string_view>

namespace pixlane::engine {
namespace {

struct Price {
  std::string_view name;
  double value;
};

// In the order of `Cost`.
constexpr auto prices = std::to_array<Price>({
    {"cpu.call", 980},            // Checking a call's views.
    {"cpu.pass", 3600},           // Starting a group.
    {"cpu.wake", 8600},           // Each doubling of the threads that take part.
    {"cpu.scaling", 0.6},         // A further thread's speed, over the first's.
    {"cpu.tail", 0.062},          // The wait for the last block, over a block's time.
    {"cpu.halo", 0.34},           // A halo row's time, over another row's.
    {"cpu.byte", 0.063},          // One thread reading or writing a byte.
    {"cpu.shared_byte", 0.0059},  // All of them doing so.
    {"gpu.start", 318e6},         // Starting CUDA.
    {"gpu.open", 3e6},            // An engine's memory pool and streams.
    {"gpu.prepare", 300e3},       // Readying a program whose kernels exist.
    {"gpu.compile", 1e9},         // Compiling them.
    {"gpu.call", 8900},           // A call, and the wait for its end.
    {"gpu.launch", 5500},         // A kernel.
    {"gpu.byte", 0.0003},         // Reading or writing a byte of GPU memory.
    {"bus.call", 7200},           // A call's first upload and last download.
    {"bus.band", 5200},           // Each band.
    {"bus.up", 0.018},            // A byte to the GPU.
    {"bus.down", 0.017},          // A byte from it.
    {"bus.duplex", 0.4},          // The share of the smaller transfer that the larger does not hide.
    {"copy.pin", 0.4},            // Allocating a byte of pinned memory.
    {"copy.wake", 39000},         // Sharing out a copy between pageable and pinned memory.
    {"copy.byte", 0.16},          // One thread copying a byte.
    {"copy.up", 0.031},           // All of them, to pinned memory.
    {"copy.down", 0.0099},        // All of them, from it.
    {"copy.contention", 0.092},   // What copies both ways add, over the shorter of them.
    {"hybrid.call", 120e3},       // Starting the GPU's thread, and ending together.
    {"hybrid.pinned", 1.8},       // The time, over that of a perfect split.
    {"hybrid.pageable", 1.7},     // The same, from pageable memory.
});
static_assert(prices.size() == Costs::first_effort);

struct EffortPrices {
  std::string_view name;
  std::array<double, Costs::doers> values;
};

// In the order of `Effort`: for a thread, for compiled kernels and for prebuilt ones.
constexpr auto effort_prices = std::to_array<EffortPrices>({
    {"row", {26, 0.00081, 0.00092}},
    {"interleave", {0.013, 0.0000085, 0.001}},
    {"plain", {0.017, 0.000088, 0.00015}},
    {"arithmetic", {0.13, 0.00021, 0.0032}},
    {"lookup", {0.11, 0.00016, 0.001}},
    {"wide_lookup", {0.7, 0.001, 0.0042}},
    {"luma", {0.0085, 0.00014, 0.0044}},
    {"matrix", {0.55, 0.00045, 0.0015}},
    {"curve", {1.1, 0.00089, 0.005}},
    {"hue", {0.94, 0.0014, 0.0025}},
    {"window", {130, 2800, 2000}},
    {"chained", {0.042, 0.00011, 0.0016}},
    {"weighted", {0.06, 0.000025, 0.0031}},
    {"tap", {0.043, 0.00011, 0.00032}},
    {"dense_tap", {0.046, 0.000072, 0.0015}},
    {"box", {0.088, 0.00025, 0.0014}},
    {"extremum", {0.025, 0.000075, 0.0017}},
    {"shaped_tap", {0.033, 0.00019, 0.0069}},
    {"large_window", {0.092, 0.011, 0.0003}},
    {"large_tap", {0.04, 0.00021, 0.00032}},
    {"tile", {6.7, 0.73, 0.28}},
    {"tile_sample", {0.0093, 0.00036, 0.0004}},
    {"ranked", {0.26, 0.0009, 0.00076}},
    {"wide_ranked", {0.35, 0.0026, 0.0041}},
    {"network_median", {0.011, 0.000081, 0.0062}},
    {"sliding_median", {1.3, 0.045, 0.044}},
    {"resampled", {0.21, 0.0014, 0.003}},
    {"resample_tap", {0.03, 0.000083, 0.00055}},
    {"moved", {0.012, 0.00042, 0.00063}},
    {"warped", {0.6, 0.00062, 0.0045}},
    {"bilateral_tap", {0.15, 0.001, 0.0027}},
    {"neighbourhood", {1.1, 0.005, 0.027}},
    {"translated", {0.14, 0.0018, 0.0064}},  // `looked_up`, under the name that saved profiles have.
    {"counted", {0.37, 0.00036, 0.00091}},
    {"linked", {5, 0.061, 0.11}},
});
static_assert(effort_prices.size() == effort_count);

constexpr std::array<std::string_view, Costs::doers> doer_names{"thread", "compiled", "prebuilt"};

}  // namespace

Costs::Costs() {
  for (std::size_t i = 0; i < first_effort; ++i) values[i] = prices[i].value;
  for (std::size_t i = 0; i < doers * effort_count; ++i)
    values[first_effort + i] = effort_prices[i % effort_count].values[i / effort_count];
}

Costs::Costs(const Profile& profile) : Costs() {
  for (std::size_t i = 0; i < size; ++i) {
    if (const auto found = profile.costs.find(name(i)); found != profile.costs.end()) values[i] = found->second;
  }
}

double Costs::of(const Pass& pass, Doer doer) const {
  const double* price = &values[first_effort + static_cast<std::size_t>(doer) * effort_count];
  return std::inner_product(pass.amounts.begin(), pass.amounts.end(), price, 0.0);
}

std::string Costs::name(std::size_t index) {
  if (index < first_effort) return std::string(prices.at(index).name);
  index -= first_effort;
  return fmt::format("{}.{}", doer_names.at(index / effort_count), effort_prices[index % effort_count].name);
}

bool Costs::is_for_cpu(std::size_t index) {
  return index < static_cast<std::size_t>(Cost::gpu_start) ||
         (index >= first_effort && index < first_effort + effort_count);
}

}  // namespace pixlane::engine
