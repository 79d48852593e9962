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
    {"cpu.call", 680},             // Checking a call's views.
    {"cpu.pass", 4100},            // Starting a group.
    {"cpu.wake", 6500},            // Each doubling of the threads that take part.
    {"cpu.scaling", 0.84},         // A further thread's speed, over the first's.
    {"cpu.tail", 0.26},            // The wait for the last block, over a block's time.
    {"cpu.halo", 0.47},            // A halo row's time, over another row's.
    {"cpu.byte", 0.028},           // One thread reading or writing a byte.
    {"cpu.shared_byte", 0.0063},   // All of them doing so.
    {"cpu.file", 25e3},            // Opening a file, and readying its decoder.
    {"cpu.file_sample", 8},        // One thread decoding a byte of pixels, of another format than JPEG.
    {"cpu.jpeg_byte", 12},         // One thread decoding a byte of a JPEG.
    {"cpu.progressive_byte", 40},  // The same, of one that is progressive.
    {"cpu.jpeg_sample", 0.7},      // One thread making a byte of a JPEG's pixels.
    {"gpu.start", 318e6},          // Starting CUDA.
    {"gpu.open", 3e6},             // An engine's memory pool and streams.
    {"gpu.prepare", 300e3},        // Readying a program whose kernels exist.
    {"gpu.compile", 1e9},          // Compiling them.
    {"gpu.call", 9900},            // A call, and the wait for its end.
    {"gpu.launch", 4600},          // A kernel.
    {"gpu.byte", 0.00031},         // Reading or writing a byte of GPU memory.
    {"bus.call", 6900},            // A call's first upload and last download.
    {"bus.band", 5300},            // Each band.
    {"bus.up", 0.018},             // A byte to the GPU.
    {"bus.down", 0.018},           // A byte from it.
    {"bus.duplex", 0.22},          // The share of the smaller transfer that the larger does not hide.
    {"copy.pin", 0.4},             // Allocating a byte of pinned memory.
    {"copy.wake", 44000},          // Sharing out a copy between pageable and pinned memory.
    {"copy.byte", 0.16},           // One thread copying a byte.
    {"copy.up", 0.025},            // All of them, to pinned memory.
    {"copy.down", 0.005},          // All of them, from it.
    {"copy.contention", 0.06},     // What copies both ways add, over the shorter of them.
    {"hybrid.call", 120e3},        // Starting the GPU's thread, and ending together.
    {"hybrid.pinned", 1.6},        // The time, over that of a perfect split.
    {"hybrid.pageable", 1.8},      // The same, from pageable memory.
    {"hybrid.files", 1},           // The same, from files.
    {"jpeg.call", 170e3},          // Decoding any JPEGs on the GPU, and the wait for the end.
    {"jpeg.file", 25e3},           // One thread reading a file's markers.
    {"jpeg.staged_byte", 0.17},    // One thread taking a byte of it to pinned memory.
    {"jpeg.byte", 0.12},           // Uploading that byte, and finding its blocks.
    {"jpeg.sample", 0.0025},       // Making a byte of pixels.
});
static_assert(prices.size() == Costs::first_effort);

struct EffortPrices {
  std::string_view name;
  std::array<double, Costs::doers> values;
};

// In the order of `Effort`: for a thread, for compiled kernels and for prebuilt ones.
constexpr auto effort_prices = std::to_array<EffortPrices>({
    {"row", {11, 0.00044, 0.00028}},
    {"interleave", {0.035, 0.0000042, 0.00042}},
    {"plain", {0.043, 0.000019, 0.000025}},
    {"arithmetic", {0.12, 0.000077, 0.00094}},
    {"lookup", {0.13, 0.000086, 0.00063}},
    {"wide_lookup", {0.84, 0.00088, 0.003}},
    {"luma", {0.0061, 0.00018, 0.0024}},
    {"matrix", {0.59, 0.00024, 0.0011}},
    {"curve", {1.1, 0.00048, 0.0024}},
    {"hue", {0.95, 0.0012, 0.002}},
    {"window", {130, 1700, 1400}},
    {"chained", {0.044, 0.000053, 0.00039}},
    {"weighted", {0.061, 0.000012, 0.001}},
    {"tap", {0.029, 0.00011, 0.000085}},
    {"dense_tap", {0.033, 0.0001, 0.00018}},
    {"box", {0.055, 0.00026, 0.00072}},
    {"extremum", {0.021, 0.0001, 0.00052}},
    {"shaped_tap", {0.038, 0.00012, 0.0003}},
    {"large_window", {0.19, 0.0025, 0.000071}},
    {"large_tap", {0.023, 0.00004, 0.000065}},
    {"tile", {13, 0.034, 0.038}},
    {"tile_sample", {0.0071, 0.00013, 0.000092}},
    {"ranked", {0.34, 0.0017, 0.0013}},
    {"wide_ranked", {0.51, 0.0016, 0.0016}},
    {"network_median", {0.018, 0.000082, 0.00021}},
    {"sliding_median", {1.8, 0.018, 0.017}},
    {"resampled", {0.026, 0.00083, 0.00072}},
    {"resample_tap", {0.035, 0.000062, 0.000071}},
    {"moved", {0.0058, 0.00014, 0.00018}},
    {"warped", {0.4, 0.00055, 0.0015}},
    {"bilateral_tap", {0.12, 0.00047, 0.001}},
    {"neighbourhood", {0.16, 0.0032, 0.0034}},
    {"translated", {0.075, 0.00031, 0.00046}},  // `looked_up`, under the name that saved profiles have.
    {"counted", {0.51, 0.00015, 0.00042}},
    {"linked", {6.6, 0.061, 0.058}},
    {"connected", {0.7, 0.005, 0.005}},
    {"distant", {1.8, 0.0056, 0.0056}},
    {"flooded", {11, 0.06, 0.06}},
    {"surveyed", {0.8, 0.005, 0.005}},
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
