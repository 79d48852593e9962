// Timing plans and copies.
#include "bench/map/timer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <vector>

namespace pixlane::bench::map {
namespace {

constexpr int row_bytes = 1 << 20;
// What passes through the caches before an image is used again.
constexpr std::size_t lap_bytes = std::size_t{320} << 20;
constexpr std::size_t most_turns = 10;
// What the repeats of a case may take; the CPU's times scatter more.
constexpr double gpu_microseconds = 2'000;
constexpr double cpu_microseconds = 40'000;
constexpr double most_runs = 20;

std::size_t padded(std::size_t bytes) { return (bytes + 4095) / 4096 * 4096; }
std::size_t turns_for(std::size_t bytes) { return std::min(lap_bytes / bytes + 1, most_turns); }

}  // namespace

std::byte* Timer::reserve(Image& pool, std::size_t bytes) {
  if (pool.empty() || pool.bytes().size() < bytes) {
    pool = {};
    pool = Image({row_bytes, static_cast<int>(std::max(bytes, 2 * lap_bytes) / row_bytes) + 1, gray8},
                 machine_.location());
    // The system gives pages only when they are first written.
    if (pool.location().memory != Memory::device) std::ranges::fill(pool.bytes(), std::byte{});
  }
  return pool.bytes().data();
}

const std::byte* Timer::inputs(SampleType type, std::size_t bytes) {
  Image& pool = type == SampleType::f32 ? floats_ : integers_;
  if (!pool.empty() && pool.bytes().size() >= bytes) return pool.bytes().data();
  std::byte* data = reserve(pool, bytes);
  // An odd number of rows, so that no image's columns repeat soon.
  const ImageSpec pattern{row_bytes, 7, gray8};
  std::vector<std::uint32_t> words(pattern.bytes() / 4);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run times the same samples.
  for (std::uint32_t& word : words) {
    word = flat_ ? 0x5a5a5a5a : static_cast<std::uint32_t>(random());
    if (type == SampleType::f32) word = std::bit_cast<std::uint32_t>(static_cast<float>(word) * 0x1p-32F);
  }
  copy(ImageView(words.data(), pattern), pool.view().region({0, 0, pattern.width, pattern.height}));
  const std::size_t total = pool.bytes().size();
  const auto repeat_pattern = [&] {
    for (std::size_t done = pattern.bytes(); done < total; done *= 2)
      machine_.copy(data, data + done, std::min(done, total - done));
  };
  machine_.time(repeat_pattern, 1);
  return data;
}

// The first run loads kernels and takes memory. A slow one is then timed just once.
double Timer::time_in_turns(std::size_t turns, const std::function<void(std::size_t turn)>& call) {
  std::size_t count = 0;
  const auto next = [&] { call(count++ % turns); };
  machine_.time(next, 1);
  const double once = machine_.time(next, 1);
  const double budget = machine_.location().memory == Memory::device ? gpu_microseconds : cpu_microseconds;
  const auto runs = static_cast<int>(std::min(budget / once, most_runs));
  return runs < 2 ? once : machine_.time(next, runs);
}

double Timer::time(const Case& each, Plan& plan) {
  const std::size_t image_bytes = padded(each.input.bytes());
  const std::size_t input_bytes = image_bytes * (1 + each.with.size());
  const std::size_t output_bytes = padded(each.output.bytes());
  const std::size_t turns = turns_for(input_bytes + output_bytes);
  const std::byte* from = inputs(each.input.format.type, turns * input_bytes);
  std::byte* to = reserve(outputs_, turns * output_bytes);
  const ViewOptions place{.location = machine_.location()};
  RunOptions options = machine_.run_options();
  return time_in_turns(turns, [&](std::size_t turn) {
    const auto input = [&](std::size_t index) {
      return ImageView(from + turn * input_bytes + index * image_bytes, each.input, place);
    };
    options.with.clear();
    for (const NamedSpec& further : each.with) options.with.push_back({further.name, input(options.with.size() + 1)});
    plan.run(input(0), ImageView(to + turn * output_bytes, each.output, place), options);
  });
}

double Timer::time_copy(double bytes) {
  if (const auto known = copies_.find(bytes); known != copies_.end()) return known->second;
  const std::size_t half = padded(static_cast<std::size_t>(bytes) / 2 + 1);
  const std::size_t turns = turns_for(2 * half);
  const std::byte* from = inputs(SampleType::u8, turns * half);
  std::byte* to = reserve(outputs_, turns * half);
  return copies_[bytes] =
             time_in_turns(turns, [&](std::size_t turn) { machine_.copy(from + turn * half, to + turn * half, half); });
}

}  // namespace pixlane::bench::map
