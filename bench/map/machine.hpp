// What the map needs of the CPU or of a GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "pixlane/pixlane.hpp"

namespace pixlane::bench::map {

class Machine {
 public:
  virtual ~Machine() = default;

  [[nodiscard]] virtual Location location() const = 0;
  [[nodiscard]] virtual RunOptions run_options() const = 0;
  /// Multiply-adds of floats in a microsecond.
  [[nodiscard]] virtual double peak() = 0;
  virtual void copy(const std::byte* from, std::byte* to, std::size_t bytes) = 0;
  /// The microseconds of one call among `runs`, which may only queue their work.
  virtual double time(const std::function<void()>& call, int runs) = 0;
};

/// With 0 threads, it has one for each processor.
std::unique_ptr<Machine> make_cpu(int threads);
std::unique_ptr<Machine> make_gpu();

}  // namespace pixlane::bench::map
