// The programs for a call's images: a few that are kept for the next call, or many that the threads lower afresh.
#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/language/lowering.hpp"
#include "engine/dispatch/task.hpp"
#include "engine/runner/request.hpp"

namespace pixlane::engine {

/// Plans that are copies of one another share it.
struct RunnerSetup {
  std::shared_ptr<Context> context;
  Pipeline pipeline;
  std::vector<NamedSpec> with{};                   ///< An empty spec takes any size and format.
  std::optional<ImageSpec> input{};                ///< Unset if it takes any.
  std::shared_ptr<const core::Program> program{};  ///< For those inputs, if it has been lowered already.
  bool for_plan = false;
};

/// One call at a time. The setup must outlive it.
class Programs {
 public:
  explicit Programs(const RunnerSetup& setup);

  [[nodiscard]] std::span<const std::string> variables() const { return lowerers_[0].builder.variables(); }
  /// For the setup's own inputs. Throws `PipelineError` if the pipeline has variables.
  Prepared& fixed();
  /// One for each image from `first` on, but for no more than `most` or than are worth holding at once. They last until
  /// the next call.
  std::span<Prepared* const> of(const Request& request, std::size_t first, std::size_t most);
  /// The values of one image, to put before a message.
  [[nodiscard]] std::string preface(const Request& request, std::size_t index);

  /// Frees a batch's programs, if they are too large to wait for the next batch to do that.
  void trim();
  [[nodiscard]] std::size_t memory_held() const;

 private:
  // One thread's means of lowering, with the particulars of the image that it last looked at.
  struct alignas(64) Lowerer {
    void look_at(const Request& request, std::size_t index);
    std::shared_ptr<const core::Program> lower(const core::Notify* notify = nullptr);

    core::StageBuilder builder;
    std::vector<ImageSpec> specs{};
    std::vector<Layout> layouts{};
    std::vector<int> table_widths{};
    std::vector<Value> own_values{};
    std::vector<const Value*> values{};
    bool may_shrink = false;
  };

  struct Kept {
    std::vector<ImageSpec> specs;
    std::vector<Layout> layouts;
    std::vector<Value> values;
    Prepared prepared;
    bool may_shrink = false;
    bool has_usual_tables = true;
  };

  std::shared_ptr<const core::Program> lower_here();
  Prepared& keep();
  void find_distinct(const Request& request, std::size_t first, std::size_t count);
  void lower_many(const Request& request, std::size_t first);

  const RunnerSetup& setup_;
  std::deque<Lowerer> lowerers_;
  bool has_notified_;
  std::list<Kept> kept_;  // The most recently used first.
  std::vector<std::optional<Prepared>> fresh_;
  std::size_t fresh_bytes_ = 0;
  std::vector<std::size_t> distinct_;  // The first image of each kind.
  std::vector<std::size_t> kind_of_;   // For each image, its place in `distinct_`.
  std::vector<std::size_t> hash_table_;
  std::vector<Prepared*> found_;
};

}  // namespace pixlane::engine
