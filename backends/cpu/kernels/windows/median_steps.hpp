// Selection networks in the two forms that the CPU runs: as constants for the compiler, and as steps for a loop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "api/program/median_network.hpp"

namespace pixlane::cpu {

/// Windows that one network serves. More share a few percent more work, and no longer fit the first-level cache.
constexpr int network_windows = 8;

struct FixedNetwork {
  int inputs = 0;
  int count = 0;
  core::Network::Step steps[600];  ///< Enough for 5x5.
  int outputs[network_windows] = {};
};

template <int Side>
constexpr FixedNetwork square_network = [] {
  const core::Network network = core::NetworkBuilder::medians(Side, Side, network_windows, false);
  FixedNetwork fixed{network.inputs, static_cast<int>(network.steps.size()), {}};
  std::ranges::copy(network.steps, fixed.steps);
  std::ranges::copy(network.outputs, fixed.outputs);
  return fixed;
}();

/// Values live in numbered slots. The inputs start in the first ones, and a slot is used again once it is free.
struct Exchanges {
  struct Exchange {
    std::uint16_t a, b, lesser, greater;
  };

  explicit Exchanges(const core::Network& network) : slots(network.inputs + 1) {
    const auto unwanted = static_cast<std::uint16_t>(network.inputs);
    const std::size_t count = network.steps.size();
    std::vector<std::size_t> last_read(network.inputs + count);
    for (std::size_t i = 0; i < count; ++i) last_read[network.steps[i].a] = last_read[network.steps[i].b] = i;
    for (const int output : network.outputs) last_read[output] = count;
    std::vector<std::uint16_t> slot_of(last_read.size());
    for (int input = 0; input < network.inputs; ++input) slot_of[input] = static_cast<std::uint16_t>(input);
    std::vector<std::uint16_t> free;
    for (std::size_t i = 0; i < count;) {
      const core::Network::Step& step = network.steps[i];
      const bool both = i + 1 < count && network.steps[i + 1].a == step.a && network.steps[i + 1].b == step.b &&
                        network.steps[i + 1].greater != step.greater;
      const std::size_t end = i + (both ? 2 : 1);
      Exchange exchange{slot_of[step.a], slot_of[step.b], unwanted, unwanted};
      for (const int value : {step.a, step.b}) {
        if (last_read[value] < end) free.push_back(slot_of[value]);
      }
      for (; i < end; ++i) {
        if (free.empty()) free.push_back(static_cast<std::uint16_t>(slots++));
        (network.steps[i].greater ? exchange.greater : exchange.lesser) = slot_of[network.inputs + i] = free.back();
        free.pop_back();
      }
      list.push_back(exchange);
    }
    for (const int output : network.outputs) outputs.push_back(slot_of[output]);
  }

  int slots;
  std::vector<Exchange> list;
  std::vector<int> outputs;
};

}  // namespace pixlane::cpu
