// `FrameQueue`. One thread of its own sleeps while no frame waits, and otherwise drives a oneTBB pipeline over the
// waiting frames. So no thread of oneTBB ever blocks on the queue, and it makes progress on a single processor.
#include "pixlane/frame_queue.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <tuple>

#include "backends/interface/workers.hpp"
#include "engine/frame_line.hpp"
#include "pixlane/error.hpp"
#include "support/forks.hpp"
#include "support/words.hpp"

namespace pixlane {

using engine::Frame;
using engine::FrameLine;

namespace {

Frame frame_of(const ImageView& input, const ImageView& output, const RunOptions& options) {
  if (options.stream || options.timings != nullptr || !options.each.empty() || options.any_layout)
    throw Error("a frame's options can hold only `values` and `with`");
  Frame frame{input, output, options.values};
  for (const NamedImage& further : options.with) frame.with.emplace_back(further.name, further.image);
  return frame;
}

}  // namespace

class FrameQueue::State {
 public:
  State(Engine engine, Pipeline pipeline, FrameQueueOptions options)
      : engine_(std::move(engine)),
        pipeline_(std::move(pipeline)),
        options_(std::move(options)),
        workers_(options_.concurrency) {
    for (NamedImage& further : options_.with) further.name = names_.emplace_back(further.name);
    driver_ = std::thread([this] { drive(); });
  }

  ~State() {
    close(true);
    driver_.join();
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] bool inherited() const { return generation_ != core::generation(); }

  std::optional<std::uint64_t> submit(Frame frame, Image* owned, Priority priority) {
    std::list<Frame> dropped;  // Freed after the lock is released, since freeing GPU memory can wait.
    std::unique_lock lock(mutex_);
    const bool urgent = priority == Priority::urgent;
    if (!make_room(lock, urgent, dropped)) return std::nullopt;
    frame.result.id = submitted_;
    if (owned != nullptr) frame.result.input = std::move(*owned);
    (urgent ? urgent_ : background_).add(std::move(frame));
    work_.notify_one();
    if (!dropped.empty()) results_.notify_all();
    return submitted_++;
  }

  std::optional<FrameResult> next(std::optional<std::chrono::nanoseconds> timeout) {
    std::unique_lock lock(mutex_);
    const auto can_return = [&] { return ready_line() != nullptr || is_over(); };
    if (timeout) {
      constexpr std::chrono::nanoseconds longest = std::chrono::years(100);  // More would overflow the clock.
      results_.wait_for(lock, std::min(*timeout, longest), can_return);
    } else {
      results_.wait(lock, can_return);
    }
    FrameLine* line = ready_line();
    if (line == nullptr) return std::nullopt;
    FrameResult result = line->take();
    room_.notify_all();
    if (can_return()) results_.notify_all();
    return result;
  }

  void close(bool cancel) {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    while (Frame* frame = cancel ? first_waiting() : nullptr) {
      frame->result.status = FrameResult::Status::cancelled;
      frame->stage = Frame::Stage::finished;
    }
    for (std::condition_variable* waiters : {&work_, &room_, &results_}) waiters->notify_all();
  }

 private:
  [[nodiscard]] bool is_full() const { return urgent_.size() + background_.size() >= options_.capacity; }
  [[nodiscard]] bool is_over() const {
    return closed_ && std::min(urgent_.head(), background_.head()) == FrameLine::none;
  }

  Frame* first_waiting() {
    Frame* frame = urgent_.first_waiting();
    return frame != nullptr ? frame : background_.first_waiting();
  }

  // Only urgent results leave the order of submission.
  FrameLine* ready_line() {
    if (urgent_.head_is_ready()) return &urgent_;
    return background_.head_is_ready() && background_.head() < urgent_.head() ? &background_ : nullptr;
  }

  bool make_room(std::unique_lock<std::mutex>& lock, bool urgent, std::list<Frame>& dropped) {
    while (!closed_ && (is_full() || (!urgent && urgent_submitters_ > 0))) {
      if (options_.when_full == WhenFull::refuse) return false;
      if (options_.when_full == WhenFull::drop_oldest && is_full()) {
        if (background_.drop_oldest(dropped) || (urgent && urgent_.drop_oldest(dropped))) return true;
        if (!urgent && background_.size() == 0) return false;
        // What it may drop is running, and will soon have finished.
      }
      urgent_submitters_ += urgent ? 1 : 0;
      room_.wait(lock);
      if (urgent && --urgent_submitters_ == 0) room_.notify_all();
    }
    return !closed_;
  }

