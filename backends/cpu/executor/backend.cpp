// Runs a program's segments one after another, each split into blocks that threads take as they come free.
#include "backends/cpu/executor/backend.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/executor/kernel_choice.hpp"
#include "backends/cpu/executor/segments.hpp"
#include "backends/cpu/executor/two_pass_kernel.hpp"
#include "support/aligned_buffer.hpp"
#include "support/float_mode.hpp"
#include "support/large_buffer.hpp"
#include "support/resources.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::cpu {
namespace {

// The planes between groups: those that all threads share, or one thread's own.
struct Buffers {
  explicit Buffers(const core::Schedule& schedule)
      : regions(schedule), memory(schedule.buffers), starts(schedule.buffers) {}

  void reserve(std::size_t index, std::size_t bytes) {
    const bool grows = bytes > memory[index].capacity();
    starts[index] = memory[index].reserve(bytes);
    if (grows) core::advise_huge_pages(starts[index], bytes);
  }

  void take_memory(Buffers& earlier, int first, int end) {
    for (int i = first; i < end; ++i) memory[i] = std::exchange(earlier.memory[i], {});
  }
  [[nodiscard]] std::size_t held() const {
    std::size_t bytes = 0;
    for (const core::AlignedBuffer& buffer : memory) bytes += buffer.capacity();
    return bytes;
  }

  core::Regions regions;
  std::vector<core::AlignedBuffer> memory;
  std::vector<std::byte*> starts;
  std::vector<core::Surface> surfaces;
};

class Executable final : public core::Executable {
 public:
  Executable(std::shared_ptr<const core::Program> program, bool fusion, Target target,
             std::shared_ptr<core::Workers> workers, Executable* earlier = nullptr)
      : program_(std::move(program)),
        fusion_(fusion),
        target_(target),
        workers_(std::move(workers)),
        schedule_(schedule_for(*program_, fusion)),
        segments_(make_segments(schedule_, fusion, workers_->threads())),
        shared_(schedule_),
        reserved_for_(segments_.list.size()) {
    std::size_t ports = 0;
    for (const core::Group& group : schedule_.groups) {
      const bool follows = earlier != nullptr && kernels_.size() < earlier->kernels_.size();
      const KernelSetup setup{*program_, group, target, workers_->slots(),
                              follows ? earlier->kernels_[kernels_.size()].get() : nullptr};
      const bool in_passes = std::ranges::any_of(
          segments_.list, [&](const Segment& segment) { return segment.in_passes && segment.last == kernels_.size(); });
      kernels_.push_back(in_passes ? make_two_pass_kernel(setup) : choose_kernel(setup));
      slot_bytes_ =
          std::max(slot_bytes_, core::round_up(kernels_.back()->memory_needed(), core::AlignedBuffer::alignment));
      kernel_bytes_ += kernels_.back()->own_memory();
      ports = std::max(ports, group.loads.size() + group.stores.size());
    }
    kernel_bytes_ += slot_bytes_ * workers_->slots();
    for (int slot = 0; slot < workers_->slots() && schedule_.buffers > segments_.shared_buffers; ++slot)
      own_.emplace_back(schedule_).surfaces.reserve(ports);
    if (earlier != nullptr) take_memory(*earlier);
  }

  // Fresh pages cost as much as a light stage does. What is far too large is not worth keeping.
  void take_memory(Executable& earlier) {
    constexpr std::size_t most_spare = 4;
    if (earlier.memory_.capacity() <= most_spare * slot_bytes_ * workers_->slots())
      memory_ = std::exchange(earlier.memory_, {});
    shared_.take_memory(earlier.shared_, 0, std::min(segments_.shared_buffers, earlier.segments_.shared_buffers));
    if (segments_.shared_buffers != earlier.segments_.shared_buffers) return;
    for (std::size_t slot = 0; slot < std::min(own_.size(), earlier.own_.size()); ++slot)
      own_[slot].take_memory(earlier.own_[slot], segments_.shared_buffers,
                             std::min(schedule_.buffers, earlier.schedule_.buffers));
  }

