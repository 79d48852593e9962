// A bounded queue that runs one pipeline on a stream of frames.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "pixlane/engine.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// What `FrameQueue::submit` does when the queue is full.
enum class WhenFull : std::uint8_t {
  block,        ///< Waits until `next` makes room.
  refuse,       ///< Returns nothing.
  drop_oldest,  ///< Drops the oldest frame that is not running: a background one if it can, and only then an urgent
                ///< one. A background frame never drops an urgent one, and is refused instead.
};

/// An urgent frame starts before the background frames that are waiting, and its result does not wait for theirs.
enum class Priority : std::uint8_t { background, urgent };

struct FrameQueueOptions {
  std::size_t capacity = 8;  ///< The most frames between `submit` and `next`: waiting, running or finished.
  WhenFull when_full = WhenFull::block;
  int concurrency = 2;             ///< The most frames that run at once. On the GPU each has streams of its own.
  std::vector<NamedImage> with{};  ///< Further inputs for every frame. Their memory must outlive the queue.
  bool timings = false;            ///< Whether to fill in `FrameResult::timings`.
};

struct FrameResult {
  enum class Status : std::uint8_t { done, failed, dropped, cancelled };

  std::uint64_t id = 0;  ///< As `submit` returned it: frames are numbered from 0.
  Status status = Status::done;
  Image image{};               ///< The result of a frame that was submitted without an output.
  Image input{};               ///< A frame that the queue was given to own, for use again; empty if it was dropped.
  std::exception_ptr error{};  ///< Why it failed.
  double latency_ms = 0;       ///< From `submit` to the end of its run.
  Timings timings{};
  Results results{};  ///< In place of `image`, for a pipeline that ends in `output`.
};

/// Takes frames of any size from any thread. Each frame that it accepts gives exactly one result, and results come in
/// the order of submission, except that urgent frames overtake background ones.
class FrameQueue {
 public:
  FrameQueue(const Engine& engine, Pipeline pipeline, const FrameQueueOptions& options = {});
  /// Cancels, and waits for the frames that are running. No other thread may still be using the queue.
  ~FrameQueue();
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;

  /// Returns the frame's number, or nothing if it was refused or the queue is closed; `frame` is then left as it was.
  [[nodiscard]] std::optional<std::uint64_t> submit(Image&& frame, Priority priority = Priority::background);
  /// The same for the caller's memory, which must stay until the frame's result is taken or the queue is destroyed.
  /// With an empty `output`, the result is a new image.
  [[nodiscard]] std::optional<std::uint64_t> submit(const ImageView& frame, const ImageView& output,
                                                    Priority priority = Priority::background);

  /// The same two with this frame's own `values`, and further inputs in `with`, whose memory must stay as long. Those
  /// hide the queue's of the same name. The other options must be unset.
  [[nodiscard]] std::optional<std::uint64_t> submit(Image&& frame, const RunOptions& options,
                                                    Priority priority = Priority::background);
  [[nodiscard]] std::optional<std::uint64_t> submit(const ImageView& frame, const ImageView& output,
                                                    const RunOptions& options,
                                                    Priority priority = Priority::background);

  /// Waits for the next result. Returns nothing once the queue is closed and every result has been taken.
  [[nodiscard]] std::optional<FrameResult> next();
  /// The same, but it also returns nothing when the time is up.
  [[nodiscard]] std::optional<FrameResult> next(std::chrono::nanoseconds timeout);

  /// Accepts no more frames, and wakes the threads that wait in `submit`. The frames that it has still run.
  void close();
  /// Closes the queue, and cancels the frames that have not started.
  void cancel();

 private:
  class PIXLANE_PRIVATE State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace PIXLANE_PUBLIC pixlane
