// Images to time runs on.
#include "engine/cost/arena.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "pixlane/error.hpp"
#include "support/arithmetic.hpp"

namespace pixlane::engine {

Arena::Arena(std::size_t bytes, Location location) {
  constexpr int row = 1 << 20;
  std::vector<std::uint32_t> noise(row / sizeof(std::uint32_t));
  std::ranges::generate(noise, [bits = std::mt19937()]() mutable { return 0x3C00'0000 | (bits() & 0x03FF'FFFF); });
  const ImageView source(noise.data(), {row, 1, gray8});
  // Writing the outputs too spares the timed runs their page faults.
  for (Block* block : {&inputs_, &outputs_}) {
    block->memory = Image({row, static_cast<int>(bytes / row), gray8}, location);
    for (int y = 0; y < block->memory.height(); ++y) copy(source, block->memory.view().region({0, y, row, 1}));
  }
}

ImageView Arena::Block::next(const ImageSpec& spec) {
  const std::size_t bytes = core::round_up(spec.bytes(), 4096);
  if (bytes > memory.spec().bytes()) throw Error(fmt::format("an image of {} is too large to time", spec.name()));
  if (used + bytes > memory.spec().bytes()) used = 0;
  used += bytes;
  return {memory.bytes().data() + used - bytes, spec, {.location = memory.location()}};
}

}  // namespace pixlane::engine
