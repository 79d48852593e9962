// A run of simple float operations as one row kernel. It takes a few vectors at a time through all of them, and each
// finds the result of the one before in registers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/kernels/kernels.hpp"

namespace pixlane::cpu {

struct Relay {
  /// The most samples that a target takes at a time.
  static constexpr int turn_samples = 128;

  /// A turn's values of one plane.
  struct alignas(64) Values {
    std::array<float, turn_samples> samples;
  };

  /// The task's inputs, its outputs, room for `most_task_rows` values that are needed again, and the constants.
  enum Base : std::uint8_t { inputs = 0, outputs = most_task_rows, spare = 2 * most_task_rows, constant, bases };

  struct Place {
    std::uint16_t base = 0;
    std::uint16_t offset = 0;  ///< In bytes.
  };

  using Function = void (*)();

  struct Leg {
    Function function = nullptr;  ///< Its true type depends on the target.
    const void* parameters = nullptr;
    std::array<Place, core::max_arity> in{};
    Place out{};
    bool stores = false;  ///< Whether its result goes to `out`, as well as to the next leg.
  };

  std::vector<Leg> legs;  ///< The last one is `RelayKernel::end`.
  std::vector<Values> constants;
  std::array<int, spare> sample_bytes{};  ///< Of each input and output; 0 where there is none.
};

struct RelayKernel {
  RowKernel run = nullptr;  ///< Its task's `prepared` is the relay.
  Relay::Function end = nullptr;
};

RelayKernel relay_kernel(Target target);

/// Null for an operation that no relay takes. `held` has a bit for each input that the leg before leaves in registers,
/// which it does with a result of f32.
Relay::Function leg_function(Target target, const core::PointOperation& operation, SampleType from, SampleType to,
                             unsigned held);

}  // namespace pixlane::cpu