  std::size_t memory_needed(const Rect& region) override {
    shared_.regions.update(region);
    std::size_t bytes = kernel_bytes_ + between_bytes() + own_bytes();
    for (int i = 0; i < segments_.shared_buffers; ++i) bytes += shared_.regions.buffer_bytes(i);
    return bytes;
  }

  [[nodiscard]] std::size_t memory_held() const override {
    std::size_t bytes = (has_run_ ? kernel_bytes_ : 0) + most_between_bytes_ + shared_.held();
    for (const Buffers& buffers : own_) bytes += buffers.held();
    for (const std::unique_ptr<Executable>& single : singles_) bytes += single->memory_held();
    return bytes;
  }

  void run(std::span<const core::Job> jobs, const core::RunContext& context) override {
    const core::Stopwatch stopwatch;
    if (suit_a_thread_each(jobs)) run_singly(std::exchange(jobs, {}));
    while (!jobs.empty()) {
      // Jobs that share no buffer go to the threads together, so that none waits between images.
      std::size_t count = 1;
      while (segments_.shared_buffers == 0 && count < jobs.size() && jobs[count].output.rect() == jobs[0].output.rect())
        ++count;
      run_together(jobs.first(count));
      jobs = jobs.subspan(count);
    }
    if (context.timings != nullptr) context.timings->compute_ms += stopwatch.milliseconds();
  }

 private:
  // This and the next are for the latest regions.
  [[nodiscard]] std::size_t between_bytes() const {
    std::size_t bytes = 0;
    for (const Segment& segment : segments_.list) {
      if (segment.in_passes)
        bytes += TwoPassKernel::between_bytes(schedule_.groups[segment.last].nodes[0],
                                              source_of(segment, shared_.regions.group(segment.last)).height);
    }
    return bytes;
  }

  // No thread's blocks take more than all of a small region.
  [[nodiscard]] std::size_t own_bytes() const {
    std::size_t all = 0;
    for (int i = segments_.shared_buffers; i < schedule_.buffers; ++i) all += shared_.regions.buffer_bytes(i);
    return own_.size() * std::min(segments_.own_bytes(), all);
  }

  // Images that share buffers, or a kernel's memory, would go one after another, and a small one keeps few threads
  // busy.
  [[nodiscard]] bool suit_a_thread_each(std::span<const core::Job> jobs) const {
    constexpr std::size_t largest_bytes = std::size_t{2} << 20;
    const bool share_memory = segments_.shared_buffers > 0 || std::ranges::any_of(kernels_, &GroupKernel::own_memory) ||
                              std::ranges::any_of(segments_.list, &Segment::in_passes);
    return share_memory && workers_->slots() > 1 && std::ssize(jobs) >= workers_->slots() &&
           std::max(program_->inputs[0].spec.bytes(), program_->output().spec.bytes()) <= largest_bytes;
  }

  void run_singly(std::span<const core::Job> jobs) {
    while (std::ssize(singles_) < workers_->slots()) {
      auto single = std::make_unique<Executable>(program_, fusion_, target_, std::make_shared<core::Workers>(1));
      // Any thread may get no image in one run, and should not have to allocate in the next.
      single->shared_.regions.update(jobs[0].output.rect());
      single->reserve_shared();
      singles_.push_back(std::move(single));
    }
    workers_->run(jobs.size(), [&](std::size_t job, int slot) { singles_[slot]->run(jobs.subspan(job, 1), {}); });
  }

