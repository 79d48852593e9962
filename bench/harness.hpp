// What the benchmarks share: registering a measurement, and judging targets once all have run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::bench {

/// Does the work once more, and returns the seconds that it took.
using Trial = std::function<double()>;

/// `set_up` runs only if the benchmark is selected. If it throws an `Error`, the benchmark says why it was skipped.
void add(const std::string& name, const std::function<Trial()>& set_up);

/// The median time of `name`, over that of `other` or else in microseconds, should be within a bound.
struct Target {
  std::string name;
  std::string other{};
  double at_most = 0;  ///< 0 shows the figure without judging it.
  double scale = 1;    ///< Multiplies the figure, as when the two move different numbers of bytes.
};
void add(const Target& target);

/// A trial that takes the wall-clock time of `work`.
Trial on_host(std::function<void()> work);

/// Views of noise and of room for results, each of which the last few runs have not touched, so no cache holds it.
class Rotation {
 public:
  /// Each image starts `offset` pixels after an aligned address.
  Rotation(const ImageSpec& input, const ImageSpec& output, Memory memory, int offset = 0);

  struct Pair {
    ImageView input;
    ImageView output;
  };
  const Pair& next() { return pairs_[turn_++ % pairs_.size()]; }

 private:
  std::vector<Pair> pairs_;
  std::size_t turn_ = 0;
};

/// Each file of benchmarks defines one of these, whose function runs at the start of `main`.
struct Registration {
  explicit Registration(void (*add_all)()) noexcept;
};

}  // namespace pixlane::bench
