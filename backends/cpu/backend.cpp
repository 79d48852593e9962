// Runs a program's groups one after another, each split into blocks that threads take as they come free.
#include "backends/cpu/backend.hpp"

#include <algorithm>
#include <cstdint>
#include <list>

#include "api/src/arithmetic.hpp"
#include "api/src/float_mode.hpp"
#include "api/src/grid.hpp"
#include "api/src/stopwatch.hpp"
#include "backends/cpu/sinks.hpp"

namespace pixlane::cpu {
namespace {

using core::divide_up;
using core::Grid;
using core::round_up;

// Every stencil in a group widens the halo that each block recomputes, so long iterations run a few dozen at a time.
constexpr std::ptrdiff_t most_stencils = 32;
// Planning a group takes time that grows with the square of its length.
constexpr std::size_t most_nodes = 1024;

bool can_fuse(std::span<const core::Node> nodes, std::span<const core::PlaneId> /*kept*/) {
  return nodes.size() <= most_nodes && std::ranges::count_if(nodes, [](const core::Node& node) {
                                         return node.stencil() != nullptr;
                                       }) <= most_stencils;
}

class GroupRunner {
 public:
  GroupRunner(const core::Program& program, const core::Group& group, Target target, const core::Workers& workers)
      : group_(group),
        workers_(workers),
        plan_(program, group, target),
        sink_(group.tile() != nullptr ? make_tile_sink(group, plan_, target) : make_store_sink(group, plan_, target)),
        block_width_(choose_width()),
        ring_bytes_(Sweeper::memory_needed(plan_, block_width_)),
        sweepers_(workers.slots(), Sweeper(plan_, block_width_)) {}

  /// For each thread.
  [[nodiscard]] std::size_t memory_needed() const {
    return round_up(ring_bytes_ + sink_->scratch_bytes(block_width_), core::AlignedBuffer::alignment);
  }

  /// Runs the group for several jobs at once. `surfaces` has the loads, then the stores, of each.
  void run(const Rect& rect, std::span<const core::Surface> surfaces, std::size_t jobs, std::byte* memory) {
    const Grid grid = split(rect, jobs);
    const std::size_t blocks = grid.blocks();
    const std::size_t loads = group_.loads.size();
    const std::size_t ports = loads + group_.stores.size();
    workers_.run(blocks * jobs, [&](std::size_t task, int slot) {
      const std::span<const core::Surface> own = surfaces.subspan(task / blocks * ports, ports);
      std::byte* rings = memory + slot * memory_needed();
      sink_->run({grid.block(task % blocks), own.first(loads), own.subspan(loads), sweepers_[slot], rings,
                  rings + ring_bytes_},
                 block_width_);
    });
  }

 private:
  // Blocks start at multiples of this many pixels, so that two threads seldom write one cache line.
  static constexpr int column_step = 64;

  [[nodiscard]] int choose_width() const {
    // With very many threads, narrower blocks keep the working memory of all of them within this.
    constexpr std::size_t all_ring_bytes = std::size_t{16} << 20;
    const std::size_t affordable = all_ring_bytes / workers_.slots() / plan_.column_bytes();
    int width = static_cast<int>(
        std::clamp<std::size_t>(affordable, column_step, std::max(sink_->best_width(plan_), column_step)));
    // A wide window is worth a wide block even if that leaves the cache: the halo would cost more.
    width = round_up(std::max(width, std::min(4 * plan_.reach.x, plan_.size.width)), column_step);
    if (!sink_->one_unit_a_block()) width = std::max(width, sink_->unit());
    return std::min(width, round_up(plan_.size.width, column_step));
  }

  [[nodiscard]] Grid split(const Rect& rect, std::size_t jobs) const {
    if (sink_->one_unit_a_block()) return {rect, 1, 1};
    const int unit = sink_->unit();
    constexpr int long_run = 1 << 16;
    const int widest =
        block_width_ >= plan_.size.width ? rect.width : (sink_->takes_any_width() ? long_run : block_width_ / unit);
    Grid grid{rect, divide_up(rect.width, divide_up(rect.width, widest)), 1};
    if (unit == 1) grid.width = std::min(round_up(grid.width, column_step), widest);
    // Several blocks a thread even out their speeds; but a block should repay its start, and dwarf its halo.
    constexpr std::int64_t blocks_a_thread = 16;
    constexpr std::int64_t fewest_pixels = 1 << 15;
    constexpr std::int64_t rows_a_halo_row = 12;
    const std::int64_t threads = workers_.threads();
    const auto rows_for = [&](std::int64_t blocks) {
      return divide_up<std::int64_t>(rect.height, divide_up<std::int64_t>(blocks, grid.columns() * jobs));
    };
    const std::int64_t halo_rows = divide_up<std::int64_t>(2 * rows_a_halo_row * plan_.reach.y, unit);
    const std::int64_t rows =
        std::max({rows_for(threads == 1 ? 1 : threads * blocks_a_thread), std::min(halo_rows, rows_for(2 * threads)),
                  divide_up<std::int64_t>(fewest_pixels / unit / unit, grid.width)});
    grid.height = static_cast<int>(std::min<std::int64_t>(rows, rect.height));
    return grid;
  }

