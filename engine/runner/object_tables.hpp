// Tables of objects, whose rows only a run can count. One that finds too little room is made again, in more.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/runner/programs.hpp"

namespace pixlane::engine {

class Runner;

class ObjectTables {
 public:
  explicit ObjectTables(const RunnerSetup& setup);

  /// As `Engine::run_into`.
  Tables run(Runner& runner, const Inputs& inputs, std::span<const NamedImages> outputs, const RunOptions& options);
  [[nodiscard]] std::size_t memory_held() const { return memory_.empty() ? 0 : memory_.spec().bytes(); }

 private:
  struct Wanted {
    std::string name;
    std::size_t position = 0;        // Among the results.
    std::vector<ImageSpec> specs{};  // For each image.
    std::vector<ImageView> views{};
  };

  void place(std::span<Wanted> wanted, Location location);
  [[nodiscard]] Image trimmed(const ImageView& table) const;

  const RunnerSetup& setup_;
  std::size_t results_;
  std::vector<Wanted> all_;
  Image memory_;
  std::size_t growth_ = 1;  // A lone image is likely to need as much more than the usual room as the last one did.
};

}  // namespace pixlane::engine
