// Names the template in kernels/windows.cuh that computes a stencil, and sizes a thread's share of it.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "api/program/program.hpp"

namespace pixlane::gpu {

/// Whether a thread's registers can hold the rows of this window.
bool fits_registers(const core::Stencil& stencil);

/// The taps that its code spells out for each sample.
int taps_a_sample(const core::Stencil& stencil);

struct WindowType {
  /// With `sharpening`, the window makes all of an `unsharp` whose blur the node is. Its amount follows the weights.
  WindowType(const core::Program& program, const core::Node& node, bool sharpening = false);

  /// A thread computes `samples` columns, `rows` rows at a time.
  struct Share {
    int samples;
    int rows;
  };
  /// The widest share, of at most `most_samples`, whose rows fit in registers when taps are `step` samples apart.
  [[nodiscard]] Share share(int step, int most_samples) const;

  const core::Stencil& stencil;
  bool sharpens;
  SampleType from;
  SampleType to;
  std::string name;
  std::string definition;                     ///< What must come before the name is used; mostly nothing.
  std::size_t parameter_bytes = sizeof(int);  ///< Of that type.
};

/// Writes the members of a stencil's `WindowType`, for samples of the type `from`.
void write_parameters(const core::Stencil& stencil, SampleType from, std::byte* to);

/// Bit i says whether weight i is other than 0. A window whose mask is empty looks at its weights as it runs.
std::array<ops::u64, 2> mask_of(const core::Dense& filter);

}  // namespace pixlane::gpu