  const core::Group& group_;
  const core::Workers& workers_;
  RowPlan plan_;
  std::unique_ptr<Sink> sink_;
  int block_width_;
  std::size_t ring_bytes_;
  std::vector<Sweeper> sweepers_;
};

class Executable final : public core::Executable {
 public:
  Executable(std::shared_ptr<const core::Program> program, bool fusion, Target target,
             std::shared_ptr<core::Workers> workers)
      : program_(std::move(program)),
        workers_(std::move(workers)),
        schedule_(core::make_schedule(*program_, fusion, can_fuse)),
        regions_(schedule_),
        buffers_(schedule_.buffers),
        buffer_starts_(schedule_.buffers) {
    std::size_t bytes = 0;
    for (const core::Group& group : schedule_.groups) {
      bytes = std::max(bytes, groups_.emplace_back(*program_, group, target, *workers_).memory_needed());
    }
    // Kernels compute on the slack past each row, where stale bytes could be denormals, which are slow.
    std::fill_n(memory_.reserve(bytes * workers_->slots()), bytes * workers_->slots(), std::byte{0});
  }

  void run(std::span<const core::Job> jobs, const core::RunContext& context) override {
    const core::Stopwatch stopwatch;
    while (!jobs.empty()) {
      // Jobs that share no buffer go to the threads together, so that none waits between images.
      std::size_t count = 1;
      while (schedule_.buffers == 0 && count < jobs.size() && jobs[count].output.rect() == jobs[0].output.rect())
        ++count;
      run_together(jobs.first(count));
      jobs = jobs.subspan(count);
    }
    if (context.timings != nullptr) context.timings->compute_ms += stopwatch.milliseconds();
  }

 private:
  void run_together(std::span<const core::Job> jobs) {
    regions_.update(jobs[0].output.rect());
    for (std::size_t i = 0; i < buffers_.size(); ++i) buffer_starts_[i] = buffers_[i].reserve(regions_.buffer_bytes(i));
    std::size_t index = 0;
    for (GroupRunner& runner : groups_) {
      const core::Group& group = schedule_.groups[index];
      surfaces_.clear();
      for (const core::Job& job : jobs) {
        for (const core::Port& port : group.loads) surfaces_.push_back(regions_.surface(port, job, buffer_starts_));
        for (const core::Port& port : group.stores) surfaces_.push_back(regions_.surface(port, job, buffer_starts_));
      }
      runner.run(regions_.group(index++), surfaces_, jobs.size(), memory_.data());
    }
  }

  std::shared_ptr<const core::Program> program_;
  std::shared_ptr<core::Workers> workers_;
  core::Schedule schedule_;
  core::Regions regions_;
  std::list<GroupRunner> groups_;  // Their sweepers point into them, so they must not move.
  core::AlignedBuffer memory_;
  std::vector<core::AlignedBuffer> buffers_;
  std::vector<std::byte*> buffer_starts_;
  std::vector<core::Surface> surfaces_;
};

class Executor final : public core::Executor {
 public:
  Executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers)
      : fusion_(options.fusion), target_(choose_target(options.simd)), workers_(std::move(workers)) {}

  std::unique_ptr<core::Executable> prepare(std::shared_ptr<const core::Program> program, bool /*wait*/) override {
    const core::DefaultFloatMode mode;
    return std::make_unique<Executable>(std::move(program), fusion_, target_, workers_);
  }

 private:
  bool fusion_;
  Target target_;
  std::shared_ptr<core::Workers> workers_;
};

}  // namespace

std::unique_ptr<core::Executor> make_executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers) {
  return std::make_unique<Executor>(options, std::move(workers));
}

}  // namespace pixlane::cpu
