// Timing plans and copies in memory that is filled once, and that no cache holds.
#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include "bench/map/case.hpp"
#include "bench/map/machine.hpp"

namespace pixlane::bench::map {

/// Its times are in microseconds.
class Timer {
 public:
  /// The machine must outlive it. Images hold noise, or one value if they are to be flat.
  Timer(Machine& machine, bool flat) : machine_(machine), flat_(flat) {}

  double time(const Case& each, Plan& plan);
  /// Of a copy that reads and writes so many bytes in all.
  double time_copy(double bytes);

 private:
  std::byte* reserve(Image& pool, std::size_t bytes);
  const std::byte* inputs(SampleType type, std::size_t bytes);
  double time_in_turns(std::size_t turns, const std::function<void(std::size_t turn)>& call);

  Machine& machine_;
  bool flat_;
  Image integers_;
  Image floats_;
  Image outputs_;
  std::map<double, double> copies_;
};

}  // namespace pixlane::bench::map
