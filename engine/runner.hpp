// What lies behind a plan or a one-off run: checks the caller's views, and turns them into tasks.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/image/overlaps.hpp"
#include "engine/dispatcher.hpp"
#include "engine/parts.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {

/// Plans that are copies of one another share it.
struct RunnerSetup {
  std::shared_ptr<Context> context;
  Pipeline pipeline;
  std::vector<NamedSpec> with;
  /// For the one size and format of input that it takes; null if it takes any.
  std::shared_ptr<const core::Program> program;
  bool for_plan = false;
};

/// One call at a time.
class Runner {
 public:
  explicit Runner(RunnerSetup setup);

  [[nodiscard]] const RunnerSetup& setup() const { return setup_; }

  /// Checks the pipeline against an input.
  const ImageSpec& output_spec(const ImageView& input) { return prepared_for(input).program()->output.spec; }

  /// `region` is the part of the result that each output receives; unset means all of it.
  void run(std::span<const ImageView> inputs, std::span<const ImageView> outputs, const std::optional<Rect>& region,
           const RunOptions& options);

  /// Of the host's memory, in bytes, as the last call left it.
  [[nodiscard]] std::size_t memory_held() const;

  /// As in `Engine` and `Plan`. These need a setup with a program.
  std::size_t working_memory();
  Rect input_region(const Rect& region, std::string_view input);
  void run_part(const ImageView& part, const Rect& region, const ImageView& output, const RunOptions& options);

 private:
  struct BySpec {
    bool operator()(const ImageSpec& a, const ImageSpec& b) const;
  };

  struct Kept {
    Prepared prepared;
    std::size_t counted_bytes = 0;
    std::uint64_t last_call = 0;
  };

  Kept& keep(std::shared_ptr<const core::Program> program);
  void recount(Kept& kept);
  void forget_old_programs();
  Prepared& prepared_for(const ImageView& input);
  void make_tasks(std::span<const ImageView> inputs, std::span<const ImageView> outputs,
                  const std::optional<Rect>& region, const RunOptions& options);
  void add_task(Prepared& prepared, const Rect& region, const ImageView& output);
  void run_tasks(const RunOptions& options, const core::Stopwatch& stopwatch);
  void refuse_overlaps();
  std::span<const Rect> input_regions(const Rect& region);

  RunnerSetup setup_;
  std::map<ImageSpec, Kept, BySpec> prepared_;
  std::size_t held_ = 0;  // By the programs.
  std::uint64_t calls_ = 0;
  Dispatcher dispatcher_;  // After the programs, so that it ends before them.
  std::vector<core::Patch> patches_;
  std::vector<Task> tasks_;
  core::OverlapCheck overlaps_;
  std::unique_ptr<InputRegions> input_regions_;
};

/// Whether two names of inputs are the same, whatever their case.
bool same_name(std::string_view a, std::string_view b);

}  // namespace pixlane::engine