  // The system grants more than it has, and kills the process once that is used. So this asks first.
  void reserve_shared() {
    const std::size_t between = std::max(between_bytes(), most_between_bytes_);
    std::size_t more = (has_run_ ? 0 : kernel_bytes_ + own_bytes()) + between - most_between_bytes_;
    for (int i = 0; i < segments_.shared_buffers; ++i)
      more += std::max(shared_.regions.buffer_bytes(i), shared_.memory[i].capacity()) - shared_.memory[i].capacity();
    core::require_memory<Error>(more, "the work between the pipeline's input and its result");
    most_between_bytes_ = between;
    for (int i = 0; i < segments_.shared_buffers; ++i) shared_.reserve(i, shared_.regions.buffer_bytes(i));
    if (has_run_) return;
    const bool fresh = memory_.capacity() < slot_bytes_ * workers_->slots();
    memory_.reserve(slot_bytes_ * workers_->slots());
    // Kernels compute on the slack past each row, where stale bytes could be denormals, which are slow. Memory
    // beyond this much comes zeroed from the system, and what an earlier program left holds values of the same kinds.
    constexpr std::size_t most_reused_bytes = std::size_t{32} << 20;
    if (fresh && slot_bytes_ < most_reused_bytes) std::fill_n(memory_.data(), memory_.capacity(), std::byte{0});
    has_run_ = true;
  }

  void run_together(std::span<const core::Job> jobs) {
    shared_.regions.update(jobs[0].output.rect());
    reserve_shared();
    for (std::size_t index = 0; index < segments_.list.size(); ++index) {
      const Segment& segment = segments_.list[index];
      if (segment.first == segment.last) {
        run_alone(segment.first, jobs);
        continue;
      }
      const Rect stored = shared_.regions.group(segment.last);
      const core::Grid grid{segment.in_passes ? source_of(segment, stored) : stored, segment.block.width,
                            segment.block.height};
      if (reserved_for_[index] != grid.whole) reserve_own(segment, grid);
      reserved_for_[index] = grid.whole;
      if (segment.in_passes) {
        for (const core::Job& job : jobs) run_passes(segment, grid, job);
        continue;
      }
      const std::size_t blocks = grid.blocks();
      workers_->run(blocks * jobs.size(), [&](std::size_t task, int slot) {
        run_block(segment, grid.block(task % blocks), jobs[task / blocks], slot);
      });
    }
  }

  void run_alone(std::size_t index, std::span<const core::Job> jobs) {
    const core::Group& group = schedule_.groups[index];
    shared_.surfaces.clear();
    for (const core::Job& job : jobs) shared_.regions.add_surfaces(group, job, shared_.starts, shared_.surfaces);
    kernels_[index]->run(
        {shared_.regions.group(index), shared_.surfaces, jobs.size(), group.loads.size(), memory_.data(), slot_bytes_},
        *workers_);
  }

  [[nodiscard]] Rect source_of(const Segment& segment, const Rect& stored) const {
    return core::rect_of(core::footprint(*schedule_.groups[segment.last].nodes[0].as<core::Resample>(), stored));
  }

  void work_back(core::Regions& regions, const Segment& segment, const Rect& block) const {
    segment.in_passes ? regions.update(segment.first, segment.last - 1, band_of(schedule_, segment, block))
                      : regions.update(segment.first, segment.last, block);
  }

  // Any thread may get any block.
  void reserve_own(const Segment& segment, const core::Grid& grid) {
    core::Regions& regions = own_[0].regions;
    for (std::size_t block = 0; block < grid.blocks(); ++block) {
      work_back(regions, segment, grid.block(block));
      for (Buffers& buffers : own_) {
        for (int i = segments_.shared_buffers; i < schedule_.buffers; ++i) buffers.reserve(i, regions.buffer_bytes(i));
      }
    }
  }

  // It lasts until the thread's next.
  Part part_of(std::size_t index, const Rect& rect, const core::Job& job, int slot) {
    Buffers& own = own_[slot];
    const auto add_surface = [&](const core::Port& port) {
      const bool is_own = port.storage == core::Port::Storage::buffer &&
                          schedule_.buffer_of[schedule_.owner_of(port)] >= segments_.shared_buffers;
      const Buffers& buffers = is_own ? own : shared_;
      own.surfaces.push_back(buffers.regions.surface(port, job, buffers.starts));
    };
    const core::Group& group = schedule_.groups[index];
    own.surfaces.clear();
    std::ranges::for_each(group.loads, add_surface);
    std::ranges::for_each(group.stores, add_surface);
    return Parts{{}, own.surfaces, 1, group.loads.size(), memory_.data(), slot_bytes_}.part(0, rect, slot);
  }

