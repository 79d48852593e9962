// The names of the costs, and their defaults: those of an H100 beside Xeon cores with AVX-512, rounded.
#include "engine/costs.hpp"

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
    {"cpu.call", 2000},           // Checking a call's views.
    {"cpu.pass", 400},            // Starting a group.
    {"cpu.wake", 8800},           // Each doubling of the threads that take part.
    {"cpu.scaling", 0.83},        // A further thread's speed, over the first's.
    {"cpu.tail", 0.22},           // The wait for the last block, over a block's time.
    {"cpu.halo", 0.46},           // A halo row's time, over another row's.
    {"cpu.byte", 0.086},          // One thread reading or writing a byte.
    {"cpu.shared_byte", 0.0078},  // All of them doing so.
    {"gpu.start", 318e6},         // Starting CUDA.
    {"gpu.open", 3e6},            // An engine's memory pool and streams.
    {"gpu.prepare", 300e3},       // Readying a program whose kernels exist.
    {"gpu.compile", 1e9},         // Compiling them.
    {"gpu.call", 9500},           // A call, and the wait for its end.
    {"gpu.launch", 4600},         // A kernel.
    {"gpu.byte", 0.0003},         // Reading or writing a byte of GPU memory.
    {"bus.call", 6600},           // A call's first upload and last download.
    {"bus.band", 5100},           // Each band.
    {"bus.up", 0.022},            // A byte to the GPU.
    {"bus.down", 0.018},          // A byte from it.
    {"bus.duplex", 0.57},         // The share of the smaller transfer that the larger does not hide.
    {"copy.pin", 0.4},            // Allocating a byte of pinned memory.
    {"copy.wake", 41000},         // Sharing out a copy between pageable and pinned memory.
    {"copy.byte", 0.18},          // One thread copying a byte.
    {"copy.up", 0.035},           // All of them, to pinned memory.
    {"copy.down", 0.018},         // All of them, from it.
    {"copy.contention", 0.15},    // What copies both ways add, over the shorter of them.
    {"hybrid.call", 180e3},       // Starting the GPU's thread, and ending together.
    {"hybrid.pinned", 1.4},       // The time, over that of a perfect split.
    {"hybrid.pageable", 1.6},     // The same, from pageable memory.
});
static_assert(prices.size() == Costs::first_effort);

struct EffortPrices {
  std::string_view name;
  std::array<double, Costs::doers> values;
};

// In the order of `Effort`: for a thread, for compiled kernels and for prebuilt ones.
constexpr auto effort_prices = std::to_array<EffortPrices>({
    {"row", {32, 0.00073, 0.00067}},
    {"interleave", {0.076, 0.0000089, 0.00097}},
    {"plain", {0.025, 0.000079, 0.00012}},
    {"arithmetic", {0.2, 0.00017, 0.003}},
    {"lookup", {0.055, 0.00014, 0.00086}},
    {"wide_lookup", {1.1, 0.001, 0.0039}},
    {"luma", {0.018, 0.00017, 0.0025}},
    {"matrix", {0.9, 0.0005, 0.0015}},
    {"curve", {1.5, 0.00077, 0.0048}},
    {"hue", {1.4, 0.0013, 0.0026}},
    {"window", {200, 3000, 520}},
    {"chained", {0.096, 0.00016, 0.0021}},
    {"weighted", {0.26, 0.000034, 0.0033}},
    {"tap", {0.06, 0.00012, 0.00032}},
    {"dense_tap", {0.063, 0.000065, 0.0014}},
    {"box", {0.16, 0.00024, 0.0016}},
    {"extremum", {0.049, 0.000077, 0.0019}},
    {"shaped_tap", {0.06, 0.00019, 0.007}},
    {"large_window", {0.16, 0.012, 0.0003}},
    {"large_tap", {0.06, 0.00021, 0.00034}},
    {"tile", {14, 0.71, 0.29}},
    {"tile_sample", {0.02, 0.00032, 0.00049}},
    {"ranked", {0.49, 0.00086, 0.00074}},
    {"wide_ranked", {0.61, 0.0026, 0.0043}},
    {"network_median", {0.03, 0.00015, 0.001}},
    {"sliding_median", {3, 0.02, 0.02}},
    {"resampled", {0.2, 0.0005, 0.002}},
    {"resample_tap", {0.06, 0.0002, 0.0005}},
    {"moved", {0.1, 0.0003, 0.001}},
    {"warped", {1, 0.001, 0.003}},
    {"bilateral_tap", {0.3, 0.0005, 0.001}},
    {"neighbourhood", {1, 0.002, 0.005}},
    {"translated", {0.2, 0.0004, 0.002}},
    {"counted", {0.5, 0.0005, 0.002}},
    {"linked", {1, 0.005, 0.005}},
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
