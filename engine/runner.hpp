// What lies behind a plan: checks the caller's views, picks a backend and hands it the jobs.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/src/backend.hpp"
#include "engine/backends.hpp"

namespace pixlane::engine {

/// A checked pipeline. Plans that are copies of one another share it.
struct Recipe {
  std::shared_ptr<Backends> backends;
  std::shared_ptr<const core::Program> program;
  std::vector<NamedSpec> with;  ///< In the program's order.
  bool wait_for_kernels = true;
};

/// One call at a time.
class Runner {
 public:
  explicit Runner(Recipe recipe) : recipe_(std::move(recipe)) {}

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  /// Readies a backend ahead of the first run.
  core::Executable& executable(Backend backend);

  /// `region` is the part of the result that each output receives; unset means all of it.
  void run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const std::optional<Rect>& region,
           const RunOptions& options);

 private:
  void make_jobs(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const Rect& region,
                 const RunOptions& options);
  void refuse_overlaps() const;
  [[nodiscard]] bool touches_device() const;
  void run_on_host(Backend backend, Timings& timings);

  Recipe recipe_;
  std::array<std::unique_ptr<core::Executable>, 4> executables_;
  std::vector<core::Patch> patches_;
  std::vector<core::Job> jobs_;
  std::vector<Image> staging_;  // Host copies of device images, for the host backends: the inputs, then the output.
};

/// Whether two names of inputs are the same, whatever their case.
bool same_name(std::string_view a, std::string_view b);

}  // namespace pixlane::engine