  void run_block(const Segment& segment, const Rect& block, const core::Job& job, int slot) {
    core::Regions& regions = own_[slot].regions;
    work_back(regions, segment, block);
    for (std::size_t index = segment.first; index <= segment.last - (segment.in_passes ? 1 : 0); ++index)
      dynamic_cast<LocalKernel&>(*kernels_[index]).run_part(part_of(index, regions.group(index), job, slot));
  }

  void run_passes(const Segment& segment, const core::Grid& bands, const core::Job& job) {
    auto& kernel = dynamic_cast<TwoPassKernel&>(*kernels_[segment.last]);
    kernel.reserve_between(bands.whole);
    const Rect stored = shared_.regions.group(segment.last);
    workers_->run(bands.blocks(), [&](std::size_t task, int slot) {
      const Rect band = bands.block(task);
      run_block(segment, band, job, slot);
      kernel.first_pass(part_of(segment.last, {stored.x, band.y, stored.width, band.height}, job, slot));
    });
    const core::Group& group = schedule_.groups[segment.last];
    shared_.surfaces.clear();
    for (const core::Port& port : group.stores)
      shared_.surfaces.push_back(shared_.regions.surface(port, job, shared_.starts));
    const Parts parts{stored, shared_.surfaces, 1, 0, memory_.data(), slot_bytes_};
    const core::Grid rows{stored, stored.width, core::divide_up(stored.height, 4 * workers_->threads())};
    workers_->run(rows.blocks(),
                  [&](std::size_t task, int slot) { kernel.second_pass(parts.part(0, rows.block(task), slot)); });
  }

  std::shared_ptr<const core::Program> program_;
  bool fusion_;
  Target target_;
  std::shared_ptr<core::Workers> workers_;
  core::Schedule schedule_;
  Segments segments_;
  Buffers shared_;
  std::vector<Buffers> own_;        // For each thread.
  std::vector<Rect> reserved_for_;  // For each segment, the rectangle whose blocks `own_` is large enough for.
  std::vector<std::unique_ptr<GroupKernel>> kernels_;
  core::AlignedBuffer memory_;
  std::size_t slot_bytes_ = 0;
  std::size_t kernel_bytes_ = 0;  // Of all the slots, and of the kernels' own memory.
  std::size_t most_between_bytes_ = 0;
  bool has_run_ = false;
  std::vector<std::unique_ptr<Executable>> singles_;  // For each thread, if they take whole images.
};

class Executor final : public core::Executor {
 public:
  Executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers)
      : fusion_(options.fusion), target_(choose_target(options.simd)), workers_(std::move(workers)) {}

  std::unique_ptr<core::Executable> prepare(std::shared_ptr<const core::Program> program,
                                            const core::PrepareOptions& options) override {
    const core::DefaultFloatMode mode;
    return std::make_unique<Executable>(std::move(program), fusion_, target_,
                                        options.one_thread ? one_thread_ : workers_,
                                        dynamic_cast<Executable*>(options.earlier));
  }

 private:
  bool fusion_;
  Target target_;
  std::shared_ptr<core::Workers> workers_;
  std::shared_ptr<core::Workers> one_thread_ = std::make_shared<core::Workers>(1);
};

}  // namespace

std::size_t intermediate_bytes(core::Schedule schedule, bool fusion, int threads) {
  const Segments segments = make_segments(schedule, fusion, threads);
  const ImageSpec& output = schedule.program->output().spec;
  core::Regions regions(schedule);
  regions.update({0, 0, output.width, output.height});
  std::size_t bytes = segments.own_bytes() * threads;
  for (const Segment& segment : segments.list) bytes += segment.between_bytes;
  for (int i = 0; i < segments.shared_buffers; ++i) bytes += regions.buffer_bytes(i);
  return bytes;
}

std::unique_ptr<core::Executor> make_executor(const EngineOptions& options, std::shared_ptr<core::Workers> workers) {
  return std::make_unique<Executor>(options, std::move(workers));
}

}  // namespace pixlane::cpu
