// The reference's planes, and its operations on them.
#pragma once

#include <cstddef>
#include <vector>

#include "api/src/program.hpp"
#include "api/src/sample_types.hpp"

namespace pixlane::reference {

/// A whole plane. A float holds every sample of every type exactly.
struct Samples {
  SampleType type = SampleType::u8;
  core::Size size;
  std::vector<float> values;

  void reshape(const core::PlaneInfo& info) {
    type = info.type;
    size = info.size;
    values.resize(static_cast<std::size_t>(size.width) * size.height);
  }
  float& at(int x, int y) { return values[static_cast<std::size_t>(y) * size.width + x]; }
  [[nodiscard]] float at(int x, int y) const { return values[static_cast<std::size_t>(y) * size.width + x]; }
};

/// `scratch` keeps its memory between calls.
void run_stencil(const core::Stencil& stencil, float fill, const Samples& input, Samples& output,
                 std::vector<float>& scratch);
void run_tiles(const ops::Tile& tile, const Samples& input, Samples& output, std::vector<float>& scratch);

}  // namespace pixlane::reference
