// Writes down the launches that images would make by themselves.
#include "backends/cuda/batch/recorder.hpp"

#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "backends/cuda/kernels/batch.hpp"
#include "backends/cuda/launch/resample_weights.hpp"
#include "backends/cuda/prebuilt/prebuilt.hpp"
#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::gpu {
namespace {

std::byte* take(std::byte*& next, std::size_t& room, std::size_t bytes) {
  bytes = core::round_up(bytes, ConstantBytes::alignment);
  if (bytes > room) throw std::logic_error("a kernel asks for more constants than it counted");
  room -= bytes;
  return std::exchange(next, next + bytes);
}

}  // namespace

void Recorder::restart(std::size_t images, bool takes_tables) {
  images_ = images;
  takes_tables_ = takes_tables;
  words.clear();
  launches.clear();
  preparations.clear();
  scripts.clear();
}

void Recorder::start(const Start& start, std::span<const std::byte> argument) {
  if (start.columns > std::numeric_limits<int>::max())
    throw BackendError("the image needs more blocks than a CUDA grid has");
  const Recorded recorded{start, 1 + core::divide_up(argument.size(), sizeof(ops::u64)), words.size()};
  words.resize(recorded.entry + recorded.size);
  words[recorded.entry] = std::bit_cast<ops::u64>(
      kernels::EntryHead{static_cast<ops::u32>(start.columns), static_cast<ops::u32>(start.rows)});
  std::memcpy(&words[recorded.entry + 1], argument.data(), argument.size());
  (std::exchange(is_preparing_, false) ? preparations : launches).push_back(recorded);
}

const std::byte* Recorder::upload(std::span<const std::byte> bytes) {
  std::byte* memory = take(places_.uploaded, places_.room.uploaded, bytes.size());
  std::memcpy(places_.on_host, bytes.data(), bytes.size());
  places_.on_host += places_.uploaded - memory;
  return memory;
}

ResampleWeights Recorder::weights(const core::Resample& resample) {
  if (!gpu_can_weigh(resample)) return upload_weights(resample, *this);
  const auto place = [&](const WeightLayout& layout) {
    return layout.at(take(places_.computed, places_.room.computed, layout.bytes()));
  };
  const ResampleWeights placed{place({resample.across, resample.arithmetic}),
                               place({resample.down, resample.arithmetic})};
  is_preparing_ = true;
  compute_weights(resample, placed, *this);
  return placed;
}

// The far image's launches follow the script's, and their entries become its steps.
void Recorder::find_steps(const Script& script) {
  const std::size_t count = script.end - script.first;
  for (std::size_t i = script.first; i < script.end; ++i) {
    if (launches.size() != script.end + count || launches[i + count].start.kernel != launches[i].start.kernel)
      throw std::logic_error("the images of a stack differ in their kernels");
    Recorded& own = launches[i];
    own.steps = launches[i + count].entry;
    for (std::size_t word = 0; word < own.size; ++word) {
      const ops::u64 moved = words[own.steps + word] - words[own.entry + word];
      const auto step = static_cast<ops::u64>(ops::i64{static_cast<std::int32_t>(moved)});
      words[own.steps + word] = moved == step * far_image ? step : 0;
    }
  }
  launches.resize(script.end);
}

}  // namespace pixlane::gpu
