// What lies behind a plan or a one-off run: checks the caller's views and values, and turns them into tasks.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/image/overlaps.hpp"
#include "engine/dispatch/dispatcher.hpp"
#include "engine/parts.hpp"
#include "engine/runner/object_tables.hpp"
#include "engine/runner/programs.hpp"
#include "engine/runner/request.hpp"

namespace pixlane::engine {

/// One call at a time. Outputs are as `Request::read_outputs` takes them.
class Runner {
 public:
  explicit Runner(RunnerSetup setup);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() = default;

  /// `region` is the part of the result that each output receives; unset means all of it.
  void run(const Inputs& inputs, std::span<const NamedImages> outputs, const std::optional<Rect>& region,
           const RunOptions& options);
  /// As in `Engine`.
  Tables run_into(const Inputs& inputs, std::span<const NamedImages> outputs, const RunOptions& options) {
    return tables_.run(*this, inputs, outputs, options);
  }
  std::vector<ImageSpec> output_specs(const Inputs& inputs, const RunOptions& options);
  void check(const Images& inputs, std::span<const NamedImages> outputs, const RunOptions& options);
  /// Of the host's memory, in bytes, as the last call left it.
  [[nodiscard]] std::size_t memory_held() const;

  /// As in `Engine` and `Plan`. These need a setup with an input.
  std::size_t working_memory();
  Rect input_region(const Rect& region, std::string_view input);
  void run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options);

 private:
  /// Calls `use(first, programs)` for all the request's images, as many at a time as `Programs` holds.
  template <class Use>
  void each_piece(const Use& use);
  /// Returns the programs of the last piece.
  std::span<Prepared* const> check_request(const std::optional<Rect>& region);
  void check_outputs(std::size_t index, const core::Program& program, const std::optional<Rect>& region);
  void make_tasks(std::size_t first, std::span<Prepared* const> programs, const std::optional<Rect>& region);
  [[nodiscard]] Timings no_time_yet() const;
  std::span<const Rect> input_regions(const Rect& region);

  RunnerSetup setup_;
  std::vector<std::string> results_;
  ObjectTables tables_;
  Programs programs_;
  Dispatcher dispatcher_;  // After the programs, so that it ends before them.
  Request request_;
  std::vector<core::Patch> patches_;
  std::vector<Task> tasks_;
  core::OverlapCheck overlaps_;
  std::unique_ptr<InputRegions> input_regions_;
  std::vector<NamedSpec> part_specs_;
};

}  // namespace pixlane::engine