  void drive() {
    while (wait_for_work()) {
      workers_.stream([this] { return start_next(); }, [this](void* frame) { run(*static_cast<Frame*>(frame)); });
    }
  }

  bool wait_for_work() {
    std::unique_lock lock(mutex_);
    work_.wait(lock, [&] { return closed_ || first_waiting() != nullptr; });
    return first_waiting() != nullptr;
  }

  Frame* start_next() {
    const std::scoped_lock lock(mutex_);
    Frame* frame = first_waiting();
    if (frame != nullptr) frame->stage = Frame::Stage::running;
    return frame;
  }

  void run(Frame& frame) {
    FrameResult& result = frame.result;
    try {
      RunOptions options{.with = options_.with,
                         .timings = options_.timings ? &result.timings : nullptr,
                         .values = std::move(frame.values)};
      for (const auto& own : frame.with)
        std::erase_if(options.with, [&](const NamedImage& usual) { return core::same_name(usual.name, own.first); });
      for (const auto& [name, image] : frame.with) options.with.push_back({name, image});
      if (frame.output.empty() && !pipeline_.results().empty()) {
        result.results = engine_.results(pipeline_, frame.input, options);
      } else if (frame.output.empty()) {
        result.image = engine_.run(pipeline_, frame.input, options);
      } else {
        engine_.run(pipeline_, frame.input, frame.output, options);
      }
    } catch (...) {
      result.status = FrameResult::Status::failed;
      result.error = std::current_exception();
    }
    result.latency_ms = frame.age.milliseconds();
    const std::scoped_lock lock(mutex_);
    frame.stage = Frame::Stage::finished;
    results_.notify_all();
    if (options_.when_full == WhenFull::drop_oldest) room_.notify_all();
  }

  Engine engine_;
  Pipeline pipeline_;
  FrameQueueOptions options_;
  std::list<std::string> names_;  // `options_.with` points into them.
  core::Workers workers_;
  int generation_ = core::generation();

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable room_;
  std::condition_variable results_;
  FrameLine urgent_;
  FrameLine background_;
  std::uint64_t submitted_ = 0;
  int urgent_submitters_ = 0;  // Those that wait for room, which they get first.
  bool closed_ = false;
  std::thread driver_;
};

FrameQueue::FrameQueue(const Engine& engine, Pipeline pipeline, const FrameQueueOptions& options) {
  if (options.capacity < 1 || options.concurrency < 1) {
    throw Error(fmt::format("a frame queue's capacity is {} and its concurrency {}; each must be at least 1",
                            options.capacity, options.concurrency));
  }
  const WhenFull policy = options.when_full;
  if (policy != WhenFull::block && policy != WhenFull::refuse && policy != WhenFull::drop_oldest)
    throw Error("when_full holds a value that is no policy");
  state_ = std::make_unique<State>(engine, std::move(pipeline), options);
}

FrameQueue::~FrameQueue() {
  if (state_->inherited()) std::ignore = state_.release();  // Its thread is in the parent, and cannot be joined.
}

FrameQueue::State& FrameQueue::state() const {
  if (state_->inherited()) throw Error("this frame queue was made before a fork; make a new one in the child");
  return *state_;
}

std::optional<std::uint64_t> FrameQueue::submit(Image&& frame, Priority priority) {
  return state().submit({frame.view(), {}}, &frame, priority);
}

std::optional<std::uint64_t> FrameQueue::submit(const ImageView& frame, const ImageView& output, Priority priority) {
  return state().submit({frame, output}, nullptr, priority);
}

std::optional<std::uint64_t> FrameQueue::submit(Image&& frame, const RunOptions& options, Priority priority) {
  return state().submit(frame_of(frame, {}, options), &frame, priority);
}

std::optional<std::uint64_t> FrameQueue::submit(const ImageView& frame, const ImageView& output,
                                                const RunOptions& options, Priority priority) {
  return state().submit(frame_of(frame, output, options), nullptr, priority);
}

std::optional<FrameResult> FrameQueue::next() { return state().next(std::nullopt); }
std::optional<FrameResult> FrameQueue::next(std::chrono::nanoseconds timeout) { return state().next(timeout); }
void FrameQueue::close() { state().close(false); }
void FrameQueue::cancel() { state().close(true); }

}  // namespace pixlane
